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
	latestRows = 3  // the intervals that it takes to show a change
	leastRows  = 2  // or only so many, if each has busyRow requests
	busyRow    = 10

	// The factors by which the load, and a response time, must differ to count as a sudden change.
	loadJump, timeJump = 1.6, 2
)

// situation is the measured load, limits and QoS of a VM at one time: now, or at a peak. Every answer starts from one.
type situation struct {
	queueing.Conditions
	measured []measurement // for each of the model's services
}

// measurement is one service's QoS as users felt it. A zero time is unknown, and so is a NaN share.
type measurement struct {
	mean, relativeError float32    // the response time, and its standard error as a share of it
	tails               [4]float32 // in the order of the service's Tails
	latest              float32    // the lowest mean of the last few intervals
	latestTails         [4]float32
	failed              float32 // the share of requests
	requests            float32
}

// isDown reports whether the service is unavailable, although it counts no requests.
func (m *measurement) isDown() bool { return m.requests == 0 && m.failed > 0 }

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
	last, interval := w.Len()-1, 30.0
	if last > 0 {
		interval = max(1, w.Time(last).Sub(w.Time(last-1)).Seconds())
	}
	first := max(0, last+1-o.recentLength(last, interval))
	o.reader.Read(first, last, &s.Conditions)
	s.measured = make([]measurement, len(o.columns))
	for i, c := range o.columns {
		m, least := &s.measured[i], rowsToShowChange(interval*s.Workload[i])
		m.requests = float32(float64(last+1-first) * interval * s.Workload[i])
		m.mean, m.relativeError, m.latest = o.typicalTime(c.mean, first, last, least)
		for k, column := range c.tails {
			m.tails[k], _, m.latestTails[k] = o.typicalTime(column, first, last, least)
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

// rowsToShowChange returns how many intervals, of so many requests each, show that response time has changed.
func rowsToShowChange(requests float64) int {
	if requests < busyRow {
		return latestRows
	}
	return leastRows
}

// recentLength returns how many intervals count as recent: fewer just after the VM's load or response time has
// jumped, so that the load, the CPU and the steal are those that go with the response times.
func (o *observer) recentLength(last int, interval float64) int {
	if last+1 < recentRows {
		return recentRows
	}
	var rates, times [recentRows]float64
	busy := true
	for i := range rates {
		row := last + 1 - recentRows + i
		o.reader.Read(row, row, &o.now)
		var timed, elapsed float64
		for k, rate := range o.now.Workload {
			if v := series.Felt(series.ResponseTime, o.columns[k].mean.At(row), o.wait.At(row)); v > 0 {
				timed, elapsed = timed+rate, elapsed+rate*v
			}
		}
		// A request a second more or less is no jump.
		rates[i], times[i], busy = floats.Sum(o.now.Workload)+1, elapsed/timed, busy && interval*timed >= busyRow
	}
	span := sinceJump(rates[:], loadJump, latestRows)
	if busy {
		span = min(span, sinceJump(times[:], timeJump, leastRows))
	}
	return span
}

// sinceJump returns the most of the last values, no fewer than least, that all differ by a
// factor from the median of those before. Without a jump it returns their number.
func sinceJump(values []float64, factor float64, least int) int {
	if len(values) <= least || slices.Max(values) <= factor*slices.Min(values) {
		return len(values)
	}
	var buffer [recentRows]float64
	for at := 1; at <= len(values)-least; at++ {
		before, after := append(buffer[:0], values[:at]...), values[at:]
		slices.Sort(before)
		if slices.Min(after) > factor*before[at/2] || factor*slices.Max(after) < before[(at-1)/2] {
			return len(after)
		}
	}
	return len(values)
}

// typicalTime returns the typical value of a time in some rows, its standard error as a share of it, and the
// lowest of the least latest values. After a jump, as when an incident begins or ends, only the rows since count.
func (o *observer) typicalTime(c *series.Column, first, last, least int) (value, relativeError, latest float32) {
	var buffer [recentRows]float64
	values := buffer[:0]
	for row := first; row <= last; row++ {
		if v := series.Felt(series.ResponseTime, c.At(row), o.wait.At(row)); v > 0 && v <= largestReading {
			values = append(values, v)
		}
	}
	if least = min(least, last+1-first); len(values) < least {
		return 0, 0, 0
	}
	latest = float32(slices.Min(values[len(values)-least:]))
	n := sinceJump(values, timeJump, least)
	values = values[len(values)-n:]
	slices.Sort(values)
	mean := stat.Mean(values[n/4:n-n/4], nil)
	return float32(mean), float32((values[n-1-n/6] - values[n/6]) / (2 * mean * math.Sqrt(float64(n)))), latest
}

// accountForCPU explains the CPU that the workload does not. It is put down to costlier
// requests as far as their response time rose too, and the rest to batch work.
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
