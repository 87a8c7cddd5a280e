package incident

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"strconv"
	"strings"
	"time"

	"qosd/series"
)

// rows are those of a window from one up to another.
type rows struct{ from, to int }

func (r rows) len() int { return r.to - r.from }

// before returns the rows that tell what was usual when a row began.
func before(row int) rows { return rows{max(0, row-usualRows), row} }

// rowAt returns the first row at or after a time.
func rowAt(w *series.Window, t time.Time) int {
	return sort.Search(w.Len(), func(row int) bool { return !w.Time(row).Before(t) })
}

// reading is a series as its users feel it.
type reading struct {
	name   series.Name
	metric series.Descriptor
	column *series.Column
	bound  *series.Column // stands in for a percentile that lies past the histogram
	wait   *series.Column // for a thread, which a server's timer leaves out
}

func (h Host) read(name series.Name) reading {
	r := reading{name: name, metric: h.Declared.Describe(name.Metric()), column: h.Window.Column(name)}
	if r.metric.Basis == series.TimeOfRequests {
		r.bound, r.wait = h.Window.Column(name.WithMetric(series.AtLeast(name.Metric()))), h.Window.Column(name.Wait())
	}
	return r
}

func (r *reading) at(row int) float64 {
	v := r.column.At(row)
	if math.IsNaN(v) {
		v = r.bound.At(row)
	}
	if wait := r.wait.At(row); wait > 0 {
		return series.Felt(r.metric.Name, v, wait)
	}
	return v
}

// sorted appends the known values of some rows to an empty buffer, lowest first.
func sorted(buffer []float64, at func(row int) float64, in rows) []float64 {
	for row := in.from; row < in.to; row++ {
		if v := at(row); !math.IsNaN(v) {
			buffer = append(buffer, v)
		}
	}
	slices.Sort(buffer)
	return buffer
}

// quantile returns the value that a share of sorted values is no worse than, or NaN if there is none.
func quantile(sorted []float64, share float64, worse series.Direction) float64 {
	if len(sorted) == 0 {
		return math.NaN()
	}
	i := int(share * float64(len(sorted)))
	if worse == series.LowerIsWorse {
		i = len(sorted) - 1 - i
	}
	return sorted[i]
}

// middle returns the median of sorted values. Of only two it is the worse, since a fault may have begun within the first.
func middle(sorted []float64, worse series.Direction) float64 {
	if n := len(sorted); n > 2 && n%2 == 0 {
		return sorted[n/2-1]/2 + sorted[n/2]/2
	}
	return quantile(sorted, 0.5, worse)
}

func median(at func(row int) float64, in rows) float64 {
	return middle(sorted(make([]float64, 0, usualRows), at, in), series.HigherIsWorse)
}

// or returns a value, or another if it is unknown.
func or(v, otherwise float64) float64 {
	if math.IsNaN(v) {
		return otherwise
	}
	return v
}

// clamp limits a share to between 0 and 1. An unknown one is 0.
func clamp(share float64) float64 { return min(1, max(0, or(share, 0))) }

// known returns a value for JSON, with no more digits than a window keeps.
func known(v float64) *float64 {
	if math.IsNaN(v) || math.IsInf(v, 0) {
		return nil
	}
	v, _ = strconv.ParseFloat(strconv.FormatFloat(v, 'g', 6, 64), 64)
	return &v
}

func valueOf(v *float64) float64 {
	if v == nil {
		return math.NaN()
	}
	return *v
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
	if i := slices.IndexFunc(h.VMs, func(vm series.VM) bool { return vm.Name == name }); i >= 0 {
		return h.VMs[i]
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
