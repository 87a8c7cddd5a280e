package trainer

import (
	"math"
	"slices"
)

// Levels is how many values a QuantileGrove rounds the target to.
const Levels = 48

// QuantileGrove is a forest that answers with a distribution and not with a
// mean (Meinshausen, 2006): each leaf keeps the outcomes of its rows.
type QuantileGrove struct {
	origin origin
	levels []float64 // rising
	trees  []quantileTree
}

// quantileTree has in each leaf the start (value) and the number (feature) of its outcomes.
type quantileTree struct {
	nodes    []node
	outcomes []uint8 // indices of levels
}

// GrowQuantiles fits a forest with constant leaves that keeps the outcomes in them.
// No split goes against the prior of its column. Trees and Rows must be set, and Rows may be at most 65,535.
func (f Forest) GrowQuantiles(d Data, priors []Prior) *QuantileGrove {
	g := newGrower(d, f.MinLeaf, f.Seed)
	g.tries, g.priors = countOr(f.Features, g.tries), priors
	out := &QuantileGrove{origin: g.origin, trees: make([]quantileTree, f.Trees)}
	var codes []uint8
	out.levels, codes = quantise(d.Y)
	all := indices[int32](len(d.Y))
	for i := range out.trees {
		rows := g.draw(all, f.Rows)
		t := quantileTree{nodes: slices.Clone(g.tree(rows, forestDepth)), outcomes: make([]uint8, 0, len(rows))}
		t.keep(g, 0, rows, codes)
		out.trees[i] = t
	}
	return out
}

// keep stores the outcomes of the rows in the leaves below a node.
func (t *quantileTree) keep(g *grower, at int, rows []int32, codes []uint8) {
	n := &t.nodes[at]
	if n.right != 0 {
		left := g.partition(rows, *n)
		t.keep(g, at+1, rows[:left], codes)
		t.keep(g, at+int(n.right), rows[left:], codes)
		return
	}
	n.value, n.feature = float32(len(t.outcomes)), uint16(len(rows))
	for _, i := range rows {
		t.outcomes = append(t.outcomes, codes[i])
	}
}

// quantise picks levels at even steps of rank, and rounds each value to the nearest.
func quantise(y []float64) (levels []float64, codes []uint8) {
	sorted := slices.Sorted(slices.Values(y))
	for k := range Levels {
		levels = append(levels, sorted[(2*k+1)*len(y)/(2*Levels)])
	}
	levels, codes = slices.Compact(levels), make([]uint8, len(y))
	for i, v := range y {
		k, _ := slices.BinarySearch(levels, v)
		if k == len(levels) || (k > 0 && math.Abs(v-levels[k-1]) < math.Abs(v-levels[k])) {
			k--
		}
		codes[i] = uint8(k)
	}
	return levels, codes
}

// Distribution returns the outcomes that may follow a row, in rising order, and
// their probabilities, which it writes to weights. The caller must not change the outcomes.
func (g *QuantileGrove) Distribution(x []float64, weights *[Levels]float64) (outcomes, probabilities []float64) {
	clear(weights[:])
	for _, t := range g.trees {
		leaf := g.origin.leaf(t.nodes, x)
		share := 1 / float64(int(leaf.feature)*len(g.trees))
		for _, k := range t.outcomes[int(leaf.value):][:leaf.feature] {
			weights[k] += share
		}
	}
	return g.levels, weights[:len(g.levels)]
}
