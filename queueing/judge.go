package queueing

import (
	"cmp"
	"math"
)

// judge scores a fitted candidate: minus twice the logarithm of its posterior
// probability, with each level as one observation.
func (f *fitter) judge(c *candidate) {
	const knee = 0.2 // beyond this, a relative error counts linearly
	m, levels := &c.model, c.model.Fit.Levels
	var all, steady loss
	measured, fitted := make([]float64, len(levels)), make([]float64, len(levels))
	for k, points := range f.points {
		service := f.timed[k]
		for i := range points {
			p := &points[i]
			expected, rate := p.fitted(m, &m.Services[service]), levels[p.level].Workload[service]
			measured[p.level] += rate * p.felt
			fitted[p.level] += rate * expected
			e := math.Abs(deviation(p.felt, expected))
			weight := p.rows * rate * min(1, 4*f.typical[service]/p.felt)
			all.add(e*min(e, knee), weight)
			steady.add(e*min(e, knee), weight*p.trust)
		}
	}
	surprise := f.surprise(m)
	c.score, c.steadyScore = all.score(len(levels))+surprise, steady.score(len(levels))+surprise

	errors := make([]float64, 0, len(levels))
	for i, v := range measured {
		if v > 0 {
			errors = append(errors, math.Abs(deviation(v, fitted[i])))
		}
	}
	c.misfit = quantile(errors, 0.5)
}

// loss is a weighted mean of squared errors.
type loss struct{ sum, weight float64 }

func (l *loss) add(square, weight float64) { l.sum, l.weight = l.sum+square*weight, l.weight+weight }

func (l *loss) score(observations int) float64 {
	return float64(observations) * math.Log(l.sum/cmp.Or(l.weight, 1)+leastNoise*leastNoise)
}

// surprise returns how unlikely the fitted contentions were beforehand, as a chi-square.
func (f *fitter) surprise(m *VM) float64 {
	sum := math.Pow(math.Log(m.Contention)/contentionSpread, 2)
	for _, s := range f.timed {
		sum += math.Pow(math.Log(m.Services[s].Contention/m.Contention)/serviceSpread, 2) / math.Sqrt(float64(len(f.timed)))
	}
	return sum
}
