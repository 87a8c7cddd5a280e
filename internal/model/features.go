package model

import (
	"math"
	"slices"

	"qosd/series"
	"qosd/trainer"
)

// Feature describes one column of a Row.
type Feature struct {
	Series series.Name // empty for one that is not computed from a single input
	Name   string
	Lag    int
	Group  Group
	Prior  trainer.Prior
}

// Group is a set of features that models take or leave together.
type Group uint8

// The groups.
const (
	LastValues Group = 1 << iota // of the target
	Averages                     // of the target
	Selected                     // inputs, with the utilisation of the busiest resource
	Queueing                     // the workload, and each resource in the shapes that queueing theory suggests
	Fixed                        // the VM's CPU and memory
	Analysis                     // the queueing model's answer and its recent errors
)

// Row holds the features of one interval, on the target's scale. Every row begins with these columns.
type Row []float64

const (
	lastValue = iota
	valueBeforeLast
	shortAverage
	longAverage
	baseline   // NaN in a training set
	analytical // NaN if no queueing model covers the target
	lastError  // of the analytical answer, like the next two
	shortError
	longError
)

// Context is what a row holds besides its inputs.
type Context struct {
	Past, AnalyticalErrors *Past
	Baseline, Analytical   float64
}

// rowBuilder collects a row, and on request what each of its columns is.
type rowBuilder struct {
	values   Row
	features []Feature
	describe bool
}

func (b *rowBuilder) add(v float64, from *Input, name string, group Group, sign, strength float64) {
	b.values = append(b.values, v)
	if !b.describe {
		return
	}
	f := Feature{Name: name, Group: group, Prior: trainer.Prior{Sign: sign, Strength: strength}}
	if from != nil && from.Column != nil {
		f.Series, f.Lag = from.Column.Name, int(from.Lag)
	}
	b.features = append(b.features, f)
}

// AppendRow appends the features of a row of the window. Nil inputs give only those of the context.
func (in *Inputs) AppendRow(dst Row, row int, c Context) Row {
	b := rowBuilder{values: slices.Grow(dst, longError+1)}
	in.build(&b, row, c)
	return b.values
}

// AppendFeatures describes the columns that AppendRow gives. A fitted model applies for as long as they stay the same.
func (in *Inputs) AppendFeatures(dst []Feature) []Feature {
	b := rowBuilder{values: make(Row, 0, widest), features: dst, describe: true}
	in.build(&b, 0, Context{Past: &Past{}, AnalyticalErrors: &Past{}})
	return b.features
}

func (in *Inputs) build(b *rowBuilder, row int, c Context) {
	b.add(c.Past.Last, nil, "last value", LastValues, 1, 2)
	b.add(c.Past.BeforeLast, nil, "value before last", LastValues, 0, 0.5)
	b.add(c.Past.Short.Value, nil, "short average", Averages, 1, 1)
	b.add(c.Past.Long.Value, nil, "long average", Averages, 0, 0.5)
	b.add(c.Baseline, nil, "baseline", 0, 1, 1)
	b.add(c.Analytical, nil, "analytical answer", Analysis, 1, 1)
	b.add(c.AnalyticalErrors.Last, nil, "last analytical error", Analysis, 1, 1)
	b.add(c.AnalyticalErrors.Short.Value, nil, "short average of analytical errors", Analysis, 1, 1)
	b.add(c.AnalyticalErrors.Long.Value, nil, "long average of analytical errors", Analysis, 1, 1)
	if in == nil {
		return
	}
	// These come first, so that they keep their place when the others change.
	for i := range in.Fixed {
		b.add(in.Fixed[i].log(row), &in.Fixed[i], "level", Fixed, 0, 1)
	}
	if in.Cycle.Column != nil {
		b.add(in.Cycle.log(row), &in.Cycle, "level", Selected, 1, 1)
	}
	for i := range in.Selected {
		b.add(in.Selected[i].log(row), &in.Selected[i], "level", Selected, 0, 1)
	}
	arrivals := in.Workload.log(row)
	b.add(arrivals, &in.Workload, "level", Queueing, 0, 1)
	b.add(in.Workload.log(row-1), &in.Workload, "level before", Queueing, 0, 0.7)
	busiest, total := 0.0, 0.0
	for i := range in.Resources {
		u := in.Resources[i].build(b, row, arrivals, c.Past.Last, in.Congestion)
		busiest, total = max(busiest, u), total+u
	}
	b.add(busiest, nil, "highest utilisation", Selected, in.Congestion, 1)
	b.add(total, nil, "sum of utilisations", Queueing, in.Congestion, 1)
}

// build adds a resource's features, and returns its utilisation.
func (r *Resource) build(b *rowBuilder, row int, arrivals, last, congestion float64) (utilisation float64) {
	use, sign := r.Use.log(row), congestion
	if r.Caches {
		sign = 0
	}
	b.add(use, &r.Use, "use", Queueing, sign, 1)
	if r.HoldsRequests && congestion > 0 {
		// Little's law gives the time in the pool. What the last response time
		// had beyond that was spent waiting outside it, and that backlog is still there.
		b.add(use-arrivals, &r.Use, "time in the pool", Queueing, 1, 1)
		b.add(last+arrivals-r.Use.log(row+int(r.Use.Lag)-1), &r.Use, "backlog", Queueing, 1, 1)
	}
	if r.Limit.Column == nil {
		return 0
	}
	if limit := r.Limit.at(row); limit > 0 {
		utilisation = max(0, min(r.Use.at(row)/limit, 1.2))
	}
	b.add(-math.Log(1.1-min(utilisation, 1)), &r.Use, "queueing delay", Queueing, congestion, 1) // 1/(1-u), kept finite
	if r.LimitVaries {
		b.add(math.Log(utilisation+0.02), &r.Use, "utilisation", Queueing, congestion, 1)
		b.add(-r.Limit.log(row), &r.Limit, "tightness", Queueing, congestion, 1)
	}
	return utilisation
}
