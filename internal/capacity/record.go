package capacity

import (
	"math"
	"slices"

	"qosd/queueing"
	"qosd/series"
)

// The first columns of a row are the VM's own. Those of its services follow.
const (
	colCPU = iota
	colCPULimit
	colSteal
	colThreads
	colThreadsLimit
	colWait
	colMemory
	colMemoryLimit
	colHeap
	colHeapLimit
	colGCTime
	colSwapIn
	colSwapOut
	colDiskRead

	colRate         // arrivals at all services
	colResponseTime // their mean response time, with the wait for a thread
	colOccupancy    // cores in use or waited for
	vmColumns

	maxColumns     = 2048
	largestReading = 1e15 // beyond which a value is no measurement
)

// vmMetrics are the series that fill the first columns.
func vmMetrics() []string {
	return []string{
		colCPU: series.CPU, colCPULimit: series.CPULimit, colSteal: series.Steal,
		colThreads: series.Threads, colThreadsLimit: series.ThreadsLimit, colWait: series.QueueWait,
		colMemory: series.Memory, colMemoryLimit: series.MemoryLimit, colHeap: series.Heap, colHeapLimit: series.HeapLimit,
		colGCTime: series.GCTime, colSwapIn: series.SwapIn, colSwapOut: series.SwapOut, colDiskRead: series.DiskRead,
	}
}

// record is the summary of one VM, or of the host. Times are in Unix seconds.
// Its fields are exported for gob.
type record struct {
	First, Last int64
	Size        Size     // the latest limits
	Columns     []column // from vmColumns on
	Regimes     []*regime
	Days        []day // those that have ended, oldest first
	Today       day
}

// column is a series of a service.
type column struct{ Service, Metric string }

// find returns the place of a service's series in a row, or -1.
func (r *record) find(service, metric string) int {
	if i := slices.Index(r.Columns, column{service, metric}); i >= 0 {
		return vmColumns + i
	}
	return -1
}

// serviceColumns are the places of one service's series in a row, or -1.
type serviceColumns struct {
	name                           string
	workload, throughput, response int
}

// services lists the services that have a load, by name.
func (r *record) services() []serviceColumns {
	var names []string
	for _, c := range r.Columns {
		if c.Metric == series.Workload || c.Metric == series.Throughput {
			names = append(names, c.Service)
		}
	}
	slices.Sort(names)
	var all []serviceColumns
	for _, name := range slices.Compact(names) {
		s := serviceColumns{name, r.find(name, series.Workload), r.find(name, series.Throughput), r.find(name, series.ResponseTime)}
		if s.workload < 0 {
			s.workload = s.throughput
		}
		all = append(all, s)
	}
	return all
}

// recorder adds intervals to a record.
type recorder struct {
	record
	row    []float64 // the interval that is being read, NaN where unknown
	filled bool

	loads      []serviceColumns // nil after a change of columns
	times      []int            // the columns that users feel the wait for a thread in
	generation int              // regimes of an earlier one are shared with a frozen record
	peaks      peakMeter
}

func newRecorder(r record) *recorder {
	return &recorder{record: r, row: slices.Repeat([]float64{math.NaN()}, vmColumns+len(r.Columns))}
}

// column returns the place of a series in a row, if sizing has a use for it.
func (r *recorder) column(service, metric string) (int, bool) {
	// A trace may file the pool's size under its only service.
	if service == "" || metric == series.ThreadsLimit {
		i := slices.Index(vmMetrics(), metric)
		return i, i >= 0
	}
	if i := r.find(service, metric); i >= 0 {
		return i, true
	}
	// A declared QoS looks like a demand for no resource.
	if m := series.Describe(metric); m.Role == series.Derived || m.Role == series.Limit || m.Resource != series.NoResource || len(r.row) == maxColumns {
		return 0, false
	}
	r.Columns, r.row, r.loads = append(r.Columns, column{service, metric}), append(r.row, math.NaN()), nil
	return len(r.row) - 1, true
}

// commit adds the row, which lasted so many seconds, and clears it.
func (r *recorder) commit(now int64, seconds, keep float64) {
	if !r.filled {
		return
	}
	if r.First == 0 {
		r.First = now - int64(seconds)
	}
	r.peaks.advance(&r.Today, now)
	if number := (now - 1) / daySeconds; number != r.Today.Number {
		r.startDay(number, keep)
		r.Regimes = slices.DeleteFunc(r.Regimes, func(g *regime) bool { return float64(now-g.Last) > keep })
	}
	r.Last = now
	r.derive()
	r.Today.add(r.row, seconds)
	load := peak{now, zeroIfUnknown(r.row[colOccupancy]), zeroIfUnknown(r.row[colRate])}
	r.peaks.add(&r.Today, load, seconds)
	r.addToRegime(load, seconds, keep)
	for i := range r.row {
		r.row[i] = math.NaN()
	}
	r.filled = false
}

// zeroIfUnknown turns an unknown value into zero.
func zeroIfUnknown(v float64) float64 {
	if math.IsNaN(v) {
		return 0
	}
	return v
}

// derive discards what cannot be a measurement, and fills in the columns that follow from the others.
func (r *recorder) derive() {
	row := r.row
	for i, v := range row {
		if v > largestReading || v < -largestReading || v < 0 && i < vmColumns {
			row[i] = math.NaN()
		}
	}
	r.Size = Size{carry(&row[colCPULimit], r.Size.VCPUs), int(carry(&row[colThreadsLimit], float64(r.Size.Threads))), carry(&row[colMemoryLimit], r.Size.Memory)}
	if cpu, limit := row[colCPU], row[colCPULimit]; cpu > 0 {
		row[colOccupancy] = cpu * (1 + queueing.StealShare(cpu, zeroIfUnknown(row[colSteal]), r.Size.VCPUs))
		if limit > 0 && row[colOccupancy] < 1.5*limit {
			row[colOccupancy] = min(row[colOccupancy], limit) // the excess is the hypervisor's own work
		}
	}
	if r.loads == nil {
		r.loads, r.times = append([]serviceColumns{}, r.services()...), r.times[:0]
		for i, c := range r.Columns {
			if series.Describe(c.Metric).Basis == series.TimeOfRequests {
				r.times = append(r.times, vmColumns+i)
			}
		}
	}
	if wait := row[colWait]; wait > 0 {
		for _, i := range r.times {
			row[i] += wait
		}
	}
	var rate, timed, elapsed float64
	for _, s := range r.loads {
		if load := row[s.workload]; load >= 0 {
			rate += load
			row[colRate] = rate
			if s.response >= 0 && row[s.response] >= 0 {
				timed, elapsed = timed+load, elapsed+load*row[s.response]
			}
		}
	}
	if elapsed > 0 {
		row[colResponseTime] = elapsed / timed
	}
}

// carry gives a missing limit its last value, and returns the limit or zero.
func carry(limit *float64, last float64) float64 {
	if *limit > 0 {
		return *limit
	}
	if *limit = math.NaN(); last > 0 {
		*limit = last
	}
	return last
}

// freeze returns a copy of the record that later intervals do not change.
func (r *recorder) freeze() *record {
	frozen := r.record
	frozen.Regimes = slices.Clone(r.Regimes)
	r.generation++
	return &frozen
}

// dropUnusedColumns forgets the series that no regime has a value of.
func (r *recorder) dropUnusedColumns() {
	var kept []int
	for i := range r.row {
		if i < vmColumns || slices.ContainsFunc(r.Regimes, func(g *regime) bool { return g.at(i).Count > 0 }) {
			kept = append(kept, i)
		}
	}
	if len(kept) == len(r.row) {
		return
	}
	var columns []column
	for _, i := range kept[vmColumns:] {
		columns = append(columns, r.Columns[i-vmColumns])
	}
	for k, old := range r.Regimes {
		g := *old
		g.Values = make([]moments, len(kept))
		for to, from := range kept {
			g.Values[to] = old.at(from)
		}
		r.Regimes[k] = &g
	}
	r.Columns, r.row, r.loads = columns, r.row[:len(kept)], nil
}
