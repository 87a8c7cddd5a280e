package anomaly

import (
	"math"
	"time"

	"qosd/series"
)

// Steps finds the lasting changes of a QoS that may be accepted as its new
// baseline. It works on hourly means of the distance from the baseline, where
// positive is worse. The zero value has seen nothing.
type Steps struct {
	First    int64   // the time of the first interval, in Unix seconds like the others
	Hour     Hour    // the one being filled
	Since    int64   // when the QoS left the baseline; zero if it has not
	Level    float32 // its worst hour since then
	Reached  int64   // when it last got clearly worse than it had been
	Accepted float32 // how much worse the steps so far have made it
}

// Hour adds up intervals. For a quiet service it is longer than an hour.
type Hour struct {
	Start         int64
	Count, Missed int32
	Sum           float32
}

// Step is an accepted change.
type Step struct {
	Since time.Time
	Size  float64 // on the metric's scale
}

const (
	hour = 3600
	// A step for the worse lasts at least this long before it is accepted, and one
	// for the better a day, so that the end of a quiet night is not taken for a fault.
	leastWorse, leastBetter = 2 * hour, 24 * hour
	// largestStep is just short of threefold, by the error of a measured level.
	largestStep = 1.0
)

// Observe takes in an interval, and whether it missed an objective. It reports a step when one is accepted.
//
// A step for the worse must have stayed level for twice as long as it took to
// come, which a leak never does. It is never accepted if it misses an objective,
// if with those before it it is threefold, or if it is a fall, which means
// that requests fail or are lost.
func (s *Steps) Observe(m *Metric, b Baseline, now time.Time, value float64, missed bool) (Step, bool) {
	t, sign := now.Unix(), m.Direction.Sign()
	if s.First == 0 {
		s.First = t
	}
	if s.Hour.Count == 0 {
		s.Hour.Start = t
	}
	distance := (value - b.Usual) * sign
	if distance > 0 {
		distance = max(0, distance-math.Abs(b.Excused-b.Usual))
	}
	s.Hour.Count++
	s.Hour.Sum += float32(distance)
	if missed {
		s.Hour.Missed++
	}
	if t-s.Hour.Start < hour || s.Hour.Count < Warmup {
		return Step{}, false
	}
	h := s.Hour
	s.Hour = Hour{}
	size := s.endHour(m, float32(m.leastChange(b.Usual)), h, t)
	if size == 0 {
		return Step{}, false
	}
	step := Step{Since: time.Unix(s.Since, 0), Size: float64(size) * sign}
	s.Since, s.Accepted = 0, max(0, s.Accepted+size)
	return step, true
}

// endHour returns the size of the step that is accepted now, or zero.
func (s *Steps) endHour(m *Metric, least float32, h Hour, now int64) float32 {
	mean := h.Sum / float32(h.Count)
	switch {
	case mean > -least/2 && mean < least/4:
		s.Since = 0
		return 0
	case s.Since == 0 || (mean > 0) != (s.Level > 0):
		s.Since, s.Level, s.Reached = h.Start, mean, h.Start
	case mean < 0:
		s.Level = max(s.Level, mean)
	case mean > 1.15*s.Level+0.03:
		s.Level, s.Reached = mean, h.Start
	}
	if mean < 0 {
		if now-s.Since >= min(leastBetter, s.Since-s.First) {
			return s.Level
		}
		return 0
	}
	level := now-s.Reached >= max(leastWorse, 2*(s.Reached-s.Since))
	if level && mean > 0.75*least && s.Accepted+mean < largestStep && 2*h.Missed < h.Count && m.Direction == series.HigherIsWorse {
		return mean
	}
	return 0
}
