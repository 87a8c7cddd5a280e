package engine

import (
	"cmp"
	"slices"
	"time"

	"qosd/internal/snapshot"
	"qosd/selector"
	"qosd/series"
)

// drivers are the inputs that a target goes with, as they are shown.
type drivers struct {
	list    []snapshot.Driver // largest share first; snapshots share it, so it is replaced and never changed
	changed time.Time
}

func (d *drivers) update(chosen []choice, now time.Time) {
	var list []snapshot.Driver
	total, same := 0.0, len(chosen) == len(d.list)
	for _, c := range chosen {
		total += c.Explained
		same = same && slices.ContainsFunc(d.list, func(old snapshot.Driver) bool { return old.Primitive == c.column.Name })
	}
	for _, c := range chosen {
		list = append(list, snapshot.Driver{Primitive: c.column.Name, Lag: c.Lag, SU: c.SU, Share: c.Explained / total})
	}
	slices.SortStableFunc(list, func(a, b snapshot.Driver) int { return cmp.Compare(b.Share, a.Share) })
	if d.list = list; !same {
		d.changed = now
	}
}

func (d *drivers) rename(rename func(*series.Name)) {
	d.list = slices.Clone(d.list)
	for i := range d.list {
		rename(&d.list[i].Primitive)
	}
}

// withNeighbour names the guest behind steal, which steal hides from the selector by saying
// the same more exactly. The neighbour takes as much of steal's share as it explains of steal.
func (w *worker) withNeighbour(t *target, chosen []choice, values []float32) []choice {
	e, rows := w.engine, len(values)
	steal := slices.IndexFunc(chosen, func(c choice) bool { return c.column.Name == series.Join(t.guest.name, "", series.Steal) })
	if steal < 0 {
		return chosen
	}
	var columns []*series.Column
	var candidates []selector.Candidate
	for _, g := range e.guests {
		if g.cpu != nil && g != t.guest && g.name != series.Host && !e.vms[g.name].Remote {
			columns, candidates = append(columns, g.cpu), append(candidates, selector.Candidate{Series: w.binned.get(g.cpu, rows)})
		}
	}
	// A guest is kept waiting only when it wants to run, so steal is taken for each second of CPU.
	waits := make([]float32, rows)
	for i := range waits {
		row := e.window.Len() - rows + i
		wait := chosen[steal].column.At(row)
		if used := t.guest.cpu.At(row); used > 0 {
			wait /= used
		}
		waits[i] = float32(wait)
	}
	found := selector.Select(waits, candidates)
	if len(found) == 0 {
		return chosen
	}
	chosen = slices.Clone(chosen)
	culprit, lag, taken := columns[found[0].Candidate], chosen[steal].Lag, chosen[steal].Explained*found[0].Explained
	neighbour := slices.IndexFunc(chosen, func(c choice) bool { return c.column == culprit })
	if neighbour < 0 {
		cpu := culprit.Values()
		su := selector.SymmetricUncertainty(cpu[len(cpu)-rows:len(cpu)-lag], values[lag:])
		neighbour, chosen = len(chosen), append(chosen, choice{selector.Choice{Lag: lag, SU: su}, culprit})
	}
	chosen[steal].Explained -= taken
	chosen[neighbour].Explained += taken
	return chosen
}
