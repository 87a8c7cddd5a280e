package engine

import (
	"math"

	"qosd/internal/model"
	"qosd/selector"
)

const (
	// warmRows is how many rows a model.Past needs before it has forgotten its start.
	warmRows = 100
	// A training set has up to so many consecutive rows, and so many from before those.
	recentRows, olderRows = 180, 80
)

// firstRow returns the oldest row of the window that the target's training may
// read: none from before a lasting change, or from longer ago than the history
// that is configured, as long as that leaves enough.
func (t *target) firstRow(e *Engine) int {
	since, last := t.schedule.since, e.window.Len()-1
	if e.options.History > 0 {
		since = max(since, e.window.Time(last).Add(-e.options.History).Unix())
	}
	return min(e.rowAt(since), max(0, last-leastRows))
}

// learnable returns the target's value in a row as a question may learn from it, on its scale, or NaN.
// What is expected must not follow a fault, but a forecast should.
func (t *target) learnable(e *Engine, q *question, row int) float64 {
	if q == &t.expected && t.health.during(e.window.Time(row).Unix()) {
		return math.NaN()
	}
	return t.metric.To(t.measured(row))
}

// trainingSet takes the latest rows with a value, and an even sample of the older ones.
// It reuses the memory of the set that it was last given.
func (t *target) trainingSet(e *Engine, q *question, buffer *scratch) *model.Set {
	first, end := t.firstRow(e), e.window.Len()
	start := max(0, first-warmRows)
	values, usable := buffer.values[:0], 0
	for row := start; row < end; row++ {
		if values = append(values, t.learnable(e, q, row)); row >= first && !math.IsNaN(values[row-start]) {
			usable++
		}
	}
	older := max(0, usable-recentRows)
	stride := older/olderRows + 1
	s := &buffer.set
	s.Reset(q.inputs, t.metric.Transform.Unit > 0, uint64(e.window.Total()))
	s.New = t.schedule.sinceFit
	var past, errors model.Past
	for i, v := range values {
		if math.IsNaN(v) {
			continue
		}
		row := start + i
		analytical := v - q.analytical.errorAt(e.number(row))
		if row >= first {
			if older--; past.Count > 0 && (older < 0 || older%stride == 0) {
				s.Add(q.inputs, row, model.Context{Past: &past, AnalyticalErrors: &errors, Baseline: math.NaN(), Analytical: analytical}, v)
			}
			if older >= 0 {
				s.Recent = len(s.Rows)
			}
		}
		past.Observe(v)
		if !math.IsNaN(analytical) {
			errors.Observe(v - analytical)
		}
	}
	buffer.values = values
	return s
}

// scratch is the memory in which a worker selects inputs and builds training sets.
type scratch struct {
	set      model.Set
	values   []float64
	features []model.Feature

	candidates []candidate
	binned     []selector.Candidate
}
