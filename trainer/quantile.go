package trainer

import (
	"math"
	"slices"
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
	roots    []int32
	nodes    []node  // a leaf has the start (value) and the number (feature) of its outcomes
	outcomes []uint8 // indices of levels
}

// GrowQuantiles fits a forest with constant leaves that keeps the outcomes in them.
// No split goes against the prior of its column. Trees and Rows must be set; Rows may be at most 65,535, and Trees at most 256.
func (f Forest) GrowQuantiles(d Data, priors []Prior) *QuantileGrove {
	g := newGrower(d, f.MinLeaf, f.Seed)
	g.tries, g.priors = countOr(f.Features, g.tries), priors
	levels, codes := quantise(d.Y)
	out := &QuantileGrove{origin: g.origin, levels: levels, roots: make([]int32, f.Trees), outcomes: make([]uint8, 0, f.Trees*min(f.Rows, len(d.Y)))}
	all := indices[int32](len(d.Y))
	for i := range out.roots {
		rows, root := g.draw(all, f.Rows), len(out.nodes)
		out.roots[i], out.nodes = int32(root), append(out.nodes, g.tree(rows, forestDepth)...)
		out.keep(g, root, rows, codes)
	}
	out.nodes = slices.Clone(out.nodes) // without the room to grow
	return out
}

// keep stores the outcomes of the rows in the leaves below a node.
func (q *QuantileGrove) keep(g *grower, at int, rows []int32, codes []uint8) {
	n := &q.nodes[at]
	if n.right != 0 {
		left := g.partition(rows, *n)
		q.keep(g, at+1, rows[:left], codes)
		q.keep(g, at+int(n.right), rows[left:], codes)
		return
	}
	n.value, n.feature = float32(len(q.outcomes)), uint16(len(rows))
	for _, i := range rows {
		q.outcomes = append(q.outcomes, codes[i])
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
func (q *QuantileGrove) Distribution(x []float64, weights *[Levels]float64) (outcomes, probabilities []float64) {
	clear(weights[:])
	for _, root := range q.roots {
		leaf := q.origin.leaf(q.nodes[root:], x)
		share := 1 / float64(int(leaf.feature)*len(q.roots))
		for _, k := range q.outcomes[int(leaf.value):][:leaf.feature] {
			weights[k] += share
		}
	}
	return q.levels, weights[:len(q.levels)]
}
