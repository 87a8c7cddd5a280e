package report

import (
	"math"
	"testing"
	"time"

	"qosd/internal/capacity"
	"qosd/internal/fleet"
	"qosd/internal/slo"
)

func TestADipInAvailabilityFillsItsChart(t *testing.T) {
	track := fleet.Track{
		Series: "shop/cart/availability",
		Times:  []time.Time{time.Unix(0, 0), time.Unix(10, 0), time.Unix(20, 0), time.Unix(30, 0)},
		Values: []float64{1, 0.99, math.NaN(), 1},
	}
	got := draw(track, 0.999, func(at time.Time) float64 { return float64(at.Unix()) })
	want := Chart{Title: "availability of shop/cart", Top: "100%", Bottom: "99%", Path: "M0 0h1L10 100M30 0h1", Objective: "99.9%", ObjectiveY: 10}
	if got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestBudgetState(t *testing.T) {
	for remaining, want := range map[float64]string{0.25: "25% left", -0.02: "overspent by 2%", -1.6: "spent 2.6 times over"} {
		if got := (Budget{Budget: slo.Budget{Remaining: remaining}}).State(); got != want {
			t.Errorf("with %v left: got %q, want %q", remaining, got, want)
		}
	}
}

func TestAShortHistoryDoesNotRuleOutAShortage(t *testing.T) {
	to := time.Unix(1_800_000_000, 0)
	for days, want := range map[int]string{1: "No growth forecast", 14: "No shortage in sight"} {
		size := capacity.Recommendation{Basis: capacity.Basis{From: to.AddDate(0, 0, -days), To: to}}
		r := New([]fleet.Review{{From: to.Add(-time.Hour), To: to, Sizes: []capacity.Recommendation{size}}})
		if got := r.ahead().Title; got != want {
			t.Errorf("after %d days: got %q, want %q", days, got, want)
		}
	}
}
