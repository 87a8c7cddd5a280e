package engine

import (
	"cmp"
	"slices"

	"qosd/internal/model"
	"qosd/selector"
	"qosd/series"
)

const (
	selectionRows = 720
	// driftRows is the recent past that is searched on its own after errors have drifted,
	// since a new dependency is lost among the older rows.
	driftRows = 100
	// newDependency is the share of the recent variance that a new input must explain for the rows before the drift to be forgotten.
	newDependency = 0.15
	maxInputs     = 8
)

// choice is a selected input.
type choice struct {
	selector.Choice
	column *series.Column
}

// search selects a question's inputs again.
func (w *worker) search(t *target, q *question, candidates []candidate) {
	e, first := w.engine, t.firstRow(w.engine)
	// Whole hundreds, so that targets with spans alike share their binned series.
	rows := min(e.window.Len(), (min(e.window.Len()-first, selectionRows)+99)/100*100)
	values := make([]float32, rows)
	for i := range values {
		values[i] = float32(t.learnable(e, q, e.window.Len()-rows+i))
	}
	chosen := w.choose(q, candidates, values)
	if s := &t.schedule; s.drifted > 0 && e.rowAt(s.drifted) >= e.window.Len()-2*driftRows && rows > driftRows {
		for _, c := range w.choose(q, candidates, values[rows-driftRows:]) {
			if c.Explained >= newDependency && !q.selection.has(c.column.Name) {
				s.since, s.stale = max(s.since, s.drifted), true
			}
			if len(chosen) < maxInputs && !slices.ContainsFunc(chosen, func(o choice) bool { return o.column == c.column }) {
				c.Explained *= driftRows / float64(rows)
				chosen = append(chosen, c)
			}
		}
	}
	if q == &t.expected {
		t.drivers.update(w.withNeighbour(t, chosen, values), e.window.Time(e.window.Len()-1))
	}
	// In order of name, so that a change of rank changes no feature.
	slices.SortFunc(chosen, func(a, b choice) int { return cmp.Compare(a.column.Name, b.column.Name) })
	q.selection = selection{Period: selector.Period(values), Made: true}
	for _, c := range chosen {
		q.selection.Inputs = append(q.selection.Inputs, selected{c.column.Name, c.Lag})
	}
}

// choose selects among some series for the values of the window's last rows.
func (w *worker) choose(q *question, columns []candidate, values []float32) (chosen []choice) {
	w.buffer.binned = slices.Grow(w.buffer.binned[:0], len(columns))[:len(columns)]
	candidates, hostCPU := w.buffer.binned, series.Join(series.Host, "", series.CPU)
	defer clear(candidates) // or they would outlive their batch
	for i, c := range columns {
		m := w.engine.options.Declared.Describe(c.Name.Metric())
		candidates[i] = selector.Candidate{
			Series: w.binned.get(c.Column, len(values)), MinLag: 1, Distant: c.neighbour,
			// The host's CPU is the sum of its guests', and would hide which of them matters.
			Symptom: m.Symptom || m.Role == series.QoS || c.Name == hostCPU,
			Held:    q.selection.has(c.Name),
		}
		if m.Role == series.Control || m.Role == series.Limit {
			candidates[i].MinLag = q.lag
		}
	}
	for _, c := range selector.Select(values, candidates) {
		chosen = append(chosen, choice{c, columns[c.Candidate].Column})
	}
	const usualRivals = 250 // that are tried again after each choice
	w.spent += model.Work(len(columns)+len(chosen)*min(len(columns), usualRivals)) * (1 + model.Work(len(values))/250)
	return chosen
}
