package ensemble

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"qosd/trainer"
)

// system draws rows from the unit cube, with the truth as target and a model of it.
func system(seed uint64, rows, columns int, truth, analytical func(x []float64) float64) Data {
	random := rand.New(rand.NewPCG(seed, 0))
	var d Data
	for range rows {
		x := make([]float64, columns)
		for j := range x {
			x[j] = random.Float64()
		}
		d.X, d.Y, d.Analytical = append(d.X, x), append(d.Y, truth(x)), append(d.Analytical, analytical(x))
	}
	return d
}

func testError(c Candidate, d Data) float64 {
	sum := 0.0
	for i, x := range d.X {
		sum += math.Pow(c.Model()(x, d.Analytical[i])-d.Y[i], 2)
	}
	return math.Sqrt(sum / float64(len(d.Y)))
}

// ripple is hard for a line to learn, and the analytical models below know it.
func ripple(x []float64) float64 { return 3 + math.Sin(20*x[1]) }

// regional is the ripple where x[0] is small, and a plane elsewhere.
func regional(x []float64) float64 {
	if x[0] > 0.6 {
		return 6 + x[1]
	}
	return ripple(x)
}

// spy records the rows that a learner is given, by their targets.
type spy struct{ seen *[][]float64 }

func (s spy) Fit(d trainer.Data) trainer.Model {
	*s.seen = append(*s.seen, slices.Clone(d.Y))
	return trainer.Ridge{}.Fit(d)
}

func counting(rows int) Data {
	var d Data
	for i := range rows {
		d.X, d.Y, d.Analytical = append(d.X, []float64{float64(i)}), append(d.Y, float64(i)), append(d.Analytical, 0)
	}
	return d
}

func TestStratifiedFoldsShareTheTargetsEvenly(t *testing.T) {
	s := NewStudy(counting(50), Validation{})
	if got := slices.Sorted(slices.Values(s.HeldRows())); !slices.Equal(got, allRows(50)) {
		t.Fatalf("held rows = %v, want each once", got)
	}
	for _, f := range s.folds {
		for k, i := range f.test {
			if i/5 != k || slices.Contains(f.train, i) {
				t.Fatalf("fold tests %v and trains on %v, want one unseen row of every five", f.test, f.train)
			}
		}
	}
}

func TestCopiesOfARowShareAFold(t *testing.T) {
	d := counting(20)
	d.X, d.Y = append(d.X, d.X...), append(d.Y, d.Y...)
	for _, f := range NewStudy(d, Validation{}).folds {
		for _, i := range f.test {
			if slices.Contains(f.train, (i+20)%40) {
				t.Errorf("row %d is tested by a model that saw its copy", i)
			}
		}
	}
}

func TestOrderedValidationTrainsOnThePast(t *testing.T) {
	var seen [][]float64
	d := counting(8)
	s := NewStudy(d, Validation{Ordered: true, Folds: 4, Rounds: 2})
	c := s.Learn(spy{&seen})
	c.Model()
	c.Model()
	if want := [][]float64{d.Y[:4], d.Y[:6], d.Y}; !slices.EqualFunc(seen, want, slices.Equal) {
		t.Errorf("trained on %v, want %v", seen, want)
	}
	if want := []int{4, 5, 6, 7}; !slices.Equal(s.HeldRows(), want) {
		t.Errorf("held rows = %v, want %v", s.HeldRows(), want)
	}
}

func TestErrors(t *testing.T) {
	d := Data{X: [][]float64{{0}, {1}}, Y: []float64{1, 7}, Analytical: []float64{0, 0}}
	if got := NewStudy(d, Validation{}).Analytical().Error; got != 5 {
		t.Errorf("RMSE = %g, want 5", got)
	}
	if got := NewStudy(d, Validation{Absolute: true}).Analytical().Error; got != 4 {
		t.Errorf("mean absolute error = %g, want 4", got)
	}
}

func TestLogScale(t *testing.T) {
	for _, values := range [][]float64{{0.001, 5, 1e6}, {0, 2, 30}} {
		scale, ok := LogScale(values)
		for _, v := range values {
			if got := scale.From(scale.To(v)); !ok || math.Abs(got-v) > 1e-9*(1+v) {
				t.Errorf("%g comes back as %g (ok = %t)", v, got, ok)
			}
		}
		if v := scale.To(-1) + scale.From(1e9); math.IsNaN(v) || math.IsInf(v, 0) {
			t.Errorf("values beyond %v give %g", values, v)
		}
	}
	for _, values := range [][]float64{{-1, 2}, {0, 0}, nil} {
		if _, ok := LogScale(values); ok {
			t.Errorf("%v has a log scale", values)
		}
	}
}

func TestEnsemblesCopeWithFewRowsAndZeros(t *testing.T) {
	for rows := 1; rows < 8; rows++ {
		for _, v := range []Validation{{}, {Ordered: true, Folds: 4, Rounds: 1, Absolute: true}} {
			s := NewStudy(counting(rows), v)
			ridge := s.Learn(trainer.Ridge{})
			for i, c := range []Candidate{
				ridge, s.Blend(ridge, s.Analytical()), s.KNN(KNN{}, ridge), s.HyBoost(trainer.Ridge{}, trainer.Tree{}),
				s.Probing(Probing{Regressor: trainer.Ridge{}}), s.Probing(Probing{General: &ridge}),
			} {
				if y := c.Model()([]float64{2}, 0) + c.Error; math.IsNaN(y) || math.IsInf(y, 0) {
					t.Errorf("%d rows, %+v: candidate %d gives %g", rows, v, i, y)
				}
			}
		}
	}
}

// BenchmarkOnline times the cheap settings on a window such as the daemon's.
func BenchmarkOnline(b *testing.B) {
	s := NewStudy(system(1, 300, 12, regional, ripple), Validation{Ordered: true, Folds: 4, Rounds: 1, Absolute: true})
	ridge := s.Learn(trainer.Ridge{})
	probing := Probing{Classifier: trainer.Classifier{Depth: 2, Bins: 8}, Cutoffs: []float64{0.1, 0.4}, General: &ridge}
	for name, fit := range map[string]func() Candidate{
		"learn":   func() Candidate { return s.Learn(trainer.Ridge{}) },
		"knn":     func() Candidate { return s.KNN(KNN{Rows: 40}, ridge) },
		"hyboost": func() Candidate { return s.HyBoost(trainer.Ridge{}) },
		"probing": func() Candidate { return s.Probing(probing) },
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				fit().Model()
			}
		})
	}
}
