package capacity

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/combin"
	"gonum.org/v1/gonum/stat/distuv"
)

// transfer is a move that has been made in the plans.
type transfer struct {
	vm *VMLoad
	to *hostPlan
}

// relieve moves VMs to other hosts, and reports whether that ends the trouble.
func (p *hostPlan) relieve(others []*hostPlan) (moved []transfer, solved bool) {
	if !p.shortOfCPU() && !p.shortOfMemory() {
		// The trouble is not a full host, so only the VMs at fault can take it away.
		for _, vm := range p.noisyNeighbours() {
			moved = append(moved, p.move([]*VMLoad{vm}, others)...)
		}
		return moved, len(p.noisyNeighbours()) == 0
	}
	cpu := p.shortOfCPU()
	for len(moved) < mostMoves {
		e := p.excess(cpu)
		candidates := p.candidates(e, others)
		if e.leftBy(nil) == 0 || len(candidates) == 0 {
			break
		}
		if last := p.moveSmallestSet(e, candidates, others); last != nil {
			return append(moved, last...), true
		}
		moved = append(moved, p.move(candidates[:1], others)...)
	}
	return moved, !p.shortOfCPU() && !p.shortOfMemory()
}

// excess is by how much a host is above a safe load.
type excess struct {
	plan   *hostPlan
	rows   []int
	memory float64
}

func (p *hostPlan) excess(cpu bool) excess {
	e := excess{plan: p}
	if cpu {
		e.rows = p.rowsAbove(safeCPU)
	}
	if p.shortOfMemory() {
		e.memory = p.memory - safeMemory*p.Memory
	}
	return e
}

// leftBy returns the excess that remains without some VMs, as a share of the host. It is zero if the host is then safe.
func (e excess) leftBy(vms []*VMLoad) (left float64) {
	p, above := e.plan, 0
	for _, row := range e.rows {
		over := p.load[row] - safeCPU*p.Cores
		for _, vm := range vms {
			over -= orZero(vm.Demand[row])
		}
		if over > 0 {
			left, above = left+over/p.Cores/float64(len(e.rows)), above+1
		}
	}
	if above <= p.spare() {
		left = 0
	}
	memory := e.memory
	for _, vm := range vms {
		memory -= vm.Resident
	}
	if memory > 0 {
		left += memory / p.Memory
	}
	return left
}

// candidates returns the VMs whose leaving helps and for which there is room, the most helpful first.
func (p *hostPlan) candidates(e excess, others []*hostPlan) (vms []*VMLoad) {
	left, all := map[*VMLoad]float64{}, e.leftBy(nil)
	for _, vm := range p.vms {
		left[vm] = e.leftBy([]*VMLoad{vm})
	}
	for _, vm := range slices.SortedStableFunc(slices.Values(p.vms), func(a, b *VMLoad) int { return cmp.Compare(left[a], left[b]) }) {
		if len(vms) == mostCandidates || left[vm] >= 0.99*all {
			break
		}
		if arriving := vm.atMost(); slices.ContainsFunc(others, func(to *hostPlan) bool { return to.hasRoom(arriving) }) {
			vms = append(vms, vm)
		}
	}
	return vms
}

// moveSmallestSet tries every set of a few candidates. Among those of one size that suffice, it prefers the VMs
// that caused incidents, then the fewest services to disturb, then the least memory to copy.
func (p *hostPlan) moveSmallestSet(e excess, candidates []*VMLoad, others []*hostPlan) []transfer {
	const mostTried = 50
	sum := func(set []*VMLoad, of func(*VMLoad) float64) (total float64) {
		for _, vm := range set {
			total += of(vm)
		}
		return total
	}
	by := func(a, b []*VMLoad, of func(*VMLoad) float64) int { return cmp.Compare(sum(a, of), sum(b, of)) }
	for size := 1; size <= min(largestSet, len(candidates)); size++ {
		var enough [][]*VMLoad
		for _, picks := range combin.Combinations(len(candidates), size) {
			set := make([]*VMLoad, size)
			for i, pick := range picks {
				set[i] = candidates[pick]
			}
			if e.leftBy(set) == 0 {
				enough = append(enough, set)
			}
		}
		slices.SortStableFunc(enough, func(a, b []*VMLoad) int {
			return cmp.Or(
				by(b, a, func(vm *VMLoad) float64 { return float64(vm.Incidents) }),
				by(a, b, func(vm *VMLoad) float64 { return float64(vm.Services) }),
				by(a, b, func(vm *VMLoad) float64 { return vm.Memory }))
		})
		for _, set := range enough[:min(len(enough), mostTried)] {
			if moved := p.move(set, others); moved != nil {
				return moved
			}
		}
	}
	return nil
}

// move takes each VM to the host that is then least full. If one has no room anywhere, none is moved.
func (p *hostPlan) move(vms []*VMLoad, others []*hostPlan) (moved []transfer) {
	for _, vm := range vms {
		vm = vm.atMost()
		var best *hostPlan
		lowest := math.Inf(1)
		for _, to := range others {
			if !to.hasRoom(vm) {
				continue
			}
			if peak := to.peak(vm); peak < lowest {
				best, lowest = to, peak
			}
		}
		if best == nil {
			for _, t := range moved {
				t.to.remove(t.vm)
			}
			return nil
		}
		best.add(vm)
		moved = append(moved, transfer{vm, best})
	}
	for _, vm := range vms {
		p.remove(vm)
	}
	return moved
}

// atMost returns the VM as a new host must allow for it: with all its memory, and using every core that it waited for.
func (vm *VMLoad) atMost() *VMLoad {
	most := *vm
	most.Resident, most.Demand = max(vm.Memory, vm.Resident), slices.Clone(vm.Demand)
	for row, steal := range vm.Steal {
		if wanted := vm.CPU[row] + steal; wanted > most.Demand[row] {
			most.Demand[row] = wanted
		}
	}
	return &most
}

// hasRoom needs the host's load to be known for most of the time in which the VM's is.
func (p *hostPlan) hasRoom(vm *VMLoad) bool {
	if vm.VCPUs > p.Cores || p.Memory > 0 && p.memory+vm.Resident > safeMemory*p.Memory ||
		slices.ContainsFunc(p.vms, func(other *VMLoad) bool { return other.Name == vm.Name }) { // libvirt refuses a second of one name
		return false
	}
	above, unknown, rows := 0, 0, 0
	for row, cores := range vm.Demand {
		load := p.load[row] + orZero(cores)
		if load > p.Cores && p.load[row] <= p.Cores {
			return false
		}
		if load > safeCPU*p.Cores {
			above++
		}
		if cores >= 0 {
			if rows++; math.IsNaN(float64(p.OwnCPU[row])) {
				unknown++
			}
		}
	}
	return above <= p.spare() && unknown <= rows/5
}

// predictSteal returns the mean cores that a VM would wait for on the host, in some rows.
// It goes by how the host's VMs waited when it was as busy before. Where it never was,
// it takes the vCPUs as busy independently, and those beyond the cores as waiting.
func (p *hostPlan) predictSteal(vm *VMLoad, rows []int) float64 {
	const levels, leastRows = 20, 6
	level := func(cores float64) int { return min(levels, int(levels*cores/p.Cores)) }
	var seen [levels + 1]struct{ steal, cpu, rows float64 }
	for row, busy := range p.Busy {
		at, measured := &seen[level(orZero(busy))], false
		for i := range p.VMs {
			if other := &p.VMs[i]; busy >= 0 && other.Steal != nil && other.Steal[row] >= 0 {
				at.steal, at.cpu, measured = at.steal+orZero(other.Steal[row]), at.cpu+orZero(other.CPU[row]), true
			}
		}
		if measured {
			at.rows++
		}
	}
	sum := 0.0
	for _, row := range rows {
		load, wanted := max(p.load[row], 1e-9), orZero(vm.Demand[row])
		if at := seen[level(load)]; at.rows >= leastRows && at.cpu > 0 && load <= shortCPU*p.Cores {
			sum += wanted * at.steal / at.cpu
			continue
		}
		variance := 1e-9
		for _, other := range p.vms {
			cores := orZero(other.Demand[row])
			variance += cores * max(0, 1-cores/max(other.VCPUs, 1))
		}
		// The mean excess of a normal variable over the cores.
		sd := math.Sqrt(variance)
		z := (load - p.Cores) / sd
		sum += wanted / load * sd * (z*distuv.UnitNormal.CDF(z) + distuv.UnitNormal.Prob(z))
	}
	return max(0, sum/float64(len(rows)))
}
