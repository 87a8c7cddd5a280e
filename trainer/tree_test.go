package trainer

import (
	"math"
	"testing"
)

func TestTreeRecoversTwoPlanes(t *testing.T) {
	planes := func(x []float64) float64 {
		if x[0] > 0.5 {
			return 10 + 2*x[1]
		}
		return -3 * x[2]
	}
	m := Tree{}.Fit(table(1, 300, 4, 0.01, planes)).(*modelTree)
	if len(m.leaves) != 2 {
		t.Errorf("%d leaves, want 2", len(m.leaves))
	}
	for _, x := range [][]float64{{0.2, 0.1, 0.9, 0.5}, {0.8, 0.9, 0.1, 0.5}} {
		if got := m.Predict(x); math.Abs(got-planes(x)) > 0.02 {
			t.Errorf("at %v: got %g, want %g", x, got, planes(x))
		}
	}
	if got := m.Predict([]float64{0.8, 1e6, 0, 0}); got > 14 {
		t.Errorf("far outside the data: got %g, want little over 12", got)
	}
}

func TestTreeDoesNotFitNoise(t *testing.T) {
	zero := func([]float64) float64 { return 0 }
	if got := rmseOn(Tree{}.Fit(table(1, 300, 5, 1, zero)), table(2, 100, 5, 0, zero)); got > 0.3 {
		t.Errorf("RMSE = %g, want well under the noise of 1", got)
	}
}

func TestTreesHoldMoreRowsThanNodesCanCount(t *testing.T) {
	line := func(x []float64) float64 { return x[0] }
	if got := rmseOn(Forest{Trees: 1}.Fit(table(1, 70_000, 1, 0, line)), table(2, 100, 1, 0, line)); got > 0.05 {
		t.Errorf("RMSE = %g, want nearly 0", got)
	}
}

func TestTreesOfAForestDiffer(t *testing.T) {
	d := table(1, 50, 2, 0.1, wave)
	for _, f := range []Forest{{MinLeaf: 2}, {Linear: true}, {Greedy: true, Rows: 30}} {
		one, many := f, f
		one.Trees, many.Trees = 1, 7
		if a, b := rmseOn(one.Fit(d), d), rmseOn(many.Fit(d), d); !(b < a) {
			t.Errorf("%+v: RMSE = %g with one tree and %g with seven", f, a, b)
		}
	}
}

func TestClassifierLearnsEachLabelling(t *testing.T) {
	train, test := table(1, 400, 3, 0, wave), table(2, 200, 3, 0, wave)
	fit := Classifier{}.Prepare(train.X)
	for name, rule := range map[string]func(x []float64) bool{
		"corner": func(x []float64) bool { return x[0] > 0.6 && x[1] < 0.5 },
		"band":   func(x []float64) bool { return math.Abs(x[2]-0.5) < 0.2 },
		"none":   func([]float64) bool { return false },
	} {
		var labels []bool
		for _, x := range train.X {
			labels = append(labels, rule(x))
		}
		m, wrong := fit(labels), 0
		for _, x := range test.X {
			wrong += oneIf(m.Predict(x) > 0.5 != rule(x))
		}
		if wrong > 4 {
			t.Errorf("%s: %d of 200 wrong", name, wrong)
		}
	}
}

func TestBinOf(t *testing.T) {
	edges := []float32{0, 1, 2, 3, 4, 5, 6}
	for n := range len(edges) + 1 {
		for v := range 8 {
			if got := binOf(edges[:n], float32(v)); got != min(v, n) {
				t.Errorf("binOf(%v, %d) = %d", edges[:n], v, got)
			}
		}
	}
}
