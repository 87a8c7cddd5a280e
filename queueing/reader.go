package queueing

import (
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"qosd/series"
)

const (
	workloadMemory = 3  // intervals for which a missing workload is taken to be unchanged
	limitMemory    = 20 // and a missing limit; after that it is the model's
)

// Reader takes a model's conditions from a window. It is valid until the
// window's Version changes, and like the window is not safe for concurrent use.
type Reader struct {
	model     *VM
	workloads []*series.Column
	threads   *series.Column
	own       machine
	remotes   []machine
	rows      []int
}

// machine is the series of one VM's CPU.
type machine struct{ cpu, limit, steal *series.Column }

func machineOf(w *series.Window, vm string) machine {
	return machine{
		cpu:   w.Column(series.Join(vm, "", series.CPU)),
		limit: w.Column(series.Join(vm, "", series.CPULimit)),
		steal: w.Column(series.Join(vm, "", series.Steal)),
	}
}

// Reader returns a reader of the model's series in w.
func (m *VM) Reader(w *series.Window) *Reader {
	r := &Reader{model: m, own: machineOf(w, m.Name), threads: poolColumn(w, m.Name)}
	for _, s := range m.Services {
		r.workloads = append(r.workloads, WorkloadColumn(w, m.Name, s.Name))
	}
	for _, d := range m.Dependencies {
		remote := machine{limit: w.Column(d.Name + series.LimitSuffix)}
		if d.IsCPU() {
			remote = machineOf(w, d.Name.VM())
		}
		r.remotes = append(r.remotes, remote)
	}
	return r
}

// VMNames returns, in order, the VMs that have series in a window, the host apart.
func VMNames(w *series.Window) []string {
	var vms []string
	for names := w.Names(); len(names) > 0; {
		vm := names[0].VM()
		if vm != series.Host {
			vms = append(vms, vm)
		}
		names = names[max(1, len(NamesOf(w, vm))):]
	}
	slices.Sort(vms)
	return vms
}

// NamesOf returns the series of one VM.
func NamesOf(w *series.Window, vm string) []series.Name {
	// Sorted names that begin "vm/" come before "vm0", since '0' follows '/'.
	first, _ := slices.BinarySearch(w.Names(), series.Name(vm+"/"))
	end, _ := slices.BinarySearch(w.Names(), series.Name(vm+"0"))
	return w.Names()[first:end]
}

// Services returns, in order, the services of a VM that have a workload or a throughput.
func Services(w *series.Window, vm string) []string {
	var names []string
	for _, n := range NamesOf(w, vm) {
		if IsLoad(n) {
			names = append(names, n.Service())
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// IsLoad reports whether a series is a service's workload or throughput.
func IsLoad(n series.Name) bool {
	metric := n.Metric()
	return (metric == series.Workload || metric == series.Throughput) && n.Service() != ""
}

// WorkloadColumn returns a service's arrivals or, failing those, its completions.
func WorkloadColumn(w *series.Window, vm, service string) *series.Column {
	if c := w.Column(series.Join(vm, service, series.Workload)); c != nil {
		return c
	}
	return w.Column(series.Join(vm, service, series.Throughput))
}

// poolColumn returns the VM's thread limit, which a trace may file under its only pooled service.
func poolColumn(w *series.Window, vm string) *series.Column {
	if c := w.Column(series.Join(vm, "", series.ThreadsLimit)); c != nil {
		return c
	}
	var found *series.Column
	for _, n := range NamesOf(w, vm) {
		if strings.HasSuffix(string(n), "/"+series.ThreadsLimit) {
			if found != nil {
				return nil
			}
			found = w.Column(n)
		}
	}
	return found
}

// Read sets c to the mean conditions of the rows from first to last, inclusive,
// reusing its slices. Limits are those of the last row. It reads no later row.
func (r *Reader) Read(first, last int, c *Conditions) {
	r.rows = r.rows[:0]
	for row := max(0, first); row < last; row++ {
		r.rows = append(r.rows, row)
	}
	r.rows = append(r.rows, last)
	r.read(r.rows, c)
}

func (r *Reader) read(rows []int, c *Conditions) {
	m, last := r.model, rows[len(rows)-1]
	c.Workload = c.Workload[:0]
	for _, column := range r.workloads {
		rate, ok := meanOf(column, rows)
		for back := 1; !ok && back <= workloadMemory; back++ {
			rate, ok = meanOf(column, []int{last - back})
		}
		c.Workload = append(c.Workload, rate)
	}
	c.CPULimit, c.Threads = limitAt(r.own.limit, last, m.CPULimit), limitAt(r.threads, last, m.Threads)
	c.CPU, c.Steal = r.own.use(rows, c.CPULimit)
	if m.FixedSteal {
		stolen, _ := meanOf(r.own.steal, rows)
		c.Steal = stolen / max(c.CPULimit-stolen, stolen/maxSteal)
	}
	c.Dependencies = c.Dependencies[:0]
	for i, remote := range r.remotes {
		d := &m.Dependencies[i]
		limit := limitAt(remote.limit, last, d.Limit)
		cpu, steal := remote.use(rows, limit)
		other := d.Other
		if cpu > 0 && c.CPU > 0 {
			other = max(0, cpu-floats.Dot(d.Demand, c.Workload))
		}
		c.Dependencies = append(c.Dependencies, Remote{limit, steal, other, cpu})
	}
}

// use returns the mean cores in use, and the steal for each of them. A running
// VM always uses some CPU, so a zero is a reading that was missed.
func (m machine) use(rows []int, limit float64) (cpu, steal float64) {
	var n float64
	for _, row := range rows {
		if v := m.cpu.At(row); v > 0 {
			cpu += v
			n++
		}
	}
	if n == 0 {
		return 0, 0
	}
	steal, _ = meanOf(m.steal, rows)
	return cpu / n, StealShare(cpu/n, steal, limit)
}

// stealIsFixed reports whether steal clearly stays level as the use of CPU varies.
// The trace of steal on a calm host says nothing of how a busy neighbour's behaves.
func (m machine) stealIsFixed(rows int) bool {
	var l line
	least := series.Describe(series.Steal).LeastChange
	for row := 0; row < rows; row += rows/300 + 1 {
		if cpu, steal := m.cpu.At(row), m.steal.At(row); cpu > 0 && steal >= least {
			l.add(math.Log(cpu), math.Log(steal), 1)
		}
	}
	// The slope is 1 if steal is in proportion to use, and 0 if it is fixed.
	slope, precision := l.slope()
	return math.Abs(slope)+2/math.Sqrt(precision) < 0.5
}

// meanOf returns the mean of the values that are known and not negative.
func meanOf(c *series.Column, rows []int) (mean float64, ok bool) {
	var n float64
	for _, row := range rows {
		if v := c.At(row); v >= 0 {
			mean += v
			n++
		}
	}
	if n > 1 {
		mean /= n
	}
	return mean, n > 0
}

func limitAt(c *series.Column, row int, otherwise float64) float64 {
	for back := 0; c != nil && back <= limitMemory; back++ {
		if v := c.At(row - back); v > 0 {
			return v
		}
	}
	return otherwise
}

// lastLimit returns the latest value of a limit, however old, or zero.
func lastLimit(c *series.Column) float64 {
	for _, v := range slices.Backward(c.Values()) {
		if v > 0 {
			return float64(v)
		}
	}
	return 0
}
