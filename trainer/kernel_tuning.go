package trainer

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// axis maps a column to the space in which the kernel measures distance.
type axis struct {
	bends        bool    // whether the column has a Box-Cox power
	floor, shift float64 // a bent column is (max(x, floor) + shift) / unit, which is positive
	unit         float64
	power        float64
	mean, gain   float64 // standardize the column, then divide by its length scale
}

// bend returns the column's Box-Cox transform, and its derivative by the power.
func (a *axis) bend(x float64) (v, slope float64) {
	if !a.bends {
		return x, 0
	}
	l := math.Log((max(x, a.floor) + a.shift) / a.unit)
	if math.Abs(a.power) < 1e-6 {
		return l, l * l / 2
	}
	e := math.Exp(a.power * l)
	v = (e - 1) / a.power
	return v, (l*e - v) / a.power
}

// tuning holds what a process learns from the marginal likelihood.
type tuning struct {
	axes []axis
	// parameters has the logarithm of each inverse length scale, then each
	// power, then the logarithm of the noise as a share of the signal's variance.
	parameters []float64
}

const (
	leastNoise = 1e-7
	powerPrior = 0.7 // between the logarithm and the column as it is
)

// scalePrior is a length scale at which typical rows are still similar, however many the columns.
func scalePrior(columns int) float64 { return -math.Log(4*float64(columns)) / 2 }

func newTuning(d Data, noise float64) tuning {
	p := d.width()
	t := tuning{axes: make([]axis, p), parameters: make([]float64, 2*p+1)}
	for j := range p {
		low, smallest, sum := math.Inf(1), math.Inf(1), 0.0
		for _, row := range d.X {
			low, sum = min(low, row[j]), sum+row[j]
			if row[j] > 0 {
				smallest = min(smallest, row[j])
			}
		}
		if low >= 0 && sum > 0 {
			t.axes[j] = axis{bends: true, floor: low / 4, unit: sum / float64(len(d.X))}
			if low == 0 {
				t.axes[j].shift = smallest / 2
			}
		}
		t.parameters[j], t.parameters[p+j] = scalePrior(p), powerPrior
	}
	t.parameters[2*p] = math.Log(noise)
	sample := d.sample(128)
	buf := make([]float64, 2*len(sample.X))
	for j := range p {
		// A long tail makes a column look useless until it is bent, so such a column starts bent.
		u, slope := buf[:len(sample.X)], buf[len(sample.X):]
		t.place(j, sample.X, u, slope)
		for t.axes[j].bends && t.parameters[p+j] > 0 && stat.Skew(u, nil) > 1 {
			t.parameters[p+j] -= powerPrior / 2
			t.place(j, sample.X, u, slope)
		}
	}
	return t
}

func (t tuning) noise() float64 { return leastNoise + math.Exp(t.parameters[2*len(t.axes)]) }

// warp appends to u the row as the kernel sees it.
func (t tuning) warp(u, x []float64) []float64 {
	for j := range t.axes {
		a := &t.axes[j]
		v, _ := a.bend(x[j])
		u = append(u, (v-a.mean)*a.gain)
	}
	return u
}

// place sets axis j from the parameters and the rows. It fills u with the warped
// column, and slope with the derivative of u by the power, up to a constant.
func (t tuning) place(j int, rows [][]float64, u, slope []float64) {
	a := &t.axes[j]
	a.power = t.parameters[len(t.axes)+j]
	for i, row := range rows {
		u[i], slope[i] = a.bend(row[j])
	}
	mean, spread := standardizeInPlace(u)
	scale := math.Exp(t.parameters[j])
	a.mean, a.gain = mean, scale*reciprocal(spread)
	floats.AddScaled(slope, -floats.Dot(u, slope)/float64(len(u)), u) // the spread depends on the power too
	floats.Scale(a.gain, slope)
	floats.Scale(scale, u)
}

// improve makes the tuning more probable. On many rows it takes most of its
// steps on half of them, at an eighth of the cost.
func (t tuning) improve(d Data, steps int) {
	if len(d.Y) < 120 {
		t.descend(d, steps, 0.3)
		return
	}
	t.descend(d.sample(len(d.Y)/2), steps/2, 0.3)
	t.descend(d, steps-steps/2, 0.15)
}

// descend leaves t at the most probable tuning that it meets in so many steps.
func (t tuning) descend(d Data, steps int, firstStep float64) {
	e := newEvidence(d, t)
	p := len(t.axes)
	best, least := slices.Clone(t.parameters), math.Inf(1)
	optimizer := newRPROP(len(best), firstStep, 1)
	for range steps {
		if cost := e.cost(); cost < least {
			least = cost
			copy(best, t.parameters)
		}
		optimizer.descend(t.parameters, e.gradient)
		for j := p; j < 2*p; j++ {
			t.parameters[j] = min(max(t.parameters[j], -1), 3)
		}
	}
	copy(t.parameters, best)
	e.place()
}

// evidence computes the negative log posterior of a tuning, with the variance of the signal profiled out.
type evidence struct {
	tuning
	x                  [][]float64
	y, alpha, gradient []float64
	columns, slopes    []float64 // warped, by column
	rows               []float64 // warped, by row
	gram, factors      triangle
	square, pull       []float64
}

func newEvidence(d Data, t tuning) *evidence {
	n, p := len(d.Y), d.width()
	buf := make([]float64, 3*n+len(t.parameters)+3*n*p+2*triangleSize(n)+n*n)
	e := &evidence{
		tuning: t, x: d.X,
		y: carve(&buf, n), alpha: carve(&buf, n), pull: carve(&buf, n), gradient: carve(&buf, len(t.parameters)),
		columns: carve(&buf, n*p), slopes: carve(&buf, n*p), rows: carve(&buf, n*p),
		gram: carve(&buf, triangleSize(n)), factors: carve(&buf, triangleSize(n)), square: buf,
	}
	copy(e.y, d.Y)
	standardizeInPlace(e.y)
	return e
}

func (e *evidence) place() {
	n, p := len(e.y), len(e.axes)
	for j := range p {
		column := e.columns[j*n : (j+1)*n]
		e.tuning.place(j, e.x, column, e.slopes[j*n:(j+1)*n])
		for i, v := range column {
			e.rows[i*p+j] = v
		}
	}
}

// cost is n/2·log(yᵀK⁻¹y) + log|K|/2 plus the priors. It also sets the gradient
// (Rasmussen and Williams, Gaussian Processes for Machine Learning, equation 5.9).
func (e *evidence) cost() float64 {
	e.place()
	n, p, noise := len(e.y), len(e.axes), e.noise()
	for i := range n {
		row, factors := e.gram.row(i), e.factors.row(i)
		for k := range row {
			row[k], factors[k] = matern(e.rows[i*p:(i+1)*p], e.rows[k*p:])
		}
		row[i] += noise
	}
	factor := e.gram.factor(n, e.square)
	copy(e.alpha, e.y)
	factor.solve(e.alpha)
	variance := max(floats.Dot(e.alpha, e.y)/float64(n), 1e-12)
	cost := float64(n) / 2 * math.Log(variance)
	for i := range n {
		cost += math.Log(factor.Data[i*n+i])
	}
	factor.invertInto(e.gram)
	e.differentiate(variance)
	for j := range p {
		cost += e.prior(j, scalePrior(p), 2) + e.prior(p+j, powerPrior, 0.7)
	}
	return cost + e.prior(2*p, -5, 4)
}

// differentiate sets the gradient of the likelihood, given the inverse of K in e.gram.
func (e *evidence) differentiate(variance float64) {
	n, p := len(e.y), len(e.axes)
	// e.square becomes the Laplacian L for which the gradient by a warped column u is L·u.
	trace := 0.0
	for i := range n {
		inverse, factors := e.gram.row(i), e.factors.row(i)
		for k := range i {
			v := (inverse[k] - e.alpha[i]*e.alpha[k]/variance) * factors[k]
			e.square[i*n+k], e.square[k*n+i] = v, v
		}
		e.square[i*n+i] = 0
		trace += inverse[i] - e.alpha[i]*e.alpha[i]/variance
	}
	for i := range n {
		e.square[i*n+i] = -floats.Sum(e.square[i*n : (i+1)*n])
	}
	for j := range p {
		u := e.columns[j*n : (j+1)*n]
		for i := range n {
			e.pull[i] = floats.Dot(e.square[i*n:(i+1)*n], u)
		}
		e.gradient[j], e.gradient[p+j] = floats.Dot(e.pull, u), floats.Dot(e.pull, e.slopes[j*n:(j+1)*n])
	}
	e.gradient[2*p] = trace / 2 * (e.noise() - leastNoise)
}

// prior returns the cost of a normal prior on a parameter, and adds its gradient.
func (e *evidence) prior(i int, mean, spread float64) float64 {
	z := (e.parameters[i] - mean) / spread
	e.gradient[i] += z / spread
	return z * z / 2
}
