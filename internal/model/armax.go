package model

import (
	"math"

	"qosd/trainer"
)

// armax is Chen and Bahsoon's S-ARMAX, on the selected inputs.
type armax struct {
	correction
	filter *trainer.Filter
}

func newARMAX() Model { return &armax{} }

func (m *armax) Predict(row Row) float64 {
	if m.filter == nil {
		return math.NaN()
	}
	var x [widest]float64
	return row[m.naive] + m.filter.Predict(m.read(x[:0], row))
}

func (m *armax) Observe(row Row, outcome float64) {
	if m.filter != nil {
		var x [widest]float64
		m.filter.Observe(m.read(x[:0], row), outcome-row[m.naive])
	}
}

func (m *armax) Fit(s *Set, search bool) Work {
	m.correction = newCorrection(s)
	a := trainer.ARMAX{Order: 1, MaxOrder: 3, Ridge: trainer.Ridge{Penalty: 100, Reweights: 3}}
	d := m.data(s, s.Recent)
	if search {
		m.filter = a.Search(d)
		return 4 * Work(len(d.Y))
	}
	if m.filter != nil {
		a.Order = m.filter.Order
	}
	m.filter = a.Train(d)
	return Work(a.Order * len(d.Y))
}
