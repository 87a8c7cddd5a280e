package incident

import (
	"math"
	"slices"

	"qosd/series"
)

// portion is a share of a VM's trouble, with the finding that explains it.
type portion struct {
	finding
	part float64
	// foundIn is the VM itself, or one that it calls directly or indirectly.
	foundIn     *guest
	unexplained bool // no series explains it
}

// blame divides a VM's trouble among causes. Each finding takes its share of what
// earlier ones left, so a cause comes before whatever it could itself have caused:
// a cap before steal, swapping before a slow disk, and anything before a full pool.
func (g *guest) blame() []portion {
	if g.portions != nil || g.visiting {
		return g.portions
	}
	g.visiting = true
	var portions []portion
	left := 1.0
	take := func(findings ...finding) {
		for _, f := range findings {
			if f.share > 0 {
				portions = append(portions, portion{finding: f, part: left * f.share, foundIn: g})
				left -= left * f.share
			}
		}
	}
	follow := func(timed bool) {
		passed, share := g.throughCallees(timed)
		for _, p := range passed {
			p.part *= left
			portions = append(portions, p)
		}
		left -= left * share
	}
	follow(true)
	if !g.stopped {
		take(g.limitLowered())
		take(g.waitedForCPU()...)
		take(g.shortOfMemory())
		if !g.saturated() {
			follow(false)
		}
		take(g.moreLoad(), g.slowDisk(), g.memoryGrew(), g.moreCPU())
		if g.saturated() {
			follow(false)
		}
		take(g.poolFull(), g.moreIO(series.DiskResource, Disk), g.moreIO(series.NetworkResource, Network), g.otherChange())
	}
	g.portions, g.visiting = append(portions, portion{part: left, foundIn: g, unexplained: true}), false
	return g.portions
}

// throughCallees passes the VM's trouble on to the callees whose response time is measured, or to those
// whose is not. It returns their portions, and the share that those add up to.
func (g *guest) throughCallees(timed bool) (passed []portion, total float64) {
	for _, callee := range g.callees() {
		if callee.timed != timed || callee.visiting {
			continue
		}
		share := g.shareDueTo(callee)
		if share < 0.01 {
			continue
		}
		for _, p := range callee.blame() {
			// A callee without a response time is blamed only for what its resources show.
			if p.part *= share; timed || callee.stopped || !p.unexplained {
				passed, total = append(passed, p), total+p.part
			}
		}
	}
	// The callees never get all the blame, so that the caller's own findings are still ranked.
	const most = 0.95
	for i := range passed {
		passed[i].part *= min(1, most/total)
	}
	return passed, min(most, total)
}

// shareDueTo returns the share of the VM's trouble that a callee's accounts for.
func (g *guest) shareDueTo(callee *guest) float64 {
	switch {
	case callee.stopped || callee.silent:
		return 1
	case !callee.timed:
		return 0.9
	case !g.timed || g.trouble == 0:
		return clamp(callee.trouble)
	}
	// The delay and the failures that a callee adds each second reach its callers. Retries
	// and full pools can make them about twice as large on the way.
	const multiplied = 2.0
	scale := multiplied
	if math.IsNaN(g.rate) || math.IsNaN(callee.rate) {
		scale *= ifNaN(g.rate, 1) / ifNaN(callee.rate, 1) // take it for one call a request
	}
	// One may fail because the other is slow, or the other way round.
	share := 0.8 * clamp(callee.trouble/min(g.trouble, 2)-0.3)
	switch basis := g.worst.metric.Basis; {
	case g.silent || basis != callee.worst.metric.Basis && callee.trouble >= g.trouble/2:
	case basis == series.ShareOfRequests:
		return clamp(scale * callee.failures / g.failures)
	case basis == series.TimeOfRequests:
		// A caller cannot slow down by a larger factor than the callee that delays it.
		share = max(clamp(scale*callee.delay/g.delay), share*clamp(callee.worst.usual/g.worst.usual*multiplied)*clamp(ifNaN(callee.rate/g.rate, 1)))
		return min(share, clamp(callee.trouble/g.trouble))
	}
	return share
}

func (g *guest) callsUntimed() bool {
	return slices.ContainsFunc(g.callees(), func(callee *guest) bool { return !callee.timed })
}

// unexplained returns the part of the VM's own trouble that nothing accounts for.
func (g *guest) unexplained() float64 {
	portions := g.blame()
	return g.trouble * portions[len(portions)-1].part
}

// callWeight returns how much a slow network path to a callee would show in this VM. It grows with
// the calls for each request, and is 1 for one call or if that is unknown.
func (g *guest) callWeight(callee *guest) float64 {
	return min(1.5, max(0.1, math.Sqrt(ifNaN(callee.rate/g.rate, 1))))
}

// suspects divides trouble that no series explains between the VM itself and its callees. A callee that does
// not look slow may be slow to reach, or its response time may not be measured. That is likely if its other
// callers are also slow without a reason, and unlikely if they are healthy.
func (g *guest) suspects() []portion {
	suspects := []portion{{finding: g.unexplainedFinding(), part: 1, foundIn: g}}
	sum := 1.0
	for _, callee := range g.callees() {
		if callee.trouble >= max(leastTrouble, g.trouble/2) || g.stopped || g.down() && !callee.down() && len(callee.callers()) < 2 {
			continue
		}
		odds, slow := 0.25*g.callWeight(callee), []*guest{g}
		if connections := g.own(series.Connections); !callee.timed && connections.significant() && g.shareOfDelay(connections.rise(), 1) > 0.7 {
			odds *= 8 // the extra time is spent holding a connection
		}
		for _, other := range callee.callers() {
			if other != g && other.timed && other.rate != 0 {
				const evident = 0.4
				well := min(1, other.callWeight(callee)) * (1 - clamp(other.trouble/evident))
				odds *= 1 - 0.75*well + 7*clamp(other.unexplained()/evident)
				if other.unexplained() >= evident/2 {
					slow = append(slow, other)
				}
			}
		}
		suspects, sum = append(suspects, portion{finding: callee.slowToReach(slow), part: odds, foundIn: callee}), sum+odds
	}
	for i := range suspects {
		suspects[i].part /= sum
	}
	return suspects
}
