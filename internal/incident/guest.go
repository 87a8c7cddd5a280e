package incident

import (
	"math"
	"slices"

	"qosd/series"
)

const (
	// waitWeight is how much a VM's wait for a resource counts beside what its users feel.
	waitWeight = 0.5
	// Trouble is about the natural logarithm of how many times worse a QoS is. Below leastTrouble a VM counts as
	// healthy. A missed objective or an open incident counts as this much, even if nothing changed.
	leastTrouble = 0.3
)

// guest is what changed in one VM.
type guest struct {
	series.VM
	analysis *analysis
	limits   []series.Name
	demands  map[demand][]series.Name

	timed   bool    // its services report a QoS
	worst   change  // of their QoS
	trouble float64 // what its users feel; the strength of worst, unless it is silent or misses an objective
	silent  bool    // it runs, and its services do not answer
	stopped bool    // it ran before, and does not now
	missed  float64 // the objective that worst misses, or NaN

	load      change  // of all its services, each weighted by its usual time
	arrived   change  // the same in requests a second, named after the service that rose most
	arrivedAt string  // what arrived is of: the VM, or that service
	rate      float64 // requests a second, as many as usual if more; NaN if they are not counted
	// The extra seconds of waiting and the extra failed requests, each second. They can be compared between caller and callee.
	delay, failures float64

	calledBy []*guest  // once callers has measured them
	portions []portion // once blame has divided its trouble
	visiting bool
}

// demand is the use of a resource, or the wait for it.
type demand struct {
	resource series.Resource
	wait     bool
}

// own returns the change in one of the VM's own series.
func (g *guest) own(metric string) change { return g.analysis.ofVM(g.Name, metric) }

// guest measures a VM once.
func (a *analysis) guest(name string) *guest {
	if g := a.guests[name]; g != nil {
		return g
	}
	g := &guest{VM: a.describe(name), analysis: a, missed: math.NaN(), demands: map[demand][]series.Name{}}
	a.guests[name] = g
	byService := map[string][]series.Name{}
	var services []string
	for _, s := range a.seriesOf(name) {
		switch m := a.Declared.Describe(s.Metric()); {
		case m.Role == series.Limit:
			g.limits = append(g.limits, s)
		case m.Role == series.Control && (s.Service() == "" || !m.Symptom):
			key := demand{m.Resource, m.Wait}
			g.demands[key] = append(g.demands[key], s)
		case m.Role == series.QoS && !a.leavesOut(s):
			if byService[s.Owner()] == nil {
				services = append(services, s.Owner())
			}
			byService[s.Owner()] = append(byService[s.Owner()], s)
		}
	}
	for _, service := range services {
		g.addService(byService[service])
	}
	g.measureLoad()
	p := a.presenceOf(name)
	g.silent = p.answered(a.baselineRows) && 2*count(a.during, p.silent) >= a.during.len()
	g.stopped = 5*count(a.baselineRows, p.runs) >= 4*a.baselineRows.len() && 2*count(a.during, p.runs) < a.during.len() && (p.cpu == nil || a.hypervisorAnswers())
	switch {
	case g.silent:
		g.trouble = max(g.trouble, noAnswerTrouble)
	case g.stopped && g.timed && p.cpu != nil: // it may only have migrated
		g.trouble = max(g.trouble, leastTrouble)
	}
	return g
}

// hypervisorAnswers reports whether any CPU was measured. If none was, no VM is known to have stopped.
func (a *analysis) hypervisorAnswers() bool {
	return slices.ContainsFunc(append([]string{series.Host}, a.vms...), func(vm string) bool { return a.ofVM(vm, series.CPU).measured() })
}

// addService takes in the QoS of one service.
func (g *guest) addService(qos []series.Name) {
	a := g.analysis
	var arrivals change
	rate := math.NaN()
	if column := a.arrivals(qos[0]); column != nil {
		arrivals = a.change(column.Name)
		rate = max(ifNaN(arrivals.value, 0), arrivals.usualOrZero())
	}
	var delay float64
	for _, name := range qos {
		if g.servesAllArrivals(name) {
			continue
		}
		c := a.change(name)
		if !c.measured() && math.IsNaN(c.usual) {
			continue
		}
		g.timed = g.timed || c.metric.Basis != series.RateOfRequests
		if c.metric.Basis == series.RateOfRequests {
			c = fallBeyondLoad(c, a.change(name.WithMetric(series.Workload)))
		}
		requests := failureConfidence(c.metric, c.value, ifNaN(c.usual, 1), ifNaN(arrivals.value, 0)*a.seconds(a.during.from)*float64(a.during.len()))
		c.confidence *= requests
		switch extra := c.rise() * c.confidence * ifNaN(rate, 1); c.metric.Basis {
		case series.ShareOfRequests:
			g.failures += extra
		case series.TimeOfRequests:
			delay = max(delay, extra*min(1, 5*(1-c.metric.Quantile))) // the far tail is few requests
		}
		trouble, missed := c.strength(), math.NaN()
		if threshold, ok := g.Objective(name.Service(), name.Metric()); ok && a.Declared.Misses(name.Metric(), c.value, threshold) {
			trouble, missed = max(trouble, leastTrouble*requests), threshold
		}
		if c.metric.Basis == series.ShareOfRequests && c.value == 0 && math.IsNaN(c.usual) {
			trouble = noAnswerTrouble * requests
		}
		if trouble*meanPreference(c.metric) > g.trouble*meanPreference(g.worst.metric) || g.worst.name == "" {
			g.trouble, g.worst, g.missed = trouble, c, missed
		}
	}
	g.delay += delay
}

// servesAllArrivals reports whether a series is a throughput that matches the arrivals and has
// no objective. That is so of most, and it spares measuring their baselines.
func (g *guest) servesAllArrivals(name series.Name) bool {
	if name.Metric() != series.Throughput {
		return false
	}
	a := g.analysis
	_, hasObjective := g.Objective(name.Service(), series.Throughput)
	return !hasObjective && median(a.Window.Column(name).At, a.during) >= (1-leastChange)*a.change(name.WithMetric(series.Workload)).value
}

// meanPreference is a weight that makes the mean win over a percentile that
// changed about as much, since the mean covers all requests.
func meanPreference(m series.Descriptor) float64 { return 1 - m.Quantile/5 }

// fallBeyondLoad keeps the part of a fall in throughput that fewer arrivals do not account for.
func fallBeyondLoad(throughput, workload change) change {
	if workload.measured() {
		throughput.size += min(0, workload.size)
	} else {
		throughput.confidence /= 4 // it may be either
	}
	if throughput.size < leastChange {
		throughput.confidence = 0
	}
	return throughput
}

// callees returns the measured VMs that this one depends on.
func (g *guest) callees() (callees []*guest) {
	for _, name := range g.DependsOn {
		if name != g.Name && len(g.analysis.seriesOf(name)) > 0 {
			callees = append(callees, g.analysis.guest(name))
		}
	}
	return callees
}

func (g *guest) callers() []*guest {
	if g.calledBy == nil {
		for _, name := range g.analysis.callers[g.Name] {
			g.calledBy = append(g.calledBy, g.analysis.guest(name))
		}
	}
	return g.calledBy
}

// down reports whether the VM, or its worst service, serves nothing.
func (g *guest) down() bool {
	return g.silent || g.stopped || g.trouble > 0 && g.worst.metric.Basis == series.ShareOfRequests && g.worst.value == 0
}

// shareOfSlowdown returns the share of the VM's trouble that a slowdown of some size accounts for. Estimates of
// queueing are rough, so one that reaches half of the trouble counts as explaining all of it.
func (g *guest) shareOfSlowdown(size float64) float64 {
	felt := 1.0 // where nothing is measured, about three times slower
	if g.trouble >= leastTrouble {
		felt = min(noAnswerTrouble, max(g.trouble, g.worst.size))
	}
	return clamp(2 * size / felt)
}

// shareOfDelay returns the share of the VM's extra delay that so many seconds of waiting each
// second account for. It returns otherwise if the delay is not known.
func (g *guest) shareOfDelay(seconds, otherwise float64) float64 {
	if math.IsNaN(seconds) || math.IsNaN(g.rate) || g.trouble < leastTrouble || g.worst.metric.Basis != series.TimeOfRequests || g.silent {
		return otherwise
	}
	return clamp(2 * seconds / g.delay)
}
