package incident

import (
	"fmt"
	"math"

	"qosd/series"
)

// queueing returns the logarithm of how much longer work takes on some cores when
// their use goes from one level to another. Time grows about as 1/(1-u^c) at a
// utilisation u of c cores, which is exact for one core and for two.
func queueing(from, to, cores float64) float64 {
	stretch := func(use float64) float64 {
		return -math.Log(1 - math.Pow(min(0.995, use/cores), max(1, cores)))
	}
	return max(0, or(stretch(to)-stretch(from), 0))
}

// cpuDemand is the cores that the VM used or waited for.
func (g *guest) cpuDemand() float64 {
	return g.own(series.CPU).value + or(g.own(series.Steal).value, 0) + or(g.own(series.Throttled).value, 0)
}

// saturated reports whether the VM asks for all the CPU that it may have.
func (g *guest) saturated() bool { return g.cpuDemand() >= full*g.own(series.CPULimit).value }

// busyShare returns the share of the VM's trouble that its busier CPU accounts for.
func (g *guest) busyShare() float64 {
	cpu, limit := g.own(series.CPU), g.own(series.CPULimit)
	switch {
	case !limit.measured():
		return clamp(cpu.strength() / 0.7)
	case g.saturated():
		return 1
	}
	return g.explains(queueing(cpu.base(), g.cpuDemand(), limit.value))
}

// moreLoad finds more requests than the VM has room for. Load alone is no cause:
// where nothing fills up, it may be the retries of clients that a fault keeps waiting.
func (g *guest) moreLoad() finding {
	source := g.loadSource()
	load, cpu, limit := source.load, g.own(series.CPU), g.own(series.CPULimit)
	if load.size < smallest {
		return finding{}
	}
	f := finding{vm: source.Name, kind: Load, evidence: []change{source.busiestService()}}
	f.says = fmt.Sprintf("The load on %s rose to %s", source.loaded, source.arrived)
	f.next = "Find where the requests come from, or see what it needs with qosd recommend."
	// Work that is not for requests hides part of a rise in load, and so does a limit.
	fromLoad := clamp((load.size/max(smallest, cpu.size) - 0.25) / 0.45)
	threads, size := g.fullest(series.Threads, series.Connections)
	switch {
	case limit.measured() && cpu.measured():
		f.share = g.busyShare() * fromLoad
		f.evidence = append(f.evidence, cpu)
		f.says += fmt.Sprintf(", and %s used %s", g.called(source), cpu.of(limit))
		if !g.saturated() {
			f.share *= load.sure
		}
	case cpu.measured():
		f.share = 0.8 * load.sure * fromLoad * g.explains(load.size)
	case g.trouble > 0:
		f.share = 0.7 * load.sure * g.explains(load.size)
	}
	if share := 0.8 * load.sure; load.clear() && share > f.share && threads.value >= full*size.value && !g.slowerInThread(threads) {
		f.share, f.evidence = share, append(f.evidence, threads)
		f.says += fmt.Sprintf(", with all of its %s %s in use", size.show(size.value), threads.metric.Title)
		f.next = "Find where the requests come from, or enlarge the pool."
	}
	f.share *= 0.95
	f.strength = load.strength() * f.share / 2
	return f
}

// called returns how a sentence about one VM refers to this one.
func (g *guest) called(subject *guest) string {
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
		f.says = fmt.Sprintf("%s used %s", g.Name, cpu.of(limit))
	}
	switch {
	case extra.strength() >= smallest:
		// Requests that each take more CPU are slower even where none queues.
		cores := cpu.value * (1 - math.Exp(-extra.size))
		f.share = 0.9 * max(g.busyShare(), extra.sure*g.covers(cores, 0))
		f.next = "Look for a new release, a costly query or a runaway process in it."
		if g.loadSource().load.measured() {
			f.says += ", more than its load accounts for"
		}
	case g.saturated() && cpu.value >= 0.7*limit.value:
		f.share, f.next = 0.7, "Give it more vCPUs; qosd recommend says how many."
		if !g.timed && cpu.size < smallest {
			f.share = 0.2 // it is always that busy
		}
	}
	return f
}

// waiting returns the share of the VM's trouble that some cores of waiting account for.
func (g *guest) waiting(wait change) float64 {
	cpu, limit := g.own(series.CPU), g.own(series.CPULimit)
	if !wait.metric.Matters(wait.value, wait.base()) && !starves(wait.metric.Name, wait.value, wait.usual) {
		return 0
	}
	if !cpu.measured() {
		return wait.sure * g.explains(wait.size)
	}
	slower := func(wait, cpu float64) float64 { return math.Log1p(wait / max(cpu, 0.01)) }
	size := slower(wait.value, cpu.value) - slower(wait.base(), or(cpu.usual, cpu.value))
	if size > 0 {
		size += queueing(cpu.value, cpu.value+wait.rise(), limit.value)
	}
	if starves(wait.metric.Name, wait.value, wait.usual) && wait.value >= cpu.value/2 {
		return max(0.7, g.explains(size))
	}
	return max(0.5, wait.sure) * g.explains(1.5*size) * clamp(wait.rise()/leastWait)
}

// waitedForCPU finds why a VM waited: its own cap, or others on the host. Where throttling
// is not measured apart, the steal of a capped VM is put down to the cap unless a neighbour shows.
func (g *guest) waitedForCPU() []finding {
	throttled, limit, starved := g.own(series.Throttled), g.own(series.CPULimit), g.starvedOfCPU()
	if hasCap := limit.measured() && limit.value != math.Round(limit.value); hasCap && !throttled.measured() && starved.kind != Neighbour {
		return []finding{g.capped(g.own(series.Steal))}
	}
	return []finding{g.capped(throttled), starved}
}

func (g *guest) capped(wait change) finding {
	cpu, limit := g.own(series.CPU), g.own(series.CPULimit)
	f := finding{vm: g.Name, kind: Limit, share: 0.9 * g.waiting(wait), strength: wait.hardship(), evidence: []change{wait, limit}}
	if g.loadSource().load.clear() || cpu.clear() {
		f.share /= 3 // the cap did not change, and the demand did
	}
	f.says = fmt.Sprintf("The CPU cap of %s, %s, made it wait %s", g.Name, limit.show(limit.value), wait)
	f.next = "Raise the cap."
	return f
}
