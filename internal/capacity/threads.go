package capacity

import (
	"math"

	"qosd/series"
)

// sizeThreads grows a pool that requests wait for. It never shrinks one: an idle
// thread costs next to nothing, and a slow dependency can need it at any time.
func (s *sizing) sizeThreads(size *Size) {
	const full = 0.9 // of a pool
	pool := float64(size.Threads)
	if pool == 0 {
		return
	}
	var need, short, hidden float64
	for i := range s.all {
		d := &s.all[i]
		held := d.mean(colResponseTime) - d.mean(colWait)
		switch {
		case d.saturated:
			held = s.usualResponseTime
		case d.stolen, s.stalled(d):
			continue
		case d.cores < fullCPU*size.VCPUs:
			held += d.cost * (s.waitRatio(d.cores, size.VCPUs) - d.waitRatio)
		}
		measured := d.mean(colRate) * held // Little's law
		if !d.saturated {
			measured = max(measured, d.mean(colThreads))
		}
		busy, then := measured*s.scaling.workload*s.scaling.rate, d.mean(colThreadsLimit)
		waited := d.Key.Queued && !d.saturated && then > 0.99*pool && busy > pool/2
		if !waited && busy+math.Sqrt(busy) <= pool {
			continue
		}
		need, short = max(need, 2*(busy+math.Sqrt(busy))), short+d.Most
		if waited && measured > full*then {
			hidden += d.Seconds
		}
	}
	if short <= addedMisses*s.days {
		return
	}
	size.Threads = int(min(math.Ceil(max(need, pool+1)), 1e6))
	s.note("Requests would wait for one of %.0f threads, so the pool grows, with as many again to spare.", pool)
	if s.lastedLongEnough(hidden) {
		s.atLeast, size.VCPUs = true, max(size.VCPUs, s.current.VCPUs)
		s.note("The pool was full for %s in all. That hides the demand, so more may be needed: ask again a day after a change.", showDuration(hidden))
	}
}

// stalled reports whether a regime's requests were too slow even once they
// had a thread, so that more threads would not help.
func (s *sizing) stalled(d *demand) bool {
	const slow = 3
	wait := d.mean(colWait)
	if s.byUtilisation {
		return d.mean(colResponseTime)-wait > slow*s.usualResponseTime
	}
	if d.mean(colResponseTime)-wait <= slow*s.usualResponseTime {
		return false
	}
	for i, c := range s.record.Columns {
		if threshold, ok := s.Objective(c.Service, c.Metric); ok && series.Describe(c.Metric).Basis == series.TimeOfRequests && d.mean(vmColumns+i)-wait > threshold {
			return true
		}
	}
	return false
}
