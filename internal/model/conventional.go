package model

import (
	"math"

	"qosd/trainer"
)

// conventionalARMAX is the paper's C-ARMAX: order 2, on the VM's CPU and memory only.
type conventionalARMAX struct {
	columns columns
	filter  *trainer.Filter
}

func newConventionalARMAX() Model { return &conventionalARMAX{} }

func (m *conventionalARMAX) Predict(row Row) float64 {
	if m.filter == nil {
		return math.NaN()
	}
	return m.filter.Predict(m.columns.pick(nil, row))
}

func (m *conventionalARMAX) Observe(row Row, outcome float64) {
	if m.filter != nil {
		m.filter.Observe(m.columns.pick(nil, row), outcome)
	}
}

func (m *conventionalARMAX) Fit(s *Set, _ bool) Work {
	m.columns = s.columns(Fixed)
	m.filter = trainer.ARMAX{Order: 2}.Train(s.data(s.Recent, m.columns.pick))
	return Work(len(s.Rows)-s.Recent) / 2
}

// conventionalANN is the paper's C-ANN: 18 neurons, on the same inputs.
type conventionalANN struct {
	fixedUntilFit
	columns columns
	network *trainer.Network
}

func newConventionalANN() Model { return &conventionalANN{} }

func (m *conventionalANN) Predict(row Row) float64 {
	if m.network == nil {
		return math.NaN()
	}
	return m.network.Predict(m.columns.pick(nil, row))
}

func (m *conventionalANN) Fit(s *Set, _ bool) Work {
	m.columns = s.columns(Fixed)
	a := trainer.ANN{Hidden: 18, Epochs: 20, Update: 3, Robust: true, Start: m.network}
	m.network = a.Train(s.data(s.Recent, m.columns.pick))
	return 2 * Work(len(s.Rows)-s.Recent)
}
