package incident

import (
	"math"

	"qosd/series"
)

// leastWait is the cores of waiting for a CPU that can starve a VM.
const leastWait = 0.15

// waitThresholds says from what level a wait means that a VM is short of a resource.
type waitThresholds struct {
	metric string
	least  float64 // if that is also several times the usual
	severe float64 // however usual it is
}

func starvationThresholds() [8]waitThresholds {
	const mebibyte = 1 << 20
	never := math.Inf(1)
	return [...]waitThresholds{
		{series.Steal, leastWait, 0.75},
		{series.Throttled, leastWait, never}, // a cap that always holds is meant to
		{series.SwapIn, mebibyte / 2, 5 * mebibyte},
		{series.MajorFaults, 200, never},
		{series.GCTime, 0.15, 0.5},
		{series.MemoryPressure, 0.1, 0.4},
		{series.DiskLatency, 0.03, 0.5},
		{series.IOPressure, 0.4, never},
	}
}

func (s waitThresholds) holds(value, usual float64) bool {
	return value >= s.severe || value >= s.least && value >= 3*usual
}

// starves reports whether a value of a metric means that its VM is short of a resource.
func starves(metric string, value, usual float64) bool {
	for _, s := range starvationThresholds() {
		if s.metric == metric {
			return s.holds(value, usual)
		}
	}
	return false
}

// waitStrength is the strength of a change in a wait. One that starves its VM counts even if it is usual.
func (c change) waitStrength() float64 {
	if starves(c.metric.Name, c.value, c.usual) {
		return max(c.strength(), 2*leastTrouble)
	}
	return c.strength()
}

// mostStarved returns the wait that starves a VM in question most, if any does.
func (a *analysis) mostStarved() (most change) {
	for _, g := range a.affected {
		for _, s := range starvationThresholds() {
			if c := g.own(s.metric); s.holds(c.value, c.usual) && c.waitStrength() > most.waitStrength() {
				most = c
			}
		}
	}
	return most
}
