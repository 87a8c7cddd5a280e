package engine

import (
	"maps"
	"slices"

	"qosd/series"
)

// follow brings the guests, their loads and their targets into line with the
// series in the window. Until the history is complete, it keeps what was restored.
func (e *Engine) follow(complete bool) {
	if e.version == e.window.Version() {
		return
	}
	e.version = e.window.Version()
	for name, t := range e.targets {
		if e.window.Column(name) == nil {
			e.waiting[name] = t.save(e)
			delete(e.targets, name)
		}
	}
	known := map[string]*guest{}
	for _, g := range e.guests {
		known[g.name] = g
	}
	e.guests = nil
	var g *guest
	for _, name := range e.window.Names() {
		if g == nil || g.name != name.VM() {
			if g = known[name.VM()]; g == nil {
				g = &guest{name: name.VM()}
			}
			g.bind(e.window)
			e.guests = append(e.guests, g)
		}
		g.columns = append(g.columns, e.window.Column(name))
		if contends(name) {
			g.contending = append(g.contending, e.window.Column(name))
		}
		if name == e.loadName(name) {
			g.loads = append(g.loads, e.followLoad(name))
		}
		if e.models(name) {
			g.targets = append(g.targets, e.followTarget(g, name))
		}
	}
	for _, g := range e.guests {
		g.bindLimits(e.window)
	}
	if complete {
		// A service that is idle for longer than the window, as over a weekend, keeps its baseline.
		maps.DeleteFunc(e.waiting, func(name series.Name, _ *savedTarget) bool { return e.loadName(name) == "" })
		maps.DeleteFunc(e.loads, func(name series.Name, _ *load) bool { return name != e.loadName(name) })
	}
}

// loadName names the series that measures the load on the service of another
// series: its arrivals or, failing those, its completions. It is empty if there is none.
func (e *Engine) loadName(of series.Name) series.Name {
	for _, metric := range []string{series.Workload, series.Throughput} {
		if name := of.WithMetric(metric); e.window.Column(name) != nil {
			return name
		}
	}
	return ""
}

func (e *Engine) followLoad(name series.Name) *load {
	if name == "" {
		return nil
	}
	if e.loads[name] == nil {
		e.loads[name] = e.newLoad()
	}
	e.loads[name].column = e.window.Column(name)
	return e.loads[name]
}

func (e *Engine) followTarget(g *guest, name series.Name) *target {
	t := e.targets[name]
	if t == nil {
		t = newTarget(e, name)
		if saved := e.waiting[name]; saved != nil {
			t.restore(e, saved)
			delete(e.waiting, name)
		}
		e.targets[name] = t
	}
	t.bind(e, g, name)
	return t
}

// models reports whether a series is a target.
func (e *Engine) models(name series.Name) bool {
	if len(e.options.Metrics) > 0 {
		return slices.Contains(e.options.Metrics, name.Metric())
	}
	return e.options.Declared.Role(name.Metric()) == series.QoS
}
