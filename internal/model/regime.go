package model

import (
	"math"

	"qosd/trainer"
)

// regime is an S-curve from calm to overloaded, over a weighted sum of all the features.
type regime struct {
	fixedUntilFit
	columns  columns
	pressure *trainer.Pressure
}

func newRegime() Model { return &regime{} }

func (m *regime) Predict(row Row) float64 {
	if m.pressure == nil {
		return math.NaN()
	}
	var x [widest]float64
	return m.pressure.Predict(m.columns.pick(x[:0], row))
}

func (m *regime) Fit(s *Set, _ bool) (work Work) {
	m.columns = s.columns(LastValues | Averages | Selected | Queueing)
	if s.pressure == nil {
		s.pressure = trainer.Regime{Priors: s.priors(m.columns)}.Train(s.data(0, m.columns.pick))
		work = Work(len(s.Rows)*len(m.columns)) / 15
	}
	m.pressure = s.pressure
	return work
}
