package main

import (
	"math"
	"testing"
)

// The tests are a short run of the study, on the VM that has a database.
const (
	testIntervals = 120
	testSeconds   = 2500
)

func TestWhatIfIsWithinAFifthOfTheTruth(t *testing.T) {
	results, err := newBuiltIn(1, 0, testSeconds).study(testIntervals)
	if err != nil {
		t.Fatal(err)
	}
	for i, r := range results {
		if r.cases == 0 || math.Abs(r.worst) > 0.2 {
			t.Errorf("%s: the worst of %d services is off by %+.0f%%", trials()[i].name, r.cases, 100*r.worst)
		}
	}
}

func TestRecommendationIsEnoughAndNoMore(t *testing.T) {
	b := newBuiltIn(1, 0, testSeconds/2)
	history := train(b, testIntervals)
	for _, slack := range []float64{1.15, 2} {
		s, err := b.size(history, slack)
		if err != nil {
			t.Fatal(err)
		}
		if s.applied > 1 || s.smaller <= 1 {
			t.Errorf("at %+v the worst service takes %.2f of its objective, and with three vCPUs fewer %.2f", s.Recommended, s.applied, s.smaller)
		}
	}
}
