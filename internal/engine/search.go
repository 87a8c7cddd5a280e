package engine

import (
	"cmp"
	"slices"

	"qosd/selector"
	"qosd/series"
)

const (
	selectionRows = 720
	// driftRows is the recent past that is searched on its own when errors drift,
	// since a new dependency is lost among the older rows.
	driftRows = 100
	maxInputs = 8
)

// choice is a selected input.
type choice struct {
	selector.Choice
	column *series.Column
}

// search selects a question's inputs again, and reports whether its layout changed shape.
func (t *target) search(e *Engine, q *question, candidates []*series.Column, sh *shelf) (changed bool) {
	first := t.firstRow(e)
	// Whole hundreds, so that targets with spans alike share their binned series.
	rows := min(e.window.Len(), (min(e.window.Len()-first, selectionRows)+99)/100*100)
	chosen := t.choose(e, q, candidates, rows, sh)
	if t.schedule.drifting() && rows > driftRows {
		chosen = merge(t.choose(e, q, candidates, driftRows, sh), chosen)
	}
	if q == &t.Expected {
		chosen = t.withNeighbour(e, chosen, rows, sh)
	}
	// In order of name, so that a change of rank is no change of shape.
	slices.SortFunc(chosen, func(a, b choice) int { return cmp.Compare(a.column.Name, b.column.Name) })
	l := &layout{Resources: t.resources(e, q.delay, first)}
	for _, c := range chosen {
		in, _ := newInput(c.column, c.Lag, first)
		l.Selected = append(l.Selected, in)
	}
	if period := selector.Period(t.recent(e, rows)); period > 0 {
		l.Echo, _ = newInput(t.column, period, first)
	}
	if l.Workload.Unit = 1; t.load != nil {
		l.Workload, _ = newInput(t.load.column, 1, first)
	}
	for _, metric := range []string{series.CPU, series.Memory} {
		c := e.window.Column(series.Join(t.guest.name, "", metric))
		if c != nil && c != t.column && (e.roster.runs[cARMAX] || e.roster.runs[cANN]) {
			in, _ := newInput(c, q.delay, first)
			l.Fixed = append(l.Fixed, in)
		}
	}
	if q == &t.Expected {
		t.Explanation.update(q.Layout, chosen, e.window.Time(e.window.Len()-1))
	}
	changed = q.Layout == nil || !q.Layout.sameShape(l)
	if changed {
		q.forgetModels()
	}
	q.Layout = l
	return changed
}

func (q *question) forgetModels() {
	q.Filter, q.Network, q.pressure, q.grove, q.process, q.fixedARMAX, q.fixedANN = nil, nil, nil, nil, nil, nil, nil
	clear(q.gray.models[:])
}

// recent returns the target's last rows, on its scale.
func (t *target) recent(e *Engine, rows int) []float32 {
	values := make([]float32, rows)
	for i := range values {
		values[i] = float32(t.Scale.to(t.measured(e.window.Len() - rows + i)))
	}
	return values
}

func (t *target) choose(e *Engine, q *question, columns []*series.Column, rows int, sh *shelf) []choice {
	candidates := make([]selector.Candidate, len(columns))
	for i, c := range columns {
		role := e.options.Declared.Role(c.Name.Metric())
		candidates[i] = selector.Candidate{
			Series: sh.get(c, rows), MinLag: q.leastLag(role),
			Symptom: isSymptom(e.options.Declared, c.Name),
			Held:    q.Layout != nil && slices.ContainsFunc(q.Layout.Selected, func(in input) bool { return in.column == c }),
		}
	}
	var chosen []choice
	for _, c := range selector.Select(t.recent(e, rows), candidates) {
		chosen = append(chosen, choice{c, columns[c.Candidate]})
	}
	sh.spent += work((len(chosen)+1)*len(columns)) * (2 + work(rows)/100)
	return chosen
}

// merge joins two selections, each with half of the shares.
func merge(first, second []choice) []choice {
	for _, c := range second {
		if i := slices.IndexFunc(first, func(o choice) bool { return o.column == c.column }); i >= 0 {
			first[i].Share += c.Share
		} else if len(first) < maxInputs {
			first = append(first, c)
		}
	}
	total := 0.0
	for _, c := range first {
		total += c.Share
	}
	for i := range first {
		first[i].Share /= total
	}
	return first
}

// withNeighbour names the guest behind steal. Steal hides it from the selector,
// as it says the same more exactly, so the two divide their share equally.
func (t *target) withNeighbour(e *Engine, chosen []choice, rows int, sh *shelf) []choice {
	steal := slices.IndexFunc(chosen, func(c choice) bool { return c.column.Name == series.Join(t.guest.name, "", series.Steal) })
	if steal < 0 {
		return chosen
	}
	var columns []*series.Column
	var candidates []selector.Candidate
	for _, g := range e.guests {
		if c := e.window.Column(series.Join(g.name, "", series.CPU)); c != nil && g != t.guest && g.name != series.Host && !e.vms[g.name].Remote {
			columns, candidates = append(columns, c), append(candidates, selector.Candidate{Series: sh.get(c, rows)})
		}
	}
	// A guest is kept waiting only when it wants to run, so steal is taken for each second of CPU.
	waits, cpu := make([]float32, rows), e.window.Column(series.Join(t.guest.name, "", series.CPU))
	for i := range waits {
		row := e.window.Len() - rows + i
		wait := chosen[steal].column.At(row)
		if used := cpu.At(row); used > 0 {
			wait /= used
		}
		waits[i] = float32(wait)
	}
	found := selector.Select(waits, candidates)
	if len(found) == 0 {
		return chosen
	}
	culprit := columns[found[0].Candidate]
	neighbour := slices.IndexFunc(chosen, func(c choice) bool { return c.column == culprit })
	if neighbour < 0 {
		neighbour, chosen = len(chosen), append(chosen, choice{column: culprit})
	}
	lag, values := chosen[steal].Lag, culprit.Values()
	chosen[steal].Share = (chosen[steal].Share + chosen[neighbour].Share) / 2
	chosen[neighbour].Choice = selector.Choice{
		Lag: lag, Share: chosen[steal].Share,
		SU: selector.SymmetricUncertainty(values[len(values)-rows:len(values)-lag], t.recent(e, rows)[lag:]),
	}
	return chosen
}
