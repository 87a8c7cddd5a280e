package engine

import (
	"math"
	"time"

	"qosd/ensemble"
	"qosd/forecast"
	"qosd/internal/snapshot"
	"qosd/series"
)

// outlook forecasts a target at one of the longer horizons. Its exported fields are stored.
type outlook struct {
	Mix             ensemble.Mix
	Band            ensemble.Band
	Error, Coverage mean

	pending forecast.Pending[promise]
}

// guesses are the ways of looking further ahead. See lookAhead.
type guesses [6]float64

// promise is a forecast that awaits its outcome.
type promise struct {
	guesses guesses
	value   float64
	margins ensemble.Margins
}

// guessPriors favour the guesses that follow the workload's forecast.
func guessPriors() guesses { return guesses{2, 2, 1, 1, 0.5, 0.5} }

// lookAhead forecasts the next interval and each longer horizon. The workload is
// forecast and passed through the queueing model, whose change from the next
// interval is added to that interval's forecast, or whose usual error is taken
// off. Those two compete with the target's averages, last value and yesterday.
func (t *target) lookAhead(e *Engine, now time.Time, objective float64) []snapshot.Outlook {
	q := &t.Forecast
	if !q.asked.given {
		return nil
	}
	out := make([]snapshot.Outlook, len(e.horizons))
	next := promise{value: q.asked.value, margins: q.asked.margins}
	out[0] = t.show(next, &q.Band, objective)
	out[0].SMAPE, out[0].Coverage = q.Error.value(), q.Coverage.value()
	for i := range t.Outlooks {
		o, horizon, p := &t.Outlooks[i], e.horizons[i+1], next
		p.guesses = guesses{next.value, math.NaN(), math.NaN(), math.NaN(), math.NaN(), math.NaN()}
		if !t.flat() {
			base := t.Scale.to(t.guest.predict(t, i+1))
			p.guesses = guesses{
				next.value, base + q.gray.misses.long.value,
				q.past.short.value, q.past.long.value, q.past.last, t.yesterday(e, horizon),
			}
			if change := base - q.asked.base; !math.IsNaN(change) {
				p.guesses[0] += change
			}
		}
		priors, weights := guessPriors(), guesses{}
		p.value = o.Mix.Combine(p.guesses[:], priors[:], weights[:])
		// Until a horizon has a record, it borrows the next interval's, widened.
		band := &o.Band
		if band.Count < matureRecord {
			borrowed := q.Band
			borrowed.Size *= 2
			band = &borrowed
		}
		p.margins = band.Margins()
		if o.pending.Wants(now, horizon) {
			o.pending.Add(now, horizon, p)
		}
		out[i+1] = t.show(p, band, objective)
		out[i+1].Horizon, out[i+1].SMAPE, out[i+1].Coverage = horizon, o.Error.value(), o.Coverage.value()
	}
	return out
}

func (t *target) show(p promise, band *ensemble.Band, objective float64) snapshot.Outlook {
	out := snapshot.Outlook{Estimate: t.Scale.estimate(p.value, p.margins), MissProbability: math.NaN()}
	if !math.IsNaN(objective) {
		// To meet an objective exactly is not to miss it.
		const slack = 1e-3
		out.MissProbability = band.Above(t.Scale.to(objective) + slack*t.worse() - p.value)
		if t.direction == series.LowerIsWorse {
			out.MissProbability = 1 - out.MissProbability
		}
	}
	return out
}

// yesterday returns the target's level a day before the horizon, or NaN.
func (t *target) yesterday(e *Engine, horizon time.Duration) float64 {
	const day, around = 24 * time.Hour, 5 * time.Minute
	last := e.window.Len() - 1
	row := last - int((day-horizon)/e.options.Interval)
	if row < 0 || (e.window.Time(last).Sub(e.window.Time(row))-(day-horizon)).Abs() > max(around, e.options.Interval/2) {
		return math.NaN()
	}
	sum, n, reach := 0.0, 0.0, min(4, int(around/e.options.Interval))
	for r := row - reach; r <= min(row+reach, last); r++ {
		if v := t.measured(r); !math.IsNaN(v) {
			sum, n = sum+v, n+1
		}
	}
	return t.Scale.to(sum / n)
}

func (o *outlook) observe(e *Engine, s scale, actual float64) {
	p, ok := o.pending.Take(e.window.Time(e.window.Len()-1), e.options.Interval)
	if !ok {
		return
	}
	z, priors := s.to(actual), guessPriors()
	o.Mix.Observe(p.guesses[:], priors[:], p.value, z)
	o.Band.Overlap = o.pending.Len()
	o.Band.Observe(z-p.value, p.margins)
	o.Error.observe(ensemble.SMAPE(actual, s.from(p.value)))
	o.Coverage.count(p.margins.Hold(z - p.value))
}
