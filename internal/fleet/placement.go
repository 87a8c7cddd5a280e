package fleet

import (
	"errors"
	"math"
	"slices"
	"time"

	"qosd/internal/capacity"
	"qosd/internal/incident"
	"qosd/series"
)

const week = 7 * 24 * time.Hour

// Load is a host's last week. A row is a time of the week, so hosts line up whenever their histories end.
type Load struct {
	capacity.HostLoad
	MemoryUsed float64       // the most bytes in use
	Covered    time.Duration // of the week

	slots weekSlots
	// These are kept only for a host that is short, to predict its services after a move.
	advice   *capacity.Host
	services map[string][]serviceLoad // by VM
}

type serviceLoad struct {
	name                   string
	workload, responseTime []float32
}

// weekSlots averages the rows of a history's last week into those of a Load.
type weekSlots struct {
	length      time.Duration
	first       int   // the first row of the history that counts
	of          []int // the slot of each row from there on
	count, last int
}

func newWeekSlots(h *Host) weekSlots {
	s := weekSlots{length: max(h.Interval, 5*time.Minute).Truncate(time.Second)}
	s.count = int((week + s.length - 1) / s.length)
	s.first, _ = slices.BinarySearchFunc(h.History.Times, h.End().Add(s.length-week).Truncate(s.length), time.Time.Compare)
	for _, t := range h.History.Times[s.first:] {
		seconds := int64(week.Seconds())
		s.last = int((t.Unix()%seconds + seconds) % seconds / int64(s.length.Seconds()))
		s.of = append(s.of, s.last)
	}
	return s
}

// means returns the mean of a column in each slot, which is NaN without a value.
func (s weekSlots) means(column []float64) []float32 {
	sums, counts := make([]float32, s.count), make([]float32, s.count)
	for i, slot := range s.of {
		if v := column[s.first+i]; !math.IsNaN(v) {
			sums[slot], counts[slot] = sums[slot]+float32(v), counts[slot]+1
		}
	}
	for slot := range sums {
		sums[slot] /= counts[slot]
	}
	return sums
}

// BusyInOrder returns the cores in use over the last part of the week, oldest first.
func (l *Load) BusyInOrder(period time.Duration) []float32 {
	busy := slices.Concat(l.Busy[l.slots.last+1:], l.Busy[:l.slots.last+1])
	return busy[max(0, len(busy)-1-int(period/l.slots.length)):]
}

func orZero(v float64) float64 {
	if v > 0 {
		return v
	}
	return 0
}

// latest returns the last value of a column, or zero.
func latest(column []float64) float64 {
	for _, v := range slices.Backward(column) {
		if !math.IsNaN(v) {
			return v
		}
	}
	return 0
}

func highest(column []float64) (most float64) {
	for _, v := range column {
		most = max(most, orZero(v))
	}
	return most
}

// load sums up the host for placement. Current is the host with the VMs that it has now.
func (h *Host) load(current *Host, advice *capacity.Host, incidents []incident.Incident) *Load {
	busy, memory, slots := h.column(series.Host, series.CPU), h.column(series.Host, series.Memory), newWeekSlots(h)
	l := &Load{slots: slots, MemoryUsed: highest(memory[slots.first:]), Covered: h.End().Sub(h.History.Times[slots.first]) + h.Interval}
	l.Name, l.Cores, l.Memory = h.Name, latest(h.column(series.Host, series.CPULimit)), latest(h.column(series.Host, series.MemoryLimit))
	if l.Cores <= 0 {
		return nil
	}
	own := slices.Clone(busy)
	for _, vm := range h.VMs {
		for row, cores := range h.column(vm.Name, series.CPU) {
			if !vm.Remote {
				own[row] = max(0, own[row]-orZero(cores))
			}
		}
	}
	l.Busy, l.OwnCPU = slots.means(busy), slots.means(own)
	// The VMs have not changed over the last hour, so what is in use beyond theirs is the host's.
	lastHour := h.Between(h.End().Add(-time.Hour), time.Time{})
	l.OwnMemory = highest(lastHour.column(series.Host, series.Memory))
	demands, services := h.demands(current, l.Cores), current.services()
	for _, vm := range current.VMs {
		if vm.Remote {
			continue
		}
		load := current.vmLoad(vm.Name, slots, incidents)
		load.Services = len(services[vm.Name])
		load.Steal, load.Demand = slots.means(h.column(vm.Name, series.Steal)), slots.means(demands[vm.Name])
		resident := highest(lastHour.column(vm.Name, series.RSS))
		if resident == 0 {
			resident = load.Resident
		}
		l.VMs, l.OwnMemory = append(l.VMs, load), l.OwnMemory-resident
	}
	if l.ShortOfCPU() {
		l.keepServices(current, services, advice)
	}
	return l
}

func (h *Host) vmLoad(vm string, slots weekSlots, incidents []incident.Incident) capacity.VMLoad {
	of := func(metric string) []float64 { return h.column(vm, metric) }
	load := capacity.VMLoad{
		Name: vm, VCPUs: latest(of(series.CPULimit)), Memory: latest(of(series.MemoryLimit)), Resident: highest(of(series.RSS)[slots.first:]),
		CPU: slots.means(of(series.CPU)), Pinned: latest(of(series.PinnedCPUs)) > 0,
	}
	if load.Resident == 0 {
		load.Resident = load.Memory
	}
	for _, in := range incidents {
		if cause := in.Cause(); cause.VM == vm && cause.Kind == incident.Neighbour && h.End().Sub(in.Last) < week {
			load.Incidents++
		}
	}
	return load
}

func (l *Load) keepServices(h *Host, services map[string][]string, advice *capacity.Host) {
	l.advice, l.services = advice, map[string][]serviceLoad{}
	for _, vm := range l.VMs {
		for _, service := range services[vm.Name] {
			of := func(metric string) []float32 {
				return l.slots.means(h.History.Column(series.Join(vm.Name, service, metric)))
			}
			l.services[vm.Name] = append(l.services[vm.Name], serviceLoad{service, of(series.Workload), of(series.ResponseTime)})
		}
	}
}

// ErrNoPlacement says that the data cannot support advice on moves.
var ErrNoPlacement = errors.New("moves need a day or more of at least two hosts in Prometheus, with their CPU use from node_exporter or qosd")

// Place advises moves among the hosts. One whose history ends early, or is shorter than a day, takes no part.
func Place(reviews []Review) (capacity.Placement, error) {
	var end time.Time
	for _, r := range reviews {
		if r.To.After(end) {
			end = r.To
		}
	}
	var hosts []capacity.HostLoad
	loads := map[string]*Load{}
	for _, r := range reviews {
		if r.Load != nil && r.Load.Covered >= 24*time.Hour && end.Sub(r.To) <= max(time.Hour, 3*r.Interval) {
			hosts, loads[r.Host] = append(hosts, r.Load.HostLoad), r.Load
		}
	}
	if len(hosts) < 2 {
		return capacity.Placement{}, ErrNoPlacement
	}
	placement := capacity.Place(hosts)
	for _, relief := range placement.Hosts {
		for i := range relief.Effects {
			loads[relief.Host].predict(&relief.Effects[i], relief.Rows)
		}
	}
	return placement, nil
}

// predict adds the response times of a VM's services, at their load in some rows, with the steal that is left.
func (l *Load) predict(e *capacity.Effect, rows []int) {
	workload := 0.0
	for _, s := range l.services[e.VM] {
		workload += orZero(capacity.MeanAt(s.workload, rows))
	}
	for _, s := range l.services[e.VM] {
		q := capacity.Question{Service: e.VM + "/" + s.name, Set: map[string]float64{string(series.Join(e.VM, "", series.Steal)): e.StealAfter}}
		now, err := l.advice.WhatIf(capacity.Question{Service: q.Service})
		before := capacity.MeanAt(s.responseTime, rows)
		if err != nil || !(before > 0 && workload > 0 && now.VMWorkload > 0) {
			continue // it has no model, or had no requests
		}
		q.WorkloadFactor = workload / now.VMWorkload
		if after, err := l.advice.WhatIf(q); err == nil {
			e.Services = append(e.Services, capacity.ServiceEffect{Service: s.name, Before: before, After: after.ResponseTime})
		}
	}
}
