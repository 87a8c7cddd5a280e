package trainer

import (
	"math"
	"testing"
)

// plantedARMAX follows y(t) = 1 + 0.5·y(t-1) - 0.3·y(t-2) + 2·x(t) - x(t-1) + e(t) + theta·e(t-1), beside an input that does nothing.
func plantedARMAX(rows int, theta float64) Data {
	rng := seeded(7)
	d := Data{X: [][]float64{{0, 0}, {0, 0}}, Y: []float64{1, 1}}
	before := 0.0
	for t := 2; t < rows; t++ {
		x, e := []float64{rng.NormFloat64(), rng.NormFloat64()}, 0.2*rng.NormFloat64()
		d.X = append(d.X, x)
		d.Y = append(d.Y, 1+0.5*d.Y[t-1]-0.3*d.Y[t-2]+2*x[0]-d.X[t-1][0]+e+theta*before)
		before = e
	}
	return d
}

func TestARMAXRecoversPlantedCoefficients(t *testing.T) {
	for _, theta := range []float64{0, 0.3} {
		f := ARMAX{Order: 2, Ridge: Ridge{Penalty: 0.01}}.Train(plantedARMAX(4000, theta))
		want := []float64{2, 0, -1, 0, 0.5, -0.3, theta}
		for i, w := range want {
			if math.Abs(f.Linear.Weights[i]-w) > 0.06 {
				t.Fatalf("theta %v: got weights %.3f, want %v", theta, f.Linear.Weights, want)
			}
		}
		if math.Abs(f.Linear.Intercept-1) > 0.06 {
			t.Errorf("theta %v: got intercept %v, want 1", theta, f.Linear.Intercept)
		}
	}
}

func TestARMAXSearchFindsTheOrderAndCarriesOn(t *testing.T) {
	d := plantedARMAX(800, 0)
	f := ARMAX{}.Search(Data{X: d.X[:600], Y: d.Y[:600]})
	if f.Order != 2 || !f.Valid(2) || f.Valid(3) {
		t.Fatalf("got order %d for %d inputs, want 2 for 2", f.Order, f.Inputs)
	}
	sum := 0.0
	for i := 600; i < 800; i++ {
		sum += math.Abs(f.Observe(d.X[i], d.Y[i]))
	}
	if sum/200 > 0.2 {
		t.Errorf("mean error on new rows is %v; the noise alone gives 0.16", sum/200)
	}
}

func TestARMAXWithoutInputsOrVariation(t *testing.T) {
	for _, rows := range []int{1, 2, 30} {
		d := Data{X: make([][]float64, rows), Y: make([]float64, rows)}
		for i := range d.Y {
			d.Y[i] = 3
		}
		if got := (ARMAX{}).Search(d).Predict(nil); math.Abs(got-3) > 1e-9 {
			t.Errorf("%d rows: got %v, want 3", rows, got)
		}
	}
}

func TestARMAXRowByRowEndsWhereARefitDoes(t *testing.T) {
	d, a := plantedARMAX(1000, 0), ARMAX{Order: 2, Ridge: Ridge{Penalty: 0.01}}
	f, want := a.Train(Data{X: d.X[:25], Y: d.Y[:25]}), a.Train(d).Linear.Weights
	for i := 25; i < len(d.Y); i++ {
		f.Observe(d.X[i], d.Y[i])
	}
	for i, w := range want[:len(want)-1] {
		if math.Abs(f.Linear.Weights[i]-w) > 0.02 {
			t.Fatalf("got weights %.3f, want %.3f", f.Linear.Weights, want)
		}
	}
}

// papersARMAX is the paper's case: 700 intervals of 56 inputs, at order 2.
func papersARMAX() (ARMAX, Data) {
	d, rng := plantedARMAX(700, 0), seeded(8)
	for i := range d.X {
		for range 54 {
			d.X[i] = append(d.X[i], rng.NormFloat64())
		}
	}
	return ARMAX{Order: 2}, d
}

func BenchmarkARMAXUpdate(b *testing.B) {
	a, d := papersARMAX()
	f := a.Train(d)
	for i := 0; b.Loop(); i = (i + 1) % len(d.Y) {
		f.Observe(d.X[i], d.Y[i])
	}
}

func BenchmarkARMAXRefit(b *testing.B) {
	a, d := papersARMAX()
	for b.Loop() {
		a.Train(d)
	}
}
