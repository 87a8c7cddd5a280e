package capacity

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"qosd/queueing"
)

const (
	saturation = 0.98  // the utilisation from which a VM counts as saturated
	z90        = 1.645 // standard deviations to each side of a 90% band

	// Standard deviations that no data can remove, and their growth for each
	// factor of e by which a question lies outside the data.
	leastLoadError, loadErrorGrowth = 0.01, 0.03
	leastWaitError, waitErrorGrowth = 0.08, 0.15
	leastBaseError, baseErrorGrowth = 0.01, 0.04
	// If no measured resource has been busier than busyEnough, the real limit is likely one that is
	// not measured. The top of the band then grows by unmeasuredErrorGrowth.
	unmeasuredErrorGrowth, busyEnough = 1, 0.25

	// A service that is saturatedSlowdown times slower than when idle counts as saturated, even if no measured resource is full.
	saturatedSlowdown = 10
)

// Unmeasured is the bottleneck of a service that slows with load while every measured resource has room.
const Unmeasured = "unmeasured"

// outcome is a VM solved under some conditions, and at a lighter and a
// heavier load that span the uncertainty about its capacity.
type outcome struct {
	*view
	conditions                queueing.Conditions
	central, lighter, heavier queueing.Solution
	loadUncertainty           float64 // as a factor
	distance                  float64 // from the data; zero within it
}

func (v *view) solve(c queueing.Conditions) *outcome {
	m := v.model
	o := &outcome{view: v, conditions: c, loadUncertainty: m.loadUncertainty(c.Workload)}
	m.Solve(&c, &o.central)
	o.distance = v.distance(&c, o.central.Utilisation)
	uncertainty := math.Exp(hypot(math.Log(o.loadUncertainty), z90*loadErrorGrowth*min(o.distance, 3)))
	lighter, heavier := c.Scaled(1/uncertainty), c.Scaled(uncertainty)
	m.Solve(&lighter, &o.lighter)
	m.Solve(&heavier, &o.heavier)
	for i, q := range o.central.Services { // the unexplained part gets its own band, so hold it fixed here
		for _, other := range []*queueing.QoS{&o.lighter.Services[i], &o.heavier.Services[i]} {
			other.Felt, other.Unexplained = other.Felt-other.Unexplained+q.Unexplained, q.Unexplained
		}
	}
	return o
}

// loadUncertainty returns the factor that gives the CPU cost of a workload a 90%
// band. It is smallest in the middle of the loads that were seen.
func (m *model) loadUncertainty(workload []float64) float64 {
	leverage, work := 1.0, m.Work(workload)
	if middle := (m.Fit.MinWork + m.Fit.MaxWork) / 2; m.Capacity == queueing.Measured {
		leverage = max(0, 1-middle/max(work, middle))
	}
	return math.Exp(z90 * hypot(leverage*min(m.Fit.CapacityError, 0.5), leastLoadError, 2*loadErrorGrowth*logBeyondSeen(m.Load(workload))))
}

// logBeyondSeen returns the logarithm of the factor by which a relative load passes those seen, up to a bound.
func logBeyondSeen(load float64) float64 { return min(math.Log(max(1, load)), 3) }

// distance returns how far conditions lie outside those seen: the sum, over
// load and limits, of the logarithm of the factor by which each does.
func (v *view) distance(c *queueing.Conditions, utilisation float64) float64 {
	const slack = 1.05 // a load this near to one seen is not new
	m := v.model
	work := span{m.Fit.MinWork / slack, m.Fit.MaxWork * slack}
	work.add(m.Work(v.Workload))
	d := work.distance(m.Work(c.Workload)) + m.vCPUs.distance(c.CPULimit)
	if m.Threads > 0 || c.Threads > 0 {
		// Most changes of a pool change nothing, and those that matter show in the utilisation.
		d += min(0.1, m.threads.distance(c.Threads))
	}
	for i, remote := range c.Dependencies {
		d += m.servers[i].distance(remote.Limit)
	}
	// A load that was seen, under a limit that was seen, can still be a new combination.
	if seen := max(m.Fit.Utilisation, v.start.Utilisation); seen > 0 && utilisation > 0 {
		d = max(d, math.Log(utilisation/seen/1.25))
	}
	return d
}

// responseTime gives one timed service's mean its band. Each source of error
// moves the logarithm of the answer, independently of the others.
func (o *outcome) responseTime(service int) Estimate {
	m, q := o.model, o.central.Services[service]
	s, value := &m.Services[service], o.meanWithin(&o.central, service, o.loadUncertainty)
	distance, load := min(o.distance, 3), m.Load(o.conditions.Workload)

	waiting := (q.Felt - q.Unloaded - q.Unexplained) / q.Felt
	contention := math.Exp(z90 * hypot(s.ContentionError, leastWaitError, waitErrorGrowth*distance))
	u := &s.Unexplained
	misfit := z90 * hypot(u.Misfit, 0.5/float64(m.Fit.Rows), leastBaseError, baseErrorGrowth*distance, 0.5*min(u.Drift, 1)*logBeyondSeen(load))
	blind := z90 * unmeasuredErrorGrowth * logBeyondSeen(load) * max(0, 1-m.Fit.Utilisation/busyEnough)
	down := hypot(misfit, math.Log1p(waiting*(1/contention-1)), math.Log(o.meanWithin(&o.lighter, service, o.loadUncertainty)/value),
		math.Log1p(-min(0.9, max(0, q.Unexplained-u.Least.At(load))/value)))
	up := hypot(misfit, math.Log1p(waiting*(contention-1)), math.Log(o.meanWithin(&o.heavier, service, 1)/value),
		max(blind, math.Log1p(max(0, min(u.Most.At(load), m.Patience)-q.Unexplained)/value)))
	e := Estimate{value, value * math.Exp(-down), value * math.Exp(up)}
	if load > 1 {
		// More load is not faster than the highest that was seen.
		e.Low = max(e.Low, min(value, o.adjustments[service].factor*(q.Unloaded+u.Rise.At(1))*math.Exp(-z90*hypot(u.Misfit, 0.05))))
	}
	if o.hidesDemand() && floats.Sum(o.conditions.Workload) >= floats.Sum(o.Workload) {
		// Clients that wait for each reply would use up whatever is added.
		e.High = max(e.High, float64(o.measured[service].mean))
	}
	return e
}

// predict gives one timed service its bands.
func (o *outcome) predict(service int) Prediction {
	m, q := o.model, o.central.Services[service]
	s, workload, mean := &m.Services[service], o.conditions.Workload[service], o.responseTime(service)
	least, most := 1/max(1, o.heavier.Utilisation), 1/max(1, o.lighter.Utilisation) // shares served
	if load := m.Load(o.conditions.Workload); m.Fit.Utilisation < busyEnough && load > 1.5 {
		least = min(least, 1.5/load)
	}
	available := o.availability(&o.central, service)
	p := Prediction{
		Workload:     workload,
		VMWorkload:   floats.Sum(o.conditions.Workload),
		ResponseTime: mean,
		Throughput:   band(q.Throughput, workload*s.Yield*least*(1-z90*leastLoadError), workload*s.Yield*most*(1+z90*leastLoadError)),
		Availability: band(available, min(o.availability(&o.heavier, service), available*least*max(1, o.central.Utilisation)), o.availability(&o.lighter, service)),
		// In whole microseconds, since an ample pool's wait is minute but never zero.
		ThreadWait:   math.Floor(1e6*min(o.central.ThreadWait, q.Felt-q.Unloaded)*min(1, mean.Value/q.Felt)) / 1e6,
		Utilisation:  o.central.Utilisation,
		Bottleneck:   m.bottleneck(&o.central, service),
		Saturated:    o.central.Utilisation >= saturation,
		Extrapolated: o.distance > 0,
	}
	for k, t := range s.Tails {
		value := o.percentile(service, k, mean.Value)
		own := z90 * hypot(t.Misfit, t.Error*min(1, t.Slope*max(0, mean.Value-s.Base)/value))
		down := hypot(own, math.Log(o.percentile(service, k, mean.Low)/value))
		up := hypot(own, math.Log(o.percentile(service, k, mean.High)/value))
		*p.field(t.Metric) = Estimate{value, value * math.Exp(-down), value * math.Exp(up)}
	}
	return p
}

// bottleneck names what holds a service up most as the load grows. It is empty if nothing is known.
func (m *model) bottleneck(s *queueing.Solution, service int) string {
	q := &s.Services[service]
	if wait := q.Felt - q.Unloaded - q.Unexplained; q.Unexplained > max(2*wait, q.Unloaded/4) && s.Utilisation < safeUtilisation ||
		q.Unexplained > (saturatedSlowdown-2)*q.Unloaded {
		return Unmeasured
	}
	return string(m.Bottleneck(s))
}

// saturatingFactor returns the multiple of a load at which the VM saturates, or zero if that is not known.
func (m *model) saturatingFactor(c *queueing.Conditions) float64 {
	var s queueing.Solution
	scaled := c.Scaled(1)
	full := func(factor float64) bool {
		floats.ScaleTo(scaled.Workload, factor, c.Workload)
		m.Solve(&scaled, &s)
		var unloaded, unexplained float64
		for i, q := range s.Services {
			unloaded, unexplained = unloaded+c.Workload[i]*q.Unloaded, unexplained+c.Workload[i]*q.Unexplained
		}
		return s.Utilisation >= saturation || unexplained > (saturatedSlowdown-1)*unloaded
	}
	full(1)
	// Utilisation is about in proportion to load, so this guess is mostly right.
	high := 1.0
	if s.Utilisation > 0 {
		high = saturation / s.Utilisation
	}
	low := high * 0.998
	for high *= 1.002; !full(high); high *= 2 {
		if low = high; high > maxWorkloadFactor || s.Utilisation == 0 && m.Load(scaled.Workload) > mostExtrapolation {
			return 0
		}
	}
	for ; full(low) && low > 1/maxWorkloadFactor; low /= 2 {
		high = low
	}
	for high > 1.005*low {
		if middle := math.Sqrt(low * high); full(middle) {
			high = middle
		} else {
			low = middle
		}
	}
	if m.Capacity == queueing.Unknown && high*m.Load(c.Workload) > mostExtrapolation {
		return 0
	}
	return high
}

// mostExtrapolation is the multiple of the highest load seen beyond which a fitted curve is not trusted.
const mostExtrapolation = 4

func band(value, low, high float64) Estimate {
	return Estimate{value, min(low, value), max(high, value)}
}

func hypot(values ...float64) float64 {
	var sum float64
	for _, v := range values {
		sum += v * v
	}
	return math.Sqrt(sum)
}
