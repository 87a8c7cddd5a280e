package engine

import (
	"math"
	"time"

	"qosd/internal/anomaly"
)

// schedule knows when a target is next due for training. It counts measurements, so an idle target never is.
type schedule struct {
	sinceFit, sinceSearch int
	searches              int
	urgency               float64   // as of the latest interval
	waited                int       // intervals for which it has been due
	sized                 int       // measurements when growth last led to a search for structure
	trained               time.Time // zero if never
	since                 int64     // rows before this Unix time are from before a lasting change

	count   int     // of the errors behind usual
	usual   float64 // error of what is expected
	drifted int64   // when a search last followed a drift of the errors, in Unix seconds
	drift   anomaly.Evidence

	stale   bool // its models no longer apply
	recheck bool // the last search was for that reason
	paying  bool // its learners make its answers clearly better
	fitted  bool // since the start, and since it was last flat
}

func (s *schedule) observe(smape float64) {
	s.sinceFit++
	s.sinceSearch++
	if math.IsNaN(smape) {
		return
	}
	// Errors are about exponential, so their mean is also their standard deviation.
	// It takes about six large ones in a row to show that they drift.
	if s.drift.Add(min(smape/(s.usual+0.002)-1.5, 1)/3) && min(s.count, s.sinceSearch) >= anomaly.Warmup {
		s.stale = true
	}
	s.count++
	s.usual += max(0.01, 1/float64(s.count)) * (smape - s.usual)
}

// fitPeriod is the number of measurements between fits. The more rows a model
// has seen, the less one more changes it, and the less it gains, the less that matters.
func (t *target) fitPeriod() int {
	period := max(1, min(t.count/24, 40))
	if !t.schedule.paying && t.count > 2*anomaly.Warmup {
		period *= 4
	}
	return period
}

// searchDue asks for a search when errors drift, and again once there are enough rows to show a new dependency.
func (t *target) searchDue() bool {
	s, period := &t.schedule, max(6, min(t.count/6, 240), 3*t.fitPeriod())
	if s.recheck {
		period = min(period, driftRows/3)
	}
	return !t.expected.selection.Made || s.stale || s.sinceSearch >= period
}

// urgency is at least 1 if the target is due. It grows with the wait, so that
// every target is served in the end, and faster for one whose errors drift.
func (t *target) urgency() float64 {
	s := &t.schedule
	if t.flat() || t.count <= leastSet || !t.present() {
		return 0
	}
	urgency := float64(s.sinceFit) / float64(t.fitPeriod())
	if !s.fitted {
		urgency += 8
	}
	if s.stale {
		urgency = 4 * (urgency + 1)
	}
	return urgency
}
