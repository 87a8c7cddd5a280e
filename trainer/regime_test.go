package trainer

import (
	"math"
	"testing"
)

// twoRegimes is calm at 0 until the first two columns add up to more than 1, and overloaded at 5 beyond.
func twoRegimes(rows int) Data {
	var d Data
	rng := seeded(9)
	for range rows {
		x, y := []float64{rng.NormFloat64(), rng.NormFloat64(), rng.NormFloat64()}, 0.1*rng.NormFloat64()
		if x[0]+x[1] > 1 {
			y += 5
		}
		d.X, d.Y = append(d.X, x), append(d.Y, y)
	}
	return d
}

func TestRegimeSeparatesCalmFromOverload(t *testing.T) {
	m := Regime{Priors: []Prior{{1, 1}, {1, 1}, {0, 1}}}.Fit(twoRegimes(300))
	if calm, overloaded := m.Predict([]float64{-1, -1, 0}), m.Predict([]float64{2, 2, 0}); math.Abs(calm) > 0.5 || math.Abs(overloaded-5) > 0.7 {
		t.Errorf("got %v when calm and %v when overloaded, want 0 and 5", calm, overloaded)
	}
}

func TestRegimeNeverGoesAgainstItsPrior(t *testing.T) {
	m := Regime{Priors: []Prior{{-1, 1}, {1, 1}, {0, 1}}}.Fit(twoRegimes(300))
	if low, high := m.Predict([]float64{-2, 1, 0}), m.Predict([]float64{2, 1, 0}); high > low {
		t.Errorf("the answer rose from %v to %v with an input that can only lower it", low, high)
	}
}

func TestRegimeOnAConstant(t *testing.T) {
	m := Regime{Priors: []Prior{{1, 1}}}.Fit(Data{X: [][]float64{{1}, {1}, {2}}, Y: []float64{4, 4, 4}})
	if got := m.Predict([]float64{9}); !(math.Abs(got-4) < 1e-6) {
		t.Errorf("got %v, want 4", got)
	}
}
