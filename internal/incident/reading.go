package incident

import (
	"math"
	"sort"
	"strconv"
	"time"

	"qosd/series"
)

// rows are those of a window from one up to another.
type rows struct{ from, to int }

func (r rows) len() int { return r.to - r.from }

// baselineBefore returns the rows that serve as the baseline for a row.
func baselineBefore(row int) rows { return rows{max(0, row-baselineLength), row} }

// rowAt returns the first row at or after a time.
func rowAt(w *series.Window, t time.Time) int {
	return sort.Search(w.Len(), func(row int) bool { return !w.Time(row).Before(t) })
}

// reading is a series as its users feel it: a response time includes the wait for a thread.
type reading struct {
	name   series.Name
	metric *series.Descriptor
	column *series.Column
	bound  *series.Column // stands in for a percentile that lies past the histogram
	wait   *series.Column // for a thread, which a server's timer leaves out
}

func (h Host) read(name series.Name) reading {
	r := reading{name: name, metric: h.Declared.Shared(name.Metric()), column: h.Window.Column(name)}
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
		return v + wait
	}
	return v
}

// ifNaN returns v, or otherwise if v is unknown.
func ifNaN(v, otherwise float64) float64 {
	if math.IsNaN(v) {
		return otherwise
	}
	return v
}

// clamp limits a share to between 0 and 1. An unknown one is 0.
func clamp(share float64) float64 { return min(1, max(0, ifNaN(share, 0))) }

// jsonNumber returns a value for JSON, with no more digits than a window keeps.
func jsonNumber(v float64) *float64 {
	if math.IsNaN(v) || math.IsInf(v, 0) {
		return nil
	}
	v, _ = strconv.ParseFloat(strconv.FormatFloat(v, 'g', 6, 64), 64)
	return &v
}

func fromJSONNumber(v *float64) float64 {
	if v == nil {
		return math.NaN()
	}
	return *v
}
