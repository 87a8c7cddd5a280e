package engine

import (
	"math"
	"slices"
	"time"

	"qosd/forecast"
	"qosd/internal/capacity"
	"qosd/series"
)

// load is the workload of one service, with its forecasts.
type load struct {
	column *series.Column
	rate   *forecast.Rate
	ahead  []float64 // for each horizon; NaN until known
	due    float64   // what was forecast for the interval that has just ended
}

func (e *Engine) newLoad() *load {
	return &load{rate: forecast.NewRate(e.options.Interval, e.horizons), ahead: make([]float64, len(e.horizons))}
}

func (l *load) step(e *Engine) {
	last := e.window.Len() - 1
	if e.options.VerdictsOnly {
		l.due = l.column.At(last - 1)
		return
	}
	l.due = l.rate.At(0)
	if v, now := l.column.At(last), e.window.Time(last); !math.IsNaN(v) && now.Unix() != l.rate.Time {
		l.rate.Observe(now, v)
	}
	for h := range l.ahead {
		l.ahead[h] = l.rate.At(h)
	}
}

// guest is what the targets of one VM share: its load, and what the queueing model makes of that.
type guest struct {
	name          string
	columns       []*series.Column
	contending    []*series.Column // its use of what guests share
	loads         []*load
	targets       []*target
	cpu, cpuLimit *series.Column
	vCPUs         float64 // the last limit seen; zero if none

	baselineSince time.Time // when the operator says that its services changed for good

	limits   []limited
	backlog  bool
	squeezed bool // a lowered limit explains any slowdown in the latest row

	queue queue
	// The load of the interval that has just ended: as it was foreseen, which
	// is all that an answer may know, and as it was measured, for the verdict.
	foreseen, measured pressure
}

// pressure is how hard a VM is driven in one interval.
type pressure struct {
	load float64 // the logarithm of its arrivals for each vCPU
	// What the queueing model makes of that load and of a little more, unless it was not asked.
	solved      bool
	usual, most solution
	congestion  float64 // as in model.Conditions
}

// bind ties a guest to the window, whenever the set of series has changed.
func (g *guest) bind(w *series.Window) {
	g.columns, g.contending, g.loads, g.targets = nil, nil, nil, nil
	g.cpu, g.cpuLimit = w.Column(series.Join(g.name, "", series.CPU)), w.Column(series.Join(g.name, "", series.CPULimit))
	g.queue.unbind()
}

func (g *guest) step(e *Engine, before, now *capacity.Host) {
	for _, l := range g.loads {
		l.step(e)
	}
	if len(g.targets) == 0 {
		return
	}
	last := e.window.Len() - 1
	g.trust(before)
	g.observeLimits(e, last)
	g.measure(e, last)
	g.findPressure(e, last, &g.foreseen, func(l *load) float64 {
		// A forecast lags behind a rise, and to expect too little is the worse mistake.
		if v := l.column.At(last - 1); v > l.due {
			return v
		}
		return l.due
	})
	if !e.options.VerdictsOnly {
		g.queue.predict(e, last, before.Queue(g.name), now.Queue(g.name))
	}
}

// trust takes up the latest queueing model unless a target is in trouble, since one that is calibrated on a fault would explain it.
func (g *guest) trust(h *capacity.Host) {
	if !slices.ContainsFunc(g.targets, func(t *target) bool { return t.metric.Basis == series.TimeOfRequests && t.health.troubled() }) {
		g.queue.trust(h.Queue(g.name))
	}
}

// measure works out the pressure of a row from its own arrivals.
func (g *guest) measure(e *Engine, row int) {
	g.findPressure(e, row, &g.measured, func(l *load) float64 { return l.column.At(row) })
}

func (g *guest) findPressure(e *Engine, row int, p *pressure, arrivals func(*load) float64) {
	const fewRequests = 50 // an interval, below which one load is like another
	total := 0.0
	for _, l := range g.loads {
		if v := arrivals(l); v > 0 {
			total += v
		}
	}
	if limit := g.cpuLimit.At(row); limit > 0 {
		g.vCPUs = limit
	}
	p.load = series.Log(total, fewRequests/e.options.Interval.Seconds())
	if g.vCPUs > 0 {
		p.load -= math.Log(g.vCPUs)
	}
	p.solved = g.queue.excuse(e, row, arrivals, p)
}
