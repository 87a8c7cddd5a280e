package engine

import (
	"math"

	"qosd/internal/snapshot"
	"qosd/series"
)

// watch flags the intervals in which a target is worse than expected. While it
// does, the models behind the expectation learn nothing. It is stored.
type watch struct {
	Size     float64 // of ordinary errors, on the target's scale
	Count    int     // of errors in that
	Incident int     // intervals flagged in a row
	Normal   float64 // the target's level before the incident
}

const (
	// longestIncident is the number of intervals after which a change is taken as the new normal.
	longestIncident = 120

	leastRatio        = 1.3   // a smaller departure is trivial, however unusual
	leastDelay        = 0.002 // seconds
	leastAvailability = 0.02
	leastRequests     = 5 // of throughput that is missing
)

// judge reports whether the measurement in out is an anomaly.
func (w *watch) judge(t *target, row int, out *snapshot.Target) bool {
	asked := &t.Expected.asked
	if !asked.given {
		return false
	}
	excess := (t.Scale.to(out.Actual) - asked.value) * t.worse()
	threshold := 6 * w.Size * (1 + 10/float64(w.Count+1))
	if w.Incident > 0 {
		threshold /= 2
	}
	flagged := out.State == snapshot.Ready && excess > threshold && !trivial(t, row, out) && !t.guest.traffic.unfamiliar()
	switch {
	case !flagged:
		w.Incident, w.Normal = 0, t.Expected.past.short.value
		w.Count++
		w.Size += max(0.02, 1/float64(w.Count)) * (min(math.Abs(excess), 4*w.Size+0.05) - w.Size)
	case w.Incident >= longestIncident:
		*w = watch{Size: excess}
		t.Expected.past, t.Expected.Filter, t.Expected.gray = t.Forecast.past, nil, grayBox{}
		t.Span, t.schedule.shaken = longestIncident, true
		return false
	default:
		w.Incident++
	}
	return flagged
}

// trivial reports whether a departure is too small for anyone to care about.
func trivial(t *target, row int, out *snapshot.Target) bool {
	actual, expected := out.Actual, out.Expected.Value
	switch t.metric {
	case series.ResponseTime:
		return actual < leastRatio*expected || actual-expected < leastDelay
	case series.Availability:
		return expected-actual < leastAvailability
	case series.Throughput:
		// A service that completes all that it is sent is not at fault for a lull.
		if arrivals := t.workload(row); arrivals < expected {
			expected = arrivals
		}
		return leastRatio*actual > expected || (expected-actual)/t.Scale.Unit < leastRequests
	case series.Workload:
		return true
	}
	return math.Abs(actual-expected) < (leastRatio-1)*min(math.Abs(actual), math.Abs(expected))
}

// traffic follows a VM's total workload, to tell when it is above any that the
// models have seen. They cannot say what is normal there, so they flag nothing and learn.
type traffic struct {
	past   memory
	peak   float64
	recent int // intervals for which the load still counts as new
}

func (t *traffic) observe(workload float64) {
	const fading, learning = 1 - 1.0/20000, 10
	if t.recent = max(0, t.recent-1); t.past.count > matureRecord && workload > 1.15*t.peak+4*t.past.long.size {
		t.recent = learning
	}
	t.past.observe(workload)
	t.peak = max(fading*t.peak, t.past.short.value)
}

func (t *traffic) unfamiliar() bool { return t.recent > 0 }
