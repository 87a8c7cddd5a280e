package capacity

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"qosd/series"
)

// vCPUs returns the fewest that achieve every goal, or false if there is no answer.
func (s *sizing) vCPUs() (float64, bool) {
	if len(s.all) == 0 {
		s.note("There is no reading of %s above zero, so the data cannot say what a vCPU is worth.", series.Join(s.Name, "", series.CPU))
		return 0, false
	}
	if now := s.current.VCPUs; now > 0 && lowerQuartile(s.all, func(d *demand) float64 { return d.used / d.vCPUs }) > 1.5 {
		s.note("%s is far above its limit, so it is not in cores, and the data cannot say what a vCPU is worth.", series.Join(s.Name, "", series.CPU))
		return 0, false
	}
	vCPUs, feasible := s.vCPUsForPeak(), true
	for _, g := range s.goals() {
		if g.metric != "" && g.missedAtAnySize(s.all) {
			m := s.declared.Describe(g.metric)
			s.note("No size of this VM meets the objective of %s for %s (%.4g): it is mostly missed while the vCPUs have room.", g.service, m.Title, g.threshold)
			feasible = feasible && m.Basis != series.TimeOfRequests
			continue
		}
		vCPUs = s.leastFor(&g, vCPUs)
	}
	if vCPUs > mostVCPUs {
		s.note("No size of this VM is enough: it would need more than %d vCPUs.", mostVCPUs)
		return 0, false
	}
	if s.byUtilisation && feasible {
		s.note("There is no objective for response time, so the size keeps utilisation below %.0f%%.", 100*safeUtilisation)
	}
	s.noteSteal()
	return s.allowForSaturation(vCPUs), feasible
}

func (s *sizing) noteSteal() {
	var seconds float64
	for _, d := range s.all {
		if d.stolen && d.used > d.vCPUs/2 {
			seconds += d.Seconds
		}
	}
	if seconds > toleratedBusy*s.days {
		s.note("For %s in all, the VM was kept waiting for the host's CPU. More vCPUs will not help: move it, or its neighbour.", showDuration(seconds))
	}
}

// vCPUsForPeak returns the vCPUs that the busiest interval needs, whatever the objectives allow.
func (s *sizing) vCPUsForPeak() float64 {
	// A mean over minutes hides shorter peaks.
	hidden := 1 + 0.03*math.Log2(max(1, s.interval/30))
	var vCPUs float64
	for _, d := range s.all {
		need := math.Ceil(hidden * d.peak)
		if !d.scaled && d.vCPUs > 0 {
			need = min(need, max(d.vCPUs, s.current.VCPUs)) // only a missed goal asks for more than it had
		}
		vCPUs = max(vCPUs, need)
	}
	if extra := s.coresForThroughput(); extra > 0 {
		vCPUs = max(vCPUs, math.Ceil((s.all[0].cores+extra)/safeUtilisation))
	}
	return vCPUs
}

// coresForThroughput returns the cores, beyond the peak, that would serve the throughput that objectives ask for and load never reached.
func (s *sizing) coresForThroughput() (cores float64) {
	for _, c := range s.record.services() {
		threshold, ok := s.Objective(c.name, series.Throughput)
		if !ok {
			continue
		}
		busiest := slices.MaxFunc(s.all, func(a, b demand) int { return cmp.Compare(a.mean(c.workload), b.mean(c.workload)) })
		if short := threshold - busiest.mean(c.workload)*s.scaling.workload*s.scaling.rate; short > 0 {
			cores += short * s.costOf(&busiest, c.name)
			s.note("The load on %s never reached its objective for throughput (%.4g/s). The size could serve that much.", c.name, threshold)
		}
	}
	return cores
}

// leastFor returns the fewest vCPUs, from some up, that achieve a goal. The present size is kept unless it is clearly too small.
func (s *sizing) leastFor(g *goal, from float64) float64 {
	allowed, now := g.added*s.days, s.current.VCPUs
	enough := false
	if now > 0 && now >= from {
		missed := g.avoidableMisses(s.all, now)
		if enough = missed <= g.tolerated*s.days; enough {
			allowed += missed
		}
	}
	if g.avoidableMisses(s.all, from) <= allowed {
		return from
	}
	first := math.Floor(from) + 1
	vCPUs := first + float64(sort.Search(mostVCPUs, func(i int) bool { return g.avoidableMisses(s.all, first+float64(i)) <= allowed }))
	if enough {
		return min(vCPUs, now)
	}
	return vCPUs
}

// allowForSaturation does not shrink a VM whose full CPU hid its demand,
// unless it has since run for a week at a larger size.
func (s *sizing) allowForSaturation(vCPUs float64) float64 {
	var seconds float64
	var last int64
	for _, d := range s.all {
		if d.saturated && (d.vCPUs > 0.99*s.current.VCPUs || s.record.Last-d.Last < weekDays*daySeconds) {
			seconds, last = seconds+d.Seconds, max(last, d.Last)
		}
	}
	if !s.lastedLongEnough(seconds) {
		return vCPUs
	}
	s.atLeast = true
	s.note("The CPU was full for %s in all, last at %s. That hides the demand, so more may be needed: ask again a day after a change.",
		showDuration(seconds), showTime(last))
	return max(vCPUs, s.current.VCPUs)
}

// lastedLongEnough reports whether a shortage of so many seconds matters: a
// minute does, or less in a history shorter than a day.
func (s *sizing) lastedLongEnough(seconds float64) bool {
	return seconds >= min(burstSeconds, max(2*s.interval, burstSeconds*s.days))
}
