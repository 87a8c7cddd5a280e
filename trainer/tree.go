package trainer

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Tree is a model tree in the manner of Quinlan's M5 and Cubist. It grows a
// regression tree, fits a sparse linear model at every node, prunes the subtrees
// that do no better than their root's model, and smooths each leaf with its
// ancestors. It costs about rows·columns·(depth + columns).
type Tree struct {
	MinLeaf int // rows; default 2, or a thousandth of them
	Depth   int // default 24
}

// modelTree is a fitted Tree.
type modelTree struct {
	origin origin
	nodes  []node
	leaves []linearLeaf
}

// linearLeaf is a linear model that may leave the range of its rows' targets only slightly.
type linearLeaf struct {
	Linear
	low, high float64
}

func (t *modelTree) Predict(x []float64) float64 {
	leaf := &t.leaves[t.origin.leaf(t.nodes, x).feature]
	return min(max(leaf.Predict(x), leaf.low), leaf.high)
}

// Fit implements Learner.
func (t Tree) Fit(d Data) Model {
	g := newGrower(d, cmp.Or(t.MinLeaf, max(2, len(d.Y)/1000)), 0)
	g.useBins(maxBins)
	rows := indices[int32](len(d.Y))
	return newPruner(d, g, 6.5, 10).finish(g.tree(rows, cmp.Or(t.Depth, 24)), rows)
}

// extrapolation is how far a leaf may leave its targets' range, as a share of its parent's.
const extrapolation = 0.1

// pruner turns a regression tree into a model tree.
type pruner struct {
	data   standardized
	y      []float64
	grower *grower
	fitted []fittedNode // by index of the node
	sums   []moments    // by depth
	solver *stepwise

	splitCost float64 // what choosing a feature and a threshold is worth, in parameters
	smoothing float64 // rows' worth of weight that a node's model has in each child, if its split gains little
}

type fittedNode struct {
	weights   []float64 // standardized, with the intercept first
	rows      int
	low, high float64
	remains   float64 // the share of its model's error that its subtree leaves; 1 in a leaf
}

func newPruner(d Data, g *grower, splitCost, smoothing float64) *pruner {
	return &pruner{data: standardizeData(d), y: d.Y, grower: g, solver: newStepwise(d.width()), splitCost: splitCost, smoothing: smoothing}
}

func (p *pruner) finish(nodes []node, rows []int32) *modelTree {
	width := len(p.data.mean) + 1
	weights := make([]float64, len(nodes)*width)
	p.fitted = slices.Grow(p.fitted[:0], len(nodes))
	for range nodes {
		p.fitted = append(p.fitted, fittedNode{weights: carve(&weights, width)})
	}
	p.prune(nodes, 0, 0, rows)
	t := &modelTree{origin: p.grower.origin}
	p.emit(t, nodes, 0, nil)
	return t
}

// prune fits the subtree at a node, leaves its rows' moments in p.sums[depth],
// and returns the squared error to expect of it on as many new rows.
func (p *pruner) prune(nodes []node, at, depth int, rows []int32) float64 {
	if depth == len(p.sums) {
		p.sums = append(p.sums, newMoments(len(p.data.mean)))
	}
	sums, f, below := p.sums[depth], &p.fitted[at], math.Inf(1)
	clear(sums)
	f.rows, f.low, f.high = len(rows), math.Inf(1), math.Inf(-1)
	for _, i := range rows {
		f.low, f.high = min(f.low, p.y[i]), max(f.high, p.y[i])
	}
	if n := nodes[at]; n.right == 0 {
		p.solver.accumulate(sums, &p.data, rows)
	} else {
		left := p.grower.partition(rows, n)
		below = p.prune(nodes, at+1, depth+1, rows[:left])
		floats.Add(sums, p.sums[depth+1])
		below += p.prune(nodes, at+int(n.right), depth+1, rows[left:])
		floats.Add(sums, p.sums[depth+1])
	}
	here := p.solver.fit(sums, f.weights)
	// The split was chosen on these rows too, which flatters the children.
	below += here * p.splitCost / float64(max(len(rows), 1))
	if f.remains = 1; below < here {
		f.remains = below / here
	}
	return min(here, below)
}

// emit appends the pruned subtree to t, with every model smoothed towards its parent's.
func (p *pruner) emit(t *modelTree, nodes []node, at int, parent *fittedNode) {
	f := &p.fitted[at]
	if parent != nil {
		pull := p.smoothing * parent.remains * parent.remains
		share := pull / (pull + float64(f.rows))
		if f.low == f.high { // a plateau needs no help
			share = 0
		}
		floats.Scale(1-share, f.weights)
		floats.AddScaled(f.weights, share, parent.weights)
	}
	if f.remains == 1 {
		t.nodes = append(t.nodes, node{feature: uint16(len(t.leaves))})
		t.leaves = append(t.leaves, p.leaf(f, cmp.Or(parent, f)))
		return
	}
	here := len(t.nodes)
	t.nodes = append(t.nodes, nodes[at])
	p.emit(t, nodes, at+1, f)
	t.nodes[here].right = uint16(len(t.nodes) - here)
	p.emit(t, nodes, at+int(nodes[at].right), f)
}

func (p *pruner) leaf(f, parent *fittedNode) linearLeaf {
	w := slices.Clone(f.weights)
	floats.Scale(p.data.ySpread, w)
	leaf := linearLeaf{Linear: Linear{Intercept: p.data.yMean + p.data.toRaw(w[1:], w[0]), Weights: w[1:]}}
	if f.rows > 0 {
		margin := extrapolation * (parent.high - parent.low)
		leaf.low, leaf.high = f.low-margin, f.high+margin
	}
	return leaf
}
