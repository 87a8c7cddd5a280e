package engine

import (
	"math"
	"time"

	"qosd/ensemble"
	"qosd/internal/snapshot"
	"qosd/series"
)

// target is one QoS of one service. Its exported fields are stored.
type target struct {
	Scale              *scale // nil until the first value
	Expected, Forecast question
	Outlooks           []outlook // for the longer horizons
	Watch              watch
	Explanation        explanation
	Span               int // intervals that training may look back over; zero for all
	Trained            time.Time

	name            series.Name
	service, metric string
	direction       series.Direction
	guest           *guest
	column          *series.Column
	load            *load // nil if the service has no workload series

	count, steady int // values seen, and how many of the latest were equal
	latest        float32
	schedule      schedule
}

const (
	// matureRecord is how many answers must have been scored before a target is ready.
	matureRecord = 15
	// bandIncident is how many intervals of an incident count against the band. Brief ones are part of life.
	bandIncident = 3
	// flatRows is how long a target that once varied must stay put before its models rest.
	flatRows = 720
)

// bind ties a target to the window, whenever the set of series has changed.
func (t *target) bind(e *Engine, g *guest, name series.Name) {
	first := t.column == nil
	t.name, t.service, t.metric, t.guest = name, name.Service(), name.Metric(), g
	t.direction, t.Forecast.delay = e.options.Declared.Direction(t.metric), 1
	t.column, t.load = e.window.Column(name), e.loads[name.WithMetric(series.Workload)]
	if len(t.Outlooks) != len(e.horizons)-1 {
		t.Outlooks = make([]outlook, len(e.horizons)-1)
	}
	for _, in := range t.inputs() {
		in.column = e.window.Column(in.Name)
	}
	if first {
		t.recall(e)
	}
}

func (t *target) inputs() (all []*input) {
	for _, q := range t.questions() {
		if q.Layout != nil {
			all = append(all, q.Layout.inputs()...)
		}
	}
	return all
}

func (t *target) questions() [2]*question { return [2]*question{&t.Expected, &t.Forecast} }

func (t *target) renameInputs(from, to string) {
	for _, in := range t.inputs() {
		if in.Name.VM() == from {
			in.Name = in.Name.WithVM(to)
		}
	}
}

// recall catches up with history that was loaded without being answered for.
func (t *target) recall(e *Engine) {
	last := e.window.Len() - 1
	for row := range last {
		if v := t.measured(row); !math.IsNaN(v) {
			t.note(e, v)
			if last-row <= warmRows {
				t.Forecast.past.observe(t.Scale.to(v))
			}
		}
	}
	t.Expected.past = t.Forecast.past
	if t.Watch.Incident > 0 {
		t.Expected.past = memory{}
		t.Expected.past.observe(t.Watch.Normal)
	}
}

// note counts a value, and fits the scale to it.
func (t *target) note(e *Engine, v float64) {
	if t.Scale == nil {
		s := newScale(t.metric, e.options.Interval, v)
		t.Scale = &s
	}
	t.Scale.Signed = t.Scale.Signed || v < 0
	if t.count > 0 && float32(v) != t.latest {
		t.steady = 0
	}
	t.count, t.steady, t.latest = t.count+1, t.steady+1, float32(v)
}

// measured returns the target's value in a row, or NaN. A response time of zero
// is a measurement only if there were requests, and then means "too quick to time".
func (t *target) measured(row int) float64 {
	v := t.column.At(row)
	if t.metric == series.ResponseTime && (v < 0 || (v == 0 && !(t.workload(row) > 0))) {
		return math.NaN()
	}
	return v
}

func (t *target) workload(row int) float64 {
	if t.load == nil {
		return math.NaN()
	}
	return t.load.column.At(row)
}

// flat reports whether the target has nothing to learn, like an availability that is always 1.
func (t *target) flat() bool { return t.steady >= min(t.count, flatRows) }

// mature reports whether the target has enough of a record to be relied on.
func (t *target) mature() bool { return t.Expected.Band.Count >= matureRecord }

func (t *target) present() bool {
	return t.column.Age() <= lingering || (t.load != nil && t.load.column.Age() <= lingering)
}

// worse is 1 if a higher value is worse, and -1 if a lower one is.
func (t *target) worse() float64 {
	if t.direction == series.LowerIsWorse {
		return -1
	}
	return 1
}

// congestion is the way that the target moves as resources fill. A rate fills them, so it may go either way.
func (t *target) congestion() float64 {
	if t.metric == series.Throughput || t.metric == series.Workload {
		return 0
	}
	return t.worse()
}

// step answers for the window's last row, learns its outcome, and forecasts from there.
func (t *target) step(e *Engine, s series.Sample) snapshot.Target {
	row := e.window.Len() - 1
	out := snapshot.Target{Name: t.name, State: snapshot.Idle, Actual: s.Value(t.name), Objective: math.NaN(), MissWithinHour: math.NaN(), Trained: t.Trained}
	if threshold, ok := e.vms[t.guest.name].Objective(t.service, t.metric); ok {
		out.Objective = threshold
	}
	var sc scale
	if t.Scale != nil {
		sc = *t.Scale
	}
	t.Expected.ask(&e.roster, t, row, sc.to(t.guest.explain(t)))
	out.Expected, out.Forecast = t.Expected.report(sc), t.Forecast.report(sc)
	if a := &t.Expected.asked; t.strained(row) {
		out.Expected.Estimate = sc.estimate(t.Forecast.past.last, a.margins)
	}
	if s.Time.Unix() == e.savedAt {
		t.Expected.asked.given = false // the models have seen this outcome, so it is no test of them
	}
	if !math.IsNaN(t.measured(row)) {
		t.observe(e, &out)
	}
	if t.workload(row) == 0 {
		out.State = snapshot.Idle
	}
	if t.Span > 0 {
		t.Span++
	}
	out.Intervals = t.count
	out.Drivers, out.DriversChanged = t.Explanation.drivers(t.Expected.Layout), t.Explanation.Changed
	if t.Scale != nil {
		t.Forecast.ask(&e.roster, t, row+1, t.Scale.to(t.guest.predict(t, 0)))
	}
	out.Outlook = t.lookAhead(e, s.Time, out.Objective)
	return out
}

// observe takes in the measurement that the replies in out were for.
func (t *target) observe(e *Engine, out *snapshot.Target) {
	row := e.window.Len() - 1
	t.note(e, out.Actual)
	z := t.Scale.to(out.Actual)
	out.State = snapshot.Learning
	if t.mature() {
		out.State = snapshot.Ready
		out.Causes = t.causes(row, z)
	}
	out.Anomaly = t.Watch.judge(e, t, row, out.Actual)
	t.Expected.score(&out.Expected, out.Actual)
	t.Forecast.score(&out.Forecast, out.Actual)
	if t.Expected.asked.given {
		t.schedule.observe(ensemble.SMAPE(out.Actual, out.Expected.Value))
	}
	if !out.Anomaly {
		t.Expected.learn(&e.roster, z, e.window.Total())
	} else if t.Watch.Incident <= bandIncident {
		t.Expected.Band.Observe(z-t.Scale.to(out.Expected.Value), t.Expected.asked.margins)
	}
	t.Forecast.learn(&e.roster, z, e.window.Total())
	for h := range t.Outlooks {
		t.Outlooks[h].observe(e, *t.Scale, out.Actual)
	}
}
