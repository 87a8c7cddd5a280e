package incident

import (
	"cmp"
	"slices"
	"strings"

	"qosd/series"
)

// Host is what is known of a host.
type Host struct {
	Window   *series.Window
	VMs      []series.VM // for dependencies, objectives and which VMs run elsewhere; may be nil
	Declared series.Declared

	described map[string]*series.VM
	callers   map[string][]string // by the VM that they call
}

// indexed returns the host with its look-up tables filled in.
func (h Host) indexed() Host {
	h.described, h.callers = make(map[string]*series.VM, len(h.VMs)), map[string][]string{}
	for i, vm := range h.VMs {
		h.described[vm.Name] = &h.VMs[i]
		for _, callee := range vm.DependsOn {
			if callee != vm.Name {
				h.callers[callee] = append(h.callers[callee], vm.Name)
			}
		}
	}
	return h
}

// seriesOf returns the names of a VM's series, sorted.
func (h Host) seriesOf(vm string) []series.Name {
	names := h.Window.Names()
	from, _ := slices.BinarySearch(names, series.Name(vm+"/"))
	to, _ := slices.BinarySearch(names, series.Name(vm+"0")) // the character after the slash
	return names[from:to]
}

// vmNames returns the VMs that have a series, without the host.
func (h Host) vmNames() (vms []string) {
	for names := h.Window.Names(); len(names) > 0; {
		vm := names[0].VM()
		if vm != series.Host {
			vms = append(vms, vm)
		}
		names = names[max(1, len(h.seriesOf(vm))):]
	}
	return vms
}

// describe returns what is known of a VM besides its series.
func (h Host) describe(name string) series.VM {
	if vm := h.described[name]; vm != nil {
		return *vm
	}
	return series.VM{Name: name}
}

// seconds returns the length of the interval that ends at a row. A gap in the history is no part of it.
func (h Host) seconds(row int) float64 {
	w := h.Window
	if w.Len() < 2 {
		return 30
	}
	steps := func(row int) float64 { return w.Time(row).Sub(w.Time(row - 1)).Seconds() }
	return min(steps(max(1, row)), steps(max(1, row-1)))
}

// arrivals returns the series that counts a service's requests a second, which may be nil.
func (h Host) arrivals(name series.Name) *series.Column {
	return cmp.Or(h.Window.Column(name.WithMetric(series.Workload)), h.Window.Column(name.WithMetric(series.Throughput)))
}

// loadsOf returns the arrivals of each of a VM's services.
func (h Host) loadsOf(vm string) (columns []*series.Column) {
	for _, name := range h.seriesOf(vm) {
		if metric := name.Metric(); metric == series.Workload || metric == series.Throughput && h.arrivals(name).Name == name {
			columns = append(columns, h.Window.Column(name))
		}
	}
	return columns
}

// vmOf returns the VM of "vm/service" or "vm".
func vmOf(service string) string {
	vm, _, _ := strings.Cut(service, "/")
	return vm
}
