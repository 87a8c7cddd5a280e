package trainer

import (
	"math"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// table draws rows uniformly from the unit cube, with normal noise on the target.
func table(seed uint64, rows, columns int, noise float64, f func(x []float64) float64) Data {
	random := seeded(seed)
	var d Data
	for range rows {
		x := make([]float64, columns)
		for j := range x {
			x[j] = random.Float64()
		}
		d.X, d.Y = append(d.X, x), append(d.Y, f(x)+noise*random.NormFloat64())
	}
	return d
}

func rmseOn(m Model, d Data) float64 {
	sum := 0.0
	for i, x := range d.X {
		sum += math.Pow(m.Predict(x)-d.Y[i], 2)
	}
	return math.Sqrt(sum / float64(len(d.Y)))
}

func wave(x []float64) float64 { return math.Sin(4*x[0]) + 2*x[1]*x[1] }

type learnerCase struct {
	name    string
	learner Learner
	within  float64 // RMSE on the wave, whose standard deviation is 0.78
}

func learnerCases() []learnerCase {
	return []learnerCase{
		{"ridge", Ridge{}, 0.5},
		{"ann", ANN{Epochs: 300}, 0.08},
		{"robust ann", ANN{Epochs: 300, Robust: true}, 0.08},
		{"sized ann", SizedANN{ANN{Epochs: 150}}, 0.15},
		{"tree", Tree{}, 0.15},
		{"forest", Forest{Trees: 20}, 0.13},
		{"linear forest", Forest{Trees: 10, Linear: true}, 0.08},
		{"boost", Boost{}, 0.1},
		{"boost with patience", Boost{Patience: 10}, 0.1},
		{"kernel", Kernel{TuneRows: 60}, 0.03},
		{"projected kernel", Kernel{TuneRows: 60, Centres: 40}, 0.03},
		{"untuned kernel", Kernel{Steps: -1, Centres: 24}, 0.3},
	}
}

func TestLearnersGeneralize(t *testing.T) {
	train, test := table(1, 300, 4, 0.05, wave), table(2, 200, 4, 0, wave)
	for _, c := range learnerCases() {
		t.Run(c.name, func(t *testing.T) {
			if got := rmseOn(c.learner.Fit(train), test); !(got <= c.within) {
				t.Errorf("RMSE = %.3f, want at most %g", got, c.within)
			}
		})
	}
}

func TestLearnersRepeatAndLeaveDataAlone(t *testing.T) {
	d := table(1, 60, 3, 0.1, wave)
	for _, c := range learnerCases() {
		if a, b := rmseOn(c.learner.Fit(d), d), rmseOn(c.learner.Fit(d), d); a != b {
			t.Errorf("%s: two fits have errors %g and %g", c.name, a, b)
		}
		if diff := cmp.Diff(table(1, 60, 3, 0.1, wave), d); diff != "" {
			t.Fatalf("%s changed its data:\n%s", c.name, diff)
		}
	}
}

func TestLearnersCopeWithDegenerateData(t *testing.T) {
	collinear, times := Data{}, Data{}
	for i := range 40 {
		v := float64(i)
		collinear.X, collinear.Y = append(collinear.X, []float64{v, 2 * v, 7, 0}), append(collinear.Y, v)
		times.X, times.Y = append(times.X, []float64{1.7e9 + v}), append(times.Y, 1e10+v)
	}
	cases := map[string]struct {
		data   Data
		within float64
	}{
		"one row":         {Data{X: [][]float64{{1, 2}}, Y: []float64{3}}, 1e-9},
		"no columns":      {Data{X: [][]float64{{}, {}, {}}, Y: []float64{1, 2, 3}}, 0.83},
		"constant target": {Data{X: collinear.X, Y: slices.Repeat([]float64{-0.1}, 40)}, 1e-9},
		"equal rows":      {Data{X: [][]float64{{1}, {1}, {1}, {1}}, Y: []float64{0, 2, 0, 2}}, 1.2},
		"collinear":       {collinear, 2},
		"large offsets":   {times, 2},
	}
	for name, data := range cases {
		for _, c := range learnerCases() {
			if got := rmseOn(c.learner.Fit(data.data), data.data); !(got <= data.within) {
				t.Errorf("%s, %s: RMSE = %g, want at most %g", name, c.name, got, data.within)
			}
		}
	}
}

// BenchmarkOnline times the cheap settings on a window such as the daemon's.
func BenchmarkOnline(b *testing.B) {
	d := table(1, 300, 12, 0.1, wave)
	for name, l := range map[string]Learner{
		"ridge":  Ridge{},
		"ann":    ANN{Start: ANN{Hidden: 3}.Train(d), Robust: true},
		"tree":   Tree{MinLeaf: 8, Depth: 4},
		"forest": Forest{Trees: 8, Features: 4, MinLeaf: 3},
		"kernel": Kernel{Steps: -1, Centres: 16},
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				l.Fit(d)
			}
		})
	}
}

func TestRobustLearnersShrugOffOutliers(t *testing.T) {
	line := func(x []float64) float64 { return 1 + 2*x[0] - x[1] }
	train, test := table(1, 200, 2, 0.05, line), table(2, 100, 2, 0, line)
	for i := 0; i < 200; i += 20 {
		train.Y[i] += 20
	}
	for name, pair := range map[string][2]Learner{
		"ridge": {Ridge{}, Ridge{Reweights: -1}},
		"ann":   {ANN{Robust: true}, ANN{}},
	} {
		if robust, plain := rmseOn(pair[0].Fit(train), test), rmseOn(pair[1].Fit(train), test); robust > plain/8 {
			t.Errorf("%s: RMSE = %g, and %g with squared loss", name, robust, plain)
		}
	}
}
