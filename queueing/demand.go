package queueing

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// maxClasses bounds the demands that are fitted one by one. Lighter services share one.
const maxClasses = 32

// law is the utilisation law, cpu = idle + sum of demand x workload, as fitted.
type law struct {
	idle    float64
	demands []float64
	err     float64 // the standard error of the cost of extra load, as a share of it
}

// fitLaw fits the utilisation law by non-negative least squares, leaving out
// outliers. There is a row of workloads for each value of cpu, which is positive.
//
// Workloads usually rise and fall together, so the data may fix only the sum of
// the demands. They are then split in proportion to prior, which is positive.
func fitLaw(workloads [][]float64, cpu, prior []float64) law {
	r := newRegression(workloads, cpu, prior)
	// Each round also sharpens the estimate of the noise, which sets the weight of the prior.
	for round := range 4 {
		if !r.screen() && round > 2 {
			break
		}
		r.solve()
	}
	l := law{idle: r.x[0] * r.unit, demands: make([]float64, len(prior)), err: r.slopeError()}
	for i, class := range r.class {
		l.demands[i] = r.x[class] * r.weight[i] * r.unit
	}
	return l
}

// regression holds the normal equations of a law. Variable 0 is idle. Units are
// such that the typical CPU is 1, and so is every other variable under the prior.
type regression struct {
	workloads [][]float64
	cpu       []float64
	unit      float64
	class     []int     // each service's variable
	weight    []float64 // from a service's workload to its variable's regressor

	x, moment, row []float64
	gram           *mat.SymDense
	used           []bool
	noise          float64
}

func newRegression(workloads [][]float64, cpu, prior []float64) *regression {
	n := 1 + min(len(prior), maxClasses)
	r := &regression{
		workloads: workloads, cpu: cpu, unit: quantile(cpu, 0.5),
		class: make([]int, len(prior)), weight: slices.Clone(prior),
		x: make([]float64, n), moment: make([]float64, n), row: make([]float64, n),
		gram: mat.NewSymDense(n, nil), used: make([]bool, len(cpu)),
	}
	share, ratios := make([]float64, len(prior)), make([]float64, 0, len(cpu))
	for t, w := range workloads {
		floats.Add(share, w)
		if load := floats.Dot(w, prior); load > 0 {
			ratios = append(ratios, cpu[t]/load)
		}
	}
	floats.Scale(cmp.Or(quantile(ratios, 0.5), 1)/r.unit, r.weight)
	floats.Mul(share, prior)
	order := make([]int, len(prior))
	floats.Argsort(share, order)
	for rank, i := range order {
		r.class[i] = min(len(order)-rank, maxClasses)
		r.x[r.class[i]] = 1
	}
	return r
}

// screen brings the normal equations up to date with the rows that the present
// estimate does not find absurd, and reports whether that changed them.
func (r *regression) screen() (changed bool) {
	demands, errors := make([]float64, len(r.class)), make([]float64, len(r.cpu))
	for i, class := range r.class {
		demands[i] = r.x[class] * r.weight[i]
	}
	for t, w := range r.workloads {
		errors[t] = math.Abs(r.cpu[t]/r.unit - r.x[0] - floats.Dot(w, demands))
	}
	r.noise = max(madToDeviation*quantile(errors, 0.5), 0.005)
	for t, e := range errors {
		// Noise grows with load, so the busiest rows, which matter most, get more room.
		fitted := r.cpu[t]/r.unit - e
		if use := e < 5*r.noise+0.1*max(0, fitted); use != r.used[t] {
			r.used[t], changed = use, true
			r.add(t, use)
		}
	}
	return changed
}

// add puts a row into the normal equations, or takes it out.
func (r *regression) add(t int, in bool) {
	sign := -1.0
	if in {
		sign = 1
	}
	clear(r.row)
	r.row[0] = 1
	for i, w := range r.workloads[t] {
		r.row[r.class[i]] += w * r.weight[i]
	}
	gram := r.gram.RawSymmetric()
	for i, v := range r.row {
		if v != 0 {
			floats.AddScaled(gram.Data[i*gram.Stride+i:][:len(r.row)-i], sign*v, r.row[i:])
			r.moment[i] += sign * v * r.cpu[t] / r.unit
		}
	}
}

// variance returns the noise of a row, inflated because long runs of real
// intervals are not independent evidence.
func (r *regression) variance() float64 {
	return r.noise * r.noise * (1 + r.gram.At(0, 0)/500)
}

func (r *regression) solve() {
	a, b := mat.NewSymDense(len(r.x), nil), slices.Clone(r.moment)
	a.CopySym(r.gram)
	// Under a steady load idle and demand cannot be told apart. Charging the
	// requests is the cautious choice, so idle is drawn towards zero.
	a.SetSym(0, 0, a.At(0, 0)*1.001+r.variance()/(0.3*0.3))
	var fitted, regressors float64
	for i := 1; i < len(r.x); i++ {
		fitted += r.x[i] * a.At(0, i)
		regressors += a.At(0, i)
	}
	centre := 1.0
	if regressors > 0 {
		centre = max(fitted/regressors, 0.01)
	}
	pull := r.variance() / (centre * centre) // each demand is within about 100% of the prior's
	for i := 1; i < len(r.x); i++ {
		a.SetSym(i, i, a.At(i, i)+pull)
		b[i] += pull * centre
	}
	nnls(a, b, r.x)
}

// slopeError treats the fit as a straight line through the fitted loads.
func (r *regression) slopeError() float64 {
	const worst = 0.25
	load := mat.NewVecDense(len(r.x), slices.Clone(r.x))
	load.SetVec(0, 0)
	var sum float64
	for i := 1; i < len(r.x); i++ {
		sum += r.x[i] * r.gram.At(0, i)
	}
	spread := mat.Inner(load, r.gram, load) - sum*sum/max(1, r.gram.At(0, 0))
	if spread <= 0 {
		return worst
	}
	// A narrow range of load also leaves the slope open to errors that noise does not show.
	return min(worst, math.Sqrt((r.variance()+1e-5*sum*sum/r.gram.At(0, 0))/spread))
}

// madToDeviation turns a median absolute deviation into a normal standard deviation.
const madToDeviation = 1.4826

// quantile returns a quantile of at most about 200 evenly spaced values, or zero if there are none.
func quantile(values []float64, q float64) float64 {
	if len(values) == 0 {
		return 0
	}
	sample := make([]float64, 0, 200)
	// The odd stride keeps it out of step with a gauge that alternates.
	for i, stride := 0, (len(values)/200+1)|1; i < len(values); i += stride {
		sample = append(sample, values[i])
	}
	slices.Sort(sample)
	return sample[int(q*float64(len(sample)-1)+0.5)]
}
