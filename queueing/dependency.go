package queueing

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"qosd/series"
)

// VMNames returns the VMs that have series in a window, the host apart.
func VMNames(w *series.Window) []string {
	var vms []string
	for names := w.Names(); len(names) > 0; {
		vm := names[0].VM()
		if vm != series.Host {
			vms = append(vms, vm)
		}
		for len(names) > 0 && names[0].VM() == vm {
			names = names[1:]
		}
	}
	slices.Sort(vms)
	return slices.Compact(vms)
}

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
	for _, name := range names {
		remote := machineOf(h.window, name)
		if name == m.Name || remote.cpu == nil {
			continue
		}
		inferred := len(stated) == 0 && len(Services(h.window, name)) == 0 && h.follows(remote.cpu, rates)
		if !inferred && !slices.Contains(stated, name) {
			continue
		}
		var callers [][]float64
		for _, other := range names {
			its := declared(vms, other)
			if other == m.Name || other == name || !slices.Contains(its, name) && (len(its) > 0 || !inferred) {
				continue
			}
			if rates := h.ratesOf(other); len(its) > 0 || h.follows(remote.cpu, rates) {
				callers = append(callers, rates)
			}
		}
		if d, ok := h.fitDependency(remote, callers); ok {
			d.Name, d.Inferred = name, inferred
			m.Dependencies = append(m.Dependencies, d)
		}
	}
}

// ratesOf returns another VM's arrivals a second in each interval.
func (h *history) ratesOf(vm string) []float64 {
	rates := make([]float64, len(h.intervals))
	for _, service := range Services(h.window, vm) {
		column := WorkloadColumn(h.window, vm, service)
		for i := range rates {
			if v := column.At(h.intervals[i].row); v > 0 {
				rates[i] += v
			}
		}
	}
	return rates
}

// follows reports whether a CPU moves with a workload from one interval to the
// next. Their levels would say nothing, since every VM is busier by day.
func (h *history) follows(cpu *series.Column, rates []float64) bool {
	var x, y []float64
	for i := max(1, len(rates)-1000); i < len(rates); i++ {
		if before, now := cpu.At(h.intervals[i-1].row), cpu.At(h.intervals[i].row); before > 0 && now > 0 {
			x, y = append(x, rates[i]-rates[i-1]), append(y, now-before)
		}
	}
	return len(x) >= MinRows-1 && stat.Correlation(x, y, nil) > max(0.35, math.Tanh(4.5/math.Sqrt(float64(len(x)))))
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
	d := Dependency{Demand: fitLaw(workloads, cpu, prior).demands[:own], CPULimit: lastLimit(remote.limit)}
	for i, w := range workloads {
		cpu[i] -= floats.Dot(d.Demand, w[:own])
	}
	d.Other = max(0, quantile(cpu, 0.5))
	return d, true
}
