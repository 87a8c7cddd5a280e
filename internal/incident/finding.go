package incident

import (
	"cmp"
	"fmt"
	"math"

	"qosd/series"
)

// finding is a measured change that can account for a VM's trouble.
type finding struct {
	vm       string // at fault
	kind     Kind
	share    float64  // of the trouble that it accounts for, 0 to 1
	strength float64  // of the change itself, whether or not anything suffered
	evidence []change // the one that shows it best comes first
	says     string
	next     string
}

// fullShare is the utilisation from which a resource counts as used up.
const fullShare = 0.85

// limitLowered finds a limit that was cut, to near or below what the VM needs.
func (g *guest) limitLowered() (best finding) {
	for _, name := range g.limits {
		limit := g.analysis.change(name)
		if !limit.metric.Matters(limit.value, limit.usual) {
			continue
		}
		use := g.analysis.change(name[:len(name)-len(series.LimitSuffix)])
		f := finding{vm: g.Name, kind: Limit, evidence: []change{limit}, share: 0.7}
		f.says = fmt.Sprintf("The %s of %s was lowered from %s to %s", limit.metric.Title, name.Owner(), limit.show(limit.usual), limit.show(limit.value))
		f.next = "Restore the limit."
		if use.measured() {
			f.share = 0.95 * clamp((max(use.value, use.usualOrZero())/limit.value-0.3)/0.4)
			f.evidence, f.says = append(f.evidence, use), f.says+", and it used "+use.String()
		}
		if wait := g.waitFor(limit.metric.Resource); wait.significant() {
			f.share, f.evidence = 0.95, append(f.evidence, wait)
		}
		if limit.metric.Resource == series.PoolResource {
			f.kind = Pool
		}
		if f.strength = limit.size * f.share; f.share > best.share {
			best = f
		}
	}
	return best
}

// waitFor returns the VM's strongest sign of waiting for a resource.
func (g *guest) waitFor(resource series.Resource) change { return g.strongestOf(resource, true) }

// useOf returns the VM's strongest rise in the use of a resource.
func (g *guest) useOf(resource series.Resource) change { return g.strongestOf(resource, false) }

func (g *guest) strongestOf(resource series.Resource, wait bool) change {
	best := change{value: math.NaN(), usual: math.NaN()}
	for _, name := range g.demands[demand{resource, wait}] {
		if c := g.analysis.change(name); !best.measured() || c.strength() > best.strength() {
			best = c
		}
	}
	return best
}

// beyondLoad keeps the part of a change that more requests do not account for.
func (g *guest) beyondLoad(c change) change {
	if c.size -= max(0, g.loadSource().load.size); c.size < leastChange {
		c.confidence = 0
	}
	return c
}

// shortOfMemory finds a VM that swaps, faults or collects garbage.
func (g *guest) shortOfMemory() finding {
	wait := g.waitFor(series.MemoryResource)
	starved := starves(wait.metric.Name, wait.value, wait.usual)
	if wait.metric.Name == series.GCTime {
		wait = g.beyondLoad(wait)
	}
	if !wait.significant() && !starved {
		return finding{}
	}
	f := finding{vm: g.Name, kind: Memory, share: 0.4 * wait.confidence, strength: wait.waitStrength(), evidence: []change{wait}}
	if starved {
		f.share = 0.9 * max(0.5, wait.confidence)
	}
	f.says = fmt.Sprintf("%s is short of memory: %s", g.Name, wait.clause())
	if use, limit := g.fullest(series.Memory, series.Heap); use.value >= fullShare*limit.value {
		f.evidence, f.says = append(f.evidence, use), fmt.Sprintf("%s, with %s of %s in use", f.says, use.show(use.value), limit.show(limit.value))
	}
	f.next = "Look for a leak, or give it more memory."
	return g.memoryNeighbour(f)
}

// fullest returns the demand that is nearest its limit, and the limit.
func (g *guest) fullest(metrics ...string) (use, limit change) {
	for i, metric := range metrics {
		u, l := g.own(metric), g.own(metric+series.LimitSuffix)
		if i == 0 || ifNaN(u.value/l.value, 0) > ifNaN(use.value/limit.value, 0) {
			use, limit = u, l
		}
	}
	return use, limit
}

// memoryGrew finds a VM that uses far more memory, or is running out of it.
func (g *guest) memoryGrew() finding {
	use := g.useOf(series.MemoryResource)
	f := finding{vm: g.Name, kind: Memory, next: "Look for a leak, or give it more memory."}
	if fullest, limit := g.fullest(series.Memory, series.Heap); fullest.value >= 0.93*limit.value && fullest.size >= leastChange {
		use, f.share = fullest, 0.8
		f.says = fmt.Sprintf("%s used %s", g.Name, use.outOf(limit))
	} else {
		f.share = 0.7 * clamp((use.strength()-0.3)/0.4)
		f.says = fmt.Sprintf("The %s of %s grew to %s", use.metric.Title, g.Name, use)
		if fullest.value < 0.8*limit.value {
			f.share /= 4 // there is room
		}
	}
	f.strength, f.evidence = use.strength(), []change{use}
	return f
}

// slowDisk finds a VM that waits for its disk.
func (g *guest) slowDisk() finding {
	wait := g.waitFor(series.DiskResource)
	if !wait.significant() && !starves(wait.metric.Name, wait.value, wait.usual) {
		return finding{}
	}
	latency, requests := g.own(series.DiskLatency), g.own(series.DiskRequests)
	share := max(0.3*g.shareOfSlowdown(wait.size), g.shareOfDelay(latency.rise()*requests.value, g.shareOfSlowdown(wait.size)))
	f := finding{vm: g.Name, kind: Disk, share: 0.9 * max(0.4, share*wait.confidence), strength: wait.waitStrength(), evidence: []change{wait}}
	f.says, f.next = fmt.Sprintf("%s waited for its disk: %s", g.Name, wait.clause()), "Check the storage behind it."
	if use := g.useOf(series.DiskResource); use.significant() {
		f.evidence, f.says = append(f.evidence, use), f.says+", and "+use.clause()
		f.next = "Find what in it uses the disk, such as a backup or a query, or give it faster storage."
	}
	return g.diskNeighbour(f)
}

// moreIO finds a VM that uses its disk or network far more than its load calls for.
func (g *guest) moreIO(resource series.Resource, kind Kind) finding {
	use := g.beyondLoad(g.useOf(resource))
	f := finding{vm: g.Name, kind: kind, share: 0.7 * clamp((use.strength()-0.3)/1.2), strength: use.strength(), evidence: []change{use}}
	if wait := g.waitFor(resource); wait.measured() && !wait.significant() {
		f.share /= 2 // it kept up
	}
	f.says = fmt.Sprintf("The %s of %s rose to %s, which its load does not account for", use.metric.Title, g.Name, use)
	f.next = fmt.Sprintf("Find what in it uses the %s, such as a backup or a transfer.", resource)
	return f
}

// poolFull finds a pool of threads or connections that ran out. It gets less of the blame if
// slow requests filled it, since they would fill a pool of any size.
func (g *guest) poolFull() finding {
	use, limit := g.fullest(series.Connections, series.Threads)
	if connections, size := g.fullest(series.Connections); connections.value >= fullShare*size.value {
		use, limit = connections, size // threads wait for connections, and not the other way
	}
	queue := strongest(g.own(series.QueueWait), g.own(series.Queue))
	if !(use.value >= fullShare*limit.value || use.value >= 0.6*limit.value && queue.significant()) {
		return finding{}
	}
	f := finding{vm: g.Name, kind: Pool, share: 0.85, evidence: []change{use}}
	switch {
	case use.metric.Name == series.Threads && g.slowerInThread(use):
		f.share = 0.2
	case use.metric.Name == series.Connections && g.callsUntimed() && use.usualOrZero() < 0.6*limit.value:
		f.share = 0.3
	}
	f.says = fmt.Sprintf("%s used %s", g.Name, use.outOf(limit))
	if queue.significant() {
		f.evidence, f.says = append(f.evidence, queue), f.says+", and "+queue.clause()
	}
	f.strength, f.next = f.share*use.strength()/2, "Enlarge the pool, or find what holds its "+use.metric.Title+"."
	return f
}

// slowerInThread reports whether each request holds its thread at least twice as long as usual, so that slow
// requests filled the pool and not more load. By Little's law, that time is busy threads over load.
func (g *guest) slowerInThread(threads change) bool {
	held := threads.value / g.arrived.value
	timer := g.worst.value - ifNaN(g.own(series.QueueWait).value, 0)
	return held >= 2*threads.usual/g.arrived.usual && (g.worst.metric.Name != series.ResponseTime || timer <= 2*held)
}

// otherChange finds a rise in a series of no known resource.
func (g *guest) otherChange() finding {
	c := g.beyondLoad(g.useOf(series.NoResource))
	if !c.significant() {
		return finding{}
	}
	return finding{
		vm: g.Name, kind: Service, share: 0.7 * clamp(c.strength()), strength: c.strength() / 4, evidence: []change{c},
		says: fmt.Sprintf("The %s of %s rose to %s", c.metric.Title, cmp.Or(c.name.Owner(), g.Name), c), next: "Find what changed it.",
	}
}
