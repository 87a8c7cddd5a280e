package engine

import (
	"math"

	"qosd/ensemble"
	"qosd/internal/snapshot"
	"qosd/trainer"
)

// question holds the models that answer one question about one target. Its
// exported fields are stored; the other models are fitted again after a restart.
type question struct {
	Layout  *layout // nil until the first search
	Filter  *trainer.Filter
	Network *trainer.Network

	Median float64 // of the rows that were last trained on

	Mix      ensemble.Mix
	Band     ensemble.Band
	Errors   [modelCount]mean // SMAPE of each model
	Error    mean             // and of their mix
	Coverage mean

	delay      int // intervals by which control primitives are late: 0 to explain, 1 to forecast
	past       memory
	gray       grayBox
	pressure   *trainer.Pressure
	grove      *trainer.QuantileGrove
	process    *trainer.Process
	fixedARMAX *trainer.Filter
	fixedANN   *trainer.Network

	asked reply // the latest
	row   features
}

// reply is a question's answer for one interval, on the target's scale.
type reply struct {
	given            bool
	answers, weights answers
	value            float64
	margins          ensemble.Margins
	base             float64 // the analytical answer, or NaN
}

// ask answers for a row of the window, which for a forecast is the one still to come.
func (q *question) ask(r *roster, t *target, row int, base float64) {
	if q.past.count == 0 {
		return
	}
	a := &q.asked
	a.given, a.base = true, base
	for m := range a.answers {
		a.answers[m] = math.NaN()
	}
	// The last value is the yardstick, so it stays true. It has no say while it is an incident's.
	priors := r.priors
	if a.answers[lastValue] = t.Forecast.past.last; a.answers[lastValue] != q.past.last {
		priors[lastValue] = 0
	}
	if !t.flat() {
		a.answers[shortAverage], a.answers[longAverage], a.answers[analytical] = q.past.short.value, q.past.long.value, base
		q.read(t, row)
		q.askLearners(&a.answers)
		q.gray.ask(q, base, &a.answers)
	}
	for m, v := range a.answers {
		if !r.runs[m] || math.IsInf(v, 0) {
			a.answers[m] = math.NaN()
		}
	}
	if a.value = q.Mix.Combine(a.answers[:], priors[:], a.weights[:]); math.IsNaN(a.value) {
		a.value, a.weights[lastValue] = a.answers[lastValue], 1
	}
	a.margins = q.Band.Margins()
}

// read computes the features of a row.
func (q *question) read(t *target, row int) {
	q.row.values = q.row.values[:0]
	if q.Layout != nil {
		q.Layout.fill(&q.row, row, &q.past, t.congestion())
	}
}

func (q *question) askLearners(out *answers) {
	if q.Layout == nil {
		return
	}
	out[median] = q.Median
	core, wide, fixed := q.Layout.parts(q.row.values)
	if q.Filter != nil {
		out[sARMAX] = q.Filter.Predict(core[firstAverage:])
	}
	if q.Network != nil {
		out[sANN] = q.Network.Predict(core)
	}
	if q.process != nil {
		out[kernel] = q.process.Predict(core)
	}
	if q.fixedARMAX != nil {
		out[cARMAX] = q.fixedARMAX.Predict(fixed)
	}
	if q.fixedANN != nil {
		out[cANN] = q.fixedANN.Predict(fixed)
	}
	if q.pressure != nil {
		out[regime] = q.pressure.Predict(wide)
	}
	if q.grove != nil {
		var x [64]float64 // room for most rows, which spares an allocation
		var weights [trainer.Levels]float64
		out[tree] = ensemble.Central(q.grove.Distribution(withPressure(x[:0], wide, q.pressure), &weights))
	}
}

// parts cuts a row of features into what the different models read.
func (l *layout) parts(x []float64) (core, wide, fixed []float64) {
	end := len(x) - len(l.Fixed)
	return x[:l.core()], x[:end], x[end:]
}

// report shows the latest reply, with the record so far.
func (q *question) report(s scale) snapshot.Answer {
	out := snapshot.Answer{
		Estimate: snapshot.Unknown(), Model: lastValue.String(),
		SMAPE: q.Error.value(), LastValueSMAPE: q.Errors[lastValue].value(), Coverage: q.Coverage.value(),
	}
	a := &q.asked
	if !a.given {
		return out
	}
	out.Estimate = s.estimate(a.value, a.margins)
	count, heaviest := 0, 0.0
	for _, v := range a.answers {
		if !math.IsNaN(v) {
			count++
		}
	}
	out.Models = make([]snapshot.Record, 0, count)
	for m := range modelCount {
		if math.IsNaN(a.answers[m]) {
			continue
		}
		out.Models = append(out.Models, snapshot.Record{
			Model: m.String(), Value: s.from(a.answers[m]), SMAPE: q.Errors[m].value(), Weight: a.weights[m],
		})
		if a.weights[m] > heaviest {
			out.Model, heaviest = m.String(), a.weights[m]
		}
	}
	return out
}

// score adds an outcome to the record of the reply that was reported for it.
func (q *question) score(reported *snapshot.Answer, actual float64) {
	if !q.asked.given {
		return
	}
	q.Error.observe(ensemble.SMAPE(actual, reported.Value))
	q.Coverage.count(reported.Low <= actual && actual <= reported.High)
	next := reported.Models
	for m, v := range q.asked.answers {
		if !math.IsNaN(v) {
			q.Errors[m].observe(ensemble.SMAPE(actual, next[0].Value))
			next = next[1:]
		}
	}
}

// coast moves on through an incident of so many intervals, as if the latest reply had come true.
func (q *question) coast(withheld int) {
	if q.Filter != nil && len(q.row.values) > 0 {
		x := q.row.values[firstAverage:q.Layout.core()]
		q.Filter.Observe(x, q.Filter.Predict(x))
	}
	q.past.observe(q.asked.value)
	q.past.withheld = withheld
}

// learn takes in the outcome of the latest reply. Total numbers its interval.
func (q *question) learn(r *roster, outcome float64, total int) {
	if a := &q.asked; a.given {
		q.Mix.Observe(a.answers[:], r.priors[:], a.value, outcome)
		q.Band.Observe(outcome-a.value, a.margins)
		q.gray.observe(q, a.base, outcome, total)
		if len(q.row.values) > 0 {
			core, _, fixed := q.Layout.parts(q.row.values)
			if q.Filter != nil {
				q.Filter.Observe(core[firstAverage:], outcome)
			}
			if q.fixedARMAX != nil {
				q.fixedARMAX.Observe(fixed, outcome)
			}
		}
	}
	q.past.observe(outcome)
}
