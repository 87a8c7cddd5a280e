package capacity

import (
	"cmp"
	"math"
	"slices"

	"qosd/queueing"
	"qosd/series"
)

// demand is the CPU that one regime needs.
type demand struct {
	*regime
	vCPUs       float64 // that it ran on; zero if unknown
	used        float64 // cores, as measured
	cores, peak float64 // the cores to size for, on average and in the busiest interval
	hidden      float64 // the share of cores that is a guess at what saturation hid
	cost        float64 // seconds of CPU for each request
	mix         mix
	waitRatio   float64 // the wait for a vCPU divided by that cost, at the size that it ran on
	saturated   bool    // the vCPUs held its load back
	stolen      bool    // the vCPUs waited for the host, so more of them would not help
	scaled      bool    // it is sized for another load than it had
}

// demands returns the VM's regimes at the load to size for. It is empty if nothing says how much CPU they used.
func (s *sizing) demands() []demand {
	var all []demand
	measured := slices.ContainsFunc(s.record.Regimes, func(g *regime) bool { return g.Key.Scale != byRate })
	for _, g := range s.record.Regimes {
		d := demand{regime: g, vCPUs: g.mean(colCPULimit), used: g.mean(colOccupancy), peak: g.Peak.Cores}
		if s.model != nil {
			d.mix = s.mixOf(g)
		}
		if !measured && s.model != nil && s.model.countsVCPUs() {
			d.used = s.model.Scale * d.mix.work
			d.peak = d.used * g.Peak.Rate / g.mean(colRate)
		}
		if d.used > 0 {
			all = append(all, d)
		}
	}
	all = s.withoutLoneSpike(all)
	s.usualResponseTime = lowerQuartile(all, func(d *demand) float64 {
		if d.Key.Full { // it counts only if there is nothing else
			return min(d.mean(colResponseTime), d.used/d.mean(colRate))
		}
		return d.mean(colResponseTime)
	})
	usualCost := lowerQuartile(all, func(d *demand) float64 { return d.used / d.mean(colRate) })
	if s.usualResponseTime > 0 && s.sharing != queueing.Parallel {
		usualCost = min(usualCost, s.usualResponseTime)
	}
	for i := range all {
		s.estimateCost(&all[i], usualCost)
		s.scale(&all[i])
	}
	return all
}

// withoutLoneSpike leaves out one short interval that is far above all others, as a boot or a wrong
// reading is. It stays if there were enough requests in progress to have used that CPU.
func (s *sizing) withoutLoneSpike(all []demand) []demand {
	const farAbove = 1.3
	slices.SortStableFunc(all, func(a, b demand) int { return cmp.Compare(b.peak, a.peak) })
	if len(all) < 2 || all[0].Seconds > min(s.interval, burstSeconds) || all[0].peak < farAbove*all[1].peak {
		return all
	}
	if inProgress := all[0].mean(colRate) * all[0].mean(colResponseTime); inProgress > all[0].used/2 {
		return all
	}
	if math.Ceil(all[0].peak) > math.Ceil(all[1].peak) {
		s.note("One interval at %.3g cores (%s) is left out, since no other came near it and no requests explain it.", all[0].peak, showTime(all[0].Peak.Time))
	}
	return all[1:]
}

// lowerQuartile returns the lower quartile of a positive value, weighted by time.
// Saturated regimes hardly count. It is zero if there is no value.
func lowerQuartile(all []demand, value func(*demand) float64) float64 {
	type timed struct{ value, seconds float64 }
	var values []timed
	var total float64
	for i := range all {
		if v := value(&all[i]); v > 0 && !math.IsInf(v, 1) {
			seconds := all[i].Seconds
			if all[i].Key.Full {
				seconds /= 1000
			}
			values, total = append(values, timed{v, seconds}), total+seconds
		}
	}
	slices.SortFunc(values, func(a, b timed) int { return cmp.Compare(a.value, b.value) })
	left := total / 4
	for _, v := range values {
		if left -= v.seconds; left <= 0 {
			return v.value
		}
	}
	return 0
}

// estimateCost finds the CPU that each request of a regime takes. CPU above the usual cost is put down to
// the requests as far as their response time rose too, and the rest to batch work.
func (s *sizing) estimateCost(d *demand, usualCost float64) {
	const nearlyFull, slow = 0.88, 3
	rate, felt := d.mean(colRate), d.mean(colResponseTime)
	if d.vCPUs > 0 {
		d.waitRatio = s.waitRatio(min(d.used, fullCPU*d.vCPUs), d.vCPUs)
		cpu := d.mean(colCPU)
		d.stolen = cpu > 0 && cpu < safeUtilisation*min(d.used, d.vCPUs)
		queued := felt > 0 && (felt > slow*s.usualResponseTime || usualCost*d.waitRatio > felt/2)
		d.saturated = !d.stolen && (d.Key.Full || d.used > nearlyFull*d.vCPUs && queued)
	}
	if rate > 0 {
		d.cost = d.used / rate
		if felt > 0 {
			d.cost = min(d.cost, max(usualCost, (felt-s.usualResponseTime+usualCost)/(1+d.waitRatio)))
		}
	}
	if d.cores = d.used; d.saturated {
		// Clients that wait for each reply, or give up, would have asked for more. How much is unknown.
		d.cost = max(d.cost, usualCost)
		d.cores = max(d.used+min(d.used/4, 1), rate*usualCost)
		d.peak, d.hidden = max(d.peak, d.cores), 1-max(d.used, rate*usualCost)/d.cores
	}
}

// scale applies the workload factor to the CPU that may be the requests', and growth to all of it.
func (s *sizing) scale(d *demand) {
	share := 1.0
	if rate := d.mean(colRate); s.model != nil && s.model.Fit.HasCPU {
		share = min(1, max(d.cost*rate/d.cores, d.mix.work/cmp.Or(d.mean(colCPU), d.used)))
	}
	factor := (1 + share*(s.scaling.workload-1)) * s.scaling.cores
	d.cores, d.peak, d.scaled = factor*d.cores, factor*d.peak, factor != 1
}

// waitRatio returns the mean time that a request waits for the vCPUs, divided by the CPU time that it needs.
func (s *sizing) waitRatio(cores, vCPUs float64) float64 {
	return s.contention * s.sharing.Stretch(cores, vCPUs)
}

// workloads returns a regime's arrivals a second in the order of the model's services.
func (g *guest) workloads(r *regime) []float64 {
	rates := make([]float64, len(g.model.Services))
	for i, s := range g.model.Services {
		column := g.record.find(s.Name, series.Workload)
		if column < 0 {
			column = g.record.find(s.Name, series.Throughput)
		}
		rates[i] = max(0, r.mean(column))
	}
	return rates
}

// costOf returns the seconds of CPU that one request of a service needs in a regime.
func (s *sizing) costOf(d *demand, service string) float64 {
	if s.model != nil && s.model.Fit.HasCPU && d.mix.mean > 0 {
		if i := s.model.Index(service); i >= 0 {
			return d.cost * s.model.Services[i].Demand / d.mix.mean
		}
	}
	return d.cost
}

// waitPerRatio returns the seconds that a service waits at a waitRatio of 1. A guest may time-
// slice its requests or serve them in order, so it takes the worse of the two.
func (s *sizing) waitPerRatio(d *demand, service string) float64 {
	if s.model == nil || !s.model.Fit.HasCPU {
		return d.cost
	}
	return max(d.cost*d.mix.inOrder, s.costOf(d, service))
}

// mix describes the CPU demands of a regime's requests, by the model.
type mix struct {
	work    float64 // cores
	mean    float64 // seconds
	inOrder float64 // how much longer the wait is because the demands differ
}

func (s *sizing) mixOf(g *regime) mix {
	var rate, work, squares float64
	for i, w := range s.workloads(g) {
		demand := s.model.Services[i].Demand
		rate, work, squares = rate+w, work+w*demand, squares+w*demand*demand
	}
	if work == 0 {
		return mix{inOrder: 1}
	}
	// One vCPU would have the square of this (Pollaczek and Khinchine). With more, short requests pass long ones.
	return mix{work, work / rate, math.Sqrt(squares * rate / (work * work))}
}
