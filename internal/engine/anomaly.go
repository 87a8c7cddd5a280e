package engine

import (
	"math"

	"qosd/series"
)

// watch flags the intervals in which a target is worse than expected. While it
// does, the models behind the expectation learn nothing. Its exported fields are stored.
type watch struct {
	Size     float64 // of ordinary errors, on the target's scale
	Count    int     // of errors in that
	Blip     float64 // the size of errors that have lately lasted just one interval
	Incident int     // intervals flagged in a row
	Onset    float64 // the error with which the incident began
	Normal   float64 // the target's level before it

	evidence     float64
	spell        float64 // how much better than expected the last intervals were
	past, misses memory  // the expectation's, from before there was any evidence
}

const (
	// longestIncident is the number of intervals after which a change is taken as the new normal.
	longestIncident = 120

	// Each interval adds its error, in usual errors, less the allowance, to the evidence.
	allowance, proof = 0.9, 4.0
	// Unless it adds this much, it counts for less than half of proof: real response times have long tails.
	glaring = 9

	leastRatio        = 1.3   // a smaller departure is trivial, however unusual
	leastDelay        = 0.002 // seconds
	leastAvailability = 0.02
	leastRequests     = 5 // of throughput that is missing
)

// judge reports whether the measurement in a row is an anomaly.
//
// Evidence adds up over intervals, as in Page's CUSUM, so one glaring interval
// is proof, and so are three or more that are rather bad.
func (w *watch) judge(e *Engine, t *target, row int, actual float64) bool {
	q := &t.Expected
	if !q.asked.given {
		return false
	}
	normal := w.normal(e, t, row)
	excess := (t.Scale.to(actual) - normal) * t.worse()
	// To return from a good spell is no anomaly, however far the models followed it.
	beyond := excess - w.spell
	w.spell = max(0, 0.9*w.spell-excess-2*w.Size)
	evidence := beyond/(w.Size*(1+1/float64(w.Count+1))+1e-9) - allowance
	if excess < w.Blip || evidence < glaring {
		evidence = min(evidence, 0.45*proof)
	}
	if !t.mature() || (w.Incident > 0 && t.foreseen(actual, excess)) || t.guest.traffic.unfamiliar() || w.trivial(t, row, actual, t.Scale.from(normal)) {
		evidence = -proof
	}
	if w.evidence == 0 && w.Incident > 0 {
		w.evidence = proof // after a restart
	}
	w.evidence = max(0, min(w.evidence+evidence, proof))
	switch {
	case w.evidence < proof:
		if w.Incident == 1 {
			// A service that often has one bad interval and recovers at once is being itself.
			usual := max(w.Blip, glaring*w.Size, math.Log(leastRatio))
			w.Blip = max(w.Blip, min(1.1*w.Onset, 1.5*usual))
		}
		w.calm(excess)
		return false
	case w.Incident >= longestIncident:
		*w = watch{Size: excess}
		q.past, q.Filter, q.gray = t.Forecast.past, nil, grayBox{}
		t.Span, t.schedule.shaken = longestIncident, true
		return false
	case w.Incident == 0:
		w.Onset, w.Normal = excess, w.past.short.value
		q.past, q.gray.misses = w.past, w.misses
	}
	w.Incident++
	q.coast(w.Incident)
	return true
}

// normal returns the expectation to judge by. The models follow the target's last
// values, and would excuse a bad interval by the bad one before it, so while
// there is evidence they are asked again without those values.
func (w *watch) normal(e *Engine, t *target, row int) float64 {
	q := &t.Expected
	if w.evidence == 0 || w.Incident > 0 {
		w.past, w.misses = q.past, q.gray.misses
		return q.asked.value
	}
	unswayed := *q
	unswayed.past, unswayed.gray.misses, unswayed.Filter, unswayed.row = w.past, w.misses, nil, features{}
	unswayed.ask(&e.roster, t, row, q.asked.base)
	return unswayed.asked.value
}

// foreseen reports whether two of the learners saw most of an excess coming. The
// mix favours the models that do best in ordinary times, which may not be those
// that have learned what a rare input, such as a busy neighbour, does.
func (t *target) foreseen(actual, excess float64) bool {
	seers := 0
	for _, answer := range t.Expected.asked.answers[sARMAX : kernel+1] {
		if (t.Scale.to(actual)-answer)*t.worse() < excess/3 {
			seers++
		}
	}
	return seers >= 2
}

// calm records an interval that was not flagged.
func (w *watch) calm(excess float64) {
	if w.Incident > 0 {
		w.evidence = 0
	}
	const fading = 1 - 1.0/1000
	w.Incident, w.Blip, w.Count = 0, fading*w.Blip, w.Count+1
	w.Size += max(0.007, 1/float64(w.Count)) * (min(math.Abs(excess), 2.5*w.Size+0.02+1/float64(w.Count*w.Count)) - w.Size)
}

// strained reports whether an incident came with a resource far from where it
// was before, and that resource is still there. The models have learned nothing
// of such use, so the best guide to what it gives is the incident itself.
func (t *target) strained(row int) bool {
	if t.Watch.Incident == 0 || t.Expected.Layout == nil {
		return false
	}
	const before = 20
	start := row - t.Watch.Incident
	for i := range t.Expected.Layout.Resources {
		use := &t.Expected.Layout.Resources[i].Use
		if holdsRequests(use.Name.Metric()) {
			continue
		}
		var past memory
		for r := start - before; r < start; r++ {
			past.observe(use.log(r))
		}
		was, is := use.log(row-1)-past.long.value, use.log(row)-past.long.value
		if math.Abs(was) > max(2.5*past.long.size, math.Log(leastRatio)) && is/was > 0.7 {
			return true
		}
	}
	return false
}

// trivial reports whether a departure is too small for anyone to care about. It takes
// half as much to keep an incident going as to begin one, so that the flag does not flap.
func (w *watch) trivial(t *target, row int, actual, expected float64) bool {
	if w.Incident > 0 {
		actual += actual - expected
	}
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
