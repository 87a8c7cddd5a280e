package ensemble

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestSMAPE(t *testing.T) {
	for _, c := range [][3]float64{{1, 3, 0.5}, {0, 0, 0}, {0, 2, 1}, {-1, 1, 1}} {
		if got := SMAPE(c[0], c[1]); got != c[2] {
			t.Errorf("SMAPE(%v, %v) = %v, want %v", c[0], c[1], got, c[2])
		}
	}
}

func TestCentralPicksTheHeaviestGroup(t *testing.T) {
	// The median is the lone 5, which would be far from nearly every outcome.
	if got := Central([]float64{0, 0.1, 0.2, 5, 9, 14}, []float64{0.15, 0.15, 0.15, 0.15, 0.2, 0.2}); got > 0.2 {
		t.Errorf("got %v, want a point in the group near 0", got)
	}
}

func TestMixFollowsWhicheverModelIsRightNow(t *testing.T) {
	var m Mix
	rng := rand.New(rand.NewPCG(1, 1))
	weights := make([]float64, 3)
	for right := range 2 {
		for range 400 {
			outcome := rng.NormFloat64()
			answers := []float64{rng.NormFloat64(), rng.NormFloat64(), math.NaN()}
			answers[right] = outcome + 0.1*rng.NormFloat64()
			m.Observe(answers, m.Combine(answers, weights, 1), outcome)
		}
		if !(weights[right] > 0.9) || weights[2] != 0 {
			t.Errorf("got weights %.2f while model %d is right and model 2 silent", weights, right)
		}
	}
}

func TestMixSidesWithTheMajorityWhereModelsAreFarApart(t *testing.T) {
	var m Mix
	if got := m.Combine([]float64{0, 0.1, 0.2, 8}, make([]float64, 4), 1); !(got < 0.3) {
		t.Errorf("got %v, which no model believes", got)
	}
}
