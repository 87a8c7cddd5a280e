package incident

import (
	"fmt"
	"math"

	"qosd/series"
)

// queueingSlowdown returns the logarithm of how much longer work takes on some cores when
// their use goes from one level to another. Time grows about as 1/(1-u^c) at a
// utilisation u of c cores, which is exact for one core and for two.
func queueingSlowdown(from, to, cores float64) float64 {
	stretch := func(use float64) float64 {
		return -math.Log(1 - math.Pow(min(0.995, use/cores), max(1, cores)))
	}
	return max(0, ifNaN(stretch(to)-stretch(from), 0))
}

// cpuDemand is the cores that the VM used or waited for.
func (g *guest) cpuDemand() float64 {
	return g.own(series.CPU).value + ifNaN(g.own(series.Steal).value, 0) + ifNaN(g.own(series.Throttled).value, 0)
}

// saturated reports whether the VM asks for all the CPU that it may have.
func (g *guest) saturated() bool { return g.cpuDemand() >= fullShare*g.own(series.CPULimit).value }

// shareOfBusyCPU returns the share of the VM's trouble that its busier CPU accounts for.
func (g *guest) shareOfBusyCPU() float64 {
	cpu, limit := g.own(series.CPU), g.own(series.CPULimit)
	switch {
	case !limit.measured():
		return clamp(cpu.strength() / 0.7)
	case g.saturated():
		return 1
	}
	return g.shareOfSlowdown(queueingSlowdown(cpu.usualOrZero(), g.cpuDemand(), limit.value))
}

// moreLoad finds more requests than the VM has room for. If no resource filled up, a rise in load is not
// blamed, since it may only be the retries of clients that a fault keeps waiting.
func (g *guest) moreLoad() finding {
	source := g.loadSource()
	load, cpu, limit := source.load, g.own(series.CPU), g.own(series.CPULimit)
	if load.size < leastChange {
		return finding{}
	}
	f := finding{vm: source.Name, kind: Load, evidence: []change{source.busiestService()}}
	f.says = fmt.Sprintf("The load on %s rose to %s", source.arrivedAt, source.arrived)
	f.next = "Find where the requests come from, or see what it needs with qosd recommend."
	// CPU that rose far more than the load did is not the load's doing.
	fromLoad := clamp((load.size/max(leastChange, cpu.size) - 0.25) / 0.45)
	threads, size := g.fullest(series.Threads, series.Connections)
	switch {
	case limit.measured() && cpu.measured():
		f.share = g.shareOfBusyCPU() * fromLoad
		f.evidence = append(f.evidence, cpu)
		f.says += fmt.Sprintf(", and %s used %s", g.nameAfter(source), cpu.outOf(limit))
		if !g.saturated() {
			f.share *= load.confidence
		}
	case cpu.measured():
		f.share = 0.8 * load.confidence * fromLoad * g.shareOfSlowdown(load.size)
	case g.trouble > 0:
		f.share = 0.7 * load.confidence * g.shareOfSlowdown(load.size)
	}
	if share := 0.8 * load.confidence; load.significant() && share > f.share && threads.value >= fullShare*size.value && !g.slowerInThread(threads) {
		f.share, f.evidence = share, append(f.evidence, threads)
		f.says += fmt.Sprintf(", with all of its %s %s in use", size.show(size.value), threads.metric.Title)
		f.next = "Find where the requests come from, or enlarge the pool."
	}
	f.share *= 0.95
	f.strength = load.strength() * f.share / 2
	return f
}

// nameAfter returns "it" in a sentence whose subject is this VM, and otherwise its name.
func (g *guest) nameAfter(subject *guest) string {
	if g == subject {
		return "it"
	}
	return g.Name
}

// moreCPU finds a VM that uses more CPU than its load calls for, or all that it has.
func (g *guest) moreCPU() finding {
	cpu, limit := g.own(series.CPU), g.own(series.CPULimit)
	extra := g.beyondLoad(cpu)
	f := finding{vm: g.Name, kind: CPU, strength: extra.strength(), evidence: []change{cpu}}
	f.says = fmt.Sprintf("%s used %s", g.Name, cpu)
	if limit.measured() {
		f.says = fmt.Sprintf("%s used %s", g.Name, cpu.outOf(limit))
	}
	switch {
	case extra.strength() >= leastChange:
		// Requests that each take more CPU are slower even where none queues.
		cores := cpu.value * (1 - math.Exp(-extra.size))
		f.share = 0.9 * max(g.shareOfBusyCPU(), extra.confidence*g.shareOfDelay(cores, 0))
		f.next = "Look for a new release, a costly query or a runaway process in it."
		if g.loadSource().load.measured() {
			f.says += ", more than its load accounts for"
		}
	case g.saturated() && cpu.value >= 0.7*limit.value:
		f.share, f.next = 0.7, "Give it more vCPUs; qosd recommend says how many."
		if !g.timed && cpu.size < leastChange {
			f.share = 0.2 // it is always that busy
		}
	}
	return f
}

// shareOfWait returns the share of the VM's trouble that some cores of waiting account for.
func (g *guest) shareOfWait(wait change) float64 {
	cpu, limit := g.own(series.CPU), g.own(series.CPULimit)
	if !wait.metric.Matters(wait.value, wait.usualOrZero()) && !starves(wait.metric.Name, wait.value, wait.usual) {
		return 0
	}
	if !cpu.measured() {
		return wait.confidence * g.shareOfSlowdown(wait.size)
	}
	slower := func(wait, cpu float64) float64 { return math.Log1p(wait / max(cpu, 0.01)) }
	size := slower(wait.value, cpu.value) - slower(wait.usualOrZero(), ifNaN(cpu.usual, cpu.value))
	if size > 0 {
		size += queueingSlowdown(cpu.value, cpu.value+wait.rise(), limit.value)
	}
	if starves(wait.metric.Name, wait.value, wait.usual) && wait.value >= cpu.value/2 {
		return max(0.7, g.shareOfSlowdown(size))
	}
	return max(0.5, wait.confidence) * g.shareOfSlowdown(1.5*size) * clamp(wait.rise()/leastWait)
}

// waitedForCPU finds why a VM waited: its own cap, or others on the host. Where throttling
// is not measured apart, the steal of a capped VM is put down to the cap unless a neighbour shows.
func (g *guest) waitedForCPU() []finding {
	throttled, limit, starved := g.own(series.Throttled), g.own(series.CPULimit), g.starvedOfCPU()
	if hasCap := limit.measured() && limit.value != math.Round(limit.value); hasCap && !throttled.measured() && starved.kind != Neighbour {
		return []finding{g.heldByCap(g.own(series.Steal))}
	}
	return []finding{g.heldByCap(throttled), starved}
}

// heldByCap finds a VM that waited because of its own CPU cap.
func (g *guest) heldByCap(wait change) finding {
	cpu, limit := g.own(series.CPU), g.own(series.CPULimit)
	f := finding{vm: g.Name, kind: Limit, share: 0.9 * g.shareOfWait(wait), strength: wait.waitStrength(), evidence: []change{wait, limit}}
	if g.loadSource().load.significant() || cpu.significant() {
		f.share /= 3 // the cap did not change, and the demand did
	}
	f.says = fmt.Sprintf("The CPU cap of %s, %s, made it wait %s", g.Name, limit.show(limit.value), wait)
	f.next = "Raise the cap."
	return f
}
