package model

import (
	"math"

	"qosd/trainer"
)

// kernel is a Gaussian process on the selected inputs.
type kernel struct {
	fixedUntilFit
	correction
	process *trainer.Process
}

func newKernel() Model { return &kernel{} }

func (m *kernel) Predict(row Row) float64 {
	if m.process == nil {
		return math.NaN()
	}
	var x [widest]float64
	return row[m.naive] + m.process.Predict(m.read(x[:0], row))
}

func (m *kernel) Fit(s *Set, _ bool) Work {
	m.correction = newCorrection(s)
	m.process = trainer.Kernel{Steps: -1, Centres: 24}.Train(m.data(s, 0))
	return 1.5 * Work(len(s.Rows))
}
