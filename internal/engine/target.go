package engine

import (
	"math"
	"time"

	"qosd/ensemble"
	"qosd/internal/anomaly"
	"qosd/internal/snapshot"
	"qosd/series"
)

// target is one QoS of one service.
type target struct {
	name    series.Name
	service string
	metric  anomaly.Metric
	guest   *guest
	column  *series.Column
	load    *load          // nil if the service has neither arrivals nor completions
	served  *series.Column // its throughput, or nil
	wait    *series.Column // its VM's wait for a thread, or nil

	objective float64 // NaN if there is none
	place     int     // of its service in the latest queueing model

	count, steady int // values seen, and how many of the latest were equal
	latest        float32

	expected, forecast question
	health             health
	outlook            outlook
	schedule           schedule
	drivers            drivers
}

const (
	// flatRows is how long a target that once varied must stay put before its models rest.
	flatRows = 720
	// worstExpected is how many standard deviations worse than its baseline a target may be expected to be.
	worstExpected = 2.25
	z90           = 1.645 // standard deviations to the edge of a band
)

func newTarget(e *Engine, name series.Name) *target {
	return &target{metric: anomaly.Metric{Descriptor: e.options.Declared.Shared(name.Metric())}, forecast: question{lag: 1}, health: health{usual: math.NaN()}}
}

// bind ties a target to the window, whenever the set of series has changed.
func (t *target) bind(e *Engine, g *guest, name series.Name) {
	t.name, t.service, t.guest = name, name.Service(), g
	t.column, t.load = e.window.Column(name), e.followLoad(e.loadName(name))
	t.served, t.wait = e.window.Column(name.WithMetric(series.Throughput)), e.window.Column(name.Wait())
	for _, q := range t.questions() {
		q.inputs.Bind(e.window)
	}
}

func (t *target) questions() [2]*question { return [2]*question{&t.expected, &t.forecast} }

func (t *target) renameInputs(from, to string) {
	rename := func(name *series.Name) {
		if name.VM() == from {
			*name = name.WithVM(to)
		}
	}
	for _, q := range t.questions() {
		for i := range q.selection.Inputs {
			rename(&q.selection.Inputs[i].Name)
		}
	}
	for _, job := range t.health.jobs {
		for i := range job.Signs {
			rename(&job.Signs[i].Name)
		}
	}
	t.drivers.rename(rename)
}

// restartModels keeps the baseline and the verdict, and has all else learned again.
func (t *target) restartModels() {
	t.expected, t.forecast, t.outlook, t.schedule = question{}, question{lag: 1}, outlook{}, schedule{}
}

// step answers for the window's last row, learns its outcome, and forecasts from there.
func (t *target) step(e *Engine, s series.Sample) snapshot.Target {
	row, out := e.window.Len()-1, t.unanswered(s)
	if t.count > 0 {
		t.expect(e, row)
		out.Expected, out.Forecast = t.expected.report(e, t), t.forecast.report(e, t)
	}
	switch measured := !math.IsNaN(t.measured(row)); {
	case measured && s.Time.Unix() != e.savedAt: // otherwise the restored models have seen it
		t.observe(e, row, &out)
		fallthrough
	case measured:
		if out.State = snapshot.Learning; t.ready() {
			out.State = snapshot.Ready
		}
	default:
		t.unmeasured(e, row, s)
	}
	if t.arrivals(row) == 0 && !t.health.flagged {
		out.State = snapshot.Idle
	}
	out.Anomaly, out.Changed, out.Intervals = t.health.flagged, t.health.changed, t.count
	if t.count > 0 && !e.options.VerdictsOnly {
		t.lookAhead(e, row, &out)
	}
	return out
}

// ready reports whether the target has enough of a record to be relied on.
func (t *target) ready() bool { return t.health.judge.Ready() || t.count > anomaly.Warmup }

// unanswered returns what can be said of a target without its models.
func (t *target) unanswered(s series.Sample) snapshot.Target {
	unknown := snapshot.Answer{Estimate: snapshot.Unknown(), SMAPE: math.NaN(), LastValueSMAPE: math.NaN(), Coverage: math.NaN()}
	return snapshot.Target{
		Name: t.name, State: snapshot.Idle, Intervals: t.count, Actual: s.Value(t.name), Objective: t.objective,
		Expected: unknown, Forecast: unknown, MissWithinHour: math.NaN(), Anomaly: t.health.flagged,
		Drivers: t.drivers.list, DriversChanged: t.drivers.changed, Trained: t.schedule.trained,
	}
}

// expect answers for a row without knowing its outcome. The models may refine
// the baseline by the target's own past and its symptoms, but cannot make it
// worse than a healthy interval can be. During a fault they have no say.
func (t *target) expect(e *Engine, row int) {
	q, r := &t.expected, t.reference(e, row, true)
	if e.options.VerdictsOnly {
		q.latest = reply{}
	} else {
		q.ask(e, t, row, r.Usual, t.metric.To(t.guest.queue.now.answer(t, t.due())))
	}
	judge, sign := &t.health.judge, t.metric.Direction.Sign()
	switch sigma := judge.Noise.Sigma(&t.metric, math.NaN()); {
	case math.IsNaN(r.Usual):
	case judge.Faulty || e.options.VerdictsOnly:
		q.answerWithBaseline(r, sigma)
	case judge.Ready():
		q.latest.value = sign * min(sign*q.latest.value, sign*judge.Limit(&t.metric, r.Baseline, worstExpected))
		if judge.Suspicious() {
			// A band that the first bad interval has widened must not hide the second.
			q.latest.margins.Narrow(sign * max(sign*(judge.Limit(&t.metric, r.Baseline, z90)-q.latest.value), sigma))
		}
	}
}

// observe takes in the measurement that the answers in out were for.
func (t *target) observe(e *Engine, row int, out *snapshot.Target) {
	value := t.note(e, out.Actual)
	t.assess(e, row, value, out.Expected.Low <= out.Actual && out.Actual <= out.Expected.High)
	if e.options.VerdictsOnly {
		return
	}
	faulty := t.health.judge.Faulty
	if !faulty {
		t.schedule.observe(ensemble.SMAPE(out.Actual, out.Expected.Value))
		t.expected.learn(e, t, row, out.Actual, &out.Expected)
	} else {
		t.schedule.sinceFit++
	}
	t.forecast.learn(e, t, row, out.Actual, &out.Forecast)
	t.outlook.observe(e, t, row, out.Actual)
}

// unmeasured handles a row without a value. A percentile past the top bucket
// has none, but its lower bound can show a fault.
func (t *target) unmeasured(e *Engine, row int, s series.Sample) {
	h := &t.health
	if t.metric.Quantile > 0 && h.judge.Ready() {
		bound, r := t.metric.To(s.Value(t.name.WithMetric(series.AtLeast(t.metric.Name)))), t.reference(e, row, false)
		if bound > h.judge.Limit(&t.metric, r.Baseline, worstExpected) {
			t.assess(e, row, bound, false)
		}
	}
	h.flagged = h.flagged && s.Time.Sub(time.Unix(h.measured, 0)).Abs() <= max(flagMemory, 3*e.options.Interval)
}

// catchUp takes in a row that was loaded, and that no answer was given for.
func (t *target) catchUp(e *Engine, row int) {
	v := t.measured(row)
	if math.IsNaN(v) {
		return
	}
	value := t.note(e, v)
	t.assess(e, row, value, false)
	recent := e.window.Len()-row <= leastRows && !e.options.VerdictsOnly
	t.forecast.catchUp(value, recent)
	if !t.health.judge.Faulty {
		t.expected.catchUp(value, recent)
	}
}

// note counts a value, fits the scale to it, and returns it on that scale.
func (t *target) note(e *Engine, v float64) float64 {
	if t.count == 0 {
		t.metric.Transform = t.metric.Descriptor.Transform(e.options.Interval, v)
	}
	t.metric.Signed = t.metric.Signed || v < 0
	if t.count > 0 && float32(v) != t.latest {
		t.steady = 0
	}
	t.count, t.steady, t.latest = t.count+1, t.steady+1, float32(v)
	return t.metric.To(v)
}
