package trainer

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Boost is stochastic gradient boosting of shallow trees (Friedman, 2002), with a
// loss that turns linear for outliers. A round costs about (Rows·columns + rows)·Depth.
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
	rows, all := indices[int32](n), indices[int32](n)
	held := g.draw(rows, oneIf(b.Patience > 0)*n/10)
	rows = rows[len(held):]
	keep, least := 0, math.Inf(1)
	for round := range cmp.Or(b.Rounds, 150) {
		bend := 6 * typicalSize(residuals)
		drawn := g.draw(rows, cmp.Or(b.Rows, (2*len(rows)+2)/3))
		for _, i := range drawn {
			g.y[i] = cmp.Or(b.Rate, 0.08) * min(max(residuals[i], -bend), bend)
		}
		tree := slices.Clone(g.tree(drawn, cmp.Or(b.Depth, 4)))
		out.trees = append(out.trees, tree)
		for block := range slices.Chunk(all, 4096) { // to stay in the cache
			g.subtract(residuals, tree, block)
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

// subtract takes a tree's answers from the residuals of the rows, which it reorders.
// Sending them down together spares a mispredicted branch for each row and level.
func (g *grower) subtract(residuals []float64, nodes []node, rows []int32) {
	n := nodes[0]
	if n.right == 0 {
		for _, i := range rows {
			residuals[i] -= float64(n.value)
		}
		return
	}
	left := g.partition(rows, n)
	g.subtract(residuals, nodes[1:], rows[:left])
	g.subtract(residuals, nodes[n.right:], rows[left:])
}
