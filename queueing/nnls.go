package queueing

import (
	"math"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/lapack/lapack64"
	"gonum.org/v1/gonum/mat"
)

// nnls minimises x'Ax/2 - b'x over x >= 0 for a positive definite A, by the
// active-set method of Lawson and Hanson. Since most answers are positive, it
// starts from a given x >= 0 and not from zero, and it updates x in place.
func nnls(a *mat.SymDense, b, x []float64) {
	var free []int
	for i, v := range x {
		if v > 0 {
			free = append(free, i)
		}
	}
	for range 3*len(x) + 3 {
		z, ok := solveSubset(a, b, free)
		if !ok {
			return
		}
		if blocked := stepTowards(x, z, free); blocked >= 0 {
			free = append(free[:blocked], free[blocked+1:]...)
			continue
		}
		next := steepest(a, b, x)
		if next < 0 {
			return
		}
		free = append(free, next)
	}
}

// solveSubset solves Az = b in the given variables, with the others at zero.
func solveSubset(a *mat.SymDense, b []float64, subset []int) (z []float64, ok bool) {
	if len(subset) == 0 {
		return nil, true
	}
	var part mat.SymDense
	part.SubsetSym(a, subset)
	z = make([]float64, len(subset))
	for k, i := range subset {
		z[k] = b[i]
	}
	factor, ok := lapack64.Potrf(part.RawSymmetric())
	if ok {
		lapack64.Potrs(factor, blas64.General{Rows: len(z), Cols: 1, Stride: 1, Data: z})
	}
	return z, ok
}

// stepTowards moves the free variables of x towards z until one of them reaches
// zero, and returns its position in free, or -1 if none did.
func stepTowards(x, z []float64, free []int) (blocked int) {
	step, blocked := 1.0, -1
	for k, i := range free {
		if z[k] < 0 && x[i]/(x[i]-z[k]) <= step {
			step, blocked = x[i]/(x[i]-z[k]), k
		}
	}
	for k, i := range free {
		x[i] = max(0, x[i]+step*(z[k]-x[i]))
	}
	if blocked >= 0 {
		x[free[blocked]] = 0
	}
	return blocked
}

// steepest returns the variable at zero that it pays most to raise, or -1.
func steepest(a *mat.SymDense, b, x []float64) int {
	best, bestGain := -1, 0.0
	for i := range x {
		if x[i] > 0 {
			continue
		}
		gain := b[i]
		for j, v := range x {
			gain -= a.At(i, j) * v
		}
		if gain > 1e-9*math.Abs(b[i]) && gain > bestGain {
			best, bestGain = i, gain
		}
	}
	return best
}
