package incident

import (
	"math"
	"time"

	"qosd/series"
)

const (
	// A bad interval has a weight, by how unlikely it is to be chance.
	slight, moderate, plain, certain = 0.3, 1.0, 1.5, 3.0
	// proof is the sum at which a series is in trouble: one certain interval, two plain ones of three, or three moderate ones.
	proof = 2.35
	// baselineLife is for how many intervals a baseline is used before it is taken again.
	baselineLife = 30
)

// watch follows one series from interval to interval.
type watch struct {
	reading
	arrivals  *series.Column
	objective float64    // NaN if there is none
	patience  float64    // how many times as long a mild anomaly must last as on a small host
	starves   starvation // of a series that measures waiting

	baseline baseline
	takenAt  int  // the number of the row that the baseline is of; 0 if there is none
	frozen   bool // it is a symptom of an open incident, and keeps the baseline from before that

	weight float64 // of its recent bad intervals
	reason Reason  // the gravest among them
	since  time.Time
	worst  float64
}

// number returns the number of a row, counted from the first that the window ever had.
func (h Host) number(row int) int { return h.Window.Total() - h.Window.Len() + row }

// usual returns the baseline at a row. It stays as it is while the series is in trouble.
func (w *watch) usual(h Host, row int) baseline {
	now := h.number(row)
	if w.frozen || w.weight > 0 && w.takenAt > 0 {
		return w.baseline
	}
	if w.takenAt == 0 || now-w.takenAt >= baselineLife || math.IsNaN(w.baseline.usual) && row < baselineLife {
		values := collect(make([]float64, 0, usualRows), w.at, before(row))
		if len(values) < 3*leastRows { // a few first intervals are too little to raise an alarm by
			values = nil
		}
		w.baseline, w.takenAt = baselineOf(w.metric, values), now
	}
	return w.baseline
}

// bad counts an interval against the series.
func (w *watch) bad(t time.Time, reason Reason, value, weight float64) {
	if w.weight == 0 {
		w.since, w.reason, w.worst = t, reason, math.NaN()
	}
	w.weight, w.reason, w.worst = min(certain, w.weight+weight), graver(w.reason, reason), worse(w.metric, w.worst, value)
}

// notBad lets earlier bad intervals fade. One without a measurement says little.
func (w *watch) notBad(measured bool) {
	fade := 0.6
	if !measured {
		fade = 0.95
	}
	if w.weight *= fade; w.weight < moderate/2 && measured || w.weight < slight/2 {
		w.weight = 0
	}
}

// surprise returns the weight of an interval in which a QoS was worse than some
// value. It grows with how much worse, and with the requests behind the figure.
func (w *watch) surprise(b baseline, value, than, requests float64) float64 {
	const uncounted = 30
	size, requests := worseBy(w.metric, value, than), or(requests, uncounted)
	noise := samplingError(w.metric, requests)
	if !math.IsNaN(b.usual) && b.spread < noise { // its requests are more alike than most
		noise = math.Sqrt(noise * b.spread)
	}
	deviations := size / noise
	if w.metric.Basis == series.ShareOfRequests { // Anscombe's transform gives a count of failures a deviation of one
		deviations = 2 * (math.Sqrt(requests*(1-value)+0.375) - math.Sqrt(requests*max(0, 1-than)+0.375))
	}
	most := moderate
	switch {
	case size >= math.Log(5) && deviations >= 10 && requests >= 10*fewRequests:
		return certain
	case size >= math.Log(1.5):
		most = plain
	}
	return min(most, max(slight, or((deviations-1)/2, 0)))
}

func worse(m series.Descriptor, a, b float64) float64 {
	if math.IsNaN(a) || (b-a)*m.Direction.Sign() > 0 {
		return b
	}
	return a
}

// gravity orders the reasons.
func (r Reason) gravity() int {
	switch r {
	case Down:
		return 4
	case Silent:
		return 3
	case Missed:
		return 2
	case Anomaly:
		return 1
	}
	return 0
}

func graver(a, b Reason) Reason {
	if b.gravity() > a.gravity() {
		return b
	}
	return a
}
