package main

import (
	"math"
	"testing"

	"qosd/internal/capacity"
	"qosd/series"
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
		if r.cases == 0 || !(math.Abs(r.worst) <= 0.2) {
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
		if !(s.applied <= 1 && s.smaller > 1) {
			t.Errorf("at %+v the worst service takes %.2f of its objective, and with three vCPUs fewer %.2f", s.Recommended, s.applied, s.smaller)
		}
	}
}

func TestAdviceForRandomDaysAddsNoMissesAndWastesLittle(t *testing.T) {
	features := map[string]bool{}
	for seed := range uint64(14) {
		d := newRandomDay(seed)
		f, err := d.follow()
		if err != nil || !f.Feasible || f.harmful || f.short || f.wasteful {
			t.Errorf("day %d, with %q: %v, %+v", seed, d.features, err, f)
		}
		for _, feature := range d.features {
			features[feature] = true
		}
	}
	for _, feature := range []string{"bursts", "mix", "batch", "weekend", "closed loop", "too small", "p95"} {
		if !features[feature] {
			t.Errorf("no day had %s", feature)
		}
	}
}

// A peak that only just stays below the limit on a Friday moves the date by most of a week, so only the band must always hold.
func TestDatesAreMostlyWithinFifteenPercentOfTheTimeLeft(t *testing.T) {
	const histories = 4
	for _, what := range []string{series.CPU, series.Memory, capacity.MissedObjective} {
		if d := studyDates(what, histories); !(d.errors[histories-2] <= 0.15 && d.errors[histories-1] <= 0.3) || d.covered < histories || d.spurious > 0 {
			t.Errorf("%s: %+v", what, d)
		}
	}
}
