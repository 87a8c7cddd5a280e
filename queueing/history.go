package queueing

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"qosd/series"
)

// history is one VM's part of a window, laid out for calibration.
type history struct {
	window    *series.Window
	reader    *Reader
	times     []*series.Column // each service's response time
	queueWait *series.Column
	typical   []float64 // each service's response time in a quiet interval
	intervals []interval
	levelRows [][]int // the rows behind each level
}

// interval is a row of the window in which the VM's workload is known.
type interval struct {
	row                           int
	workload                      []float64
	cpu, cpuLimit, threads, steal float64

	rate     float64 // arrivals a second
	felt     float64 // the mean response time with the measured wait for a thread; zero if unknown
	slowness float64 // felt, over what is typical of this mix of requests
	served   float64 // completions for each arrival; NaN if unknown
	shedding bool    // markedly fewer than usual were served
	level    int     // its place in Fit.Levels
}

func readHistory(w *series.Window, m *VM) *history {
	h := &history{window: w, reader: m.Reader(w), queueWait: w.Column(series.Join(m.Name, "", series.QueueWait))}
	completions := h.columns(m, series.Throughput)
	h.times = h.columns(m, series.ResponseTime)
	h.findTypical(m)
	h.intervals = make([]interval, 0, w.Len())
	cells := make([]float64, w.Len()*len(m.Services))
	var c Conditions
	for row := range w.Len() {
		if !slices.ContainsFunc(h.reader.workloads, func(c *series.Column) bool { return c.At(row) >= 0 }) {
			continue
		}
		c.Workload, cells = cells[:len(m.Services)], cells[len(m.Services):]
		h.reader.Read(row, row, &c)
		h.intervals = append(h.intervals, interval{
			row: row, workload: c.Workload, rate: floats.Sum(c.Workload),
			cpu: c.CPU, cpuLimit: c.CPULimit, threads: c.Threads, steal: c.Steal,
		})
		h.summarise(&h.intervals[len(h.intervals)-1], completions)
	}
	h.screen()
	return h
}

func (h *history) columns(m *VM, metric string) []*series.Column {
	columns := make([]*series.Column, len(m.Services))
	for i, s := range m.Services {
		columns[i] = h.window.Column(series.Join(m.Name, s.Name, metric))
	}
	return columns
}

// findTypical gives a service without response times the median of the others.
func (h *history) findTypical(m *VM) {
	h.typical = make([]float64, len(m.Services))
	var known, values []float64
	for i, c := range h.times {
		values = values[:0]
		for row := range h.window.Len() {
			if v := c.At(row); v > 0 {
				values = append(values, v)
			}
		}
		if m.Services[i].Timed = len(values) > 0; m.Services[i].Timed {
			h.typical[i] = quantile(values, 0.25)
			known = append(known, h.typical[i])
		}
	}
	median := quantile(known, 0.5)
	for i, v := range h.typical {
		h.typical[i] = cmp.Or(v, median, 0.01)
	}
}

// threadWait returns the measured wait for a thread, or zero.
func (h *history) threadWait(row int) float64 {
	if v := h.queueWait.At(row); v > 0 {
		return v
	}
	return 0
}

func (h *history) summarise(t *interval, completions []*series.Column) {
	var timed, elapsed, typical, arrived, completed float64
	for i, rate := range t.workload {
		if v := h.times[i].At(t.row); v >= 0 {
			timed += rate
			elapsed += rate * v
			typical += rate * h.typical[i]
		}
		if v := completions[i].At(t.row); v >= 0 {
			arrived += rate
			completed += v
		}
	}
	if timed > 0 {
		t.felt = elapsed/timed + h.threadWait(t.row)
		t.slowness = t.felt * timed / typical
	}
	t.served = math.NaN()
	if arrived > 0 {
		t.served = completed / arrived
	}
}

// screen drops intervals of absurd load, and marks those in which requests were shed.
func (h *history) screen() {
	rates := h.collect(func(t *interval) (float64, bool) { return t.rate, t.rate > 0 })
	if len(rates) == 0 {
		h.intervals = nil
		return
	}
	absurd := 20 * min(quantile(rates, 0.98), secondHighest(rates))
	h.intervals = slices.DeleteFunc(h.intervals, func(t interval) bool { return t.rate > absurd })
	usual := min(1, quantile(h.collect(func(t *interval) (float64, bool) { return t.served, t.served >= 0 }), 0.75))
	for i := range h.intervals {
		h.intervals[i].shedding = h.intervals[i].served < 0.9*usual
	}
}

func secondHighest(values []float64) float64 {
	var first, second float64
	for _, v := range values {
		first, second = max(first, v), max(second, min(first, v))
	}
	return cmp.Or(second, first)
}

// collect returns the values that pick accepts.
func (h *history) collect(pick func(*interval) (float64, bool)) []float64 {
	values := make([]float64, 0, len(h.intervals))
	for i := range h.intervals {
		if v, ok := pick(&h.intervals[i]); ok {
			values = append(values, v)
		}
	}
	return values
}
