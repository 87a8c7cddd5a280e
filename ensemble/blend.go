package ensemble

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// Blend is the weighted mean of candidates that has the least squared error on the
// held rows (Breiman's stacked regression), with weights that are not negative and
// sum to one. Its own Held comes from weights that were chosen on other rows.
// It fits nothing, and its Model fits only the parts that have a weight.
func (s *Study) Blend(parts ...Candidate) Candidate {
	const blocks = 5
	n := len(s.held)
	held := make([]float64, n)
	for b := range blocks {
		from, to := b*n/blocks, (b+1)*n/blocks
		others := allRows(n)[:from]
		if !s.validation.Ordered {
			others = slices.Delete(allRows(n), from, to)
		}
		for m, w := range s.blendWeights(parts, others) {
			if w > 0 {
				floats.AddScaled(held[from:to], w, parts[m].Held[from:to])
			}
		}
	}
	weights := s.blendWeights(parts, allRows(n))
	c := s.candidate(held, func() Model { return blended(parts, weights) })
	c.Weights = weights
	return c
}

// ClearlyBetter reports whether a's loss is below b's by more than two standard
// errors of the difference. Among many candidates, a smaller lead is often luck.
func (s *Study) ClearlyBetter(a, b Candidate) bool {
	lead := make([]float64, len(s.held))
	for k := range lead {
		lead[k] = s.loss(k, b.Held[k]) - s.loss(k, a.Held[k])
	}
	mean, spread := stat.MeanStdDev(lead, nil)
	return mean > 2*stat.StdErr(spread, float64(len(lead)))
}

func blended(parts []Candidate, weights []float64) Model {
	models := make([]Model, len(parts))
	for m, w := range weights {
		if w > 0 {
			models[m] = parts[m].Model()
		}
	}
	return func(x []float64, analytical float64) float64 {
		y := 0.0
		for m, model := range models {
			if model != nil {
				y += weights[m] * model(x, analytical)
			}
		}
		return y
	}
}

// blendWeights averages the best weights over random reweightings of some held
// rows (the Bayesian bootstrap), so that no few rows decide them.
func (s *Study) blendWeights(parts []Candidate, rows []int) []float64 {
	const leastWeight = 0.03 // a smaller part is not worth its fit
	n, m := len(rows), len(parts)
	errs, gram := make([]float64, m*n), make([]float64, m*m)
	weighted, importance := make([]float64, n), make([]float64, n)
	for a, part := range parts {
		for r, k := range rows {
			errs[a*n+r] = part.Held[k] - s.data.Y[s.held[k]]
		}
	}
	random := rand.New(rand.NewPCG(1, 2))
	weights := make([]float64, m)
	for range 20 {
		for r := range importance {
			importance[r] = random.ExpFloat64()
		}
		for a := range m {
			floats.MulTo(weighted, importance, errs[a*n:(a+1)*n])
			for b := range a + 1 {
				gram[a*m+b] = floats.Dot(weighted, errs[b*n:(b+1)*n])
				gram[b*m+a] = gram[a*m+b]
			}
		}
		floats.Add(weights, leastOnSimplex(gram, m))
	}
	least := min(leastWeight*floats.Sum(weights), floats.Max(weights))
	for a, w := range weights {
		if w < least {
			weights[a] = 0
		}
	}
	floats.Scale(1/floats.Sum(weights), weights)
	return weights
}

// leastOnSimplex minimises wᵀ·gram·w over weights that are not negative and sum to
// one, by moving weight from the part that hurts most to the one that helps most.
func leastOnSimplex(gram []float64, m int) []float64 {
	row := func(a int) []float64 { return gram[a*m : (a+1)*m] }
	best := 0
	for a := range m {
		if row(a)[a] < row(best)[best] {
			best = a
		}
	}
	w, slope := make([]float64, m), slices.Clone(row(best))
	w[best] = 1
	for range 20 * m {
		to, from, steepest := floats.MinIdx(slope), 0, math.Inf(-1)
		for a, v := range slope {
			if w[a] > 0 && v > steepest {
				from, steepest = a, v
			}
		}
		step := min((steepest-slope[to])/(row(to)[to]+row(from)[from]-2*row(to)[from]), w[from])
		if !(step > 1e-9) {
			break
		}
		w[to], w[from] = w[to]+step, w[from]-step
		floats.AddScaled(slope, step, row(to))
		floats.AddScaled(slope, -step, row(from))
	}
	return w
}
