package capacity

import (
	"cmp"
	"math"
	"strings"

	"qosd/queueing"
	"qosd/series"
)

// model is the queueing model of a VM, with the conditions that it has seen. It is immutable.
type model struct {
	*queueing.VM
	vCPUs, threads span
	servers        []span  // of each dependency
	longestBase    float64 // of any service
	others         map[series.Name]otherLimit
}

// span is the range of the values seen.
type span struct{ low, high float64 }

func (s *span) add(v float64) {
	if v > 0 {
		s.low, s.high = min(cmp.Or(s.low, v), v), max(s.high, v)
	}
}

// distance returns the logarithm of the factor by which v lies outside the span.
// Where nothing was seen, any value is far away.
func (s span) distance(v float64) float64 {
	switch {
	case v <= 0:
		return 0
	case s.high == 0:
		return 1
	}
	return math.Abs(math.Log(v / min(max(v, s.low), s.high)))
}

// otherLimit is a limit that the model leaves out, such as memory.
type otherLimit struct {
	seen          span
	peak, fullest float64 // the most of the resource that was in use, and as a share of its limit
}

func newModel(vm *queueing.VM, w *series.Window) *model {
	m := &model{VM: vm, servers: make([]span, len(vm.Dependencies)), others: otherLimits(w, vm.Name)}
	for _, l := range vm.Fit.Levels {
		m.vCPUs.add(l.CPULimit)
		m.threads.add(l.Threads)
		for i, remote := range l.Dependencies {
			m.servers[i].add(remote.Limit)
		}
	}
	for _, s := range vm.Services {
		m.longestBase = max(m.longestBase, s.Base)
	}
	return m
}

func otherLimits(w *series.Window, vm string) map[series.Name]otherLimit {
	limits := map[series.Name]otherLimit{}
	for _, name := range queueing.NamesOf(w, vm) {
		metric, ok := strings.CutSuffix(name.Metric(), series.LimitSuffix)
		if !ok || metric == series.CPU || metric == series.Threads {
			continue
		}
		var l otherLimit
		use := w.Column(name.WithMetric(metric))
		for row, limit := range w.Column(name).Values() {
			l.seen.add(float64(limit))
			if v := use.At(row); v > 0 && limit > 0 {
				l.peak, l.fullest = max(l.peak, v), max(l.fullest, v/float64(limit))
			}
		}
		limits[name] = l
	}
	return limits
}
