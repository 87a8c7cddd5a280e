package trainer

import (
	"math"
	"testing"
)

func TestQuantileGroveGivesTheShareOfEachOutcome(t *testing.T) {
	// The outcome is 10 in a tenth of the rows on the left, and in seven tenths on the right.
	var d Data
	for i := range 1000 {
		side, y := float64(i%2), 0.0
		if i/2%10 < 1+6*(i%2) {
			y = 10
		}
		d.X, d.Y = append(d.X, []float64{side}), append(d.Y, y)
	}
	g := Forest{Trees: 30, Rows: 300, MinLeaf: 5}.GrowQuantiles(d, []Prior{{Sign: 1}}, nil, 0)
	var weights [Levels]float64
	for side, want := range []float64{0.1, 0.7} {
		outcomes, p := g.Distribution([]float64{float64(side)}, &weights)
		if len(outcomes) != 2 || outcomes[1] != 10 || math.Abs(p[1]-want) > 0.03 || math.Abs(p[0]+p[1]-1) > 1e-9 {
			t.Errorf("side %d: got %v with %v, want 10 with %v", side, outcomes, p, want)
		}
	}
	against := Forest{Trees: 30, Rows: 300, MinLeaf: 5}.GrowQuantiles(d, []Prior{{Sign: -1}}, nil, 0)
	if _, p := against.Distribution([]float64{1}, &weights); math.Abs(p[1]-0.4) > 0.03 {
		t.Errorf("got %v from a column whose prior forbids the split, want the overall share of 0.4", p[1])
	}
}

func TestTreesThatKeepTheirSplitsTakeTheNewOutcomes(t *testing.T) {
	steps := func(low, high float64) (d Data) {
		for i := range 200 {
			d.X, d.Y = append(d.X, []float64{float64(i % 2)}), append(d.Y, low+(high-low)*float64(i%2))
		}
		return d
	}
	f, priors := Forest{Trees: 8, Rows: 200, MinLeaf: 5}, []Prior{{}}
	g := f.GrowQuantiles(steps(7, 3), priors, f.GrowQuantiles(steps(0, 10), priors, nil, 0), 6)
	var weights [Levels]float64
	if outcomes, p := g.Distribution([]float64{1}, &weights); outcomes[0] != 3 || math.Abs(p[0]-1) > 1e-9 {
		t.Errorf("got %v with %v, want 3 for certain", outcomes, p)
	}
}
