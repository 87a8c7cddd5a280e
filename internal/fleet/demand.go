package fleet

import (
	"math"

	"qosd/series"
)

// demand returns the cores that a VM would have used in each row on a host with room.
// Fullness is the share of its host's cores in use, and is unknown while it ran elsewhere.
//
// Steal on a host with room only delays work, and so does as much of it on a full host.
// The rest may be work left undone. A VM's requests say how much at most: what they
// cost at other times or, if users backed off, what it used before the host filled up.
func (h *Host) demand(vm string, fullness []float64) []float64 {
	const nearlyFull, full = 0.9, 0.98
	of := func(metric string) []float64 { return h.History.Column(series.Join(vm, "", metric)) }
	cpu, steal, limit, requests := of(series.CPU), of(series.Steal), of(series.CPULimit), h.requests(vm)
	var delay, cost ratio
	for row, share := range fullness {
		if share < full {
			cost.add(cpu[row], requests[row])
		}
		if share >= nearlyFull && share < full {
			delay.add(steal[row], cpu[row])
		}
	}
	demand, before := make([]float64, len(cpu)), 0.0
	for row, used := range cpu {
		if demand[row] = used; !(fullness[row] >= full) {
			before = orZero(used)
			continue
		}
		wanted := used + orZero(steal[row]-orZero(delay.value())*used)
		for _, most := range []float64{limit[row], max(cost.value()*requests[row], before)} {
			if most < wanted {
				wanted = most
			}
		}
		demand[row] = max(used, wanted)
	}
	return demand
}

// requests returns the arrivals at all of a VM's services, or NaN where none is measured.
func (h *Host) requests(vm string) []float64 {
	total := h.History.Column("")
	for _, service := range h.services(vm) {
		for row, rate := range h.History.Columns[series.Join(vm, service, series.Workload)] {
			if rate > 0 {
				total[row] = orZero(total[row]) + rate
			}
		}
	}
	return total
}

// ratio divides one sum by another, over the rows that have both.
type ratio struct{ above, below float64 }

func (r *ratio) add(above, below float64) {
	if !math.IsNaN(above + below) {
		r.above, r.below = r.above+above, r.below+below
	}
}

func (r ratio) value() float64 { return r.above / r.below }
