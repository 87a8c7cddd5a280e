package fleetsim

import (
	"math"
	"slices"
	"time"

	"qosd/series"
)

// Block returns what a daemon on one host would have measured.
func (o Outcome) Block(host string) series.Block {
	b := series.Block{Times: make([]time.Time, o.Rows), Columns: map[series.Name][]float64{}}
	for row := range b.Times {
		b.Times[row] = o.Time(row)
	}
	level := func(v float64) []float64 { return slices.Repeat([]float64{v}, o.Rows) }
	h := o.Hosts[slices.IndexFunc(o.Hosts, func(h Host) bool { return h.Name == host })]
	memory := level(hostOwnMemory)
	for i, vm := range o.VMs {
		if vm.Host != host && vm.MovesTo != host {
			continue
		}
		put := func(service, metric string, values []float64) {
			values = slices.Clone(values)
			for row := range values {
				if vm.HostAt(row) != host {
					values[row] = math.NaN()
				} else if metric == series.RSS {
					memory[row] += values[row]
				}
			}
			b.Columns[series.Join(vm.Name, service, metric)] = values
		}
		u := o.Usage[i]
		put("", series.CPU, u.CPU)
		put("", series.Steal, u.Steal)
		put("", series.CPULimit, level(vm.VCPUs))
		put("", series.MemoryLimit, level(vm.Memory))
		put("", series.RSS, level(vm.resident()))
		for _, service := range vm.Services {
			put(service, series.Workload, u.Rate)
			put(service, series.Throughput, u.Rate)
			put(service, series.ResponseTime, u.ResponseTime)
		}
	}
	for metric, values := range map[string][]float64{series.CPU: o.Busy[host], series.CPULimit: level(h.Cores), series.Memory: memory, series.MemoryLimit: level(h.Memory)} {
		b.Columns[series.Join(series.Host, "", metric)] = values
	}
	return b
}

// Settled returns the fleet with each VM on its last host all the time.
func (f Fleet) Settled() Fleet {
	f.VMs = slices.Clone(f.VMs)
	for i, vm := range f.VMs {
		f.VMs[i].Host, f.VMs[i].MovesTo = vm.HostAt(f.Rows), ""
	}
	return f
}

// Moved returns a settled fleet with one VM on another host.
func (f Fleet) Moved(name, from, to string) Fleet {
	f = f.Settled()
	f.VMs[f.Find(name, from)].Host = to
	return f
}

// Find returns the index of the VM of some name that ends on a host.
func (f Fleet) Find(name, host string) int {
	return slices.IndexFunc(f.VMs, func(vm VM) bool { return vm.Name == name && vm.HostAt(f.Rows) == host })
}

// TimeAbove returns the share of the time in which a host used more than some share of its cores.
func (o Outcome) TimeAbove(h Host, share float64) float64 {
	above := slices.DeleteFunc(slices.Clone(o.Busy[h.Name]), func(cores float64) bool { return cores <= share*h.Cores })
	return float64(len(above)) / float64(o.Rows)
}
