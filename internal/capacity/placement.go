package capacity

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

const (
	// A host is short of CPU or memory if it is this full for shortShare of the time.
	shortCPU, shortMemory = 0.9, 0.95
	shortShare            = 0.01
	// Moves aim to leave each host that they touch no fuller than this, for all but spareShare of the time.
	safeCPU, safeMemory = 0.85, 0.9
	spareShare          = 0.0025

	// repeatedIncidents is how many incidents a neighbour causes before a move is advised for that alone.
	repeatedIncidents = 3

	mostCandidates = 24 // VMs of a host among which sets are tried
	largestSet     = 3  // that is found by trying them all
	mostMoves      = 12 // from one host
)

// HostLoad is a host with the VMs that it has now. All columns of a fleet have
// the same rows, which should cover a week. NaN is unknown.
type HostLoad struct {
	Name          string
	Cores, Memory float64   // zero if unknown
	Busy          []float32 // the cores that were in use, by whatever ran here then
	OwnCPU        []float32 // of those, the ones that no VM used
	OwnMemory     float64   // bytes that no VM accounts for
	VMs           []VMLoad
}

// VMLoad is what a VM used, on whichever host it ran.
type VMLoad struct {
	Name          string
	VCPUs, Memory float64 // that it is given
	Resident      float64 // the most of the host's memory that it held
	CPU, Steal    []float32
	// Demand is the cores that it would have used. On a full host, that is an estimate.
	Demand    []float32
	Services  int
	Pinned    bool
	Incidents int // that it caused for its neighbours
}

// ShortOfCPU reports whether the VMs often want nearly all the cores, or more.
func (h *HostLoad) ShortOfCPU() bool { return newHostPlan(h).shortOfCPU() }

// Placement is the advice on which VMs to move.
type Placement struct {
	Hosts []Relief `json:"hosts"` // those in trouble, worst first
}

// Relief is the fewest moves that end one host's trouble.
type Relief struct {
	Host   string `json:"host"`
	Reason string `json:"reason"`
	Moves  []Move `json:"moves"`
	Solved bool   `json:"solved"`
	// The share of its cores that its VMs want at the weekly peak.
	PeakBefore float64 `json:"peak_before"`
	PeakAfter  float64 `json:"peak_after"`
	// Effects are for the VMs that waited for the host's CPU, in the times at which it was short.
	Effects []Effect `json:"effects"`
	Notes   []string `json:"notes,omitempty"`

	Rows []int `json:"-"` // those times
}

// Move takes a VM to another host.
type Move struct {
	VM string `json:"vm"`
	To string `json:"to"`
	// The share of that host's cores that its VMs want at the weekly peak, before and after all the moves.
	PeakBefore float64 `json:"peak_before"`
	PeakAfter  float64 `json:"peak_after"`
}

// Effect is what the moves are predicted to do for one VM.
type Effect struct {
	VM          string          `json:"vm"`
	StealBefore float64         `json:"steal_before"` // cores, as measured
	StealAfter  float64         `json:"steal_after"`
	Services    []ServiceEffect `json:"services,omitempty"`
}

// ServiceEffect is what they are predicted to do for the response time of one of its services.
type ServiceEffect struct {
	Service string   `json:"service"`
	Before  float64  `json:"response_time_before"` // as measured
	After   Estimate `json:"response_time_after"`
}

// Place advises the fewest moves for each host that is short of CPU or memory, or
// on which a VM keeps causing incidents. Loads are added up row by row, so VMs
// whose peaks coincide are not put together. No move makes another host short.
func Place(hosts []HostLoad) Placement {
	var troubled, others []*hostPlan
	for i := range hosts {
		if hosts[i].Cores <= 0 {
			continue
		}
		if p := newHostPlan(&hosts[i]); p.reason() != "" {
			troubled = append(troubled, p)
		} else {
			others = append(others, p)
		}
	}
	slices.SortStableFunc(troubled, func(a, b *hostPlan) int { return cmp.Compare(b.peakBefore, a.peakBefore) })
	placement, moved := Placement{Hosts: []Relief{}}, make([][]transfer, len(troubled))
	for i, p := range troubled {
		r := Relief{Host: p.Name, Reason: p.reason(), PeakBefore: p.peakBefore, Rows: p.contended(), Moves: []Move{}}
		moved[i], r.Solved = p.relieve(others)
		placement.Hosts = append(placement.Hosts, r)
	}
	for i, p := range troubled {
		placement.Hosts[i].describe(p, moved[i])
	}
	return placement
}

// hostPlan is a host as it would be after the moves so far.
type hostPlan struct {
	*HostLoad
	vms        []*VMLoad
	load       []float64 // cores wanted in each row
	memory     float64
	rows       int // in which anything is known
	peakBefore float64
}

func newHostPlan(h *HostLoad) *hostPlan {
	p := &hostPlan{HostLoad: h, load: make([]float64, len(h.OwnCPU)), memory: h.OwnMemory}
	for row, cores := range h.OwnCPU {
		if p.load[row] = orZero(cores); !math.IsNaN(float64(cores)) {
			p.rows++
		}
	}
	for i := range h.VMs {
		p.add(&h.VMs[i])
	}
	p.peakBefore = p.peak(nil)
	return p
}

func orZero(v float32) float64 {
	if v > 0 {
		return float64(v)
	}
	return 0
}

func (p *hostPlan) add(vm *VMLoad) {
	p.vms, p.memory = append(p.vms, vm), p.memory+vm.Resident
	for row, cores := range vm.Demand {
		p.load[row] += orZero(cores)
	}
}

func (p *hostPlan) remove(vm *VMLoad) {
	p.vms, p.memory = slices.DeleteFunc(p.vms, func(other *VMLoad) bool { return other == vm }), p.memory-vm.Resident
	for row, cores := range vm.Demand {
		p.load[row] -= orZero(cores)
	}
}

// spare is the number of rows that may be above a safe load.
func (p *hostPlan) spare() int { return int(spareShare * float64(p.rows)) }

// peak returns the share of the cores that is wanted in all but the spare rows, with one more VM if it is not nil.
func (p *hostPlan) peak(with *VMLoad) float64 {
	highest := make([]float64, p.spare()+1) // in rising order
	for row, load := range p.load {
		if with != nil {
			load += orZero(with.Demand[row])
		}
		if load > highest[0] {
			highest[0] = load
			slices.Sort(highest)
		}
	}
	return highest[0] / p.Cores
}

func (p *hostPlan) rowsAbove(share float64) (rows []int) {
	for row, load := range p.load {
		if load > share*p.Cores {
			rows = append(rows, row)
		}
	}
	return rows
}

func (p *hostPlan) shortOfCPU() bool {
	return len(p.rowsAbove(shortCPU)) > max(1, int(shortShare*float64(p.rows)))
}

func (p *hostPlan) shortOfMemory() bool { return p.Memory > 0 && p.memory > shortMemory*p.Memory }

func (p *hostPlan) noisyNeighbours() []*VMLoad {
	return slices.DeleteFunc(slices.Clone(p.vms), func(vm *VMLoad) bool { return vm.Incidents < repeatedIncidents })
}

// reason says what the host's trouble is, if it has any.
func (p *hostPlan) reason() string {
	switch {
	case p.shortOfCPU():
		share := float64(len(p.rowsAbove(shortCPU))) / float64(p.rows)
		return fmt.Sprintf("Its VMs want over %.0f%% of its %g cores for %.0f%% of the time.", 100*shortCPU, p.Cores, 100*share)
	case p.shortOfMemory():
		return fmt.Sprintf("Its VMs take up to %.0f%% of its memory.", 100*p.memory/p.Memory)
	case len(p.noisyNeighbours()) > 0:
		vm := p.noisyNeighbours()[0]
		return fmt.Sprintf("%s caused %d incidents for its neighbours.", vm.Name, vm.Incidents)
	}
	return ""
}

// contended returns the rows in which the host is short of CPU.
func (p *hostPlan) contended() []int {
	if !p.shortOfCPU() {
		return nil
	}
	return p.rowsAbove(shortCPU)
}

func (r *Relief) describe(p *hostPlan, moved []transfer) {
	r.PeakAfter, r.Effects = p.peak(nil), []Effect{}
	where := map[string]*hostPlan{}
	for _, t := range moved {
		r.Moves, where[t.vm.Name] = append(r.Moves, Move{t.vm.Name, t.to.Name, t.to.peakBefore, t.to.peak(nil)}), t.to
		if t.vm.Pinned {
			r.Notes = append(r.Notes, fmt.Sprintf("%s is pinned to CPUs. Pin it anew on %s.", t.vm.Name, t.to.Name))
		}
		if t.to.Memory == 0 || t.vm.Memory == 0 {
			r.Notes = append(r.Notes, fmt.Sprintf("Check that %s has the memory for %s, which is not known here.", t.to.Name, t.vm.Name))
		}
	}
	if !r.Solved {
		r.Notes = append(r.Notes, "The other hosts have too little room at the times that matter. Add a host, or shrink or cap VMs.")
	}
	if len(moved) > 1 && r.PeakBefore > 1 {
		r.Notes = append(r.Notes, "A full host hides how much its VMs want, so this is on the safe side. If moves are costly, make the first half and look again in a week.")
	}
	if len(moved) == 0 {
		return
	}
	const leastSteal = 0.05
	for i := range p.VMs {
		vm := &p.VMs[i]
		if before := MeanAt(vm.Steal, r.Rows); before >= leastSteal {
			r.Effects = append(r.Effects, Effect{VM: vm.Name, StealBefore: before, StealAfter: cmp.Or(where[vm.Name], p).predictSteal(vm, r.Rows)})
		}
	}
	slices.SortStableFunc(r.Effects, func(a, b Effect) int { return cmp.Compare(b.StealBefore, a.StealBefore) })
}

// MeanAt returns the mean of the known values in some rows, or NaN.
func MeanAt(column []float32, rows []int) float64 {
	var sum, n float64
	for _, row := range rows {
		if row < len(column) && !math.IsNaN(float64(column[row])) {
			sum, n = sum+float64(column[row]), n+1
		}
	}
	return sum / n
}
