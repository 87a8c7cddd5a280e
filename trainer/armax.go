package trainer

import (
	"cmp"
	"math"
	"slices"
)

// ARMAX fits Chen and Bahsoon's equation 6, with the moving-average term that it lacks:
//
//	y(t) = c + Σ α(z)·y(t-z) + Σ β(z)·x(t+1-z) + θ·e(t-1),  z = 1..Order
//
// where e is the model's own error. It takes Hannan and Rissanen's two steps: a
// fit without e estimates the errors, which the second fit reads as one more
// input. Both are robust ridge regressions, as lagged inputs are collinear.
// The rows of the Data must be consecutive.
type ARMAX struct {
	Order    int // default 1
	MaxOrder int // the largest that Search tries; default 4
	Ridge    Ridge
}

// Filter is a fitted ARMAX, with the recent rows that its next answer needs.
// Its fields are exported so that it can be stored.
type Filter struct {
	Order, Inputs int
	// Linear weighs x(t), x(t-1), ..., then y(t-1), y(t-2), ..., then e(t-1).
	Linear Linear
	Past   []float64 // in the same order; the place of x(t) is unused
	Bound  float64   // on e, so that one spike does not ring through later answers

	update *recursion // nil in a filter that was decoded, whose weights then stay put
}

// Train fits the filter, and leaves it ready to answer for the row after the last.
func (a ARMAX) Train(d Data) *Filter {
	f := &Filter{Order: cmp.Or(a.Order, 1), Inputs: d.width()}
	width := f.Order*(f.Inputs+1) + 1
	f.Past = make([]float64, width)
	for range f.Order {
		f.shift(d.X[0], d.Y[0], 0)
	}
	start := slices.Clone(f.Past)
	lagged, cells := Data{X: make([][]float64, len(d.Y)), Y: d.Y}, make([]float64, len(d.Y)*width)
	for t, x := range d.X {
		lagged.X[t] = carve(&cells, width)
		copy(lagged.X[t], f.Past)
		copy(lagged.X[t], x)
		f.shift(x, d.Y[t], 0)
	}
	// The first rows have made-up lags, and are fitted only if little else is there.
	skip := min(f.Order, len(d.Y)/4)
	eq := newEquations(Data{X: lagged.X[skip:], Y: d.Y[skip:]})
	defer eq.release()
	first := a.Ridge.solve(eq)
	errs := make([]float64, 1, len(d.Y)+1) // e(t-1) for each row t
	for t, x := range lagged.X {
		errs = append(errs, d.Y[t]-first.Predict(x))
	}
	f.Bound = 4 * typicalSize(errs[1:])
	for t, e := range errs {
		errs[t] = f.bounded(e)
	}
	eq.replace(width-1, errs[skip:len(d.Y)])
	f.Linear = *a.Ridge.solve(eq)
	f.stabilise()
	f.Past = start
	for t, x := range d.X {
		f.Observe(x, d.Y[t])
	}
	f.update = newRecursion(eq, a.Ridge)
	return f
}

// Search finds the order step by step: it fits the first half of the rows, and
// raises the order for as long as the error on the second half falls.
func (a ARMAX) Search(d Data) *Filter {
	half, best, order := len(d.Y)/2, math.Inf(1), 1
	for a.Order = 1; half > 2*a.Order && a.Order <= cmp.Or(a.MaxOrder, 4); a.Order++ {
		f, loss := a.Train(Data{X: d.X[:half], Y: d.Y[:half]}), 0.0
		for t := half; t < len(d.Y); t++ {
			loss += math.Abs(f.Observe(d.X[t], d.Y[t]))
		}
		if loss >= 0.99*best {
			break
		}
		best, order = loss, a.Order
	}
	a.Order = order
	return a.Train(d)
}

// Predict answers for the next row, given its inputs.
func (f *Filter) Predict(x []float64) float64 {
	now := Linear{Intercept: f.Linear.Intercept, Weights: f.Linear.Weights[:f.Inputs]}
	before := Linear{Weights: f.Linear.Weights[f.Inputs:]}
	return now.Predict(x) + before.Predict(f.Past[f.Inputs:])
}

// Observe moves the filter on by one row, adds that row to its fit, and returns its error there.
func (f *Filter) Observe(x []float64, y float64) float64 {
	e := y - f.Predict(x)
	if f.update != nil {
		copy(f.Past, x)
		f.update.add(&f.Linear, f.Past, e, min(1, f.Bound/2/math.Abs(e)))
		f.stabilise()
	}
	f.shift(x, y, f.bounded(e))
	return e
}

// Valid reports whether f, which may have been decoded from storage, can predict from that many inputs.
func (f *Filter) Valid(inputs int) bool {
	width := f.Order*(inputs+1) + 1
	return f.Order > 0 && f.Inputs == inputs && len(f.Past) == width && len(f.Linear.Weights) == width
}

// stabilise keeps θ below 1, beyond which errors would feed on themselves.
func (f *Filter) stabilise() {
	theta := &f.Linear.Weights[len(f.Past)-1]
	*theta = max(-0.95, min(*theta, 0.95))
}

func (f *Filter) bounded(e float64) float64 { return max(-f.Bound, min(e, f.Bound)) }

func (f *Filter) shift(x []float64, y, e float64) {
	xs, ys := f.Past[:f.Order*f.Inputs], f.Past[f.Order*f.Inputs:len(f.Past)-1]
	copy(xs, x)
	copy(xs[f.Inputs:], xs)
	copy(ys[1:], ys)
	ys[0], f.Past[len(f.Past)-1] = y, e
}
