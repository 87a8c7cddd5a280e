package ensemble

import (
	"math"
	"slices"
	"testing"

	"qosd/trainer"
)

// fixed is a learner that always gives the same line.
type fixed trainer.Linear

func (f fixed) Fit(trainer.Data) trainer.Model { return (*trainer.Linear)(&f) }

func plane() fixed { return fixed{Intercept: 6, Weights: []float64{0, 1}} }

func TestKNNPicksTheModelOfEachRegion(t *testing.T) {
	d := system(1, 400, 2, regional, ripple)
	for i := range d.X { // the second column's unit must not matter
		d.X[i][1] *= 1e6
	}
	s := NewStudy(d, Validation{})
	model := s.KNN(KNN{}, s.Learn(fixed{Intercept: 6, Weights: []float64{0, 1e-6}})).Model()
	for _, c := range []struct {
		name       string
		x0, answer float64
	}{
		{"analytical region", 0.2, -1},
		{"learner's region", 0.9, 6.5},
		{"no neighbour", 50, -1},
	} {
		if got := model([]float64{c.x0, 5e5}, -1); math.Abs(got-c.answer) > 1e-9 {
			t.Errorf("%s: got %g, want %g", c.name, got, c.answer)
		}
	}
}

func TestKNNChoosesItsCutoff(t *testing.T) {
	s := NewStudy(system(1, 200, 2, regional, ripple), Validation{})
	if got := s.KNN(KNN{Cutoffs: []float64{1e-6, 0.2}}, s.Learn(plane())).Cutoff; got != 0.2 {
		t.Errorf("cut-off = %g, want 0.2, since the other finds no neighbours", got)
	}
}

func TestKNNInTimeOrderLooksOnlyBack(t *testing.T) {
	held := func(last float64) []float64 {
		d := system(1, 60, 2, regional, ripple)
		d.Y[59] = last
		s := NewStudy(d, Validation{Ordered: true})
		return s.KNN(KNN{Cutoffs: []float64{1}}, s.Learn(plane())).Held
	}
	if !slices.Equal(held(-1e6), held(1e6)) {
		t.Error("the last target changes earlier predictions")
	}
}

func TestHyBoostFitsBetaAndEndsTheChain(t *testing.T) {
	biased := func(x []float64) float64 { return ripple(x) - 2*x[0] }
	s := NewStudy(system(1, 100, 2, ripple, biased), Validation{})
	c := s.HyBoost(fixed{Weights: []float64{4, 0}}, fixed{Weights: []float64{0, 0}}, trainer.Tree{})
	if len(c.Weights) != 1 || math.Abs(c.Weights[0]-0.5) > 1e-9 {
		t.Errorf("weights = %v, want [0.5]", c.Weights)
	}
	if e := testError(c, system(2, 100, 2, ripple, biased)); e > 1e-9 {
		t.Errorf("test error = %g, want 0", e)
	}
}

func TestHyBoostChainsLearners(t *testing.T) {
	biased := func(x []float64) float64 { return ripple(x) - 5*x[0] - math.Round(x[1]*3)*math.Round(x[0]) }
	s, test := NewStudy(system(1, 300, 2, ripple, biased), Validation{}), system(2, 200, 2, ripple, biased)
	one, two := s.HyBoost(trainer.Ridge{}), s.HyBoost(trainer.Ridge{}, trainer.Forest{Trees: 20})
	if a, b := testError(one, test), testError(two, test); len(two.Weights) != 2 || b > a/2 {
		t.Errorf("errors of one link and of %d = %g and %g, want the second to halve it", len(two.Weights), a, b)
	}
}

func TestHyBoostDistrustsALearnerThatMemorizesNoise(t *testing.T) {
	noisy := func(x []float64) float64 { return ripple(x) + math.Sin(1e6*x[0]) }
	c := NewStudy(system(1, 300, 2, noisy, ripple), Validation{}).HyBoost(trainer.Forest{Trees: 5})
	if len(c.Weights) > 0 && c.Weights[0] > 0.25 {
		t.Errorf("β = %g, want nearly 0", c.Weights[0])
	}
}

func TestHyBoostOnTheLogScaleLearnsAFactor(t *testing.T) {
	third := func(x []float64) float64 { return ripple(x) / 3 }
	d := system(1, 30, 2, ripple, third)
	scale, _ := LogScale(d.Y)
	c := NewStudy(d, Validation{}).On(scale).HyBoost(trainer.Ridge{})
	if got := c.Model()([]float64{0.5, 0.5}, 100); math.Abs(got-300) > 1e-6 {
		t.Errorf("got %g, want 300", got)
	}
}

func TestProbingTrainsOnlyWhereTheModelIsBad(t *testing.T) {
	var seen [][]float64
	s := NewStudy(system(1, 300, 2, regional, ripple), Validation{})
	c := s.Probing(Probing{Regressor: spy{&seen}, Cutoffs: []float64{5, 0.1}})
	if c.Cutoff != 0.1 {
		t.Errorf("cut-off = %g, want 0.1", c.Cutoff)
	}
	if good, bad := c.Model()([]float64{0.3, 0.5}, -1), c.Model()([]float64{0.8, 0.5}, -1); good != -1 || math.Abs(bad-6.5) > 0.01 {
		t.Errorf("answers = %g and %g, want -1 and 6.5", good, bad)
	}
	if low := slices.Min(slices.Concat(seen...)); low < 6 {
		t.Errorf("the regressor saw the good target %g", low)
	}
}

func TestProbingReusesTheGeneralCandidate(t *testing.T) {
	var seen [][]float64
	s := NewStudy(system(1, 300, 2, regional, ripple), Validation{Ordered: true, Rounds: 1})
	general := s.Learn(trainer.Tree{})
	s.Probing(Probing{Regressor: spy{&seen}, General: &general})
	if len(seen) != 1 {
		t.Errorf("%d fits for six cut-offs, want 1", len(seen))
	}
}

func TestProbingWithOneClass(t *testing.T) {
	zero, line := func([]float64) float64 { return 0 }, func(x []float64) float64 { return 1 + x[0] }
	for _, c := range []struct {
		name              string
		truth, analytical func([]float64) float64
		want              float64
	}{
		{"no bad rows", ripple, ripple, -1},
		{"no good rows", line, zero, 1.5},
		{"zeros, all right", zero, zero, -1},
		{"zeros, all wrong", zero, line, 0},
	} {
		s := NewStudy(system(1, 100, 2, c.truth, c.analytical), Validation{})
		if got := s.Probing(Probing{Regressor: trainer.Ridge{}}).Model()([]float64{0.5, 0.5}, -1); math.Abs(got-c.want) > 0.01 {
			t.Errorf("%s: got %g, want %g", c.name, got, c.want)
		}
	}
}

func TestProbingReadsLogarithms(t *testing.T) {
	p := prober{Study: NewStudy(Data{X: [][]float64{{}}, Y: []float64{0}, Analytical: []float64{math.Log(1.2)}}, Validation{})}
	p.options.Logs = true
	if !p.bad(0, 0.19) || p.bad(0, 0.21) {
		t.Error("1.2 against 1 is not taken as an error of 20%")
	}
}
