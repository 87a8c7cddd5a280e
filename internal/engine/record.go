package engine

import (
	"math"

	"qosd/internal/model"
)

// mean is a running mean that slowly forgets. It is NaN until it has a value.
type mean struct {
	Sum, Weight float32
}

// recordMemory is about how many intervals a model's record covers.
const recordMemory = 500

func (m *mean) observe(v float64) {
	const keep = 1 - 1.0/recordMemory
	m.Sum, m.Weight = keep*m.Sum+float32(v), keep*m.Weight+1
}

func (m *mean) count(happened bool) {
	if happened {
		m.observe(1)
	} else {
		m.observe(0)
	}
}

func (m mean) value() float64 { return float64(m.Sum / m.Weight) }

// analyticalRecord keeps the queueing model's latest answers as they were given, for the ensembles to learn from.
type analyticalRecord struct {
	answers []float32 // a ring, by the number of the interval; NaN where there was none
	end     int       // the number after the latest
	errors  model.Past
}

func (r *analyticalRecord) observe(number int, answer, outcome float64) {
	if math.IsNaN(answer) {
		return
	}
	if r.answers == nil {
		r.answers = make([]float32, model.GrayBoxRows)
	}
	for n := max(r.end, number+1-len(r.answers)); n < number; n++ {
		r.answers[n%len(r.answers)] = float32(math.NaN())
	}
	r.answers[number%len(r.answers)], r.end = float32(answer), number+1
	r.errors.Observe(outcome - answer)
}

func (r *analyticalRecord) at(number int) float64 {
	if number >= r.end || number < r.end-len(r.answers) {
		return math.NaN()
	}
	return float64(r.answers[number%len(r.answers)])
}
