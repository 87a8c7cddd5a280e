package model

import (
	"math"
	"slices"
)

// fixedUntilFit is part of the models that learn nothing from a single outcome.
type fixedUntilFit struct{}

func (fixedUntilFit) Observe(Row, float64) {}

// feature answers with one column of the row.
type feature uint8

func column(f feature) func() Model { return func() Model { return f } }

func (f feature) Predict(row Row) float64 { return row[f] }
func (feature) Observe(Row, float64)      {}
func (feature) Fit(*Set, bool) Work       { return 0 }

// median answers with the median of its training set.
type median struct {
	fixedUntilFit
	value float64
}

func newMedian() Model { return &median{value: math.NaN()} }

func (m *median) Predict(Row) float64 { return m.value }

func (m *median) Fit(s *Set, _ bool) Work {
	sorted := slices.Clone(s.Outcomes)
	slices.Sort(sorted)
	m.value = sorted[len(sorted)/2]
	return Work(len(s.Outcomes)) / 30
}
