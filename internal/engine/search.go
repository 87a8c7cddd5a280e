package engine

import (
	"cmp"
	"slices"
	"sync"

	"qosd/internal/model"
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

// search selects a question's inputs again.
func (w *worker) search(t *target, q *question, candidates []*series.Column) {
	e, first := w.engine, t.firstRow(w.engine)
	// Whole hundreds, so that targets with spans alike share their binned series.
	rows := min(e.window.Len(), (min(e.window.Len()-first, selectionRows)+99)/100*100)
	values := make([]float32, rows)
	for i := range values {
		values[i] = float32(t.learnable(e, q, e.window.Len()-rows+i))
	}
	chosen := w.choose(q, candidates, values)
	if t.schedule.stale && rows > driftRows {
		for _, c := range w.choose(q, candidates, values[rows-driftRows:]) {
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
func (w *worker) choose(q *question, columns []*series.Column, values []float32) (chosen []choice) {
	candidates := make([]selector.Candidate, len(columns))
	for i, c := range columns {
		m := w.engine.options.Declared.Describe(c.Name.Metric())
		candidates[i] = selector.Candidate{
			Series: w.binned.get(c, len(values)), MinLag: 1,
			// The host's CPU is the sum of its guests', and would hide which of them matters.
			Symptom: m.Symptom || m.Role == series.QoS || c.Name == series.Join(series.Host, "", series.CPU),
			Held:    slices.ContainsFunc(q.selection.Inputs, func(s selected) bool { return s.Name == c.Name }),
		}
		if m.Role == series.Control || m.Role == series.Limit {
			candidates[i].MinLag = q.lag
		}
	}
	for _, c := range selector.Select(values, candidates) {
		chosen = append(chosen, choice{c, columns[c.Candidate]})
	}
	w.spent += model.Work((len(chosen)+1)*len(columns)) * (2 + model.Work(len(values))/100)
	return chosen
}

// binnedSeries holds the series that have been binned during one round of
// training, which targets share. It is safe for concurrent use.
type binnedSeries struct {
	window *series.Window
	mu     sync.Mutex
	series map[binnedKey]func() *selector.Series
	spent  model.Work
}

type binnedKey struct {
	column *series.Column
	rows   int
}

// get returns the last rows of a column, ready for selection.
func (b *binnedSeries) get(c *series.Column, rows int) *selector.Series {
	key := binnedKey{c, rows}
	b.mu.Lock()
	prepare := b.series[key]
	if prepare == nil {
		prepare = sync.OnceValue(func() *selector.Series {
			return selector.Prepare(c.Since(b.window.Len()-rows, nil))
		})
		b.series[key] = prepare
		b.spent += 5 + model.Work(rows/30)
	}
	b.mu.Unlock()
	return prepare()
}
