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
	Depth    int  // default 40
	Linear   bool // grow model trees, as Tree does; otherwise a leaf is a constant and a node takes 8 bytes
	Greedy   bool // search for the best thresholds; then only Rows and Features make the trees differ
	Seed     uint64
}

// Grove is a fitted Forest.
type Grove struct {
	origin origin
	base   float64  // constant leaves hold the distance from it
	plain  [][]node // trees with constant leaves
	linear []*modelTree
}

// Fit implements Learner. The model is a *Grove.
func (f Forest) Fit(d Data) Model { return f.Grow(d) }

// Grow fits the forest.
func (f Forest) Grow(d Data) *Grove {
	out := &Grove{}
	centred := Data{X: d.X, Y: make([]float64, len(d.Y))}
	for i, y := range d.Y {
		if i == 0 || math.Abs(y) < math.Abs(out.base) {
			out.base = y
		}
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
		nodes := g.tree(rows, cmp.Or(f.Depth, 40))
		if f.Linear {
			out.linear = append(out.linear, p.finish(nodes, rows))
		} else {
			out.plain = append(out.plain, slices.Clone(nodes))
		}
	}
	return out
}

// Len returns the number of trees.
func (g *Grove) Len() int { return len(g.plain) + len(g.linear) }

// Predict implements Model: it is the mean over the trees.
func (g *Grove) Predict(x []float64) float64 {
	sum := 0.0
	for i := range g.Len() {
		sum += g.tree(i, x)
	}
	return sum / float64(g.Len())
}

func (g *Grove) tree(i int, x []float64) float64 {
	if g.linear != nil {
		return g.linear[i].Predict(x)
	}
	return g.base + float64(g.origin.leaf(g.plain[i], x).value)
}
