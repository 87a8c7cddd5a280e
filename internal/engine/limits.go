package engine

import (
	"math"
	"time"

	"qosd/series"
)

// limited follows one resource of a VM that has a limit. The queueing model
// knows what fewer vCPUs do. For memory or a pool nothing says how much a tighter
// limit hurts, so one that takes away what the VM was using explains any slowdown.
type limited struct {
	use, limit *series.Column
	peak       float64 // of its use, fading
	level      float64 // the latest limit
	cut        int64   // when the limit was lowered to below the peak, in Unix seconds; zero if it is not below
	binding    int     // intervals for which it still explains a slowdown
}

const (
	// cutMemory is how long a lower limit is taken to be the reason. The peak fades over the same time.
	cutMemory = 24 * time.Hour
	nearLimit = 0.8
)

// observe takes in a row, and reports whether the limit explains a slowdown in it.
func (l *limited) observe(e *Engine, row int) bool {
	use, limit, now := l.use.At(row), l.limit.At(row), e.window.Time(row)
	l.binding = max(0, l.binding-1)
	switch {
	case !(limit > 0):
	case nearLimit*limit > l.peak || (l.cut != 0 && now.Sub(time.Unix(l.cut, 0)) > cutMemory):
		l.cut = 0
	case limit < l.level:
		l.cut, l.binding = now.Unix(), 2 // the queue that builds up slows the next interval too
	}
	if l.cut != 0 && use >= nearLimit*limit {
		l.binding = 2
	}
	if limit > 0 {
		l.level = limit
	}
	if !math.IsNaN(use) {
		l.peak = max(use, l.peak*(1-min(1, e.options.Interval.Seconds()/cutMemory.Seconds())))
	}
	return l.binding > 0
}

// bindLimits finds the limited resources among a guest's series.
func (g *guest) bindLimits(w *series.Window) {
	known := g.limits
	g.limits = nil
	for _, c := range g.columns {
		limit := w.Column(c.Name + series.LimitSuffix)
		if limit == nil || c == g.cpu {
			continue
		}
		l := limited{use: c, limit: limit}
		for _, old := range known {
			if old.use == c && old.limit == limit {
				l = old
			}
		}
		g.limits = append(g.limits, l)
	}
}

// observeLimits notes whether a row's slowdown is explained by a lowered limit, or
// by the backlog of an overload, which lasts for as long as the CPU stays full.
func (g *guest) observeLimits(e *Engine, row int) {
	const full = 0.9
	overloaded := g.measured.solved && g.measured.usual.Utilisation > 1
	g.backlog = (g.backlog || overloaded) && g.cpu.At(row-1) >= full*g.cpuLimit.At(row-1)
	g.squeezed = g.backlog
	for i := range g.limits {
		g.squeezed = g.limits[i].observe(e, row) || g.squeezed
	}
}
