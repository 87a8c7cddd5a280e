// Package forecast predicts a request rate from its own past: its level, its
// trend, and its daily and weekly seasons. It learns online in constant memory,
// reads no clock and does no I/O.
package forecast

import (
	"math"
	"time"
)

// Rate forecasts one series at several horizons. It keeps running averages and
// two seasons of the rate's logarithm, and learns for each horizon how far to
// trust each of them, so a season that is not there gets no weight. Its fields
// are exported so that it can be stored.
type Rate struct {
	Interval    time.Duration
	Horizons    []time.Duration
	Regressions []Regression
	Day, Week   Season

	Time       int64      // of the last value, in Unix seconds
	Last, Move float64    // that value, and its change from the one before
	Levels     [3]float64 // running averages, quick to slow
	Lags       [2]float64 // how far the daily season has moved on from the first two of them

	pending []Pending[origin]
	skimmed int
}

// origin is what a forecast was made from.
type origin struct {
	terms terms
	last  float32
}

// NewRate returns a forecaster for values that come an interval apart.
func NewRate(interval time.Duration, horizons []time.Duration) *Rate {
	const quarterHour, hour, day = 900, 3600, 86400
	step := int64(interval.Seconds())
	r := &Rate{
		Interval: interval, Horizons: horizons,
		Day: newSeason(day, max(quarterHour, step)), Week: newSeason(7*day, max(hour, step)),
	}
	for range horizons {
		r.Regressions = append(r.Regressions, newRegression(terms{0: 0.3, 4: 0.7}))
	}
	return r
}

// Valid reports whether r, which may have been decoded from storage, can be used.
func (r *Rate) Valid() bool {
	return r.Interval > 0 && len(r.Regressions) == len(r.Horizons) && r.Day.valid() && r.Week.valid()
}

// floor keeps the logarithm of an idle interval finite: it is a few requests an interval.
func (r *Rate) floor() float64 { return 3 / r.Interval.Seconds() }

// Observe adds the rate over the interval that ends at t.
func (r *Rate) Observe(t time.Time, rate float64) {
	r.advance(t, rate)
	r.awaitOutcomes(t)
}

// Skim is a quicker Observe for a long history. It learns the weights from only some of the values.
func (r *Rate) Skim(t time.Time, rate float64) {
	const every = 7
	r.advance(t, rate)
	if r.skimmed++; r.skimmed%every == 0 {
		r.awaitOutcomes(t)
	}
}

// advance moves the averages and seasons on, and learns from the forecasts that were for t.
func (r *Rate) advance(t time.Time, rate float64) {
	v, now := math.Log(max(rate, 0)+r.floor()), t.Unix()
	if r.Time == 0 {
		r.Last, r.Levels = v, [3]float64{v, v, v}
	}
	seasonal := r.Day.change(now-int64(r.Interval.Seconds()), now)
	for k, pace := range [...]float64{0.3, 0.08, 0.02} {
		r.Levels[k] += pace * (v - r.Levels[k])
		if k < len(r.Lags) {
			r.Lags[k] = (1 - pace) * (r.Lags[k] + seasonal)
		}
	}
	r.Time, r.Last, r.Move = now, v, v-r.Last
	r.Day.observe(now, v)
	r.Week.observe(now, v)
	if r.pending == nil {
		r.pending = make([]Pending[origin], len(r.Horizons))
	}
	for h := range r.Horizons {
		if o, ok := r.pending[h].Take(t, r.Interval); ok {
			r.Regressions[h].observe(&o.terms, float32(v)-o.last)
		}
	}
}

// awaitOutcomes notes what forecasts made at t rest on, to learn from when their time comes.
func (r *Rate) awaitOutcomes(t time.Time) {
	for h, horizon := range r.Horizons {
		if r.pending[h].Wants(t, horizon) {
			r.pending[h].Add(t, horizon, origin{r.terms(h), float32(r.Last)})
		}
	}
}

// terms returns the parts of the forecast's distance from the last value.
func (r *Rate) terms(h int) terms {
	before, then := r.Time-int64(r.Interval.Seconds()), r.Time+int64(r.Horizons[h].Seconds())
	day := r.Day.change(r.Time, then)
	var out terms
	for i, v := range [len(out)]float64{
		r.Levels[0] - r.Last, r.Levels[1] - r.Levels[0], r.Levels[2] - r.Levels[1], r.Move,
		day, r.Day.change(before, r.Time), r.Lags[0], r.Lags[1] - r.Lags[0],
		r.Week.change(r.Time, then), r.Week.change(before, r.Time), math.Abs(r.Move) / 4,
	} {
		out[i] = float32(v)
	}
	return out
}

// At returns the forecast for horizon number h, or NaN before the first value.
func (r *Rate) At(h int) float64 {
	if r.Time == 0 {
		return math.NaN()
	}
	const farthest = 3 // from the averages and the last value, in logarithms: twentyfold
	x := r.terms(h)
	v := r.Last + float64(r.Regressions[h].Weights.dot(&x))
	v = max(min(r.Last, r.Levels[2])-farthest, min(v, max(r.Last, r.Levels[2])+farthest))
	return max(0, math.Exp(v)-r.floor())
}
