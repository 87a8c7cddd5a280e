package backfill

import (
	"math"
	"slices"
	"time"

	"qosd/series"
)

// correctLibvirt allows for what the libvirt exporters pass on unchecked, or leave out.
func correctLibvirt(r *reading, read map[*guest]columns) {
	for _, c := range read {
		dropStopped(c, r.grid)
		dropStaleMemory(c, r.grid)
	}
	// Contention is mutual: whoever takes a CPU from a VM waits for it too.
	waiting := make([]int, r.grid.rows)
	for g, c := range read {
		for row, steal := range c[series.Steal] {
			if steal > max(0.01, 0.1*c.at(series.CPU, row)) && g.hostAt(r.grid.time(row)) == r.host {
				waiting[row]++
			}
		}
	}
	for g, c := range read {
		if g.own[series.CPULimit] != nil {
			continue // qosd's own metrics have the quota
		}
		findQuota(c, r.grid, func(row int) bool {
			return g.hostAt(r.grid.time(row)) == r.host && waiting[row] == 1 && !(r.own.at(series.CPU, row) > 0.8*r.own.at(series.CPULimit, row))
		})
	}
}

// dropStopped empties the rows in which a domain used no CPU at all. The exporters list those that are shut off too.
func dropStopped(c columns, g grid) {
	off := g.unknown()
	for row, cpu := range c[series.CPU] {
		if cpu <= 0 {
			for _, values := range c {
				values[row] = unknown()
			}
			off[row] = 1
		}
	}
	if slices.ContainsFunc(off, known) {
		c[stopped] = off
	}
}

// dropStaleMemory empties the rows in which the balloon only repeated an old report, as it does without a statistics period.
func dropStaleMemory(c columns, g grid) {
	const oldestReport, longestUnchanged = 5 * time.Minute, 6 * time.Hour
	memory, updated := c[series.Memory], c[balloonUpdated]
	delete(c, balloonUpdated)
	for row, used := range memory {
		stale := updated != nil && float64(g.time(row).Add(-g.step-oldestReport).Unix()) > updated[row]
		if stale || used < 0 || used > 2*c.at(series.MemoryLimit, row) {
			memory[row] = unknown()
		}
	}
	if updated != nil {
		return
	}
	// Some exporters do not say when it reported. No running guest uses the very same bytes for hours.
	for first := 0; first < len(memory); {
		end := first + 1
		for known(memory[first]) && end < len(memory) && !(math.Abs(memory[end]-memory[first]) >= 1) {
			end++
		}
		if time.Duration(end-first)*g.step >= longestUnchanged {
			copy(memory[first:end], g.unknown())
		}
		first = end
	}
}

// findQuota recognises a cap on a VM's CPU, which no libvirt exporter reports and
// which they all count as steal. A capped VM waits much while its use stays level,
// below its vCPUs, and while it is alone in waiting on a host that has room.
func findQuota(c columns, g grid, alone func(row int) bool) {
	const leastRows, level = 4, 0.02
	cpu, steal, limit := c[series.CPU], c[series.Steal], c[series.CPULimit]
	if cpu == nil || steal == nil || limit == nil {
		return
	}
	held := func(row int) bool {
		return steal[row] > max(0.1, 0.25*cpu[row]) && cpu[row] < 0.95*limit[row] && alone(row)
	}
	runs(g.rows, held, func(first, end int) {
		sorted := slices.Sorted(slices.Values(cpu[first:end]))
		if len(sorted) < leastRows {
			return
		}
		quota := sorted[len(sorted)*3/4]
		if sorted[len(sorted)/2] < quota*(1-level) || sorted[len(sorted)-1] > quota*(1+level) || quota > limit[first]*(1-level) {
			return
		}
		// It holds for as long as the VM is not seen to use more.
		within := func(row int) bool { return !(cpu[row] > quota*(1+level)) }
		for first > 0 && within(first-1) {
			first--
		}
		for end < g.rows && within(end) {
			end++
		}
		c.fill(series.Throttled, g.unknown())
		for row := first; row < end; row++ {
			limit[row] = min(limit[row], math.Round(quota*100)/100)
			if known(steal[row]) && !known(c[series.Throttled][row]) {
				if c[series.Throttled][row] = 0; alone(row) {
					c[series.Throttled][row], steal[row] = steal[row], 0
				}
			}
		}
	})
}

// markOutages gives the services of a stopped VM no availability, for a day, as the daemon does.
func (r *reading) markOutages() {
	const forgetAfter = 24 * time.Hour
	for _, g := range r.guests {
		off := g.own[stopped]
		delete(g.own, stopped)
		for _, c := range g.services {
			var seen time.Time
			for row := range off {
				if known(c.at(series.Throughput, row)) {
					seen = r.grid.time(row)
				} else if known(off[row]) && r.grid.time(row).Sub(seen) < forgetAfter {
					if c[series.Availability] == nil {
						c[series.Availability] = r.grid.unknown()
					}
					c[series.Availability][row], c[series.Throughput][row] = 0, 0
				}
			}
		}
	}
}
