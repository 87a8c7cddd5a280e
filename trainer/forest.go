package trainer

import (
	"cmp"
	"math"
	"slices"
)

// Forest averages extremely randomised trees: each split is the best of a few
// random thresholds. A tree costs about rows·features·depth.
type Forest struct {
	Trees    int  // default 100
	Rows     int  // drawn for each tree; default all
	Features int  // tried for each split; default all
	MinLeaf  int  // rows; default 1, or 3 with linear leaves
	Linear   bool // grow model trees, as Tree does; otherwise a leaf is a constant and a node takes 8 bytes
	Greedy   bool // search for the best thresholds; then only Rows and Features make the trees differ
	Seed     uint64
}

// forestDepth bounds the trees of a forest.
const forestDepth = 40

// grove is a fitted Forest.
type grove struct {
	origin origin
	base   float64  // constant leaves hold the distance from it
	plain  [][]node // trees with constant leaves
	linear []*modelTree
}

// Fit implements Learner.
func (f Forest) Fit(d Data) Model {
	out := &grove{base: math.Inf(1)}
	centred := Data{X: d.X, Y: make([]float64, len(d.Y))}
	for _, y := range d.Y {
		out.base = nearerZero(out.base, y)
	}
	for i, y := range d.Y {
		centred.Y[i] = y - out.base
	}
	g := newGrower(centred, f.MinLeaf, f.Seed)
	g.tries, out.origin = cmp.Or(f.Features, g.tries), g.origin
	var p *pruner
	if f.Linear {
		p, g.minLeaf = newPruner(d, g, 1, 2), cmp.Or(f.MinLeaf, 3)
	}
	if f.Greedy {
		g.useBins(maxBins)
	}
	all := indices[int32](len(d.Y))
	for range cmp.Or(f.Trees, 100) {
		rows := g.draw(all, cmp.Or(f.Rows, len(all)))
		nodes := g.tree(rows, forestDepth)
		if f.Linear {
			out.linear = append(out.linear, p.finish(nodes, rows))
		} else {
			out.plain = append(out.plain, slices.Clone(nodes))
		}
	}
	return out
}

// Predict returns the mean over the trees.
func (g *grove) Predict(x []float64) float64 {
	sum := 0.0
	for _, t := range g.plain {
		sum += g.base + float64(g.origin.leaf(t, x).value)
	}
	for _, t := range g.linear {
		sum += t.Predict(x)
	}
	return sum / float64(len(g.plain)+len(g.linear))
}
