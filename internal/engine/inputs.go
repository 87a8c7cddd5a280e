package engine

import (
	"slices"

	"qosd/internal/model"
	"qosd/series"
)

// selection is what the last search found. The next one favours it.
type selection struct {
	Made   bool
	Inputs []selected
	Period int // after which the target repeats itself; zero if it does not
}

type selected struct {
	Name series.Name
	Lag  int
}

func (s *selection) has(name series.Name) bool {
	return slices.ContainsFunc(s.Inputs, func(in selected) bool { return in.Name == name })
}

// takeInputs gives a question the inputs of its selection and its VM's resources, and reports whether its features have changed.
func (t *target) takeInputs(e *Engine, q *question, buffer *scratch) (changed bool) {
	first := t.firstRow(e)
	input := func(c *series.Column, lag int) (in model.Input) {
		if c != nil {
			in, _ = model.NewInput(c, lag, first, e.window.Len())
		}
		return in
	}
	in := &model.Inputs{Resources: t.resources(e, q.lag, first), Selected: make([]model.Input, 0, len(q.selection.Inputs))}
	if t.metric.Basis != series.RateOfRequests { // a rate fills resources, so it may go either way
		in.Congestion = t.metric.Direction.Sign()
	}
	for _, s := range q.selection.Inputs {
		if c := e.window.Column(s.Name); c != nil {
			in.Selected = append(in.Selected, input(c, s.Lag))
		}
	}
	if q.selection.Period > 0 {
		in.Cycle = input(t.column, q.selection.Period)
	}
	if t.load != nil {
		in.Workload = input(t.load.column, 1)
	}
	for _, metric := range []string{series.CPU, series.Memory} {
		c := e.window.Column(series.Join(t.guest.name, "", metric))
		if c != nil && c != t.column && (e.options.Baselines || e.options.Model != Auto) {
			in.Fixed = append(in.Fixed, input(c, q.lag))
		}
	}
	before := q.inputs.AppendFeatures(buffer.features[:0])
	buffer.features = in.AppendFeatures(before)
	changed = q.inputs == nil || !slices.Equal(before, buffer.features[len(before):])
	q.inputs = in
	return changed
}
