package source

import (
	"math"
	"time"
)

// maxMissed is the most readings in a row whose errors a later one reports.
const maxMissed = 4

// Stopwatch measures the time between a source's readings on the monotonic clock.
type Stopwatch struct {
	Interval time.Duration
	last     time.Time
}

// Lap returns the seconds since the last lap. It returns NaN for the first, and
// when the time is too unlike one interval for a rate over it to stand for one.
func (s *Stopwatch) Lap(now time.Time) float64 {
	span, _ := s.Laps(now)
	return span
}

// Laps returns what Lap does, and the same seconds again as longSpan, which
// stays known across up to maxMissed missed readings.
func (s *Stopwatch) Laps(now time.Time) (span, longSpan float64) {
	interval, seconds := s.Interval.Seconds(), now.Sub(s.last).Seconds()
	s.last = now
	return Within(seconds, interval/20, 1.75*interval), Within(seconds, interval/20, (1.75+maxMissed)*interval)
}

// Counter follows a total that only rises. Its zero value has seen nothing.
type Counter struct {
	last  float64
	known bool
}

// Rise returns the increase since the last call, or NaN if either total is
// unknown or the counter was reset.
func (c *Counter) Rise(total float64) float64 {
	if rise := c.change(total); rise >= 0 {
		return rise
	}
	return math.NaN()
}

// Rise32 is Rise for a total that may be kept in 32 bits, signed or not. A fall
// is a wrap if the rise modulo 2^32 is under a quarter of that range.
func (c *Counter) Rise32(total float64) float64 {
	rise := c.change(total)
	if rise < 0 {
		rise += 1 << 32
	}
	return Within(rise, 0, 1<<30)
}

func (c *Counter) change(total float64) float64 {
	last, known := c.last, c.known
	c.last, c.known = total, true
	if !known {
		return math.NaN()
	}
	return total - last
}

// Mean averages the readings of a gauge over an interval.
type Mean struct{ sum, count float64 }

// Add counts a reading, unless it is NaN.
func (m *Mean) Add(v float64) {
	if !math.IsNaN(v) {
		m.sum, m.count = m.sum+v, m.count+1
	}
}

// Take returns the mean, which is NaN without readings, and starts afresh.
func (m *Mean) Take() float64 {
	mean := m.sum / m.count
	*m = Mean{}
	return mean
}
