package capacity

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"qosd/queueing"
	"qosd/series"
)

const (
	saturation = 0.98  // the utilisation from which a VM counts as saturated
	z90        = 1.645 // standard deviations to each side of a 90% band

	// Standard deviations that no data can remove, and their growth for each
	// factor of e by which a question lies outside the data.
	leastLoadError, loadErrorGrowth = 0.01, 0.03
	leastWaitError, waitErrorGrowth = 0.08, 0.15
	leastBaseError, baseErrorGrowth = 0.01, 0.04
	blindErrorGrowth                = 0.8 // where the capacity is unknown
)

// outcome is a VM solved under some conditions, and at loads that bracket the
// doubt about its capacity.
type outcome struct {
	*guest
	conditions                queueing.Conditions
	central, lighter, heavier queueing.Solution
	distance                  float64 // from the data; zero within it
}

func (g *guest) solve(c queueing.Conditions) *outcome {
	m := g.model
	o := &outcome{guest: g, conditions: c}
	m.Solve(&c, &o.central)
	o.distance = g.distance(&c, o.central.Utilisation)
	// The cost of a request is known best in the middle of the loads that were seen.
	leverage, middle := 1.0, (m.Fit.MinWork+m.Fit.MaxWork)/2
	if work := m.Work(c.Workload); work > 0 && m.Capacity == queueing.Measured {
		leverage = min(1, math.Abs(work-middle)/work)
	}
	doubt := math.Exp(z90 * hypot(leverage*m.Fit.CapacityError, leastLoadError, loadErrorGrowth*min(o.distance, 3)))
	lighter, heavier := c.Scaled(1/doubt), c.Scaled(doubt)
	m.Solve(&lighter, &o.lighter)
	m.Solve(&heavier, &o.heavier)
	return o
}

// distance returns how far conditions lie outside those seen: the sum, over
// load and limits, of the logarithm of the factor by which each does.
func (g *guest) distance(c *queueing.Conditions, utilisation float64) float64 {
	const slack = 1.05 // a load this near to one seen is not new
	m := g.model
	work := span{m.Fit.MinWork / slack, m.Fit.MaxWork * slack}
	work.add(m.Work(g.recent.Workload))
	d := work.distance(m.Work(c.Workload)) + m.vCPUs.distance(c.CPULimit)
	if m.Threads > 0 || c.Threads > 0 {
		// Most changes of a pool change nothing, and those that matter show in the utilisation.
		d += min(0.1, m.threads.distance(c.Threads))
	}
	for i, remote := range c.Dependencies {
		d += m.remoteCPUs[i].distance(remote.CPULimit)
	}
	// A load that was seen, under a limit that was seen, can still be a new combination.
	if m.utilisation > 0 && utilisation > 0 {
		d = max(d, math.Log(utilisation/m.utilisation/1.25))
	}
	return d
}

// responseTime returns the corrected response time of a service in a solution.
func (m *model) responseTime(s *queueing.Solution, service int) float64 {
	return m.corrections[service].apply(s.Services[service].Felt)
}

// predict gives one timed service its bands.
func (o *outcome) predict(service int) Prediction {
	m, q := o.model, o.central.Services[service]
	value, distance := m.responseTime(&o.central, service), min(o.distance, 3)

	// Each source of error moves the logarithm of the answer, independently of the others.
	waiting := 1 - q.Unloaded/q.Felt
	contention := math.Exp(z90 * hypot(m.Services[service].ContentionError, leastWaitError, waitErrorGrowth*distance))
	c, drift := &m.corrections[service], z90*hypot(leastBaseError, baseErrorGrowth*distance)
	down := hypot(z90*c.below, drift, math.Log1p(waiting*(1/contention-1)), math.Log(m.responseTime(&o.lighter, service)/value))
	up := hypot(z90*c.above, drift, math.Log1p(waiting*(contention-1)), math.Log(m.responseTime(&o.heavier, service)/value))
	least, most := 1/max(1, o.heavier.Utilisation), 1/max(1, o.lighter.Utilisation) // shares served
	if work := m.Work(o.conditions.Workload); m.Capacity == queueing.Unknown && work > m.Fit.MaxWork {
		up = hypot(up, z90*blindErrorGrowth*distance)
		least = min(least, m.Fit.MaxWork/work)
	}
	s, workload := m.Services[service], o.conditions.Workload[service]
	// In whole microseconds, since an ample pool's wait is minute but never zero.
	threadWait := math.Floor(1e6*min(o.central.ThreadWait, q.Felt-q.Unloaded)*value/q.Felt) / 1e6
	return Prediction{
		Workload:     workload,
		ResponseTime: Estimate{value, value * math.Exp(-down), value * math.Exp(up)},
		Throughput:   band(q.Throughput, workload*s.Yield*least*(1-z90*leastLoadError), workload*s.Yield*most*(1+z90*leastLoadError)),
		Availability: band(q.Availability, s.Availability*least, s.Availability*most),
		ThreadWait:   threadWait,
		Utilisation:  o.central.Utilisation,
		Bottleneck:   m.bottleneck(&o.central),
		Saturated:    o.central.Utilisation >= saturation,
		Extrapolated: o.distance > 0,
	}
}

// bottleneck names the series of the busiest resource, if any capacity is known.
func (m *model) bottleneck(s *queueing.Solution) string {
	switch {
	case s.Utilisation == 0:
		return ""
	case s.Bottleneck == queueing.ThreadPool:
		return string(series.Join(m.Name, "", series.Threads))
	case s.Bottleneck > 0:
		return string(series.Join(m.Dependencies[s.Bottleneck-1].Name, "", series.CPU))
	}
	return string(series.Join(m.Name, "", series.CPU))
}

// saturatingFactor returns the multiple of a load at which the VM saturates, or zero if that is not known.
func (m *model) saturatingFactor(c *queueing.Conditions) float64 {
	var s queueing.Solution
	factor := 1.0
	// The pool's exact capacity is solved for only near it, so the first estimate may be high.
	for range 2 {
		scaled := c.Scaled(factor)
		if m.Solve(&scaled, &s); s.Utilisation == 0 {
			return 0
		}
		factor *= saturation / s.Utilisation
	}
	return factor
}

func band(value, low, high float64) Estimate {
	return Estimate{value, min(low, value), max(high, value)}
}

func hypot(values ...float64) float64 { return floats.Norm(values, 2) }
