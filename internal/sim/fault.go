package sim

import (
	"math"
	"time"

	"qosd/series"
)

const (
	// FaultEvery is the time from the start of one staged fault to the next.
	FaultEvery = 100 * time.Minute
	// FaultLasts is how long each goes on.
	FaultLasts = 10 * time.Minute
)

// Fault is one that the host stages, with what a good diagnosis says of it.
type Fault struct {
	VM, Kind string

	app   *app
	apply func(*Host, *app) // after prepare; the size follows the load, so that it bites at any hour
}

// Fault returns the fault that is staged at a time, if there is one.
func (h *Host) Fault(t time.Time) (Fault, bool) {
	if h.options.Faults.IsZero() {
		return Fault{}, false
	}
	since := t.Sub(h.options.Faults)
	turn := int(math.Floor(float64(since) / float64(FaultEvery)))
	if since-time.Duration(turn)*FaultEvery >= FaultLasts {
		return Fault{}, false
	}
	on := func(index int, kind string, apply func(*Host, *app)) Fault {
		a := h.apps[index%len(h.apps)]
		return Fault{a.name, kind, a, apply}
	}
	faults := []Fault{
		{Neighbour, "neighbour", h.apps[0], (*Host).starve},
		on(1, "load", (*Host).burst),
		on(3, "pool", (*Host).shrinkPool),
		on(2, "service", (*Host).slowRelease),
		on(1, "outage", (*Host).stop),
		on(2, "limit", (*Host).capCPU),
		{Database, "cpu", h.apps[0], (*Host).costlyQueries},
	}
	return faults[(turn%len(faults)+len(faults))%len(faults)], true
}

// demand returns the seconds a second that the VM's requests need at some stage.
func (a *app) demand(stage func(cost) float64) (sum float64) {
	for _, s := range a.services {
		sum += s.rate * stage(s.cost)
	}
	return sum
}

func (a *app) cpuDemand() float64 {
	return a.demand(func(c cost) float64 { return c.cpu }) + backgroundRate*backgroundCost
}

func (h *Host) starve(a *app) {
	h.neighbour, a.cpu.speed = 1, min(0.7, a.cpuDemand()/a.cpu.cores/0.85)
}

func (*Host) burst(a *app) {
	factor := 0.98 * a.cpu.cores / a.cpuDemand()
	for i := range a.services {
		a.services[i].rate *= factor
	}
}

func (h *Host) shrinkPool(a *app) {
	threads, needed := a.threads, a.demand(cost.total)
	a.threads, h.undo = max(1, int(needed)), func() { a.threads = threads }
}

func (*Host) slowRelease(a *app) { a.services[0].cost.pause += 0.4 }

func (h *Host) stop(a *app) {
	for i := range a.services {
		a.services[i].rate = 0
	}
	h.stopped = a
}

func (h *Host) capCPU(a *app) {
	cores := a.cpu.cores
	a.cpu.cores, h.undo = math.Ceil(a.cpuDemand()*10.5)/10, func() { a.cpu.cores = cores }
}

func (h *Host) costlyQueries(*app) {
	var used float64
	for _, a := range h.groups[0].apps {
		used += a.demand(func(c cost) float64 { return c.database })
	}
	for _, a := range h.groups[0].apps {
		for i := range a.services {
			a.services[i].cost.database *= 0.88 * databaseCores / used
		}
	}
}

// refuse reports a VM's services as the collector does when nothing listens at its endpoint.
func (a *app) refuse(values map[series.Name]float64) {
	for _, s := range a.services {
		delete(values, s.names.workload)
		delete(values, s.names.responseTime)
		values[s.names.availability], values[s.names.throughput] = 0, 0
	}
}
