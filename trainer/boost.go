package trainer

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Boost is stochastic gradient boosting of shallow trees (Friedman, 2002), with a
// loss that turns linear for outliers. A round costs about Rows·columns·Depth.
type Boost struct {
	Rounds  int     // default 150
	Rate    float64 // default 0.08
	Depth   int     // default 4
	MinLeaf int     // rows; default 3
	Rows    int     // drawn for each round; default two thirds
	// Patience, if set, holds out a tenth of the rows and ends training once
	// their error has not fallen for so many rounds.
	Patience int
}

// boostedTrees is a fitted Boost.
type boostedTrees struct {
	origin origin
	base   float64
	trees  [][]node
}

func (b *boostedTrees) Predict(x []float64) float64 {
	y := b.base
	for _, t := range b.trees {
		y += float64(b.origin.leaf(t, x).value)
	}
	return y
}

// Fit implements Learner.
func (b Boost) Fit(d Data) Model {
	n := len(d.Y)
	g := newGrower(Data{X: d.X, Y: make([]float64, n)}, cmp.Or(b.MinLeaf, 3), 0)
	g.useBins(maxBins)
	g.shrink = 1
	out := &boostedTrees{origin: g.origin, base: floats.Sum(d.Y) / float64(max(n, 1))}
	residuals := slices.Clone(d.Y)
	floats.AddConst(-out.base, residuals)
	rows := indices[int32](n)
	held := g.draw(rows, oneIf(b.Patience > 0)*n/10)
	rows = rows[len(held):]
	keep, least := 0, math.Inf(1)
	for round := range cmp.Or(b.Rounds, 150) {
		bend := 6 * typicalSize(residuals)
		for i, r := range residuals {
			g.y[i] = cmp.Or(b.Rate, 0.08) * min(max(r, -bend), bend)
		}
		tree := slices.Clone(g.tree(g.draw(rows, cmp.Or(b.Rows, (2*len(rows)+2)/3)), cmp.Or(b.Depth, 4)))
		out.trees = append(out.trees, tree)
		for i, x := range d.X {
			residuals[i] -= float64(g.origin.leaf(tree, x).value)
		}
		sum := 0.0
		for _, i := range held {
			sum += residuals[i] * residuals[i]
		}
		if sum <= least {
			keep, least = round+1, sum
		} else if round+1-keep >= b.Patience {
			break
		}
	}
	out.trees = out.trees[:keep]
	return out
}
