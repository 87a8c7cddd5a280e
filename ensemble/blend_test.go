package ensemble

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"

	"qosd/trainer"
)

func TestLeastOnSimplex(t *testing.T) {
	for _, c := range []struct {
		name       string
		gram, want []float64
	}{
		{"independent errors weigh by their inverse", []float64{1, 0, 0, 3}, []float64{0.75, 0.25}},
		{"the same error, only larger, gets no weight", []float64{4, 2, 2, 1}, []float64{0, 1}},
		{"no errors", []float64{0, 0, 0, 0}, []float64{1, 0}},
	} {
		if got := leastOnSimplex(c.gram, 2); !floats.EqualApprox(got, c.want, 1e-9) {
			t.Errorf("%s: weights = %v, want %v", c.name, got, c.want)
		}
	}
}

func TestBlendCancelsErrorsAndSkipsUselessParts(t *testing.T) {
	line := func(x []float64) float64 { return x[0] }
	s := NewStudy(system(1, 100, 1, line, line), Validation{})
	high, low := s.Learn(fixed{Intercept: 1, Weights: []float64{1}}), s.Learn(fixed{Intercept: -3, Weights: []float64{1}})
	useless := s.Learn(fixed{Weights: []float64{90}})
	useless.Model = func() Model { t.Error("a part without weight was fitted"); return analyticalModel }
	c := s.Blend(high, low, useless)
	if !floats.EqualApprox(c.Weights, []float64{0.75, 0.25, 0}, 1e-6) {
		t.Errorf("weights = %v, want [0.75 0.25 0]", c.Weights)
	}
	if got := c.Model()([]float64{5}, 0); math.Abs(got-5) > 1e-5 || c.Error > 1e-5 {
		t.Errorf("answer = %g with error %g, want 5 with none", got, c.Error)
	}
	if !s.ClearlyBetter(c, high) || s.ClearlyBetter(high, c) || s.ClearlyBetter(c, c) {
		t.Error("the blend alone should be clearly better than its part")
	}
}

func TestBoundedScaleKeepsPredictionsWithin(t *testing.T) {
	model := NewStudy(counting(20), Validation{}).On(Scale{}.Within(0, 30)).Learn(trainer.Ridge{}).Model()
	if low, high := model([]float64{-50}, 0), model([]float64{50}, 0); low != 0 || high != 30 {
		t.Errorf("answers = %g and %g, want 0 and 30", low, high)
	}
}
