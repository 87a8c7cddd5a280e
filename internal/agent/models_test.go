package agent

import (
	"slices"
	"testing"
	"time"

	"qosd/series"
)

func TestWarmingTakesTheLatestIntervalsThatAreNew(t *testing.T) {
	var samples []series.Sample
	for i := range 10 {
		samples = append(samples, series.Sample{Time: time.Unix(int64(i), 0), Values: map[series.Name]float64{"a/cpu": float64(i)}})
	}
	whole := series.BlockOf(samples...)
	values := func(blocks []series.Block) (all []float64) {
		for _, b := range blocks {
			all = append(all, b.Columns["a/cpu"]...)
		}
		return all
	}
	for _, c := range []struct {
		name                 string
		seen, budget, latest int
	}{
		{"all are new", -1, 100 * leastValues, 10},
		{"the budget ends in an earlier block", -1, 5 * leastValues, 5},
		{"no budget still answers for the last", -1, 0, 1},
		{"some were seen", 3, 100 * leastValues, 6},
		{"all but the last were seen", 8, 100 * leastValues, 1},
		{"all were seen", 9, 100 * leastValues, 1},
	} {
		m := models{through: time.Unix(int64(c.seen), 0), budget: c.budget}
		earlier, latest := m.divide([]series.Block{whole.Slice(0, 4), whole.Slice(4, 9), whole.Slice(9, 10)})
		if got := values(latest); len(got) != c.latest || !slices.Equal(append(values(earlier), got...), whole.Columns["a/cpu"]) {
			t.Errorf("%s: got %v and then %v, want the last %d apart", c.name, values(earlier), got, c.latest)
		}
	}
}
