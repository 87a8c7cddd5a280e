package capacity

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"qosd/queueing"
	"qosd/series"
)

const (
	recentRows = 10 // the intervals whose mean is the recent load
	latestRows = 3  // and those that replace them after a sudden change
)

// situation is a VM at some time that was measured: now, or at a peak. Answers start from one.
type situation struct {
	queueing.Conditions
	measured []measurement // for each of the model's services
}

// measurement is one service's QoS as users felt it. A zero time is unknown, and so is a NaN share.
type measurement struct {
	mean, doubt float32    // and its standard error, as a share of it
	tails       [4]float32 // in the order of the service's Tails
	failed      float32    // the share of requests
	requests    float32
}

// observer reads a VM's present situation from a window.
type observer struct {
	model   *model
	reader  *queueing.Reader
	wait    *series.Column
	columns []observed
	now     queueing.Conditions
}

// observed is the QoS series of one service.
type observed struct {
	mean, availability *series.Column
	tails              []*series.Column
}

func newObserver(m *model, w *series.Window) *observer {
	o := &observer{model: m, reader: m.Reader(w), wait: w.Column(series.Join(m.Name, "", series.QueueWait))}
	for _, s := range m.Services {
		name := series.Join(m.Name, s.Name, series.ResponseTime)
		c := observed{mean: w.Column(name), availability: w.Column(name.WithMetric(series.Availability))}
		for _, t := range s.Tails {
			c.tails = append(c.tails, w.Column(name.WithMetric(t.Metric)))
		}
		o.columns = append(o.columns, c)
	}
	return o
}

func (o *observer) read(w *series.Window) (s situation) {
	last := w.Len() - 1
	first := max(0, last+1-o.span(last))
	o.reader.Read(first, last, &s.Conditions)
	seconds := float64(last+1-first) * 30
	if last > 0 {
		seconds = float64(last+1-first) * max(1, w.Time(last).Sub(w.Time(last-1)).Seconds())
	}
	s.measured = make([]measurement, len(o.columns))
	for i, c := range o.columns {
		m := &s.measured[i]
		m.requests = float32(seconds * s.Workload[i])
		mean, doubt := o.felt(c.mean, first, last)
		m.mean, m.doubt = float32(mean), float32(doubt)
		for k, column := range c.tails {
			tail, _ := o.felt(column, first, last)
			m.tails[k] = float32(tail)
		}
		var buffer [recentRows]float64
		shares := buffer[:0]
		for row := max(first, last+1-latestRows); row <= last; row++ {
			if v := c.availability.At(row); v >= 0 {
				shares = append(shares, 1-v)
			}
		}
		m.failed = float32(floats.Sum(shares) / float64(len(shares)))
	}
	o.model.accountForCPU(&s)
	return s
}

// span returns how many intervals count as recent: fewer just after the load has jumped.
func (o *observer) span(last int) int {
	const jump = 1.6
	var rates [recentRows]float64
	if last+1 < recentRows {
		return recentRows
	}
	for i := range rates {
		row := last + 1 - recentRows + i
		o.reader.Read(row, row, &o.now)
		rates[i] = floats.Sum(o.now.Workload)
	}
	before, latest := rates[:recentRows-latestRows], rates[recentRows-latestRows:]
	slices.Sort(before)
	if slices.Min(latest) > jump*before[len(before)/2]+1 || jump*slices.Max(latest)+1 < before[len(before)/2] {
		return latestRows
	}
	return recentRows
}

// felt returns the typical value of a time in some rows, and its standard error as a share
// of it. If the latest rows all differ from the rest, as when an incident begins or ends, they alone count.
func (o *observer) felt(c *series.Column, first, last int) (value, doubt float64) {
	const sudden = 2
	var buffer [recentRows]float64
	values := buffer[:0]
	for row := first; row <= last; row++ {
		if v := series.Felt(series.ResponseTime, c.At(row), o.wait.At(row)); v > 0 {
			values = append(values, v)
		}
	}
	if len(values) < latestRows {
		return 0, 0
	}
	latest := [latestRows]float64(values[len(values)-latestRows:])
	slices.Sort(latest[:])
	slices.Sort(values)
	if middle := values[len(values)/2]; latest[0] > sudden*middle || sudden*latest[latestRows-1] < middle {
		values = latest[:]
	}
	n := len(values)
	value = stat.Mean(values[n/4:n-n/4], nil)
	return value, (values[n-1-n/6] - values[n/6]) / (2 * value * math.Sqrt(float64(n)))
}

// accountForCPU turns measured CPU that the workload does not explain into costlier
// requests, as far as they took that much longer, and the rest into batch work.
func (m *model) accountForCPU(s *situation) {
	const leastShare, leastCores = 0.2, 0.05
	cpu, work := s.CPU, m.Work(s.Workload)
	s.CPU = 0
	excess := cpu - m.CPUAt(s.Workload)
	if !m.Fit.HasCPU || cpu == 0 || math.Abs(excess) < max(leastShare*cpu, leastCores) {
		return
	}
	var slower float64 // requests in progress beyond the usual
	for i, service := range m.Services {
		if mean := float64(s.measured[i].mean); mean > 0 {
			slower += s.Workload[i] * (mean - service.Base)
		}
	}
	if excess < 0 {
		// A stalled or full VM uses less than its load asks for, and only one that keeps up has become cheaper.
		if slower <= 0 && work > 0 {
			s.Cost = max(0.1, 1+excess/work)
		}
		return
	}
	if s.Batch = excess; work > 0 {
		theirs := min(excess, max(0, slower))
		s.Cost, s.Batch = 1+theirs/work, excess-theirs
	}
}
