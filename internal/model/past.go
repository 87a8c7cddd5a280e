package model

import "math"

// Past sums up a series in a few numbers. Its averages take only a bounded step
// towards an outlier, and speed up if the outliers keep to one side.
type Past struct {
	Count            int
	Last, BeforeLast float64
	Short, Long      Average
}

// Average follows the median of a series.
type Average struct {
	Value  float64
	Spread float64 // the usual distance of a value from it
}

// Observe adds a value.
func (p *Past) Observe(v float64) {
	if p.Count++; p.Count == 1 {
		p.Last, p.Short.Value, p.Long.Value = v, v, v
	}
	p.Last, p.BeforeLast = v, p.Last
	young := 1 / float64(p.Count)
	p.Short.observe(v, max(young, 0.2))
	p.Long.observe(v, max(young, 0.03))
}

// observe takes a step that depends on the side that v falls on and on the
// usual spread, and little on how far away v is.
func (a *Average) observe(v, pace float64) {
	e := v - a.Value
	a.Spread += max(pace, 0.1) * (min(math.Abs(e), 4*a.Spread+0.02) - a.Spread)
	a.Value += pace * max(-a.Spread, min(2*e, a.Spread))
}
