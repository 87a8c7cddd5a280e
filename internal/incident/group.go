package incident

import (
	"slices"
	"time"

	"qosd/series"
)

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
		id := t.incidentFor(h, row, vm, since(vm), fresh[vm], joining)
		joining[id] = append(joining[id], fresh[vm]...)
	}
	for i, in := range t.open {
		if watches := joining[in.ID]; watches != nil {
			t.open[i] = in.extended(h, row, watches)
		}
	}
}

// incidentFor returns the id of the incident that new trouble in a VM belongs to, which it opens if
// need be. Trouble belongs together if it spreads within a VM or along a dependency, if it has
// the same cause, or if it began together and is not known to have another.
func (t *Tracker) incidentFor(h Host, row int, vm string, since time.Time, watches []*watch, joining map[string][]*watch) string {
	const together, spreading = 2, 20 // intervals
	age := func(in Incident) int { return rowAt(h.Window, since) - rowAt(h.Window, in.Start) }
	for _, in := range slices.Backward(t.open) {
		related := func(service string) bool { return h.related(vm, vmOf(service)) }
		if age(in) <= spreading && (slices.ContainsFunc(in.Services, related) || slices.ContainsFunc(joining[in.ID], func(w *watch) bool { return related(w.name.Owner()) })) ||
			in.Cause().VM == vm && !slices.ContainsFunc(in.Services, func(s string) bool { return vmOf(s) == vm }) ||
			in.Cause().Kind == Neighbour && slices.ContainsFunc(watches, func(w *watch) bool { return w.metric.Wait && in.waitsFor(w.metric.Name) }) {
			return in.ID
		}
	}
	opened := Incident{ID: newID(since, vm), Start: since}
	own := opened.withSymptoms(h, row, watches).withCauses(h, row)
	cause := own.Cause()
	for _, in := range slices.Backward(t.open) {
		c := in.Cause()
		if c.VM == cause.VM && (c.Kind == cause.Kind || c.VM != vm) || max(age(in), -age(in)) <= together && !c.unrelatedTo(cause) {
			return in.ID
		}
	}
	opened.Causes = own.Causes // for the other VMs of this interval to be compared with
	if i := slices.IndexFunc(t.lately, own.repeats); i >= 0 {
		opened = t.lately[i]
		opened.End, opened.Flapping, t.lately = nil, true, slices.Delete(t.lately, i, i+1)
	}
	t.open = Update(t.open, opened)
	return opened.ID
}

// unrelatedTo reports whether two causes are faults in different resources of different VMs. Load, a
// full pool and trouble that nothing explains are left out, since a call that is not declared can pass those on.
func (c Cause) unrelatedTo(other Cause) bool {
	measured := []Kind{CPU, Memory, Disk, Limit, Neighbour}
	return c.VM != other.VM && c.Kind != other.Kind && slices.Contains(measured, c.Kind) && slices.Contains(measured, other.Kind)
}

// repeats reports whether an incident has the cause and one of the symptoms of an earlier one.
func (in Incident) repeats(earlier Incident) bool {
	return in.Cause().VM == earlier.Cause().VM && in.Cause().Kind == earlier.Cause().Kind &&
		slices.ContainsFunc(in.Symptoms, func(s Symptom) bool { return earlier.has(s.Series) })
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
