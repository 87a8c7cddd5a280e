package incident

import (
	"cmp"
	"slices"
	"time"

	"qosd/series"
)

const (
	// Trouble that begins within togetherRows of an incident's start began with it.
	// Within spreadRows, it may have spread from the incident along a call.
	togetherRows, spreadRows = 2, 20
	// mostRankedApart is how many VMs that get into trouble in one interval have their causes ranked
	// one by one. A ranking may read the whole host, and so many at once mostly share a fault.
	mostRankedApart = 8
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
		if !w.frozen && w.weight < openingWeight {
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
	since, members := map[string]time.Time{}, map[membership]bool{}
	for _, vm := range vms {
		since[vm] = slices.MinFunc(fresh[vm], func(a, b *watch) int { return a.since.Compare(b.since) }).since
	}
	for _, in := range t.open {
		for _, service := range in.Services {
			members[membership{in.ID, vmOf(service)}] = true
		}
	}
	slices.SortStableFunc(vms, func(a, b string) int { return since[a].Compare(since[b]) })
	ranked, lastRanked := 0, ""
	for _, vm := range vms {
		id := t.linkedIncident(h, vm, since[vm], fresh[vm], members)
		if id == "" && ranked < mostRankedApart {
			ranked, lastRanked = ranked+1, t.incidentByCause(h, row, vm, since[vm], fresh[vm])
		}
		id = cmp.Or(id, lastRanked)
		joining[id], members[membership{id, vm}] = append(joining[id], fresh[vm]...), true
	}
	for i, in := range t.open {
		if watches := joining[in.ID]; watches != nil {
			t.open[i] = in.extended(h, row, watches)
		}
	}
}

// membership says that a VM is part of an incident.
type membership struct{ id, vm string }

// linkedIncident returns the id of an open incident that new trouble in a VM belongs to whatever its cause,
// or "". That is a recent one in the same VM, a caller or a callee, one that the VM caused, or one
// in which other VMs wait for the same resource because of a neighbour.
func (t *Tracker) linkedIncident(h Host, vm string, since time.Time, watches []*watch, members map[membership]bool) string {
	for _, in := range slices.Backward(t.open) {
		member := func(vm string) bool { return members[membership{in.ID, vm}] }
		spread := member(vm) || slices.ContainsFunc(h.describe(vm).DependsOn, member) || slices.ContainsFunc(h.callers[vm], member)
		switch cause := in.Cause(); {
		case spread && rowAt(h.Window, since)-rowAt(h.Window, in.Start) <= spreadRows,
			cause.VM == vm && !member(vm),
			cause.Kind == Neighbour && slices.ContainsFunc(watches, func(w *watch) bool { return w.metric.Wait && in.waitsFor(w.metric.Name) }):
			return in.ID
		}
	}
	return ""
}

// incidentByCause ranks the causes of new trouble in a VM. It returns the id of an incident that has the same
// cause, or that began at the same time and is not known to have another. If there is none, it opens one.
func (t *Tracker) incidentByCause(h Host, row int, vm string, since time.Time, watches []*watch) string {
	opened := Incident{ID: newID(since, vm), Start: since}
	own := opened.withSymptoms(h, row, watches).withCauses(h, row)
	cause := own.Cause()
	for _, in := range slices.Backward(t.open) {
		c, apart := in.Cause(), rowAt(h.Window, since)-rowAt(h.Window, in.Start)
		if c.VM == cause.VM && (c.Kind == cause.Kind || c.VM != vm) || max(apart, -apart) <= togetherRows && !c.unrelatedTo(cause) {
			return in.ID
		}
	}
	opened.Causes = own.Causes // for the other VMs of this interval to be compared with
	if i := slices.IndexFunc(t.justEnded, own.repeats); i >= 0 {
		opened = t.justEnded[i]
		opened.End, opened.Flapping, t.justEnded = nil, true, slices.Delete(t.justEnded, i, i+1)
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

func (in Incident) waitsFor(metric string) bool {
	return slices.ContainsFunc(in.Symptoms, func(s Symptom) bool { return s.Series.Metric() == metric })
}

// has reports whether a series is a symptom. Past the limit of symptoms, every series of its services is.
func (in Incident) has(name series.Name) bool {
	return slices.ContainsFunc(in.Symptoms, func(s Symptom) bool { return s.Series == name }) ||
		len(in.Symptoms) >= mostSymptoms && in.lists(name.Owner())
}
