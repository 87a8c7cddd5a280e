package queueing

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"qosd/series"
)

// declared returns what a VM is said to depend on.
func declared(vms []series.VM, name string) []string {
	if i := slices.IndexFunc(vms, func(vm series.VM) bool { return vm.Name == name }); i >= 0 {
		return vms[i].DependsOn
	}
	return nil
}

// fitDependencies finds what the requests cost the VMs that they depend on. If
// none is declared, as in a trace, any VM without services of its own whose CPU
// follows this VM's workload is taken for one.
func (h *history) fitDependencies(m *VM, vms []series.VM) {
	names, stated := VMNames(h.window), declared(vms, m.Name)
	rates := h.collect(func(t *interval) (float64, bool) { return t.rate, true })
	others := map[string][]float64{} // the arrivals at other VMs, as they are needed
	for _, name := range names {
		inferred := len(stated) == 0 && !slices.ContainsFunc(NamesOf(h.window, name), IsLoad)
		if name == m.Name || !inferred && !slices.Contains(stated, name) {
			continue
		}
		remote := machineOf(h.window, name)
		if remote.cpu == nil || inferred && !h.follows(remote.cpu, rates) {
			continue
		}
		var callers [][]float64
		for _, other := range names {
			its := declared(vms, other)
			if other == m.Name || other == name || !slices.Contains(its, name) && (len(its) > 0 || !inferred) {
				continue
			}
			if others[other] == nil {
				others[other] = h.ratesOf(other)
			}
			if len(its) > 0 || h.follows(remote.cpu, others[other]) {
				callers = append(callers, others[other])
			}
		}
		if d, ok := h.fitDependency(remote, callers); ok {
			d.Name, d.Inferred = series.Join(name, "", series.CPU), inferred
			m.Dependencies = append(m.Dependencies, d)
		}
	}
}

// ratesOf returns another VM's arrivals a second in each interval.
func (h *history) ratesOf(vm string) []float64 {
	rates := make([]float64, len(h.intervals))
	for _, service := range Services(h.window, vm) {
		column := WorkloadColumn(h.window, vm, service)
		for i := range h.intervals {
			if v := column.At(h.intervals[i].row); v > 0 {
				rates[i] += v
			}
		}
	}
	return rates
}

// follows reports whether a CPU moves with a workload from one interval to the
// next. Their levels would say nothing, since every VM is busier by day.
// It compares ranks, so that one large step in both, as when an incident begins, proves nothing.
func (h *history) follows(cpu *series.Column, rates []float64) bool {
	const most = 400 // pairs of intervals
	x, y := make([]float64, 0, most), make([]float64, 0, most)
	for i := 1; i < len(rates); i += len(rates)/most + 1 {
		if before, now := cpu.At(h.intervals[i-1].row), cpu.At(h.intervals[i].row); before > 0 && now > 0 {
			x, y = append(x, rates[i]-rates[i-1]), append(y, now-before)
		}
	}
	return len(x) >= MinRows-1 && stat.Correlation(ranks(x), ranks(y), nil) > max(0.35, math.Tanh(4.5/math.Sqrt(float64(len(x)))))
}

// ranks returns the place of each value among all; equal values share one.
func ranks(values []float64) []float64 {
	sorted, places := slices.Sorted(slices.Values(values)), make([]float64, len(values))
	for i, v := range values {
		first, _ := slices.BinarySearch(sorted, v)
		end, _ := slices.BinarySearch(sorted, math.Nextafter(v, math.Inf(1)))
		places[i] = float64(first + end)
	}
	return places
}

// fitDependency applies the utilisation law to a remote VM, with the total
// workload of each of its other callers as one more class.
func (h *history) fitDependency(remote machine, callers [][]float64) (Dependency, bool) {
	var workloads [][]float64
	var cpu []float64
	prior, own := slices.Clone(h.typical), len(h.typical)
	for range callers {
		prior = append(prior, quantile(h.typical, 0.5))
	}
	cells := make([]float64, 0, len(h.intervals)*len(prior))
	for i, t := range h.intervals {
		if v := remote.cpu.At(t.row); v > 0 && !t.shedding {
			cells = append(cells, t.workload...)
			for _, rates := range callers {
				cells = append(cells, rates[i])
			}
			workloads, cpu = append(workloads, cells[len(cells)-len(prior):]), append(cpu, v)
		}
	}
	if len(cpu) < MinRows/2 {
		return Dependency{}, false
	}
	d := Dependency{Demand: fitLaw(workloads, cpu, prior).demands[:own], Limit: lastLimit(remote.limit)}
	for i, w := range workloads {
		cpu[i] -= floats.Dot(d.Demand, w[:own])
	}
	d.Other = max(0, quantile(cpu, 0.5))
	return d, true
}
