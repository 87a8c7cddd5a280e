package model

import (
	"math"

	"qosd/trainer"
)

// ann is Chen and Bahsoon's S-ANN, on the selected inputs.
type ann struct {
	fixedUntilFit
	correction
	network *trainer.Network
}

func newANN() Model { return &ann{} }

func (m *ann) Predict(row Row) float64 {
	if m.network == nil {
		return math.NaN()
	}
	var x [widest]float64
	return row[m.naive] + m.network.Predict(m.read(x[:0], row))
}

func (m *ann) Fit(s *Set, search bool) Work {
	a := trainer.ANN{MaxHidden: 4, Epochs: 40, Update: 10, Decay: 3, Robust: true, MaxQuality: 0.999, Start: m.network}
	before := m.naive
	m.correction = newCorrection(s)
	d, cost := m.data(s, 0), Work(len(s.Rows))
	if search {
		m.network = a.Search(d)
		return 8 * cost
	}
	if m.network == nil {
		a.Hidden, cost = 2, 3*cost
	} else if m.naive != before {
		a.Hidden, a.Start, cost = m.network.Hidden, nil, 3*cost
	}
	m.network = a.Train(d)
	return cost
}
