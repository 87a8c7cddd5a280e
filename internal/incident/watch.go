package incident

import (
	"math"
	"time"

	"qosd/series"
)

const (
	// A bad interval has a weight, by how unlikely it is to be chance.
	slightWeight, moderateWeight, strongWeight, certainWeight = 0.3, 1.0, 1.5, 3.0
	// openingWeight is the sum at which a series opens an incident: one certain
	// interval, two strong ones of three, or three moderate ones.
	openingWeight = 2.35
	// baselineLife is for how many intervals a baseline is used before it is taken again.
	baselineLife = 30
)

// watch follows one series from interval to interval.
type watch struct {
	reading
	arrivals     *series.Column
	objective    float64         // NaN if there is none
	mildDiscount float64         // divides the weight of a mild anomaly on a host with many series
	thresholds   *waitThresholds // of a series that measures waiting

	baseline baseline
	takenAt  int  // the number of the row that the baseline is of; 0 if there is none
	frozen   bool // it is a symptom of an open incident, and keeps the baseline from before that

	weight float64 // of its recent bad intervals
	reason Reason  // the most severe among them
	since  time.Time
	worst  float64
}

// rowNumber returns the number of a row, counted from the first that the window ever had.
func (h Host) rowNumber(row int) int { return h.Window.Total() - h.Window.Len() + row }

// baselineAt returns the baseline at a row. It stays as it is while the series is in trouble.
func (w *watch) baselineAt(h Host, row int) baseline {
	now := h.rowNumber(row)
	if w.frozen || w.weight > 0 && w.takenAt > 0 {
		return w.baseline
	}
	if w.takenAt == 0 || now-w.takenAt >= baselineLife || math.IsNaN(w.baseline.usual) && row < baselineLife {
		values := collect(make([]float64, 0, baselineLength), w.at, baselineBefore(row))
		if len(values) < 3*leastRows { // a few first intervals are too little to raise an alarm by
			values = nil
		}
		w.baseline, w.takenAt = baselineOf(*w.metric, values), now
	}
	return w.baseline
}

// addBad counts an interval against the series.
func (w *watch) addBad(t time.Time, reason Reason, value, weight float64) {
	if w.weight == 0 {
		w.since, w.reason, w.worst = t, reason, math.NaN()
	}
	w.weight, w.reason, w.worst = min(certainWeight, w.weight+weight), moreSevere(w.reason, reason), worse(*w.metric, w.worst, value)
}

// fade lowers the weight of earlier bad intervals after one that is not bad, and only a little if it had no measurement.
func (w *watch) fade(measured bool) {
	fade := 0.6
	if !measured {
		fade = 0.95
	}
	if w.weight *= fade; w.weight < moderateWeight/2 && measured || w.weight < slightWeight/2 {
		w.weight = 0
	}
}

// weigh returns the weight of an interval in which a QoS was worse than some
// value. It grows with how much worse, and with the requests behind the figure.
func (w *watch) weigh(b baseline, value, than, requests float64) float64 {
	const uncounted = 30
	size, requests := worseBy(*w.metric, value, than), ifNaN(requests, uncounted)
	noise := samplingError(*w.metric, requests)
	if !math.IsNaN(b.usual) && b.spread < noise { // the service varies less than that assumes
		noise = math.Sqrt(noise * b.spread)
	}
	deviations := size / noise
	if w.metric.Basis == series.ShareOfRequests { // Anscombe's transform gives a count of failures a deviation of one
		deviations = 2 * (math.Sqrt(requests*(1-value)+0.375) - math.Sqrt(requests*max(0, 1-than)+0.375))
	}
	most := moderateWeight
	switch {
	case size >= math.Log(5) && deviations >= 10 && requests >= 10*fewRequests:
		return certainWeight
	case size >= math.Log(1.5):
		most = strongWeight
	}
	return min(most, max(slightWeight, ifNaN((deviations-1)/2, 0)))
}

func worse(m series.Descriptor, a, b float64) float64 {
	if math.IsNaN(a) || (b-a)*m.Direction.Sign() > 0 {
		return b
	}
	return a
}

// severity orders the reasons.
func (r Reason) severity() int {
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

func moreSevere(a, b Reason) Reason {
	if b.severity() > a.severity() {
		return b
	}
	return a
}
