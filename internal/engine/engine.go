// Package engine turns samples into answers. It reads no clock and does no
// I/O, and it bounds its work by counts, so a replay repeats what the daemon did.
//
// Each QoS of each service is a target. A target asks two questions, what was to
// be expected of this interval and what comes next, and each question has its
// own inputs, its own set of competing models, and its own band.
package engine

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"qosd/internal/capacity"
	"qosd/internal/snapshot"
	"qosd/queueing"
	"qosd/series"
)

// Options configure an Engine. The zero value of each selects its default.
type Options struct {
	Interval  time.Duration   // between samples; 30 s
	History   time.Duration   // the most that models train on; 2,880 intervals
	Model     string          // the model that answers; "auto"
	Budget    float64         // training work an interval, as a multiple of the default
	Declared  series.Declared // the operator's own QoS metrics
	Metrics   []string        // the metrics to model; every QoS
	AllInputs bool            // every series is a candidate input, as in a trace
	Baselines bool            // also run C-ARMAX and C-ANN, which never answer under "auto"
}

const (
	defaultRows = 2880
	leastRows   = 64
	// lingering is how many intervals a service is still shown after its last value.
	lingering = 10
)

// Engine holds the window and every target's models. It is not safe for concurrent use.
type Engine struct {
	options  Options
	roster   roster
	horizons []time.Duration // the next interval, then the longer ones
	window   *series.Window
	advisor  *capacity.Advisor
	advice   *capacity.Host

	targets map[series.Name]*target
	loads   map[series.Name]*load
	guests  []*guest // sorted by name
	vms     map[string]series.VM

	loadsVersion, guestsVersion int // of the window, when each was last brought into line with it
	training                    snapshot.Training
	savedAt                     int64   // the time of the last sample that the restored models had seen
	credit                      float64 // training work carried over, or owed
}

// New returns an engine that has seen nothing.
func New(o Options) (*Engine, error) {
	o.Interval, o.Budget = cmp.Or(o.Interval, 30*time.Second), cmp.Or(o.Budget, 1)
	roster, err := newRoster(cmp.Or(o.Model, Auto), o.Baselines)
	if err != nil {
		return nil, err
	}
	e := &Engine{
		options: o, roster: roster, horizons: []time.Duration{o.Interval},
		window:  series.NewWindow(max(leastRows, cmp.Or(int(o.History/o.Interval), defaultRows))),
		advisor: capacity.NewAdvisor(),
		targets: map[series.Name]*target{}, loads: map[series.Name]*load{}, vms: map[string]series.VM{},
	}
	for _, h := range []time.Duration{5 * time.Minute, 15 * time.Minute, time.Hour} {
		if h >= o.Interval {
			e.horizons = append(e.horizons, h)
		}
	}
	return e, nil
}

// Load adds past history, oldest first, without answering for it. It is far cheaper than Step.
func (e *Engine) Load(b series.Block) {
	e.window.AppendBlock(b)
	e.findLoads()
	for name, l := range e.loads {
		for row, v := range b.Columns[name] {
			// A restored forecaster has seen the history up to the time that it was saved.
			if t := b.Times[row]; !math.IsNaN(v) && t.Unix() > l.rate.Time {
				l.rate.Skim(t, v)
			}
		}
	}
}

// Step answers for a new sample and forecasts from it. It is quick: publish its
// result, then call Train.
func (e *Engine) Step(s series.Sample) *snapshot.Snapshot {
	e.window.Append(s)
	e.findLoads()
	e.findTargets()
	clear(e.vms)
	for _, vm := range s.VMs {
		e.vms[vm.Name] = vm
	}
	// The queueing models that explain this interval were calibrated before it.
	before := e.advice
	e.advice = e.advisor.Update(e.window, s.VMs)
	out := &snapshot.Snapshot{
		Sample: s, Interval: e.options.Interval, Declared: e.options.Declared,
		Targets: make([]snapshot.Target, 0, len(e.targets)), Advice: e.advice, Training: e.training,
	}
	for _, g := range e.guests {
		g.step(e, before.Queue(g.name), e.advice.Queue(g.name))
		for _, t := range g.targets {
			if t.present() {
				out.Targets = append(out.Targets, t.step(e, s))
			}
		}
	}
	return out
}

// Window returns the history that the models read. The caller must not change it.
func (e *Engine) Window() *series.Window { return e.window }

// RenameVM carries a VM's history and models over to its new name.
func (e *Engine) RenameVM(from, to string) {
	e.window.RenameVM(from, to)
	e.guests = slices.DeleteFunc(e.guests, func(g *guest) bool { return g.name == from || g.name == to })
	renameKeys(e.targets, from, to)
	renameKeys(e.loads, from, to)
	for _, t := range e.targets {
		t.renameInputs(from, to)
	}
}

func renameKeys[T load | target](m map[series.Name]*T, from, to string) {
	for _, name := range slices.Collect(maps.Keys(m)) {
		if name.VM() == from && from != to {
			m[name.WithVM(to)] = m[name]
			delete(m, name)
		}
	}
}

// findLoads brings the workloads into line with the series in the window.
func (e *Engine) findLoads() {
	if e.loadsVersion == e.window.Version() {
		return
	}
	e.loadsVersion = e.window.Version()
	for _, name := range e.window.Names() {
		if name.Metric() == series.Workload && e.loads[name] == nil {
			e.loads[name] = e.newLoad()
		}
	}
	for name, l := range e.loads {
		l.column = e.window.Column(name)
	}
}

// findTargets brings the targets and their guests into line with the series in the window.
func (e *Engine) findTargets() {
	if e.guestsVersion == e.window.Version() {
		return
	}
	e.guestsVersion = e.window.Version()
	maps.DeleteFunc(e.loads, func(_ series.Name, l *load) bool { return l.column == nil })
	maps.DeleteFunc(e.targets, func(name series.Name, _ *target) bool { return e.window.Column(name) == nil || !e.models(name) })
	known := map[string]*guest{}
	for _, g := range e.guests {
		known[g.name] = g
	}
	e.guests = nil
	var g *guest
	for _, name := range e.window.Names() {
		if g == nil || g.name != name.VM() {
			g = &guest{name: name.VM(), ahead: make([]queueing.Solution, len(e.horizons))}
			e.guests = append(e.guests, g)
		}
		g.columns = append(g.columns, e.window.Column(name))
		if l := e.loads[name]; l != nil {
			g.loads = append(g.loads, l)
		}
		if e.models(name) {
			if e.targets[name] == nil {
				e.targets[name] = &target{}
			}
			e.targets[name].bind(e, g, name)
			g.targets = append(g.targets, e.targets[name])
		}
	}
	for _, g := range e.guests {
		if old := known[g.name]; old != nil {
			g.traffic = old.traffic
			continue
		}
		for row := range e.window.Len() - 1 {
			g.traffic.observe(g.workload(row))
		}
	}
}

// models reports whether a series is a target.
func (e *Engine) models(name series.Name) bool {
	if len(e.options.Metrics) > 0 {
		return slices.Contains(e.options.Metrics, name.Metric())
	}
	return e.options.Declared.Role(name.Metric()) == series.QoS
}
