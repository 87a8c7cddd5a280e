package trainer

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/floats"
)

// Kernel is Gaussian process regression with a Matérn 5/2 kernel. Each column has
// its own length scale and, if it is never negative, its own Box-Cox power, so that
// the process finds for itself which columns matter and which act by their logarithm.
//
// Tuning costs about Steps·TuneRows³/4. The fit is exact up to Centres rows, at rows³/6;
// beyond that it projects all rows on Centres of them, at rows·Centres².
// Kernel{Steps: -1, Centres: 16} takes a fraction of a millisecond on 300 rows.
type Kernel struct {
	Steps    int     // of tuning; default 24, negative for none
	Noise    float64 // that tuning starts from, as a share of the signal's variance; default 0.05
	TuneRows int     // default 250
	Centres  int     // default 600
}

// Process is a fitted Kernel.
type Process struct {
	tuning  tuning
	centres []float64 // warped rows
	weights []float64
	mean    float64
}

// Fit implements Learner. The model is a *Process.
func (k Kernel) Fit(d Data) Model { return k.Train(d) }

// Train fits the process.
func (k Kernel) Train(d Data) *Process {
	p := &Process{tuning: newTuning(d, cmp.Or(k.Noise, 0.05))}
	if steps := countOr(k.Steps, 24); steps > 0 && len(d.Y) > 2 {
		p.tuning.improve(d.sample(cmp.Or(k.TuneRows, 250)), steps)
	}
	centres := d.sample(cmp.Or(k.Centres, 600))
	m, width := len(centres.Y), d.width()
	p.centres, p.weights = make([]float64, m*width), make([]float64, m)
	p.mean = floats.Sum(d.Y) / float64(max(len(d.Y), 1))
	gram := make(triangle, triangleSize(m))
	for i, x := range centres.X {
		p.similarities(gram.row(i), p.tuning.warp(p.centres[i*width:i*width], x))
	}
	if m == len(d.Y) {
		p.solveExactly(gram, d.Y)
	} else {
		p.project(gram, d)
	}
	return p
}

func (p *Process) solveExactly(gram triangle, y []float64) {
	noise := p.tuning.noise()
	for i := range y {
		gram.row(i)[i] += noise
		p.weights[i] = y[i] - p.mean
	}
	gram.factor(len(y), make([]float64, len(y)*len(y))).solve(p.weights)
}

// project solves (KᵀK + noise·G)·w = Kᵀy, where K holds the similarities of the
// rows to the centres and G those among the centres: the subset of regressors.
func (p *Process) project(gram triangle, d Data) {
	const block = 128 // rows at a time, to stay in the cache
	m := len(p.weights)
	for i := range m {
		gram.row(i)[i] += 1e-6
	}
	floats.Scale(p.tuning.noise(), gram)
	buf := make([]float64, m*block+m+d.width())
	byCentre, k, u := carve(&buf, m*block), carve(&buf, m), buf
	for from := 0; from < len(d.Y); from += block {
		n := min(block, len(d.Y)-from)
		for i := range n {
			p.similarities(k, p.tuning.warp(u[:0], d.X[from+i]))
			floats.AddScaled(p.weights, d.Y[from+i]-p.mean, k)
			for c, v := range k {
				byCentre[c*n+i] = v
			}
		}
		for a := range m {
			row := gram.row(a)
			for b := range row {
				row[b] += floats.Dot(byCentre[a*n:(a+1)*n], byCentre[b*n:(b+1)*n])
			}
		}
	}
	gram.factor(m, make([]float64, m*m)).solve(p.weights)
}

// similarities fills k with the kernel between a warped row and the first centres.
func (p *Process) similarities(k, u []float64) {
	for c := range k {
		k[c], _ = matern(u, p.centres[c*len(u):])
	}
}

// Predict implements Model.
func (p *Process) Predict(x []float64) float64 {
	var buf [32]float64
	u, y := p.tuning.warp(buf[:0], x), p.mean
	for c, w := range p.weights {
		k, _ := matern(u, p.centres[c*len(u):])
		y += w * k
	}
	return y
}

// matern returns the kernel between u and the start of v, and the factor f for which ∂k/∂u = -f·(u-v).
func matern(u, v []float64) (k, f float64) {
	squared := 0.0
	for j, b := range v[:len(u)] {
		squared += (u[j] - b) * (u[j] - b)
	}
	r := min(math.Sqrt(5*squared), 100)
	e := math.Exp(-r)
	return (1 + r + r*r/3) * e, 5.0 / 3 * (1 + r) * e
}
