package capacity

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"qosd/queueing"
	"qosd/series"
)

const (
	// safeUtilisation is the utilisation to stay below where no objective says otherwise.
	safeUtilisation = 0.8
	// Without an objective, a VM is shrunk only while its waitRatio stays below the
	// first, or below the second if other VMs depend on it.
	mostWaitRatio, mostSharedWaitRatio = 0.5, 0.1

	// Seconds on the worst day. A smaller size may add addedMisses of missed objectives. The present size is kept unless it
	// misses them for more than toleratedMisses, or is above safeUtilisation for more than toleratedBusy.
	addedMisses, toleratedMisses, toleratedBusy = 60, 200, 600
)

// goal is something that a size must achieve.
type goal struct {
	service, metric string // empty unless it is an objective
	column          int
	threshold       float64
	// missed returns the share of a regime's time in which the goal is missed with so many vCPUs, which may be infinite.
	missed           func(d *demand, vCPUs float64) float64
	added, tolerated float64 // seconds a day
}

// avoidableMisses returns for how many seconds of the worst day the goal is missed for lack of vCPUs.
func (g *goal) avoidableMisses(all []demand, vCPUs float64) (seconds float64) {
	for i := range all {
		d := &all[i]
		if d.stolen && !d.scaled && vCPUs >= d.vCPUs {
			continue
		}
		if missed := g.missed(d, vCPUs); missed > 0 {
			seconds += d.Most * max(0, missed-g.missed(d, math.Inf(1)))
		}
	}
	return seconds
}

// missedAtAnySize reports whether the goal is mostly missed with any number of vCPUs.
func (g *goal) missedAtAnySize(all []demand) bool {
	var missed, total float64
	for i := range all {
		if d := &all[i]; d.at(g.column).Count > 0 && !d.Key.Queued {
			missed, total = missed+d.Seconds*g.missed(d, math.Inf(1)), total+d.Seconds
		}
	}
	return missed > total/2
}

// goals returns one for each objective that was measured, and one for utilisation unless those for time cover it.
func (s *sizing) goals() (goals []goal) {
	var timed, unexplained bool
	for i, c := range s.record.Columns {
		threshold, ok := s.Objective(c.Service, c.Metric)
		if !ok || c.Metric == series.Throughput {
			continue
		}
		m, column := s.declared.Describe(c.Metric), vmColumns+i
		g := goal{service: c.Service, metric: c.Metric, column: column, threshold: threshold, added: addedMisses, tolerated: toleratedMisses}
		if m.Direction == series.HigherIsWorse {
			g.missed = s.slownessGoal(c.Service, m, column, threshold)
		} else {
			g.missed = s.failureGoal(c.Service, m, column, threshold)
		}
		goals = append(goals, g)
		timed, unexplained = timed || m.Basis == series.TimeOfRequests, unexplained || m.Basis == series.NotFromRequests
	}
	// If requests queue before the server starts timing them, response time hides that wait.
	unexplained = unexplained || s.model != nil && s.model.Outside > 0
	if s.byUtilisation = !timed; s.byUtilisation || unexplained || s.dependedOn {
		goals = append(goals, goal{missed: s.utilisationGoal, added: addedMisses, tolerated: toleratedBusy})
	}
	return goals
}

// utilisationGoal keeps the vCPUs below safeUtilisation. It serves where no objective limits the response time.
func (s *sizing) utilisationGoal(d *demand, vCPUs float64) float64 {
	most := mostWaitRatio
	if s.dependedOn {
		most = mostSharedWaitRatio
	}
	// The room that this leaves also serves for what saturation hid.
	if d.cores*(1-d.hidden) > safeUtilisation*vCPUs || vCPUs < s.current.VCPUs && queueing.Balanced.Stretch(d.cores, vCPUs) > most {
		return 1
	}
	return 0
}

// slownessGoal is the goal of a response time, or of a declared QoS that is taken to grow in
// proportion to it. It starts from what was measured, and changes only the wait for a vCPU.
func (s *sizing) slownessGoal(service string, m series.Descriptor, column int, threshold float64) func(*demand, float64) float64 {
	const (
		mostOfTheory = 5    // how many times the wait in theory a regime's slowness may be put down to the vCPUs
		negligible   = 0.01 // of the threshold
		muchWorse    = 0.25 // of what misses already
	)
	response, load := s.record.find(service, series.ResponseTime), s.record.find(service, series.Workload)
	// gainIn returns the change in the value for each unit of waitRatio.
	gainIn := func(d *demand) float64 {
		var ratio float64
		if felt := d.mean(response); felt > 0 {
			ratio = d.mean(column) / felt
		}
		if m.Basis == series.TimeOfRequests {
			ratio = max(ratio, queueing.TailFactor(m.Quantile))
		}
		return ratio * s.waitPerRatio(d, service)
	}
	unloaded := lowerQuartile(s.all, func(d *demand) float64 {
		onCPU := min(d.cost, d.mean(column))
		if d.Key.Full {
			return onCPU
		}
		return max(d.mean(column)-gainIn(d)*d.waitRatio/s.contention, min(onCPU, d.mean(column)/2))
	})
	return func(d *demand, vCPUs float64) float64 {
		v := d.at(column)
		mean, spread := float64(v.Mean), math.Sqrt(float64(v.Variance))
		if !(mean > 0) {
			return 0
		}
		if !d.scaled && vCPUs == d.vCPUs {
			return exceeds(mean, spread, threshold)
		}
		if d.cores >= fullCPU*vCPUs {
			return 2 // above 1, so that an overload counts even where the objective was always missed
		}
		gain, waitRatio := gainIn(d), s.waitRatio(d.cores, vCPUs)
		if waitRatio < d.waitRatio || d.saturated {
			queued := max(0, mean-unloaded)
			if !d.saturated {
				queued = min(queued, mostOfTheory*gain*d.waitRatio)
				gain = queued / d.waitRatio
			}
			rest := mean - queued
			return exceedsWith(rest, spread*rest/mean, gain*waitRatio, s.waitSpread(d, load, vCPUs), threshold)
		}
		added := gain * (waitRatio - d.waitRatio)
		switch {
		case added < negligible*threshold:
			added = 0
		case mean > threshold && added > muchWorse*mean:
			return 2
		}
		return exceedsWith(mean, spread, added, s.waitSpread(d, load, vCPUs), threshold)
	}
}

// waitSpread returns the standard deviation of the logarithm of one interval's mean wait. Few
// requests wait, and those in the same queue, so it is far larger than their number suggests.
func (s *sizing) waitSpread(d *demand, load int, vCPUs float64) float64 {
	if math.IsInf(vCPUs, 1) {
		return 0
	}
	idle := 1 - d.cores/vCPUs
	waiting := min(1, queueing.Balanced.Stretch(d.cores, vCPUs)*vCPUs*idle)
	variance := 4 / (d.mean(colRate) * idle * idle)
	if rate := d.mean(load); rate > 0 {
		variance += 2 / rate
	}
	return min(1, math.Sqrt(math.Log1p(variance/(waiting*s.interval))))
}

// exceeds returns the chance that a lognormal value is above a threshold.
func exceeds(mean, spread, threshold float64) float64 {
	const leastSpread = 0.02
	if threshold <= 0 {
		return 1
	}
	relative := max(spread/mean, leastSpread)
	variance := math.Log1p(relative * relative)
	return distuv.LogNormal{Mu: math.Log(mean) - variance/2, Sigma: math.Sqrt(variance)}.Survival(threshold)
}

// exceedsWith is like exceeds for the sum of the value and a lognormal wait.
func exceedsWith(mean, spread, wait, waitSpread, threshold float64) (chance float64) {
	if wait == 0 {
		return exceeds(mean, spread, threshold)
	}
	const step, negligible = 0.5, 1e-6
	for z := 4.0; z >= -3; z -= step {
		given := exceeds(mean, spread, threshold-wait*math.Exp(waitSpread*(z-waitSpread/2)))
		if given < negligible {
			break
		}
		chance += step * distuv.UnitNormal.Prob(z) * given
	}
	return chance
}

// failureGoal is the goal of a QoS, such as availability, that no formula ties to the vCPUs. If
// it was mostly missed above some waitRatio, a size must stay below half of that. A declared QoS
// is also taken to fall in proportion as requests slow down.
func (s *sizing) failureGoal(service string, m series.Descriptor, column int, threshold float64) func(*demand, float64) float64 {
	misses := func(d *demand) bool {
		return d.at(column).Count > 0 && s.declared.Misses(m.Name, d.mean(column), threshold)
	}
	breaks := s.breakingPoint(column, misses)
	response := s.record.find(service, series.ResponseTime)
	slowed := func(d *demand, vCPUs float64) bool {
		exposure := s.waitPerRatio(d, service)
		felt, added := cmp.Or(d.mean(response), exposure), exposure*(s.waitRatio(d.cores, vCPUs)-d.waitRatio)
		return m.Basis == series.NotFromRequests && d.at(column).Count > 0 && added > 0 && d.mean(column)*felt/(felt+added) < threshold
	}
	return func(d *demand, vCPUs float64) float64 {
		asMeasured := !d.scaled && vCPUs == d.vCPUs
		switch {
		case misses(d) && (d.waitRatio < breaks || asMeasured):
			return 1
		case !asMeasured && (d.cores >= fullCPU*vCPUs || s.waitRatio(d.cores, vCPUs) > breaks/2 || slowed(d, vCPUs)):
			return 1
		}
		return 0
	}
}

// breakingPoint returns the lowest waitRatio above which an objective was missed for most of the time.
// It is infinite if there is none, or if the objective was missed at every load.
func (s *sizing) breakingPoint(column int, misses func(*demand) bool) float64 {
	const leastWaitRatio = 0.3 // below which the vCPUs are not to blame
	measured := make([]*demand, 0, len(s.all))
	for i := range s.all {
		if s.all[i].at(column).Count > 0 {
			measured = append(measured, &s.all[i])
		}
	}
	slices.SortFunc(measured, func(a, b *demand) int { return cmp.Compare(b.waitRatio, a.waitRatio) })
	breaks := math.Inf(1)
	var missed, total float64
	for _, d := range measured {
		if total += d.Seconds; misses(d) {
			if missed += d.Seconds; missed > total/2 && d.waitRatio > leastWaitRatio {
				breaks = d.waitRatio
			}
		}
	}
	if missed == total {
		return math.Inf(1)
	}
	return breaks
}
