// Package engine turns samples into answers. It reads no clock and does no
// I/O, and it bounds its work by counts, so a replay repeats what the daemon did.
//
// Each QoS of each service is a target. A target asks two questions, what was to
// be expected of this interval and what comes next, and each question has its
// own inputs, its own set of competing models, and its own band. Apart from
// those it has a baseline, which bounds what is expected and decides what is an anomaly.
package engine

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"qosd/internal/capacity"
	"qosd/internal/model"
	"qosd/internal/snapshot"
	"qosd/series"
)

// Options configure an Engine. The zero value of each selects its default.
type Options struct {
	Interval time.Duration   // between samples; 30 s
	History  time.Duration   // the most that models train on; 2,880 intervals
	Model    string          // the model that answers; "auto"
	Budget   float64         // training work an interval, as a multiple of the default
	Workers  int             // goroutines that train, which changes no answer; 1
	Declared series.Declared // the operator's own QoS metrics
	Metrics  []string        // the metrics to model; every QoS

	// Describe gives a VM's dependencies and objectives for history that is loaded, which lacks them.
	Describe func(vm string) series.VM

	Compact      bool // keep the window in half the memory, to three digits
	AllInputs    bool // every series is a candidate input, as in a trace
	Baselines    bool // also run C-ARMAX and C-ANN, which never answer under "auto"
	VerdictsOnly bool // expect the baseline, train nothing and forecast nothing, which is far cheaper
}

// Auto is the name under which all the models compete.
const Auto = model.Auto

// Models lists the names that Options.Model takes.
func Models() []string { return model.Names() }

const (
	defaultRows = 2880
	leastRows   = 64
	// lingering is how many intervals a service is still shown after its last value.
	lingering = 10
)

// Engine holds the window and every target's models. It is not safe for concurrent use.
type Engine struct {
	options    Options
	kinds      []model.Kind    // the models that run
	horizons   []time.Duration // the next interval, then the longer ones
	rows       int             // that the window can hold
	window     *series.Window
	advisor    *capacity.Advisor
	advice     *capacity.Host
	calibrated int // the rows that had been loaded when the queueing models were last calibrated on them

	targets map[series.Name]*target
	loads   map[series.Name]*load
	guests  []*guest // sorted by name
	vms     map[string]series.VM
	version int // of the window, when the above were last brought into line with it

	waiting   map[series.Name]*savedTarget // restored or long idle, and not in the window
	judgeFrom int64                        // loaded rows before this time teach only the seasons
	savedAt   int64                        // the time of the last sample that the restored models had seen

	training       snapshot.Training
	trials         int // learners that are awake where learners have not paid
	leastTrialRoom int
	credit         model.Work     // carried over, or owed
	buffers        [batch]scratch // one for each worker
}

// New returns an engine that has seen nothing.
func New(o Options) (*Engine, error) {
	o.Interval, o.Budget, o.Model = cmp.Or(o.Interval, 30*time.Second), cmp.Or(o.Budget, 1), cmp.Or(o.Model, Auto)
	kinds, err := model.Choose(o.Model, o.Baselines)
	if err != nil {
		return nil, err
	}
	e := &Engine{
		options: o, horizons: []time.Duration{o.Interval},
		kinds:   kinds,
		rows:    max(leastRows, cmp.Or(int(o.History/o.Interval), defaultRows)),
		advisor: capacity.NewAdvisor(), leastTrialRoom: trialRoom,
		targets: map[series.Name]*target{}, loads: map[series.Name]*load{}, vms: map[string]series.VM{},
		waiting: map[series.Name]*savedTarget{},
	}
	if e.window = series.NewWindow(e.rows); o.Compact {
		e.window = series.NewCompactWindow(e.rows)
	}
	for _, h := range []time.Duration{5 * time.Minute, 15 * time.Minute, time.Hour} {
		if h >= o.Interval {
			e.horizons = append(e.horizons, h)
		}
	}
	return e, nil
}

// Step answers for a new sample and forecasts from it. It is quick: publish its
// result, then call Train.
func (e *Engine) Step(s series.Sample) *snapshot.Snapshot {
	e.window.Append(s)
	e.follow(true)
	clear(e.vms)
	for _, vm := range s.VMs {
		e.vms[vm.Name] = vm
	}
	out := &snapshot.Snapshot{
		Sample: s, Interval: e.options.Interval, Declared: e.options.Declared,
		Targets: make([]snapshot.Target, 0, len(e.targets)),
	}
	// The queueing models that explain this interval were calibrated before it.
	before := e.advice
	e.calibrate(s.VMs)
	for _, g := range e.guests {
		if err := catchPanic(func() { g.step(e, before, e.advice) }); err != nil {
			e.failed(g.name, err)
			g.queue = queue{}
		}
		vm := e.vms[g.name]
		for _, t := range g.targets {
			if !t.present() {
				continue
			}
			t.describe(vm)
			if err := catchPanic(func() { out.Targets = append(out.Targets, t.step(e, s)) }); err != nil {
				e.failed(string(t.name), err)
				t.restartModels()
				out.Targets = append(out.Targets, t.unanswered(s))
			}
		}
	}
	out.Advice, out.Training = e.advice, e.training
	return out
}

// calibrate brings the queueing models up to date.
func (e *Engine) calibrate(vms []series.VM) {
	if err := catchPanic(func() { e.advice = e.advisor.Update(e.window, vms) }); err != nil {
		e.failed("the queueing models", err)
		e.advisor = capacity.NewAdvisor()
	}
}

// catchPanic turns a panic into an error, so that a fault in one model costs only that model.
func catchPanic(work func()) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	work()
	return nil
}

func (e *Engine) failed(what string, err error) {
	e.training.Failures++
	e.training.LastFailure = what + ": " + err.Error()
}

// Window returns the history that the models read. The caller must not change it.
func (e *Engine) Window() *series.Window { return e.window }

// RenameVM carries a VM's history and models over to its new name.
func (e *Engine) RenameVM(from, to string) {
	e.window.RenameVM(from, to)
	e.guests = slices.DeleteFunc(e.guests, func(g *guest) bool { return g.name == to && from != to })
	for _, g := range e.guests {
		if g.name == from {
			g.name, g.queue = to, queue{}
		}
	}
	renameKeys(e.targets, from, to)
	renameKeys(e.loads, from, to)
	renameKeys(e.waiting, from, to)
	for _, t := range e.targets {
		t.renameInputs(from, to)
	}
}

func renameKeys[T load | target | savedTarget](m map[series.Name]*T, from, to string) {
	for _, name := range slices.Collect(maps.Keys(m)) {
		if name.VM() == from && from != to {
			m[name.WithVM(to)] = m[name]
			delete(m, name)
		}
	}
}

// describe returns what is known of a VM.
func (e *Engine) describe(name string) series.VM {
	vm, ok := e.vms[name]
	if !ok && e.options.Describe != nil {
		vm = e.options.Describe(name)
		e.vms[name] = vm
	}
	return vm
}
