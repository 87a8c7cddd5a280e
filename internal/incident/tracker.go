package incident

import (
	"math"
	"slices"
	"time"

	"qosd/series"
)

const (
	// An incident ends after some good intervals, or a tenth of its length, so that a fault that
	// flickers stays one. Where intervals are long, fewer do if they last for quietTime.
	leastQuiet, usualQuiet, mostQuiet = 3, 6, 10
	quietTime                         = 3 * time.Minute
	// If the same trouble comes back within flappingRows intervals of an incident's end, the
	// incident is reopened as flapping. It then needs as many good intervals to end.
	flappingRows = 30
	// longestUnmeasured is how many intervals it stays open while none of its symptoms has a value.
	longestUnmeasured = 20
	// longestGap is how long sampling may stop with an incident still being the same one.
	longestGap = 6 * time.Hour
)

// Tracker opens, extends and ends a host's incidents. Its zero value is ready.
// It is not safe for concurrent use.
type Tracker struct {
	open      []Incident // in order of start
	justEnded []Incident // those that may still be reopened as flapping
	through   time.Time  // the latest interval that is accounted for
	detector  detector
}

// State is all that a Tracker needs after a restart.
type State struct {
	Open, Lately []Incident
	Through      time.Time
}

// State returns the incidents that still last, and how far the tracker has come.
func (t *Tracker) State() State {
	return State{slices.Clone(t.open), slices.Clone(t.justEnded), t.through}
}

// Restore takes up a State.
func (t *Tracker) Restore(s State) { t.open, t.justEnded, t.through = s.Open, s.Lately, s.Through }

// Resume takes up incidents from before a restart, ended ones too. Those that
// are open go on, and intervals that any of them covers are not counted again.
func (t *Tracker) Resume(incidents []Incident) {
	for _, in := range incidents {
		if i := slices.IndexFunc(t.open, in.sameAs); i < 0 || !t.open[i].Last.After(in.Last) {
			t.open = Update(t.open, in)
		}
		if in.Last.After(t.through) {
			t.through = in.Last
		}
	}
	for _, in := range t.open {
		if t.justEnded = slices.DeleteFunc(t.justEnded, in.sameAs); !in.Open() {
			t.justEnded = append(t.justEnded, in)
		}
	}
	t.open = slices.DeleteFunc(t.open, func(in Incident) bool { return !in.Open() })
}

// RenameVM carries the incidents of a VM over to its new name.
func (t *Tracker) RenameVM(from, to string) {
	for _, list := range [][]Incident{t.open, t.justEnded} {
		for i, in := range list {
			list[i] = in.Renamed(map[string]string{from: to})
		}
	}
}

// Step takes in the last row of the host's window, with the engine's verdicts and the sources,
// which a trace lacks. It returns the incidents that are open and those that this interval ended, oldest first.
func (t *Tracker) Step(h Host, verdicts func(time.Time) Verdicts, sources []series.Source) []Incident {
	return t.advance(h, h.Window.Len()-1, verdicts, sources)
}

// Load is like Step for all the rows that the tracker has not seen.
func (t *Tracker) Load(h Host, verdicts func(time.Time) Verdicts) []Incident {
	return t.advance(h, rowAt(h.Window, t.through), verdicts, nil)
}

func (t *Tracker) advance(h Host, first int, verdicts func(time.Time) Verdicts, sources []series.Source) (ended []Incident) {
	h, w := h.indexed(), h.Window
	if last := w.Len() - 1; last >= 0 && t.through.Sub(w.Time(last)) > longestGap && sources != nil {
		t.through = time.Time{} // the clock was set back
	}
	t.detector.sync(h)
	t.freeze()
	for row := max(0, first); row < w.Len(); row++ {
		now := w.Time(row).UTC()
		if !now.After(t.through) {
			continue
		}
		if now.Sub(t.through).Abs().Seconds() > max(longestGap.Seconds(), 4*h.seconds(row)) {
			ended, t.justEnded = t.end(ended, func(Incident) bool { return true }), nil
		}
		t.justEnded = slices.DeleteFunc(t.justEnded, func(in Incident) bool { return row-rowAt(w, in.Last) > flappingRows+leastRows })
		t.through = now
		t.record(h, row, t.detector.judge(h, row, verdicts(now), sources))
		ended = t.end(ended, func(in Incident) bool { return t.over(h, row, in) })
	}
	return Update(Update(nil, ended...), t.open...)
}

// freeze gives each symptom's watch the baseline from before its incident, which a restart loses.
func (t *Tracker) freeze() {
	for _, in := range t.open {
		for _, s := range in.Symptoms {
			if w := t.detector.watches[s.Series]; w != nil && !w.frozen {
				w.frozen, w.baseline = true, baselineOf(*w.metric, nil)
				w.baseline.usual = fromJSONNumber(s.Usual)
			}
		}
	}
}

// over reports whether an incident has been quiet for long enough.
func (t *Tracker) over(h Host, row int, in Incident) bool {
	last := rowAt(h.Window, in.Last.Add(1)) - 1
	quiet := rows{last + 1, row + 1}
	needed := min(usualQuiet, max(leastQuiet, int(quietTime.Seconds()/max(1, h.seconds(row)))))
	if in.Flapping && quiet.len() < flappingRows || quiet.len() < min(mostQuiet, max(needed, (last-rowAt(h.Window, in.Start))/10)) {
		return false
	}
	return quiet.len() >= longestUnmeasured || slices.ContainsFunc(in.Symptoms, func(s Symptom) bool {
		w := t.detector.watches[s.Series]
		return w != nil && count(quiet, func(row int) bool {
			return !math.IsNaN(w.at(row)) || s.Reason == Silent && !math.IsNaN(w.arrivals.At(row))
		}) >= leastQuiet
	})
}

// end ends the open incidents that are over, and appends them.
func (t *Tracker) end(ended []Incident, over func(Incident) bool) []Incident {
	t.open = slices.DeleteFunc(t.open, func(in Incident) bool {
		if !over(in) {
			return false
		}
		for _, s := range in.Symptoms {
			if w := t.detector.watches[s.Series]; w != nil {
				w.frozen, w.weight, w.takenAt = false, 0, 0
			}
		}
		last := in.Last
		in.End = &last
		ended, t.justEnded = append(ended, in), append(t.justEnded, in)
		return true
	})
	return ended
}
