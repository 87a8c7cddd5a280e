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
	// longestUnmeasured is how many intervals it stays open while none of its symptoms has a value.
	longestUnmeasured = 20
	// longestGap is how long sampling may stop with an incident still being the same one.
	longestGap = 6 * time.Hour
)

// Tracker opens, extends and ends a host's incidents. Its zero value is ready.
// It is not safe for concurrent use.
type Tracker struct {
	open     []Incident // in order of start
	through  time.Time  // the latest interval that is accounted for
	detector detector
}

// State is all that a Tracker needs after a restart.
type State struct {
	Open    []Incident
	Through time.Time
}

// State returns the incidents that still last, and how far the tracker has come.
func (t *Tracker) State() State { return State{slices.Clone(t.open), t.through} }

// Restore takes up a State.
func (t *Tracker) Restore(s State) { t.open, t.through = s.Open, s.Through }

// Resume takes up incidents from before a restart, ended ones too. Those that
// are open go on, and intervals that any of them covers are not counted again.
func (t *Tracker) Resume(incidents []Incident) {
	for _, in := range incidents {
		if i := slices.IndexFunc(t.open, func(o Incident) bool { return o.ID == in.ID }); i < 0 || !t.open[i].Last.After(in.Last) {
			t.open = Update(t.open, in)
		}
		if in.Last.After(t.through) {
			t.through = in.Last
		}
	}
	t.open = slices.DeleteFunc(t.open, func(in Incident) bool { return !in.Open() })
}

// RenameVM carries the open incidents of a VM over to its new name.
func (t *Tracker) RenameVM(from, to string) {
	for i, in := range t.open {
		t.open[i] = in.Renamed(map[string]string{from: to})
	}
}

// Step takes in the last row of the host's window. It returns the incidents
// that are open and those that this interval ended, oldest first.
func (t *Tracker) Step(h Host, live Live) []Incident { return t.advance(h, h.Window.Len()-1, &live) }

// Load is like Step for all the rows that the tracker has not seen.
// In place of the engine's verdict, a QoS is an anomaly if it is three times worse than usual.
func (t *Tracker) Load(h Host) []Incident { return t.advance(h, rowAt(h.Window, t.through), nil) }

func (t *Tracker) advance(h Host, first int, live *Live) (ended []Incident) {
	w := h.Window
	if last := w.Len() - 1; last >= 0 && t.through.Sub(w.Time(last)) > longestGap && live != nil && live.Sources != nil {
		t.through = time.Time{} // the clock was set back
	}
	t.detector.bind(h)
	t.freeze()
	for row := max(0, first); row < w.Len(); row++ {
		now := w.Time(row).UTC()
		if !now.After(t.through) {
			continue
		}
		if now.Sub(t.through).Abs().Seconds() > max(longestGap.Seconds(), 4*h.seconds(row)) {
			ended = t.end(ended, func(Incident) bool { return true })
		}
		t.through = now
		t.record(h, row, t.detector.judge(h, row, live))
		ended = t.end(ended, func(in Incident) bool { return t.over(h, row, in) })
	}
	return Update(slices.Clone(t.open), ended...)
}

// freeze gives each symptom's watch the baseline from before its incident, which a restart loses.
func (t *Tracker) freeze() {
	for _, in := range t.open {
		for _, s := range in.Symptoms {
			if w := t.detector.watches[s.Series]; w != nil && !w.frozen {
				w.frozen, w.baseline = true, baselineOf(w.metric, nil)
				w.baseline.usual = valueOf(s.Usual)
			}
		}
	}
}

// over reports whether an incident has been quiet for long enough.
func (t *Tracker) over(h Host, row int, in Incident) bool {
	last := rowAt(h.Window, in.Last.Add(1)) - 1
	quiet := rows{last + 1, row + 1}
	needed := min(usualQuiet, max(leastQuiet, int(quietTime.Seconds()/max(1, h.seconds(row)))))
	if quiet.len() < min(mostQuiet, max(needed, (last-rowAt(h.Window, in.Start))/10)) {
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
		ended = append(ended, in)
		return true
	})
	return ended
}

// record adds an interval's bad series to the incidents that they belong to.
func (t *Tracker) record(h Host, row int, bad []*watch) {
	if len(bad) == 0 {
		return
	}
	joining := map[string][]*watch{} // by the id of the incident
	var vms []string
	fresh := map[string][]*watch{} // by VM
	for _, w := range bad {
		if !w.frozen && w.weight < proof {
			continue
		}
		if i := slices.IndexFunc(t.open, func(in Incident) bool { return in.has(w.name) }); i >= 0 {
			joining[t.open[i].ID] = append(joining[t.open[i].ID], w)
			continue
		}
		vm := w.name.VM()
		if fresh[vm] = append(fresh[vm], w); len(fresh[vm]) == 1 {
			vms = append(vms, vm)
		}
	}
	since := func(vm string) time.Time {
		return slices.MinFunc(fresh[vm], func(a, b *watch) int { return a.since.Compare(b.since) }).since
	}
	slices.SortStableFunc(vms, func(a, b string) int { return since(a).Compare(since(b)) })
	for _, vm := range vms {
		id := t.incidentFor(h, row, vm, since(vm), fresh[vm])
		joining[id] = append(joining[id], fresh[vm]...)
	}
	for i, in := range t.open {
		if watches := joining[in.ID]; watches != nil {
			t.open[i] = in.extended(h, row, watches)
		}
	}
}

// incidentFor returns the id of the incident that new trouble in a VM belongs to,
// which it opens if need be. Trouble belongs together if it began together, if it
// spreads within a VM or along a dependency, or if it has the same cause.
func (t *Tracker) incidentFor(h Host, row int, vm string, since time.Time, watches []*watch) string {
	const together, spreading = 2, 20 // intervals
	first := rowAt(h.Window, since)
	for _, in := range slices.Backward(t.open) {
		age := first - rowAt(h.Window, in.Start)
		if max(age, -age) <= together || age <= spreading && slices.ContainsFunc(in.Services, func(s string) bool { return h.related(vm, vmOf(s)) }) {
			return in.ID
		}
	}
	for _, in := range slices.Backward(t.open) {
		if in.Cause().VM == vm && !slices.ContainsFunc(in.Services, func(s string) bool { return vmOf(s) == vm }) ||
			in.Cause().Kind == Neighbour && slices.ContainsFunc(watches, func(w *watch) bool { return w.metric.Wait && in.waitsFor(w.metric.Name) }) {
			return in.ID
		}
	}
	opened := Incident{ID: newID(since, vm), Start: since}
	if len(t.open) > 0 {
		cause := opened.withSymptoms(h, row, watches).withCauses(h, row).Cause()
		for _, in := range slices.Backward(t.open) {
			if c := in.Cause(); c.VM == cause.VM && (c.Kind == cause.Kind || c.VM != vm) {
				return in.ID
			}
		}
	}
	t.open = Update(t.open, opened)
	return opened.ID
}

// related reports whether two VMs are the same, or one calls the other.
func (h Host) related(a, b string) bool {
	return a == b || slices.Contains(h.describe(a).DependsOn, b) || slices.Contains(h.describe(b).DependsOn, a)
}

func (in Incident) waitsFor(metric string) bool {
	return slices.ContainsFunc(in.Symptoms, func(s Symptom) bool { return s.Series.Metric() == metric })
}

// has reports whether a series is a symptom. Past the limit of symptoms, every series of its services is.
func (in Incident) has(name series.Name) bool {
	return slices.ContainsFunc(in.Symptoms, func(s Symptom) bool { return s.Series == name }) ||
		len(in.Symptoms) >= mostSymptoms && slices.Contains(in.Services, name.Owner())
}
