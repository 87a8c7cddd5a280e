package capacity

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"qosd/queueing"
	"qosd/series"
)

// model is the gray-box model of a VM: the queueing model, and what was learned
// from its errors. It is immutable.
type model struct {
	*queueing.VM
	corrections []correction // for each service

	vCPUs, threads span
	remoteCPUs     []span  // for each dependency
	utilisation    float64 // the highest at any level
	erratic        bool    // load and limits explain too little of the response times to size by
	others         map[series.Name]otherLimit
}

// A VM is erratic if its response times often stray from the model by this factor.
const erraticFactor = 2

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
	m := &model{VM: vm, remoteCPUs: make([]span, len(vm.Dependencies)), others: otherLimits(w, vm.Name)}
	residuals := make([][]residual, len(vm.Services))
	var solution queueing.Solution
	for _, l := range vm.Fit.Levels {
		m.vCPUs.add(l.CPULimit)
		m.threads.add(l.Threads)
		for i, remote := range l.Dependencies {
			m.remoteCPUs[i].add(remote.CPULimit)
		}
		vm.Solve(&l.Conditions, &solution)
		m.utilisation = max(m.utilisation, solution.Utilisation)
		for i, q := range solution.Services {
			if vm.Fit.HasWait {
				q.ResponseTime = q.Felt
			}
			if l.Rows[i] > 0 && solution.Utilisation < queueing.SteadyLimit {
				residuals[i] = append(residuals[i], residual{math.Log(q.ResponseTime), math.Log(l.Felt[i] / q.ResponseTime)})
			}
		}
	}
	var misfit, requests float64
	for i, r := range residuals {
		c := learn(r)
		m.corrections = append(m.corrections, c)
		if len(r) > 0 {
			misfit += vm.Fit.Peak.Workload[i] * max(c.below, c.above)
			requests += vm.Fit.Peak.Workload[i]
		}
	}
	m.erratic = misfit > math.Log(erraticFactor)*requests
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

// residual is the queueing model's error at one level, on a logarithmic scale.
type residual struct{ predicted, err float64 }

// correction maps the logarithm of the queueing model's response time to a
// better one. The map never falls, so it keeps the model's monotonicity, and past
// the ends of the data it is a constant factor.
type correction struct {
	from, to     []float64
	below, above float64 // the standard deviation of the errors that remain, to each side
}

// learn keeps the part of the residuals that their noise does not explain.
func learn(residuals []residual) correction {
	const knots, leastPerKnot, unknownMisfit = 5, 4, 0.5
	if len(residuals) < 2 {
		return correction{below: unknownMisfit, above: unknownMisfit}
	}
	slices.SortFunc(residuals, func(a, b residual) int { return cmp.Compare(a.predicted, b.predicted) })
	var c correction
	var significant bool
	for i, n := 0, min(knots, len(residuals)/leastPerKnot); i < n; i++ {
		part := residuals[i*len(residuals)/n : (i+1)*len(residuals)/n]
		low, shift, high := middle(part, func(r residual) float64 { return r.err })
		shift = math.Copysign(max(0, math.Abs(shift)-0.01-1.5*(high-low)/math.Sqrt(float64(len(part)))), shift)
		from := part[len(part)/2].predicted
		to := from + shift
		if last := len(c.from) - 1; last >= 0 {
			if from <= c.from[last] {
				continue
			}
			to = max(to, c.to[last])
		}
		c.from, c.to, significant = append(c.from, from), append(c.to, to), significant || shift != 0
	}
	if !significant {
		c = correction{}
	}
	low, _, high := middle(residuals, func(r residual) float64 { return r.predicted + r.err - c.log(r.predicted) })
	youth := unknownMisfit / float64(len(residuals))
	c.below, c.above = math.Hypot(min(low, 0), youth), math.Hypot(max(high, 0), youth)
	return c
}

// middle returns the median of some value of the residuals, between the
// quantiles that lie a standard deviation from it in a normal distribution.
func middle(residuals []residual, value func(residual) float64) (low, median, high float64) {
	v := make([]float64, len(residuals))
	for i, r := range residuals {
		v[i] = value(r)
	}
	slices.Sort(v)
	n := len(v)
	return v[n/6], (v[(n-1)/2] + v[n/2]) / 2, v[n-1-n/6]
}

func (c *correction) log(x float64) float64 {
	i, _ := slices.BinarySearch(c.from, x)
	switch {
	case len(c.from) == 0:
		return x
	case i == 0:
		return x + c.to[0] - c.from[0]
	case i == len(c.from):
		return x + c.to[i-1] - c.from[i-1]
	}
	return c.to[i-1] + (c.to[i]-c.to[i-1])*(x-c.from[i-1])/(c.from[i]-c.from[i-1])
}

func (c *correction) apply(responseTime float64) float64 {
	if len(c.from) == 0 {
		return responseTime
	}
	return math.Exp(c.log(math.Log(responseTime)))
}
