package engine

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
