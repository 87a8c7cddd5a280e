package fit

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"qosd/ensemble"
	"qosd/trainer"
)

// bounds returns the range that predictions keep to. A target that is never
// negative stays so, and one that piles up at an end, as at a timeout, stops there.
func bounds(y []float64) (low, high float64) {
	sorted := slices.Sorted(slices.Values(y))
	var runs []int // of equal values
	for i, v := range sorted {
		if i == 0 || v != sorted[i-1] {
			runs = append(runs, 0)
		}
		runs[len(runs)-1]++
	}
	low, high = math.Inf(-1), math.Inf(1)
	if sorted[0] >= 0 {
		low = 0
	}
	if len(runs) < 3 {
		return low, high
	}
	pile := 2 * slices.Max(runs[1:len(runs)-1])
	if runs[0] > pile {
		low = sorted[0]
	}
	if runs[len(runs)-1] > pile {
		high = sorted[len(sorted)-1]
	}
	return low, high
}

// inputScales is the scale of each input that a learner sees. Inputs beyond its length are hidden.
type inputScales []ensemble.Scale

// newInputScales keeps the first columns, and takes the logarithm of those that it makes clearly less skewed.
func newInputScales(x [][]float64, columns int) inputScales {
	v := make(inputScales, columns)
	plain, logs := make([]float64, len(x)), make([]float64, len(x))
	for j := range v {
		for i, row := range x {
			plain[i] = row[j]
		}
		scale, ok := ensemble.LogScale(plain)
		for i, value := range plain {
			logs[i] = scale.To(value)
		}
		if ok && math.Abs(stat.Skew(logs, nil))+0.2 < math.Abs(stat.Skew(plain, nil)) {
			v[j] = scale
		}
	}
	return v
}

func (v inputScales) apply(x []float64) []float64 {
	out := make([]float64, len(v))
	for j, scale := range v {
		out[j] = scale.To(x[j])
	}
	return out
}

// wrap returns a learner that scales its inputs first.
func (v inputScales) wrap(l trainer.Learner) trainer.Learner {
	return learnerFunc(func(d trainer.Data) trainer.Model {
		x := make([][]float64, len(d.X))
		for i, row := range d.X {
			x[i] = v.apply(row)
		}
		m := l.Fit(trainer.Data{X: x, Y: d.Y})
		return modelFunc(func(x []float64) float64 { return m.Predict(v.apply(x)) })
	})
}

type learnerFunc func(trainer.Data) trainer.Model

func (f learnerFunc) Fit(d trainer.Data) trainer.Model { return f(d) }

type modelFunc func([]float64) float64

func (f modelFunc) Predict(x []float64) float64 { return f(x) }

func constant(y float64) trainer.Model { return modelFunc(func([]float64) float64 { return y }) }
