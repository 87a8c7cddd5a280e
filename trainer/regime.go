package trainer

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Regime fits a service that is either calm or overloaded: a weighted sum of the
// inputs, the pressure, moves the target along an S-curve from one level to the
// other. What queueing theory knows in advance, that some inputs can only make
// things worse, is its prior, so it is useful after a few dozen rows.
type Regime struct {
	Priors []Prior // one for each column
}

// Prior is what is believed of a column before any row is seen.
type Prior struct {
	Sign     float64 // 1 if the target can only rise with it, -1 if only fall, 0 if unknown
	Strength float64 // how much it may matter, where 1 is usual
}

// Pressure is a fitted Regime.
type Pressure struct {
	mean, scale, weights []float64
	bias, floor, span    float64
}

const (
	regimePasses = 5
	regimeSweeps = 20
	settled      = 0.002 // the largest step of a weight that ends the sweeps
	regimeClip   = 3     // standard deviations, beyond which an input counts no more
	priorSpread  = 0.14  // of a weight on a standardized column
	priorMean    = 0.05
)

// Fit implements Learner. The model is a *Pressure.
func (r Regime) Fit(d Data) Model { return r.Train(d) }

// Train runs Gauss-Newton on a Student loss.
func (r Regime) Train(d Data) *Pressure {
	s := standardizeData(d)
	defer s.release()
	n, p := s.rows, d.width()
	for i, v := range s.cells {
		s.cells[i] = clipped(v)
	}
	sorted := sortedCopy(d.Y)
	low, high := sorted[n/20], sorted[n-1-n/20]
	margin := (high-low)/16 + 1e-9
	m := &Pressure{mean: slices.Clone(s.mean), scale: slices.Clone(s.spread), weights: make([]float64, p), floor: low - margin}
	m.span = sorted[n-1-n/200] + 2*margin - m.floor
	middle := (sorted[n/2] + margin - m.floor) / m.span
	m.bias = math.Log(middle / (1 - middle))
	for j, prior := range r.Priors {
		m.scale[j], m.weights[j] = reciprocal(m.scale[j]), priorMean*prior.Sign*prior.Strength
	}
	memory := borrow(5*n + p*p + 2*p)
	defer memory.release()
	buf := memory.values
	index, residual, trust, scratch, slope := carve(&buf, n), carve(&buf, n), carve(&buf, n), carve(&buf, n), carve(&buf, n)
	for pass := range regimePasses {
		clear(index)
		for j, w := range m.weights {
			floats.AddScaled(index, w, s.column(j))
		}
		for i, y := range d.Y {
			fitted, derivative := m.curve(index[i] + m.bias)
			residual[i], slope[i] = y-fitted, max(derivative, m.span/50)
		}
		noise := 1.2 * typicalSize(residual)
		if pass < 2 {
			// Until the curve has been drawn up to them, the overloaded rows must not pass for outliers.
			noise = max(noise, floats.Norm(residual, 2)/math.Sqrt(float64(n)))
		}
		for i, e := range residual {
			trust[i] = slope[i] * slope[i] / (noise*noise + e*e/2)
			index[i] += m.bias + e/slope[i]
		}
		r.descend(m, &s, index, trust, scratch, buf)
	}
	return m
}

// descend solves the weighted least squares for the goal by coordinate descent,
// which keeps each weight on the side of zero that its prior allows.
func (r Regime) descend(m *Pressure, s *standardized, goal, trust, scratch, buf []float64) {
	p, total := len(m.weights), floats.Sum(trust)
	level := floats.Dot(trust, goal) / total
	gram, centres, pull := carve(&buf, p*p), carve(&buf, p), buf
	for j, prior := range r.Priors {
		floats.MulTo(scratch, trust, s.column(j))
		centres[j] = floats.Sum(scratch) / total
		for k := range j + 1 {
			v := floats.Dot(scratch, s.column(k)) - total*centres[j]*centres[k]
			gram[j*p+k], gram[k*p+j] = v, v
		}
		precision := 1 / (priorSpread * priorSpread * prior.Strength * prior.Strength)
		gram[j*p+j] += precision
		pull[j] = floats.Dot(scratch, goal) - total*centres[j]*level + precision*priorMean*prior.Sign*prior.Strength
	}
	// From here on, pull is what the weights leave of it.
	for j := range pull {
		pull[j] -= floats.Dot(gram[j*p:(j+1)*p], m.weights)
	}
	for sweep, moved := 0, math.Inf(1); sweep < regimeSweeps && moved > settled; sweep++ {
		moved = 0
		for j, prior := range r.Priors {
			w := m.weights[j] + pull[j]/gram[j*p+j]
			if w*prior.Sign < 0 {
				w = 0
			}
			if step := w - m.weights[j]; step != 0 {
				floats.AddScaled(pull, -step, gram[j*p:(j+1)*p])
				m.weights[j], moved = w, max(moved, math.Abs(step))
			}
		}
	}
	m.bias = level - floats.Dot(centres, m.weights)
}

func clipped(v float64) float64 { return max(-regimeClip, min(v, regimeClip)) }

func (m *Pressure) curve(pressure float64) (y, derivative float64) {
	share := 1 / (1 + math.Exp(-pressure))
	return m.floor + m.span*share, m.span * share * (1 - share)
}

// Predict implements Model.
func (m *Pressure) Predict(x []float64) float64 {
	pressure := m.bias
	for j, w := range m.weights {
		pressure += w * clipped((x[j]-m.mean[j])*m.scale[j])
	}
	y, _ := m.curve(pressure)
	return y
}
