package engine

import (
	"math"
	"slices"

	"qosd/ensemble"
	"qosd/internal/anomaly"
	"qosd/internal/model"
	"qosd/internal/snapshot"
)

// question holds the models that answer one question about one target.
type question struct {
	lag       int           // of the freshest demand that it may read: 0 to explain, 1 to forecast
	inputs    *model.Inputs // nil while no learner runs
	selection selection

	members         []member // that are awake, in the order of the engine's kinds; nil while the target is flat
	mix             ensemble.Mix
	band            ensemble.Band
	error, coverage mean
	lastValueError  mean
	gain            mean // by how much the error is lower with the learners than without

	past       model.Past
	analytical analyticalRecord

	latest reply
	row    model.Row
}

// member is one of the models that compete.
type member struct {
	model.Model
	answer float64
	weight float32 // when it last answered
	error  mean
	kind   uint8 // its place among the engine's
	voting bool  // it has a say; one that runs only to be compared has none
}

// reply is a question's answer for one interval, on the target's scale.
type reply struct {
	given                bool
	value, mixed         float64 // as published, and as the models gave it
	margins              ensemble.Margins
	baseline, analytical float64
	fromBaseline         bool
}

// mostKinds is room for every model, which spares an allocation.
const mostKinds = 24

// ask answers for a row of the window, which for a forecast is the one still to come.
func (q *question) ask(e *Engine, t *target, row int, baseline, analytical float64) {
	last := t.metric.To(float64(t.latest))
	q.latest = reply{given: true, value: last, mixed: last, margins: q.band.Margins(), baseline: baseline, analytical: analytical}
	if t.flat() || q.past.Count == 0 {
		q.members, q.inputs, q.row, q.analytical, q.mix = nil, nil, nil, analyticalRecord{}, ensemble.Mix{}
		t.schedule.fitted = false
		return
	}
	q.gather(e)
	q.read(row)
	var answers, weights [mostKinds]float64
	for i := range q.members {
		m := &q.members[i]
		if m.answer = m.Predict(q.row); math.IsInf(m.answer, 0) {
			m.answer = math.NaN()
		}
	}
	if q.latest.mixed = q.mix.Combine(q.votes(answers[:len(e.kinds)]), weights[:len(e.kinds)], t.disagreement()); math.IsNaN(q.latest.mixed) {
		q.latest.mixed = q.past.Last
	}
	q.latest.value = q.latest.mixed
	for i := range q.members {
		if m := &q.members[i]; !math.IsNaN(m.answer) {
			m.weight = float32(weights[m.kind])
		}
	}
}

func (e *Engine) newMember(kind int, measurements int) member {
	k := &e.kinds[kind]
	return member{Model: k.New(), answer: math.NaN(), kind: uint8(kind), voting: k.HasSay(measurements)}
}

// gather makes the models of a target that has begun to vary. Learners join at its first fit.
func (q *question) gather(e *Engine) {
	if q.members != nil {
		return
	}
	for i, k := range e.kinds {
		if !k.Learns || k.Compared {
			q.members = append(q.members, e.newMember(i, 0))
		}
	}
	q.members = slices.Clone(q.members) // without the room to grow
}

// votes fills in the answer of each kind of model, or NaN if it has no say.
func (q *question) votes(answers []float64) []float64 {
	for i := range answers {
		answers[i] = math.NaN()
	}
	for i := range q.members {
		if m := &q.members[i]; m.voting {
			answers[m.kind] = m.answer
		}
	}
	return answers
}

// read computes the features of a row.
func (q *question) read(row int) {
	q.row = q.inputs.AppendRow(q.row[:0], row, model.Context{
		Past: &q.past, AnalyticalErrors: &q.analytical.errors, Baseline: q.latest.baseline, Analytical: q.latest.analytical,
	})
}

// answerWithBaseline replaces the reply by what the interval will be judged against.
func (q *question) answerWithBaseline(r reference, sigma float64) {
	excused := r.Excused - r.Usual
	q.latest.given, q.latest.fromBaseline, q.latest.value = true, true, r.Usual
	q.latest.margins = ensemble.Margins{Low: float32(min(0, excused) - z90*sigma), High: float32(max(0, excused) + z90*sigma)}
}

// estimate puts a band round an answer, and takes both off the scale.
func estimate(m *anomaly.Metric, z float64, margins ensemble.Margins) snapshot.Estimate {
	return snapshot.Estimate{Value: m.From(z), Low: m.From(z + float64(margins.Low)), High: m.From(z + float64(margins.High))}
}

// report shows the latest reply, with the record so far.
func (q *question) report(e *Engine, t *target) snapshot.Answer {
	out := snapshot.Answer{
		Estimate: snapshot.Unknown(), Model: model.LastValue,
		SMAPE: q.error.value(), LastValueSMAPE: q.lastValueError.value(), Coverage: q.coverage.value(),
	}
	if !q.latest.given {
		return out
	}
	out.Estimate = estimate(&t.metric, q.latest.value, q.latest.margins)
	var records [mostKinds]snapshot.Record
	shown, heaviest := records[:0], float32(0)
	if q.members == nil && !e.options.VerdictsOnly {
		shown = append(shown, snapshot.Record{Model: e.kinds[0].ID, Value: t.latest, SMAPE: float32(out.LastValueSMAPE), Weight: 1})
	}
	for i := range q.members {
		m := &q.members[i]
		if math.IsNaN(m.answer) {
			continue
		}
		shown = append(shown, snapshot.Record{Model: e.kinds[m.kind].ID, Value: float32(t.metric.From(m.answer)), SMAPE: float32(m.error.value()), Weight: m.weight})
		if m.weight > heaviest {
			out.Model, heaviest = e.kinds[m.kind].Name, m.weight
		}
	}
	out.Models = append([]snapshot.Record(nil), shown...)
	if q.latest.fromBaseline {
		out.Model = model.Usual
	}
	return out
}

// learn takes in the outcome of the latest reply, which was reported as given.
func (q *question) learn(e *Engine, t *target, row int, actual float64, reported *snapshot.Answer) {
	outcome := t.metric.To(actual)
	if latest := &q.latest; latest.given {
		q.error.observe(ensemble.SMAPE(actual, reported.Value))
		q.lastValueError.observe(ensemble.SMAPE(actual, t.metric.From(q.past.Last)))
		q.coverage.count(reported.Low <= actual && actual <= reported.High)
		if !latest.fromBaseline {
			q.band.Observe(outcome-latest.value, latest.margins)
		}
	}
	if q.members != nil && q.latest.given {
		var answers [mostKinds]float64
		q.weighLearners(e, t, actual)
		q.mix.Observe(q.votes(answers[:len(e.kinds)]), q.latest.mixed, outcome)
		q.analytical.observe(e.number(row), q.latest.analytical, outcome, q.inputs != nil)
		shown := reported.Models
		for i := range q.members {
			m := &q.members[i]
			if !math.IsNaN(m.answer) {
				m.error.observe(ensemble.SMAPE(actual, float64(shown[0].Value)))
				shown = shown[1:]
			}
			m.Observe(q.row, outcome)
		}
	}
	q.past.Observe(outcome)
}

// catchUp takes in an outcome that was not answered for. Until the band has a
// record of its own, the errors of the short average on recent rows stand in.
func (q *question) catchUp(outcome float64, recent bool) {
	if recent && q.past.Count > 0 && q.error.Weight == 0 {
		q.band.Observe(outcome-q.past.Short.Value, q.band.Margins())
	}
	q.past.Observe(outcome)
}

// number counts a row among all that the window has ever had.
func (e *Engine) number(row int) int { return e.window.Total() - e.window.Len() + row }
