package fleet

import (
	"math"
	"slices"

	"qosd/series"
)

// Shares of a host's cores.
const nearlyFull, full = 0.9, 0.98

// usage is what a VM used and waited for, by row.
type usage struct {
	cpu, steal, limit []float64
	requests          []float64 // arrivals at all its services; NaN where none is measured
	hostUtilisation   []float64 // the share of the host's cores in use; NaN while it ran elsewhere
}

// demands returns the cores that each VM would have used in each row on a host with room. Current is the host with the VMs that it
// has now. Steal is partly work that was only delayed and, on a full host, partly work that was never done. For a VM with
// services, its requests show how much work there was. Other VMs are taken to be delayed as much as those.
func (h *Host) demands(current *Host, cores float64) map[string][]float64 {
	busy, services, usages := h.column(series.Host, series.CPU), current.services(), map[string]usage{}
	demands, delays := map[string][]float64{}, make([]ratio, len(busy))
	for _, vm := range current.VMs {
		of := func(metric string) []float64 { return current.column(vm.Name, metric) }
		u := usage{of(series.CPU), of(series.Steal), of(series.CPULimit), current.requests(vm.Name, services[vm.Name]), slices.Clone(busy)}
		for row, here := range h.column(vm.Name, series.CPU) {
			if u.hostUtilisation[row] /= cores; math.IsNaN(here) || vm.Remote {
				u.hostUtilisation[row] = math.NaN()
			}
		}
		usages[vm.Name], demands[vm.Name] = u, u.demand()
		for row, wanted := range demands[vm.Name] {
			if u.hostUtilisation[row] >= full && u.requests[row] > 0 && !u.alwaysRunnable(row) {
				delays[row].add(u.cpu[row]+u.steal[row]-wanted, u.cpu[row])
			}
		}
	}
	for name, u := range usages {
		for row, before := range u.fullRows {
			// A job that starts up and keeps every vCPU busy or waiting would take all that it can get.
			greedy := u.alwaysRunnable(row) && u.cpu[row] > 2*before
			if delays[row].denominator > 0 && math.IsNaN(u.requests[row]) && !greedy {
				demands[name][row] = min(demands[name][row], max(before, u.demandBeyondDelay(row, delays[row].value())))
			}
		}
	}
	return demands
}

func (u usage) alwaysRunnable(row int) bool { return u.cpu[row]+u.steal[row] >= 0.95*u.limit[row] }

// fullRows yields each row in which the host was full, with the cores that the VM used before it filled up.
func (u usage) fullRows(yield func(row int, before float64) bool) {
	before := 0.0
	for row, share := range u.hostUtilisation {
		if !(share >= full) {
			before = orZero(u.cpu[row])
		} else if !yield(row, before) {
			return
		}
	}
}

// demandBeyondDelay returns the cores used, plus the steal in excess of delay for each core used.
func (u usage) demandBeyondDelay(row int, delay float64) float64 {
	return u.cpu[row] + orZero(u.steal[row]-orZero(delay)*u.cpu[row])
}

// demand estimates the cores that the VM wanted, from its own series. On a full host that is its CPU and the
// steal beyond what it has on a nearly full one. The estimate is capped by its limit, and by the larger of
// what its requests usually cost and what it used before the host filled up.
func (u usage) demand() []float64 {
	var delay, cost ratio
	for row, share := range u.hostUtilisation {
		if share < full {
			cost.add(u.cpu[row], u.requests[row])
		}
		if share >= nearlyFull && share < full {
			delay.add(u.steal[row], u.cpu[row])
		}
	}
	demand := slices.Clone(u.cpu)
	for row, before := range u.fullRows {
		wanted := u.demandBeyondDelay(row, delay.value())
		for _, most := range []float64{u.limit[row], max(cost.value()*u.requests[row], before)} {
			if most < wanted {
				wanted = most
			}
		}
		demand[row] = max(u.cpu[row], wanted)
	}
	return demand
}

// requests returns the arrivals at some services of a VM, by row. It is NaN where there are none.
func (h *Host) requests(vm string, services []string) []float64 {
	total := slices.Repeat([]float64{math.NaN()}, h.History.Len())
	for _, service := range services {
		for row, rate := range h.History.Columns[series.Join(vm, service, series.Workload)] {
			if rate > 0 {
				total[row] = orZero(total[row]) + rate
			}
		}
	}
	return total
}

// ratio divides one sum by another, over the rows that have both.
type ratio struct{ numerator, denominator float64 }

func (r *ratio) add(above, below float64) {
	if !math.IsNaN(above + below) {
		r.numerator, r.denominator = r.numerator+above, r.denominator+below
	}
}

func (r ratio) value() float64 { return r.numerator / r.denominator }
