package model

import (
	"math"
	"slices"

	"qosd/ensemble"
	"qosd/trainer"
)

// forest is a randomised forest whose leaves keep their outcomes. It answers with the point of least expected SMAPE.
type forest struct {
	regime regime
	fixedUntilFit
	grove *trainer.QuantileGrove
}

func newForest() Model { return &forest{} }

// pressureColumns is how often the regime model's answer stands in a row. It lets a
// tree split on all the resources at once, so it is tried more often than the rest.
const pressureColumns = 4

func (m *forest) read(dst []float64, row Row) []float64 {
	dst = m.regime.columns.pick(dst, row)
	for v, k := m.regime.Predict(row), 0; k < pressureColumns; k++ {
		dst = append(dst, v)
	}
	return dst
}

func (m *forest) Predict(row Row) float64 {
	if m.grove == nil {
		return math.NaN()
	}
	var x [widest]float64
	var weights [trainer.Levels]float64
	return ensemble.Central(m.grove.Distribution(m.read(x[:0], row), &weights))
}

// Fit grows many trees on few rows, where each is cheap and noisy, and fewer on many.
func (m *forest) Fit(s *Set, _ bool) Work {
	work := m.regime.Fit(s, false)
	width, rows := len(m.regime.columns)+pressureColumns, min(len(s.Rows), 200)
	f := trainer.Forest{Trees: max(12, min(32, 1500/rows)), Rows: rows, Features: max(4, width/4), MinLeaf: 3 + rows/80, Seed: s.Seed}
	priors := slices.Concat(s.priors(m.regime.columns), slices.Repeat([]trainer.Prior{{Sign: 1}}, pressureColumns))
	// A few new rows change few splits, so most trees keep theirs until a sixth of the rows are new.
	grown := max(0.25, min(1, 6*float64(s.New)/float64(len(s.Rows))))
	m.grove = f.GrowQuantiles(s.data(0, m.read), priors, m.grove, int((1-grown)*float64(f.Trees)))
	return work + Work(f.Trees*rows*f.Features)/20
}
