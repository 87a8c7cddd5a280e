package queueing

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"qosd/series"
)

// MinRows is the number of intervals that a calibration needs.
const MinRows = 10

// fullCPU is the utilisation from which measured CPU no longer shows the demand.
const fullCPU = 0.97

// Calibrate fits the model of one VM to a window. It returns nil until the VM
// has MinRows intervals of workload, with traffic in some. The descriptions in
// vms supply dependencies, and may be partial or absent.
//
// The cost is linear in the rows and the services, among them those of a dependency's
// other callers: a few milliseconds for 26 services and 2,880 rows.
func Calibrate(w *series.Window, vm string, vms []series.VM) *VM {
	m := &VM{Name: vm, Scale: 1, Contention: 1}
	for _, name := range Services(w, vm) {
		m.Services = append(m.Services, Service{Name: name})
	}
	if len(m.Services) == 0 || w.Len() < MinRows {
		return nil
	}
	own := machineOf(w, vm)
	m.CPULimit, m.Threads = lastLimit(own.limit), lastLimit(poolColumn(w, vm))
	m.FixedSteal = m.CPULimit > 0 && m.CPULimit == math.Floor(m.CPULimit) && own.stealIsFixed(w.Len())
	h := readHistory(w, m)
	if len(h.intervals) < MinRows {
		return nil
	}
	m.Fit.HasLimit, m.Fit.HasWait = m.CPULimit > 0, h.queueWait != nil
	groups := h.fitLatest(m)
	h.fitStations(m, vms)
	h.reader = m.Reader(w)
	for _, members := range groups {
		l := h.level(members)
		m.Fit.Levels = append(m.Fit.Levels, l)
		if len(members) >= min(MinRows/2, len(h.intervals)/levelCount) {
			m.Fit.TopWork = max(m.Fit.TopWork, m.Work(l.Workload))
		}
	}
	h.fitEconomy(m)
	h.fitOutcomes(m)
	h.fitResponse(m)
	h.correct(m)
	h.fitCPUTrust(m)
	return m
}

// fitLatest fits the CPU demands, narrows the history to the VM's latest
// behaviour, and returns its intervals in groups.
func (h *history) fitLatest(m *VM) [][]int {
	const maxChanges = 3
	for changes := 0; ; changes++ {
		h.fitDemands(m)
		work := h.collect(func(t *interval) (float64, bool) { return m.Work(t.workload), true })
		m.Fit.Rows, m.Fit.MinWork, m.Fit.MaxWork = len(work), slices.Min(work), secondHighest(work)
		groups := h.group(m)
		start := h.lastChange(m, len(groups))
		if start == 0 || changes == maxChanges {
			return groups
		}
		// Where only the curve shows the capacity, an old curve is better than none.
		narrow := quantile(work[start:], 0.95)-quantile(work[start:], 0.05) < (quantile(work, 0.95)-quantile(work, 0.05))/2
		if narrow && !m.Fit.measured() {
			return groups
		}
		h.intervals, m.Fit.Changed = h.intervals[start:], true
	}
}

func (t *interval) full() bool { return t.cpuLimit > 0 && t.cpu*(1+t.steal) >= fullCPU*t.cpuLimit }

// busy reports whether the interval may have held moments of overload.
func (t *interval) busy() bool { return t.cpuLimit > 0 && t.cpu*(1+t.steal) >= 0.7*t.cpuLimit }

// fitDemands takes demands from the intervals in which all the load was served,
// or from all if there are too few. Without a CPU series they follow response times.
func (h *history) fitDemands(m *VM) {
	var workloads [][]float64
	var cpu []float64
	for _, strict := range []bool{true, false} {
		workloads, cpu = make([][]float64, 0, len(h.intervals)), make([]float64, 0, len(h.intervals))
		var busy int
		for i := range h.intervals {
			if t := &h.intervals[i]; t.cpu > 0 && (!strict || !t.shedding && !t.full()) {
				workloads, cpu = append(workloads, t.workload), append(cpu, t.cpu)
				busy += int(min(1, math.Ceil(t.rate)))
			}
		}
		if m.Fit.HasCPU = len(cpu) >= MinRows/2 && busy > 0; m.Fit.HasCPU {
			break
		}
	}
	l := law{demands: h.typical}
	if m.Fit.HasCPU {
		l = fitLaw(workloads, cpu, h.typical)
	}
	m.Idle, m.Fit.CapacityError = l.idle, l.err
	for i := range m.Services {
		m.Services[i].Demand = l.demands[i]
	}
}

// fitOutcomes finds how many requests complete and succeed short of overload,
// and how long they wait in it.
func (h *history) fitOutcomes(m *VM) {
	// The latest intervals are enough for a ratio.
	recent := h.intervals[max(0, len(h.intervals)-300):]
	completions, availabilities := h.columns(m, series.Throughput), h.columns(m, series.Availability)
	for i := range m.Services {
		var arrived, completed float64
		for _, t := range recent {
			if v, rate := completions[i].At(t.row), t.workload[i]; v >= 0 && !t.shedding {
				arrived, completed = arrived+rate, completed+min(v, 2*rate+1)
			}
		}
		m.Services[i].Yield, m.Services[i].Availability = share(completed, arrived), usualAvailability(recent, i, availabilities[i])
	}
	const usualTimeout = 10 // seconds
	quiet := quantile(h.collect(func(t *interval) (float64, bool) { return t.felt, t.felt > 0 }), 0.1)
	shed := h.collect(func(t *interval) (float64, bool) { return t.felt, t.shedding })
	if m.Patience = quantile(shed, 0.5); len(shed) < 3 || m.Patience <= 20*quiet {
		m.Patience = max(usualTimeout, 50*quiet)
	}
}

// usualAvailability returns the share of a service's requests that succeed in ordinary
// times. Failures come in runs during overloads and incidents, so it takes the middle one of
// some stretches of time, each long enough to hold a few failures that come by chance.
func usualAvailability(intervals []interval, service int, column *series.Column) float64 {
	const stretches = 10
	var shares []float64
	for part := range slices.Chunk(intervals, (len(intervals)+stretches-1)/stretches) {
		var judged, available float64
		for _, t := range part {
			if v := column.At(t.row); v >= 0 && !t.shedding && !t.busy() {
				judged, available = judged+t.workload[service], available+t.workload[service]*v
			}
		}
		if judged > 0 {
			shares = append(shares, share(available, judged))
		}
	}
	if len(shares) == 0 {
		return 1
	}
	return quantile(shares, 0.5)
}

// fitCPUTrust finds how much an interval's measured CPU adds to its workload in
// explaining its response times: much if requests vary in cost, and nothing if
// the readings are noisy.
func (h *history) fitCPUTrust(m *VM) {
	const samples = 100
	if !m.Fit.HasCPU || m.Capacity == Unknown {
		return
	}
	trusts := [...]float64{0, 0.25, 0.5, 1}
	var errors [len(trusts)]float64
	var c Conditions
	var s Solution
	for i := 0; i < len(h.intervals); i += len(h.intervals)/samples + 1 {
		row := h.intervals[i].row
		h.reader.Read(row, row, &c)
		for k := range trusts {
			m.CPUTrust = trusts[k]
			m.Solve(&c, &s)
			for service, q := range s.Services {
				if v := h.times[service].At(row); v > 0 {
					errors[k] += math.Abs(deviation(v, q.ResponseTime))
				}
			}
		}
	}
	m.CPUTrust = trusts[floats.MinIdx(errors[:])]
}

// share returns part over whole, at most 1, and 1 if there is no whole.
func share(part, whole float64) float64 {
	if whole <= 0 {
		return 1
	}
	return min(1, part/whole)
}
