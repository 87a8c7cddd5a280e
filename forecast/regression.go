package forecast

import "math"

// terms are what a forecast is a weighted sum of. See Rate.terms.
type terms [11]float32

// Regression learns the weights of the terms for one horizon. It is a Kalman
// filter over weights that drift slowly, which distrusts outliers.
type Regression struct {
	Weights     terms
	Uncertainty [len(terms{}) * (len(terms{}) + 1) / 2]float32 // the lower half of their covariance, by rows
	Noise       float32                                        // the mean square of recent errors
	Count       int
}

const (
	priorVariance = 0.1
	driftVariance = 1e-5
)

func newRegression(prior terms) Regression {
	r := Regression{Weights: prior}
	for i := range r.Weights {
		r.row(i)[i] = priorVariance
	}
	return r
}

func (r *Regression) row(i int) []float32 { return r.Uncertainty[i*(i+1)/2:][:i+1] }

func (a *terms) dot(b *terms) (sum float32) {
	for i, v := range a {
		sum += v * b[i]
	}
	return sum
}

func (r *Regression) observe(x *terms, y float32) {
	e := y - r.Weights.dot(x)
	r.Count++
	pace := max(0.02, 1/float32(r.Count))
	r.Noise += pace * (min(e*e, 9*r.Noise+pace*e*e) - r.Noise)
	var gain terms
	for i := range gain {
		row := r.row(i)
		for j, c := range row[:i] {
			gain[i], gain[j] = gain[i]+c*x[j], gain[j]+c*x[i]
		}
		gain[i] += row[i] * x[i]
	}
	// The variance of a Student law's weight on this error.
	spread := max(gain.dot(x), 0) + (r.Noise+e*e)/2 + 1e-6
	if math.IsInf(float64(spread), 0) {
		return
	}
	inverse := 1 / spread
	for i, g := range gain {
		r.Weights[i] += g * inverse * e
		row := r.row(i)
		for j := range row {
			row[j] -= g * gain[j] * inverse
		}
		row[i] = max(row[i], 0)
		if row[i] < priorVariance {
			row[i] += driftVariance
		}
	}
}
