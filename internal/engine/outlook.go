package engine

import (
	"math"
	"time"

	"qosd/ensemble"
	"qosd/forecast"
	"qosd/internal/anomaly"
	"qosd/internal/snapshot"
	"qosd/series"
)

// outlook looks further ahead than the next interval.
type outlook struct {
	horizons     []horizon // the longer ones
	faultLengths forecast.Lengths
	risk         *forecast.Risk // nil without an objective
}

// horizon forecasts what a target will be some time ahead, if it is healthy then.
type horizon struct {
	mix             ensemble.Mix
	band            ensemble.Band
	error, coverage mean
	pending         forecast.Pending[awaited]
}

// The ways of looking ahead.
const (
	nextPlusQueueing = iota // the next interval's forecast, plus the change that the queueing model sees from there
	queueingLessError
	shortAverage
	longAverage
	lastValue
	yesterday
	ways
)

// awaited is a forecast that awaits its outcome.
type awaited struct {
	answers          [ways]float32
	healthy          float32 // their mix; NaN if it was made during a fault
	margins          ensemble.Margins
	value, low, high float32 // as published
}

// lookAhead forecasts the next interval and each longer horizon.
//
// A longer forecast is of the healthy target. During a fault or a job it gives way to the
// next interval's for as long as that is more likely to last than to end.
func (t *target) lookAhead(e *Engine, row int, out *snapshot.Target) {
	q, o, now := &t.forecast, &t.outlook, e.window.Time(row)
	q.ask(e, t, row+1, t.health.usual, t.analyticalAhead(0))
	if t.flat() {
		o.horizons = nil // a constant needs no record of its own for each
	} else if o.horizons == nil {
		o.horizons = make([]horizon, len(e.horizons)-1)
	}
	next := estimate(&t.metric, q.latest.value, q.latest.margins)
	out.Outlook = make([]snapshot.Outlook, len(e.horizons))
	out.Outlook[0] = snapshot.Outlook{Estimate: next, MissProbability: math.NaN(), SMAPE: q.error.value(), Coverage: q.coverage.value()}
	// What the objective leaves after the wait for a thread, on the target's scale.
	threshold := t.metric.To(out.Objective - t.felt(0, row))
	var chances [4]forecast.Chance
	chances[0] = forecast.Chance{Healthy: t.chanceOfMiss(&q.band, q.latest.value, threshold), FaultLasts: 1}
	for i, length := range e.horizons[1:] {
		h, shown := &horizon{error: q.error, coverage: q.coverage}, &out.Outlook[i+1]
		if o.horizons != nil {
			h = &o.horizons[i]
		}
		a, band := t.forecastHealthy(e, h, i+1)
		*shown = snapshot.Outlook{
			Estimate: estimate(&t.metric, float64(a.healthy), a.margins), Horizon: length,
			MissProbability: math.NaN(), SMAPE: h.error.value(), Coverage: h.coverage.value(),
		}
		chances[i+1].Healthy = t.chanceOfMiss(&band, float64(a.healthy), threshold)
		if since := t.health.disturbedSince(); since != 0 {
			chances[i+1].FaultLasts = o.faultLengths.Survival(now.Sub(time.Unix(since, 0)), length)
			shown.Estimate, a.healthy = either(next, shown.Estimate, chances[i+1].FaultLasts), float32(math.NaN())
		}
		if a.value, a.low, a.high = float32(shown.Value), float32(shown.Low), float32(shown.High); o.horizons != nil && h.pending.Wants(now, length) {
			h.pending.Add(now, length, a)
		}
	}
	if math.IsNaN(out.Objective) {
		o.risk = nil
		return
	}
	if o.risk == nil || o.risk.Threshold != out.Objective {
		o.risk = forecast.NewRisk(out.Objective, e.horizons)
	}
	probabilities, withinHour := o.risk.Predict(now, chances[:len(e.horizons)], t.health.disturbedSince() != 0)
	for i, p := range probabilities {
		out.Outlook[i].MissProbability = p
	}
	out.MissWithinHour = withinHour
}

// either returns the likelier of two estimates, with a band that covers the other too unless that is unlikely.
func either(a, b snapshot.Estimate, chanceOfA float64) snapshot.Estimate {
	if chanceOfA < 0.5 {
		a, b, chanceOfA = b, a, 1-chanceOfA
	}
	if chanceOfA < (1+ensemble.Coverage)/2 {
		a.Low, a.High = min(a.Low, b.Low), max(a.High, b.High)
	}
	return a
}

// chanceOfMiss reads the probability of passing a threshold off a band. It is NaN
// for a share, most of whose intervals have no failure and no band can describe.
func (t *target) chanceOfMiss(band *ensemble.Band, value, threshold float64) float64 {
	if math.IsNaN(threshold) || t.metric.Basis == series.ShareOfRequests {
		return math.NaN()
	}
	const slack = 1e-3 // to meet an objective exactly is not to miss it
	above := band.Above(threshold + slack*t.metric.Direction.Sign() - value)
	if t.metric.Direction == series.LowerIsWorse {
		return 1 - above
	}
	return above
}

// analyticalAhead returns the queueing model's answer at horizon number h, on the target's scale, or NaN.
func (t *target) analyticalAhead(h int) float64 {
	if t.load == nil || t.guest.queue.ahead == nil {
		return math.NaN()
	}
	return t.metric.To(t.guest.queue.ahead[h].answer(t, t.load.ahead[h]))
}

// forecastHealthy races the ways of looking ahead, for horizon number n.
func (t *target) forecastHealthy(e *Engine, h *horizon, n int) (a awaited, band ensemble.Band) {
	q, past, nan := &t.forecast, &t.expected.past, math.NaN()
	answers := [ways]float64{q.latest.value, nan, nan, nan, nan, nan}
	if !t.flat() && past.Count > 0 {
		analytical := t.analyticalAhead(n)
		answers[shortAverage], answers[longAverage], answers[lastValue] = past.Short.Value, past.Long.Value, past.Last
		answers[queueingLessError], answers[yesterday] = analytical+t.expected.analytical.errors.Long.Value, t.yesterday(e, e.horizons[n])
		if change := analytical - q.latest.analytical; !math.IsNaN(change) {
			answers[nextPlusQueueing] += change
		}
		// The next interval's forecast and the queueing model follow a fault, and take a while to come back from it.
		if t.health.troubled() || t.health.faultSince(t.health.measured-int64(anomaly.Warmup*e.options.Interval.Seconds())) {
			answers[nextPlusQueueing], answers[queueingLessError], answers[lastValue] = nan, nan, nan
		}
		if t.health.jobSince != 0 {
			for way := range answers {
				answers[way] = t.health.usual // the others have followed the job
			}
		}
	}
	if a.healthy = float32(q.latest.value); !t.flat() {
		var weights [ways]float64
		a.healthy = float32(h.mix.Combine(answers[:], weights[:], t.disagreement()))
	}
	for i, v := range answers {
		a.answers[i] = float32(v)
	}
	// Until a horizon has a record, it borrows the next interval's, widened.
	if band = h.band; band.Count < anomaly.Warmup {
		band = t.expected.band
		band.Size *= 2
	}
	a.margins = band.Margins()
	return a, band
}

// yesterday returns the target's healthy level a day before the horizon, or NaN.
func (t *target) yesterday(e *Engine, horizon time.Duration) float64 {
	const day, around = 24 * time.Hour, 5 * time.Minute
	last := e.window.Len() - 1
	row := last - int((day-horizon)/e.options.Interval)
	if row < 0 || (e.window.Time(last).Sub(e.window.Time(row))-(day-horizon)).Abs() > max(around, e.options.Interval/2) ||
		t.health.during(e.window.Time(row).Unix()) {
		return math.NaN()
	}
	var buffer [9]float64
	values, reach := buffer[:0], min(4, int(around/e.options.Interval))
	for r := row - reach; r <= min(row+reach, last); r++ {
		values = append(values, t.measured(r))
	}
	return t.metric.To(meanOfKnown(values))
}

// observe scores the forecasts that were made for a row.
func (o *outlook) observe(e *Engine, t *target, row int, actual float64) {
	now, faulty := e.window.Time(row), t.health.disturbedSince() != 0
	if o.risk != nil {
		o.risk.Observe(now, t.misses(e, row), faulty)
	}
	for i := range o.horizons {
		h := &o.horizons[i]
		a, ok := h.pending.Take(now, e.options.Interval)
		if !ok {
			continue
		}
		h.error.observe(ensemble.SMAPE(actual, float64(a.value)))
		h.coverage.count(a.low <= float32(actual) && float32(actual) <= a.high)
		if healthy := float64(a.healthy); !faulty && !math.IsNaN(healthy) {
			var answers [ways]float64
			for k, v := range a.answers {
				answers[k] = float64(v)
			}
			outcome := t.metric.To(actual)
			h.mix.Observe(answers[:], healthy, outcome)
			h.band.Overlap = h.pending.Len()
			h.band.Observe(outcome-healthy, a.margins)
		}
	}
}
