package trainer

import (
	"slices"

	"gonum.org/v1/gonum/floats"
)

// recursion adds rows to a ridge regression one at a time, at columns² each: recursive least squares.
type recursion struct {
	mean, scale []float64
	inverse     triangle // of the Gram matrix of the standardized columns and the intercept
	row, gain   []float64
}

// newRecursion prepares to carry on from a fit to the equations.
func newRecursion(eq *equations, ridge Ridge) *recursion {
	p := len(eq.mean)
	r := &recursion{
		mean: slices.Clone(eq.mean), scale: make([]float64, p), inverse: slices.Clone(eq.products[:triangleSize(p+1)]),
		row: make([]float64, p+1), gain: make([]float64, p+1),
	}
	for j, spread := range eq.spread {
		r.scale[j] = reciprocal(spread)
	}
	ridge.factor(r.inverse, p, make([]float64, (p+1)*(p+1))).invertInto(r.inverse)
	return r
}

// add moves m, whose error on the row x is e. Trust is the row's weight.
func (r *recursion) add(m *Linear, x []float64, e, trust float64) {
	p := len(x)
	floats.Mul(floats.SubTo(r.row[:p], x, r.mean), r.scale)
	r.row[p] = 1
	for j, v := range r.row {
		lower := r.inverse.row(j)
		r.gain[j] = floats.Dot(lower, r.row[:j+1])
		floats.AddScaled(r.gain[:j], v, lower[:j])
	}
	// A row far outside all the others would bend the whole fit to itself.
	leverage := floats.Dot(r.gain, r.row)
	if !(leverage >= 0 && leverage < 10) {
		return
	}
	damping := trust / (1 + trust*leverage)
	for j, g := range r.gain {
		floats.AddScaled(r.inverse.row(j), -damping*g, r.gain[:j+1])
	}
	m.Intercept += damping * e * r.gain[p]
	for j, scale := range r.scale {
		step := damping * e * r.gain[j] * scale
		m.Weights[j] += step
		m.Intercept -= step * r.mean[j]
	}
}
