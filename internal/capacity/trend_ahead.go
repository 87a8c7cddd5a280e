package capacity

import "math"

// logAt returns the logarithm of the peak on a day of the given phase, and its standard error.
func (t *trend) logAt(day float64, phase int) (log, err float64) {
	var logs [2]float64
	var variance float64
	for i, weight := range [2]float64{t.weight, 1 - t.weight} {
		c := &t.curves[i]
		grown, slope := c.law(c.rate, day-c.centre)
		until, _ := c.law(c.rate, t.today-c.centre)
		logs[i] = c.levels[phase] + grown
		variance += weight * math.Pow(hypot(c.levelError, slope*c.rateError, trendDrift*(grown-until)), 2)
	}
	apart := logs[0] - logs[1]
	return logs[1] + t.weight*apart, math.Sqrt(variance + t.weight*(1-t.weight)*apart*apart)
}

// factor returns the growth from one day to another.
func (t *trend) factor(from, to float64) float64 {
	if t == nil {
		return 1
	}
	var log float64
	for i, weight := range [2]float64{t.weight, 1 - t.weight} {
		c := &t.curves[i]
		before, _ := c.law(c.rate, from-c.centre)
		after, _ := c.law(c.rate, to-c.centre)
		log += weight * (after - before)
	}
	return math.Exp(min(log, 20))
}

// growthAt returns the logarithm of one day's growth.
func (t *trend) growthAt(day float64) float64 { return math.Log(t.factor(day, day+1)) }

// weeklyGrowth returns the growth of the coming week, as a share.
func (t *trend) weeklyGrowth() float64 { return t.factor(t.today, t.today+weekDays) - 1 }

// reaches returns when the daily peak first reaches a level, with a 90% band.
// It reports false if that is past the horizon.
func (t *trend) reaches(level float64) (s Shortage, ok bool) {
	if t == nil || !(level > 0) {
		return s, false
	}
	c, target := &t.curves[0], math.Log(level)
	z := studentQuantile(0.95, c.degreesOfFreedom)
	for day := math.Floor(t.today); day <= t.today+2*t.horizon && s.Latest.IsZero(); day++ {
		phase := int(day) % t.period
		_, timeOfDay := math.Modf(t.latest[phase])
		when := day + timeOfDay
		if when < t.today || math.IsInf(c.levels[phase], -1) {
			continue
		}
		log, err := t.logAt(when, phase)
		date := unixTime(int64(math.Round(when * daySeconds)))
		if s.Earliest.IsZero() && log+z*math.Hypot(err, c.noise) >= target {
			s.Earliest = date
		}
		if s.Date.IsZero() && log >= target {
			s.Date, ok = date, when <= t.today+t.horizon
		}
		if log-z*err >= target {
			s.Latest = date
		}
	}
	s.WeeklyGrowth = t.weeklyGrowth()
	return s, ok
}
