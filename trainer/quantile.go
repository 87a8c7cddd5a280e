package trainer

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Levels is how many values a QuantileGrove rounds the target to.
const Levels = 48

// QuantileGrove is a forest that answers with a distribution and not with a
// mean (Meinshausen, 2006): each leaf keeps the outcomes of its rows.
//
// A host keeps thousands, so the trees share their slices.
type QuantileGrove struct {
	origin   origin
	levels   []float64 // rising
	roots    []int32   // newest first
	nodes    []node    // a leaf has the start (value) and the number (feature) of its outcomes
	outcomes []uint8   // indices of levels
}

// GrowQuantiles fits a forest with constant leaves that keeps the outcomes in them.
// No split goes against the prior of its column. Trees and Rows must be set; Rows may be at most 65,535, and Trees at most 256.
//
// Start, if not nil, is a forest on the same columns. Up to reused of its newest
// trees then keep their splits, with the new outcomes in their leaves, and only the others are grown.
func (f Forest) GrowQuantiles(d Data, priors []Prior, start *QuantileGrove, reused int) *QuantileGrove {
	out := &QuantileGrove{roots: make([]int32, f.Trees), outcomes: make([]uint8, 0, f.Trees*min(f.Rows, len(d.Y)))}
	if start != nil {
		out.origin, reused = start.origin, min(reused, len(start.roots), f.Trees-1)
	} else {
		out.origin, reused = newOrigin(d), 0
	}
	g := out.origin.grower(d, f.MinLeaf, f.Seed)
	g.tries, g.priors = countOr(f.Features, g.tries), priors
	levels, codes := quantise(d.Y)
	all, nodes := indices[int32](len(d.Y)), make([]node, 0, 3*f.Trees*min(f.Rows, len(d.Y))/g.minLeaf/2)
	for i := range out.roots {
		rows, root := g.draw(all, f.Rows), len(nodes)
		if fresh := f.Trees - reused; i < fresh {
			nodes = append(nodes, g.tree(rows, forestDepth)...)
		} else {
			nodes = append(nodes, start.tree(i-fresh)...)
		}
		out.roots[i] = int32(root)
		out.keep(g, nodes[root:], rows, codes)
	}
	out.levels, out.nodes = levels, slices.Clone(nodes) // without the room to grow
	return out
}

func (q *QuantileGrove) tree(i int) []node {
	if i+1 == len(q.roots) {
		return q.nodes[q.roots[i]:]
	}
	return q.nodes[q.roots[i]:q.roots[i+1]]
}

// keep stores the outcomes of the rows in the leaves below the first of some nodes.
func (q *QuantileGrove) keep(g *grower, nodes []node, rows []int32, codes []uint8) {
	n := &nodes[0]
	if n.right != 0 {
		left := g.partition(rows, *n)
		q.keep(g, nodes[1:], rows[:left], codes)
		q.keep(g, nodes[n.right:], rows[left:], codes)
		return
	}
	n.value, n.feature = float32(len(q.outcomes)), uint16(len(rows))
	for _, i := range rows {
		q.outcomes = append(q.outcomes, codes[i])
	}
}

// quantise picks levels at even steps of rank, and rounds each value to the nearest.
func quantise(y []float64) (levels []float64, codes []uint8) {
	sorted := sortedCopy(y)
	levels = make([]float64, 0, Levels)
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
func (q *QuantileGrove) Distribution(x []float64, weights *[Levels]float64) (outcomes, probabilities []float64) {
	clear(weights[:])
	for _, root := range q.roots {
		leaf := q.origin.leaf(q.nodes[root:], x)
		share := 1 / float64(int(leaf.feature)*len(q.roots))
		for _, k := range q.outcomes[int(leaf.value):][:leaf.feature] {
			weights[k] += share
		}
	}
	// A leaf of a tree that was used again may have no outcomes.
	probabilities = weights[:len(q.levels)]
	floats.Scale(1/floats.Sum(probabilities), probabilities)
	return q.levels, probabilities
}
