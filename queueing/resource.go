package queueing

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"qosd/series"
)

// fitStations finds what else the requests use: the CPUs of other VMs, and then
// each kind of resource in their own VM and in those. A new kind is a function in the list.
func (h *history) fitStations(m *VM, vms []series.VM) {
	h.fitDependencies(m, vms)
	owners := []string{m.Name}
	for _, d := range m.Dependencies {
		owners = append(owners, d.Name.VM())
	}
	for _, vm := range owners {
		for _, fit := range []func(m *VM, vm string) (Dependency, bool){h.fitConnections, h.fitDisk} {
			if d, ok := fit(m, vm); ok {
				m.Dependencies = append(m.Dependencies, d)
			}
		}
	}
}

// fitConnections finds how long a request holds one of the VM's database
// connections, by Little's law. A gauge is too coarse to tell the services apart.
func (h *history) fitConnections(m *VM, vm string) (Dependency, bool) {
	name := series.Join(vm, "", series.Connections)
	d := Dependency{Name: name, Limit: lastLimit(h.window.Column(name + series.LimitSuffix))}
	var held, elapsed float64
	column := h.window.Column(name)
	usual := quantile(h.collect(func(t *interval) (float64, bool) { return t.slowness, t.slowness > 0 }), 0.5)
	for _, t := range h.intervals {
		if v := column.At(t.row); v >= 0 && t.slowness <= 2*usual {
			held, elapsed = held+v, elapsed+floats.Dot(t.workload, h.typical)
		}
	}
	if vm != m.Name || d.Limit == 0 || !(held > 0 && elapsed > 0) {
		return d, false
	}
	d.Demand = floats.ScaleTo(make([]float64, len(h.typical)), min(1, held/elapsed), h.typical)
	return d, true
}

// fitDisk makes a station of a disk whose requests follow the workload and whose
// latency rises with them. Where latency is l0/(1 - requests/capacity), its inverse is a straight line.
func (h *history) fitDisk(_ *VM, vm string) (Dependency, bool) {
	const leastRise = 0.15 // the utilisation that must have been seen
	name := series.Join(vm, "", series.DiskRequests)
	requests, latency := h.window.Column(name), h.window.Column(name.WithMetric(series.DiskLatency))
	if requests == nil || latency == nil || !h.follows(requests, h.collect(func(t *interval) (float64, bool) { return t.rate, true })) {
		return Dependency{}, false
	}
	var speed, use line
	var most float64
	for _, t := range h.intervals {
		if r, l := requests.At(t.row), latency.At(t.row); r > 0 && l > 0 {
			speed.add(r, 1/l, 1)
			use.add(floats.Dot(t.workload, h.typical), r, 1)
			most = max(most, r)
		}
	}
	slope, precision := speed.slope()
	idle := speed.y - slope*speed.x // one over the latency of an idle disk
	perSecond, _ := use.slope()
	if slope*math.Sqrt(precision) > -5 || -slope*most < leastRise*idle || perSecond <= 0 {
		return Dependency{}, false
	}
	// The station counts requests in progress at the idle latency.
	d := Dependency{Name: name, Pinned: true, Limit: max(-1/slope, most/idle), Other: max(0, use.y-perSecond*use.x) / idle}
	d.Demand = floats.ScaleTo(make([]float64, len(h.typical)), perSecond/idle, h.typical)
	return d, perSecond/idle <= 1 // more than the whole response time would not be waited for
}
