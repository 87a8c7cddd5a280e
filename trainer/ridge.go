package trainer

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/floats"
)

// Ridge is linear regression with a penalty on the standardized weights, made
// robust by reweighting rows as Huber's loss does. A pass costs rows·columns²/2.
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
func (l *Linear) Predict(x []float64) float64 { return l.Intercept + floats.Dot(l.Weights, x) }

// Fit implements Learner. The model is a *Linear.
func (r Ridge) Fit(d Data) Model {
	s := standardizeData(d)
	n, p := s.rows, d.width()
	buf := make([]float64, 2*n+triangleSize(p+1))
	trust, scratch, gram := carve(&buf, n), carve(&buf, n), triangle(buf)
	floats.AddConst(1, trust)
	w := make([]float64, p+1) // the intercept is last
	for pass := countOr(r.Reweights, 2); ; pass-- {
		last := gram.row(p)
		for j := range p {
			floats.MulTo(scratch, trust, s.column(j))
			row := gram.row(j)
			for k := range row {
				row[k] = floats.Dot(scratch, s.column(k))
			}
			row[j] += cmp.Or(r.Penalty, 1)
			last[j], w[j] = floats.Sum(scratch), floats.Dot(scratch, s.y)
		}
		last[p], w[p] = floats.Sum(trust), floats.Dot(trust, s.y)
		gram.factor(p + 1)
		gram.solve(w)
		if pass == 0 {
			break
		}
		copy(trust, s.y)
		floats.AddConst(-w[p], trust)
		for j := range p {
			floats.AddScaled(trust, -w[j], s.column(j))
		}
		huberTrust(trust)
	}
	floats.Scale(s.ySpread, w)
	return &Linear{Intercept: s.yMean + s.toRaw(w[:p], w[p]), Weights: w[:p]}
}

// huberTrust replaces residuals by the weights that give Huber's loss.
func huberTrust(residuals []float64) {
	bend := 2 * typicalSize(residuals)
	for i, r := range residuals {
		residuals[i] = bend / max(math.Abs(r), bend)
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
