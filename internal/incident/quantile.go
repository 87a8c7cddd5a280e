package incident

import (
	"math"
	"slices"

	"qosd/series"
)

// collect appends the values of some rows to a buffer, leaving out the missing ones.
func collect(buffer []float64, at func(row int) float64, in rows) []float64 {
	for row := in.from; row < in.to; row++ {
		if v := at(row); !math.IsNaN(v) {
			buffer = append(buffer, v)
		}
	}
	return buffer
}

// quantile returns the value that a share of the values is no worse than, or NaN if there is none. It reorders them.
func quantile(values []float64, share float64, worse series.Direction) float64 {
	if len(values) == 0 {
		return math.NaN()
	}
	i := int(share * float64(len(values)))
	if worse == series.LowerIsWorse {
		i = len(values) - 1 - i
	}
	return nthLowest(values, i)
}

// medianOf returns the median, and reorders the values. Of only two it returns
// the worse, since a fault may have begun part of the way through the first interval.
func medianOf(values []float64, worse series.Direction) float64 {
	if n := len(values); n > 2 && n%2 == 0 {
		upper := nthLowest(values, n/2)
		return slices.Max(values[:n/2])/2 + upper/2
	}
	return quantile(values, 0.5, worse)
}

func median(at func(row int) float64, in rows) float64 {
	return medianOf(collect(make([]float64, 0, baselineLength), at, in), series.HigherIsWorse)
}

// nthLowest returns what values[n] would be after sorting, and leaves no higher value before
// it (Hoare's quickselect). Sorting each series instead would be a third of the time of Explain.
func nthLowest(values []float64, n int) float64 {
	for {
		pivot := values[len(values)/2]
		lower := moveToFront(values, func(v float64) bool { return v < pivot })
		if n < lower {
			values = values[:lower]
			continue
		}
		notHigher := lower + moveToFront(values[lower:], func(v float64) bool { return v <= pivot })
		if n < notHigher {
			return pivot
		}
		values, n = values[notHigher:], n-notHigher
	}
}

// moveToFront moves the values that pass a test before the others, and returns their number.
// It swaps every value, since a branch on noisy data would be mispredicted half the time.
func moveToFront(values []float64, test func(float64) bool) (n int) {
	for i, v := range values {
		values[i], values[n] = values[n], v
		step := 0
		if test(v) {
			step = 1
		}
		n += step
	}
	return n
}
