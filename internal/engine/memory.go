package engine

import "math"

// memory sums up the past of a series in a few numbers. Its averages take only
// a bounded step towards an outlier, and speed up if the outliers keep to one side.
type memory struct {
	count        int
	withheld     int // values since the last one observed, which belong to an incident
	last, before float64
	short, long  average
}

type average struct{ value, size float64 }

func (m *memory) observe(v float64) {
	if m.count++; m.count == 1 {
		m.last, m.short.value, m.long.value = v, v, v
	}
	m.last, m.before, m.withheld = v, m.last, 0
	young := 1 / float64(m.count)
	m.short.observe(v, max(young, 0.2))
	m.long.observe(v, max(young, 0.03))
}

// observe moves towards the median: by a step that depends on the side that v
// falls on and on the usual size of errors, and little on how far away v is.
func (a *average) observe(v, pace float64) {
	e := v - a.value
	a.size += max(pace, 0.1) * (min(math.Abs(e), 4*a.size+0.02) - a.size)
	a.value += pace * max(-a.size, min(2*e, a.size))
}
