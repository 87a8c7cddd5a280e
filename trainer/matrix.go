package trainer

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/gonum"
)

// width returns the number of columns.
func (d Data) width() int {
	if len(d.X) == 0 {
		return 0
	}
	return len(d.X[0])
}

// Rows returns the rows with the given indices. It shares their cells with d.
func (d Data) Rows(rows []int) Data {
	out := Data{X: make([][]float64, len(rows)), Y: make([]float64, len(rows))}
	for k, i := range rows {
		out.X[k], out.Y[k] = d.X[i], d.Y[i]
	}
	return out
}

// sample returns at most limit rows, drawn without replacement and kept in order.
func (d Data) sample(limit int) Data {
	if len(d.Y) <= limit {
		return d
	}
	rows := seeded(0).Perm(len(d.Y))[:limit]
	slices.Sort(rows)
	return d.Rows(rows)
}

func sortedCopy(values []float64) []float64 {
	sorted := slices.Clone(values)
	slices.Sort(sorted)
	return sorted
}

func seeded(seed uint64) *rand.Rand {
	return rand.New(rand.NewPCG(seed, 0x9e3779b97f4a7c15))
}

// countOr reads an option that is a count: zero is the default, and a negative count is none.
func countOr(option, standard int) int {
	return max(cmp.Or(option, standard), 0)
}

// standardized is a training set by columns, each with mean 0 and variance 1.
// A constant column is all zeros, and its spread is 0.
type standardized struct {
	rows           int
	cells, y       []float64
	mean, spread   []float64
	yMean, ySpread float64
	*scratch       // that holds them
}

func standardizeData(d Data) standardized {
	n, p := len(d.Y), d.width()
	memory := borrow(n*p + n + 2*p)
	buf := memory.values
	s := standardized{scratch: memory, rows: n, cells: carve(&buf, n*p), y: carve(&buf, n), mean: carve(&buf, p), spread: buf}
	for i, row := range d.X {
		for j, v := range row {
			s.cells[j*n+i] = v
		}
	}
	for j := range p {
		s.mean[j], s.spread[j] = standardizeInPlace(s.column(j))
	}
	copy(s.y, d.Y)
	s.yMean, s.ySpread = standardizeInPlace(s.y)
	return s
}

func (s *standardized) column(j int) []float64 { return s.cells[j*s.rows : (j+1)*s.rows] }

// toRaw turns the weights and bias of a sum over the standardized columns into
// those of the same sum over the original columns.
func (s *standardized) toRaw(weights []float64, bias float64) float64 {
	for j, spread := range s.spread {
		weights[j] *= reciprocal(spread)
	}
	return bias - floats.Dot(weights, s.mean)
}

// standardizeInPlace treats a spread at the level of rounding error as none.
func standardizeInPlace(v []float64) (mean, spread float64) {
	if len(v) == 0 {
		return 0, 0
	}
	mean = floats.Sum(v) / float64(len(v))
	floats.AddConst(-mean, v)
	spread = math.Sqrt(floats.Dot(v, v) / float64(len(v)))
	if spread <= 1e-12*math.Abs(mean) {
		spread = 0
	}
	floats.Scale(reciprocal(spread), v)
	return mean, spread
}

// dot is for a single row, which floats.Dot would move to the heap.
func dot(weights, x []float64) (sum float64) {
	for j, v := range x[:len(weights)] {
		sum += weights[j] * v
	}
	return sum
}

// reciprocal returns 1/v, or 0 for 0.
func reciprocal(v float64) float64 {
	if v == 0 {
		return 0
	}
	return 1 / v
}

// triangle is the lower half of a symmetric matrix, packed by rows.
type triangle []float64

func triangleSize(n int) int { return n * (n + 1) / 2 }

// row returns the i+1 cells of row i.
func (t triangle) row(i int) []float64 { return t[triangleSize(i):triangleSize(i+1)] }

// cholesky is L, where a matrix is L·Lᵀ. Unlike a mat.Cholesky, it estimates no condition number.
type cholesky blas64.Triangular

// factor factors the first n rows into n·n values of scratch. If rounding has
// made them indefinite, it raises their diagonal by as little as will do.
func (t triangle) factor(n int, scratch []float64) cholesky {
	l := cholesky{Uplo: blas.Lower, Diag: blas.NonUnit, N: n, Stride: max(n, 1), Data: scratch}
	for raise := 0.0; ; raise = max(1e-12, 100*raise) {
		for i := range n {
			copy(scratch[i*n:], t.row(i))
			scratch[i*n+i] += raise * max(scratch[i*n+i], 1e-80)
		}
		// At the learners' sizes, the unblocked routine takes half the time of Dpotrf.
		if (gonum.Implementation{}).Dpotf2(l.Uplo, n, scratch, l.Stride) || raise >= 1 {
			return l
		}
	}
}

// solve replaces b by the solution of L·Lᵀ·x = b.
func (l cholesky) solve(b []float64) {
	x := blas64.Vector{N: l.N, Inc: 1, Data: b}
	blas64.Trsv(blas.NoTrans, blas64.Triangular(l), x)
	blas64.Trsv(blas.Trans, blas64.Triangular(l), x)
}

// invertInto writes the matrix's inverse, and spoils l.
func (l cholesky) invertInto(t triangle) {
	gonum.Implementation{}.Dpotri(l.Uplo, l.N, l.Data, l.Stride)
	for i := range l.N {
		copy(t.row(i), l.Data[i*l.N:])
	}
}
