package trainer

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Ridge is linear regression with a penalty on the standardized weights, made
// robust by reweighting rows as Huber's loss does. The first pass costs
// rows·columns²/2, and each later one the same for the outliers alone.
type Ridge struct {
	Penalty   float64 // in rows' worth of evidence that a weight is zero; default 1
	Reweights int     // passes after the first; default 2, negative for plain least squares
}

// Linear is an intercept plus a weighted sum of the inputs.
type Linear struct {
	Intercept float64
	Weights   []float64
}

// Predict implements Model.
func (l *Linear) Predict(x []float64) float64 { return l.Intercept + dot(l.Weights, x) }

// Fit implements Learner. The model is a *Linear.
func (r Ridge) Fit(d Data) Model {
	eq := newEquations(d)
	defer eq.release()
	return r.solve(eq)
}

func (r Ridge) solve(eq *equations) *Linear {
	p := len(eq.mean)
	buf := make([]float64, eq.rows+(p+1)*(p+1)+len(eq.products))
	residuals, scratch, products := carve(&buf, eq.rows), carve(&buf, (p+1)*(p+1)), triangle(buf)
	copy(products, eq.products)
	w := products.row(p + 1)[:p+1] // the right side, and then the weights; the intercept is last
	for pass := countOr(r.Reweights, 2); ; pass-- {
		r.factor(products, p, scratch).solve(w)
		if pass == 0 {
			break
		}
		copy(residuals, eq.y)
		for j, weight := range w {
			floats.AddScaled(residuals, -weight, eq.terms[j])
		}
		eq.reweigh(products, residuals)
	}
	weights := floats.ScaleTo(make([]float64, p), eq.ySpread, w[:p])
	return &Linear{Intercept: eq.yMean + eq.toRaw(weights, eq.ySpread*w[p]), Weights: weights}
}

// factor adds the penalty to the products of p columns and the intercept, and factors them.
func (r Ridge) factor(products triangle, p int, scratch []float64) cholesky {
	for j := range p {
		products.row(j)[j] += cmp.Or(r.Penalty, 1)
	}
	return products.factor(p+1, scratch)
}

// equations are the normal equations of least squares on standardized data.
type equations struct {
	standardized
	terms    [][]float64 // the columns, then ones for the intercept, then y
	products triangle    // of each pair of terms
	outliers []float64   // scratch
}

func newEquations(d Data) *equations {
	eq := &equations{standardized: standardizeData(d), products: make(triangle, triangleSize(d.width()+2))}
	for j := range d.width() {
		eq.terms = append(eq.terms, eq.column(j))
	}
	eq.terms = append(eq.terms, slices.Repeat([]float64{1}, eq.rows), eq.y)
	for j, a := range eq.terms {
		for k, b := range eq.terms[:j+1] {
			eq.products.row(j)[k] = floats.Dot(a, b)
		}
	}
	return eq
}

// replace gives a column new values.
func (eq *equations) replace(j int, values []float64) {
	copy(eq.terms[j], values)
	eq.mean[j], eq.spread[j] = standardizeInPlace(eq.terms[j])
	for k, other := range eq.terms {
		eq.products.row(max(j, k))[min(j, k)] = floats.Dot(eq.terms[j], other)
	}
}

// reweigh gives the products under the weights of Huber's loss. Most rows keep
// their whole weight, so it only takes off what the outliers lose.
func (eq *equations) reweigh(products triangle, residuals []float64) {
	bend := 2 * typicalSize(residuals)
	rows, losses := make([]int, 0, eq.rows/4), residuals[:0]
	for i, e := range residuals {
		if math.Abs(e) > bend {
			rows, losses = append(rows, i), append(losses, math.Sqrt(1-bend/math.Abs(e)))
		}
	}
	n := len(rows)
	eq.outliers = slices.Grow(eq.outliers[:0], n*len(eq.terms))[:n*len(eq.terms)]
	for j, term := range eq.terms {
		lost := eq.outliers[j*n:][:n]
		for i, row := range rows {
			lost[i] = losses[i] * term[row]
		}
		row := products.row(j)
		for k, whole := range eq.products.row(j) {
			row[k] = whole - floats.Dot(lost, eq.outliers[k*n:][:n])
		}
	}
}

// typicalSize is the mean of |v| once its outliers are capped: close to the
// median and as robust, without a sort. It is never zero.
func typicalSize(v []float64) float64 {
	size := math.Inf(1)
	for range 3 {
		sum := 0.0
		for _, r := range v {
			sum += min(math.Abs(r), 2*size)
		}
		size = sum / float64(max(len(v), 1))
	}
	return max(size, 1e-9)
}
