// Package fleet answers for recorded hosts: the one in a trace, or all those
// that a Prometheus server knows.
package fleet

import (
	"iter"
	"maps"
	"slices"
	"time"

	"qosd/internal/config"
	"qosd/series"
)

// Host is the recorded history of one host. It is never changed.
type Host struct {
	Name     string // empty in a trace
	Interval time.Duration
	Config   *config.Config // the defaults if there is no file

	// History is what happened on this host. A VM that migrated has values only for its time here.
	History series.Block
	// VMs describes every VM in History, sorted by name. One that is there only
	// because another depends on it is Remote.
	VMs []series.VM

	// Arrived holds the series of each VM that migrated to this host and stayed, with its time on other hosts.
	Arrived map[series.Name][]float64
	// Left names the VMs that migrated to another host and stayed there, or that have long stopped running.
	Left []string

	// LeftOut counts the services that the configuration's filters or cap kept out.
	LeftOut int

	// Progress, if it is set, is told how many intervals a replay has, and returns what to tell how many are done.
	Progress func(total int) func(done int)

	// Answered is 1 in each row in which all of a VM's endpoints could be read, and 0 if one could not. Its keys are VMs.
	Answered map[series.Name][]float64
}

// FromTrace returns the host that a trace recorded.
func FromTrace(trace *series.Trace, c *config.Config) *Host {
	h := &Host{Interval: trace.Interval(), Config: c, History: trace.Block()}
	names := map[string]bool{}
	for _, name := range trace.Names {
		names[name.VM()] = true
	}
	delete(names, series.Host)
	for _, name := range slices.Sorted(maps.Keys(names)) {
		h.VMs = append(h.VMs, c.Describe(name))
	}
	return h
}

// Between returns the host with only the intervals from one time to another, both included. A zero time is an open end.
func (h *Host) Between(from, to time.Time) *Host {
	times := h.History.Times
	first, _ := slices.BinarySearchFunc(times, from, time.Time.Compare)
	end := len(times)
	if !to.IsZero() {
		end, _ = slices.BinarySearchFunc(times, to.Add(1), time.Time.Compare)
	}
	cut, end := *h, max(first, end)
	cut.History = h.History.Slice(first, end)
	cut.Arrived = series.Block{Times: times, Columns: h.Arrived}.Slice(first, end).Columns
	cut.Answered = series.Block{Times: times, Columns: h.Answered}.Slice(first, end).Columns
	return &cut
}

// Samples yields History a row at a time, with the VMs' descriptions.
func (h *Host) Samples() iter.Seq[series.Sample] {
	return func(yield func(series.Sample) bool) {
		row, throughputs := 0, h.throughputs()
		for s := range h.History.Samples() {
			s.VMs = h.VMs
			for _, vm := range h.VMs {
				if answered := h.Answered[series.Name(vm.Name)]; answered != nil && answered[row] >= 0 {
					s.Sources = append(s.Sources, source(vm.Name, throughputs[vm.Name], row, answered[row] > 0))
				}
			}
			if row++; !yield(s) {
				return
			}
		}
	}
}

// throughput is a service's throughput by row, and the first row that has one.
type throughput struct {
	service string
	values  []float64
	first   int
}

// throughputs returns those of each VM's services that were ever measured, in order of name.
func (h *Host) throughputs() map[string][]throughput {
	byVM := map[string][]throughput{}
	for vm, services := range h.services() {
		for _, service := range services {
			values := h.History.Columns[series.Join(vm, service, series.Throughput)]
			if first := slices.IndexFunc(values, func(v float64) bool { return v >= 0 }); first >= 0 {
				byVM[vm] = append(byVM[vm], throughput{service, values, first})
			}
		}
	}
	return byVM
}

// source describes a VM's endpoints in one row. While they are down, it lists the services that were measured before and are not now.
func source(vm string, services []throughput, row int, up bool) series.Source {
	s := series.Source{Kind: "prometheus", VM: vm, Up: up}
	if up {
		return s
	}
	s.Problem = "Prometheus could not scrape it"
	for _, t := range services {
		if t.first < row && !(t.values[row] >= 0) {
			s.Services = append(s.Services, t.service)
		}
	}
	return s
}

// services returns the names of each VM's services, sorted.
func (h *Host) services() map[string][]string {
	byVM := map[string][]string{}
	for name := range h.History.Columns {
		if name.Service() != "" {
			byVM[name.VM()] = append(byVM[name.VM()], name.Service())
		}
	}
	for vm, names := range byVM {
		slices.Sort(names)
		byVM[vm] = slices.Compact(names)
	}
	return byVM
}

// column returns a series of a VM itself, or of the host. Missing values are NaN.
func (h *Host) column(vm, metric string) []float64 {
	return h.History.Column(series.Join(vm, "", metric))
}

// End returns the time of the last interval.
func (h *Host) End() time.Time { return h.History.Times[h.History.Len()-1] }

// Window returns a new window that holds all of History.
func (h *Host) Window() *series.Window {
	w := series.NewWindow(h.History.Len())
	w.AppendBlock(h.History)
	return w
}

// Current returns the host with the VMs that it ends with, each with its whole
// history, wherever it ran. Sizing needs this, since a VM takes its load along.
func (h *Host) Current() *Host {
	current := *h
	current.Arrived, current.Left = nil, nil
	current.VMs = slices.DeleteFunc(slices.Clone(h.VMs), func(vm series.VM) bool { return slices.Contains(h.Left, vm.Name) })
	current.History.Columns = maps.Clone(h.History.Columns)
	maps.DeleteFunc(current.History.Columns, func(name series.Name, _ []float64) bool { return slices.Contains(h.Left, name.VM()) })
	maps.Copy(current.History.Columns, h.Arrived)
	return &current
}
