package incident

import (
	"math/rand/v2"
	"slices"
	"testing"

	"qosd/series"
)

func TestNthLowestAgreesWithSorting(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for size := 1; size < 60; size++ {
		values := make([]float64, size)
		for i := range values {
			values[i] = float64(random.IntN(1 + size%7*10)) // from all equal to few ties
		}
		for n, want := range slices.Sorted(slices.Values(values)) {
			reordered := slices.Clone(values)
			if got := nthLowest(reordered, n); got != want || slices.Max(reordered[:n+1]) != want {
				t.Fatalf("place %d of %v: got %v and the order %v, want %v", n, values, got, reordered, want)
			}
		}
	}
	if got := medianOf([]float64{9, 1, 4, 2}, series.HigherIsWorse); got != 3 {
		t.Errorf("the median of 9, 1, 4 and 2 is %v", got)
	}
}
