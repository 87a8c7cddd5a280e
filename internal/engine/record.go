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

// analyticalRecord keeps the errors of the queueing model's latest answers as they were given, for the ensembles to learn from.
type analyticalRecord struct {
	latest *[model.GrayBoxRows]rough // a ring, by the number of the interval; NaN where there was no answer
	end    int                       // the number after the latest
	errors model.Past
}

// rough is the upper half of a float32, which has between two and three digits.
type rough uint16

func roughly(v float64) rough  { return rough((math.Float32bits(float32(v)) + 1<<15) >> 16) }
func (r rough) value() float64 { return float64(math.Float32frombits(uint32(r) << 16)) }

// observe takes in an answer. Unless learners run, only the averages of the errors are kept.
func (r *analyticalRecord) observe(number int, answer, outcome float64, learners bool) {
	if math.IsNaN(answer) {
		return
	}
	if r.errors.Observe(outcome - answer); !learners {
		r.latest = nil
		return
	}
	if r.latest == nil {
		r.latest, r.end = new([model.GrayBoxRows]rough), 0
	}
	for n := max(r.end, number+1-len(r.latest)); n < number; n++ {
		r.latest[n%len(r.latest)] = roughly(math.NaN())
	}
	r.latest[number%len(r.latest)], r.end = roughly(outcome-answer), number+1
}

// errorAt returns the outcome of an interval less the answer for it, or NaN.
func (r *analyticalRecord) errorAt(number int) float64 {
	if r.latest == nil || number >= r.end || number < r.end-len(r.latest) {
		return math.NaN()
	}
	return r.latest[number%len(r.latest)].value()
}
