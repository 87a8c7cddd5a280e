package model

import (
	"math"
	"slices"

	"qosd/trainer"
)

// kernel is a Gaussian process on the selected inputs.
type kernel struct {
	fixedUntilFit
	correction
	process *trainer.Process
}

// kernelNoise is how much larger the noise of an interval is taken to be than what the inputs explain.
const kernelNoise = 3

// pullInOutliers bounds values at a few times their median size, since a process is fitted by least squares.
func pullInOutliers(values []float64) {
	sizes := make([]float64, len(values))
	for i, v := range values {
		sizes[i] = math.Abs(v)
	}
	slices.Sort(sizes)
	bound := 1.5 * sizes[len(sizes)*3/4]
	for i, v := range values {
		values[i] = max(-bound, min(v, bound))
	}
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
	d := m.data(s, 0)
	pullInOutliers(d.Y)
	m.process = trainer.Kernel{Steps: -1, Noise: kernelNoise, Centres: 24}.Train(d)
	return 1.5 * Work(len(s.Rows))
}
