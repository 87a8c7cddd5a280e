package trainer

import (
	"math"
	"math/rand/v2"
	"slices"
)

// node is one node of a tree, in 8 bytes. Its left child follows it.
type node struct {
	value   float32 // the threshold of a split, or the value of a leaf
	feature uint16  // of a split; in a model tree's leaf, the index of its linear model
	right   uint16  // how far ahead the right child is; 0 in a leaf
}

// The limits that 16 bits put on a tree. Further columns are never split on.
const (
	maxLeaves   = 1 << 15
	maxFeatures = 1 << 16
)

// origin holds the value nearest to zero of each column. Trees work on the
// distance from it, so that 32 bits can tell apart large values such as times.
type origin []float64

func newOrigin(d Data) origin {
	o := slices.Repeat(origin{math.Inf(1)}, min(d.width(), maxFeatures))
	for _, row := range d.X {
		for j, v := range row[:len(o)] {
			o[j] = nearerZero(o[j], v)
		}
	}
	return o
}

// leaf walks down from the first of the nodes.
func (o origin) leaf(nodes []node, x []float64) node {
	for i := 0; ; {
		n := nodes[i]
		switch {
		case n.right == 0:
			return n
		case float32(x[n.feature]-o[n.feature]) <= n.value:
			i++
		default:
			i += int(n.right)
		}
	}
}

func nearerZero(a, b float64) float64 {
	if math.Abs(b) < math.Abs(a) {
		return b
	}
	return a
}

// grower grows regression trees that reduce squared error. Every kind of tree uses it.
type grower struct {
	origin  origin
	cells   []float32 // by column
	y       []float64
	bins    *bins // nil for random thresholds
	random  *rand.Rand
	order   []int // of the features, shuffled as they are drawn
	tries   int   // features tried for each split
	minLeaf int
	// priors, if any, make a tree for few and noisy rows: no split goes against a
	// column's sign, thresholds are drawn between two rows, and a small node gives up sooner.
	priors []Prior
	shrink float64 // rows' worth of zeros added to each leaf
	nodes  []node
}

func newGrower(d Data, minLeaf int, seed uint64) *grower {
	return newOrigin(d).grower(d, minLeaf, seed)
}

func (o origin) grower(d Data, minLeaf int, seed uint64) *grower {
	n, p := len(d.X), len(o)
	g := &grower{
		origin: o, cells: make([]float32, n*p), y: d.Y,
		random: seeded(seed), order: indices[int](p), tries: p, minLeaf: max(minLeaf, 1),
	}
	for i, row := range d.X {
		for j, v := range row[:p] {
			g.cells[j*n+i] = float32(v - o[j])
		}
	}
	return g
}

func indices[T int | int32](n int) []T {
	out := make([]T, n)
	for i := range out {
		out[i] = T(i)
	}
	return out
}

func (g *grower) column(j int) []float32 { return g.cells[j*len(g.y) : (j+1)*len(g.y)] }

// draw moves a random sample of at most limit rows to the front, and returns it.
func (g *grower) draw(rows []int32, limit int) []int32 {
	if limit >= len(rows) {
		return rows
	}
	for i := range limit {
		k := i + g.random.IntN(len(rows)-i)
		rows[i], rows[k] = rows[k], rows[i]
	}
	return rows[:limit]
}

// tree grows a tree over the rows, which it reorders. The nodes are valid until the next call.
func (g *grower) tree(rows []int32, depth int) []node {
	g.minLeaf = max(g.minLeaf, (len(rows)+maxLeaves-1)/maxLeaves)
	g.nodes = slices.Grow(g.nodes[:0], 2*len(rows)/g.minLeaf+1)
	g.grow(rows, depth)
	return g.nodes
}

func (g *grower) grow(rows []int32, depth int) {
	sum, pure := 0.0, true
	for _, i := range rows {
		sum += g.y[i]
		pure = pure && g.y[i] == g.y[rows[0]]
	}
	at := len(g.nodes)
	g.nodes = append(g.nodes, node{value: float32(sum / max(float64(len(rows))+g.shrink, 1))})
	if pure || depth == 0 || len(rows) < 2*g.minLeaf {
		return
	}
	split, ok := g.choose(rows, sum)
	if !ok {
		return
	}
	left := g.partition(rows, split)
	g.grow(rows[:left], depth-1)
	split.right = uint16(len(g.nodes) - at)
	g.nodes[at] = split
	g.grow(rows[left:], depth-1)
}

// choose returns the best split among the features that it draws. Those that cannot be split do not count.
func (g *grower) choose(rows []int32, sum float64) (split node, ok bool) {
	best, feature := cut{gain: -1}, 0
	for k, tried := 0, 0; k < len(g.order) && tried < g.tries; k++ {
		pick := k + g.random.IntN(len(g.order)-k)
		g.order[k], g.order[pick] = g.order[pick], g.order[k]
		var c cut
		if g.bins != nil {
			c = g.bestCut(g.order[k], rows, sum)
		} else {
			c = g.randomCut(g.order[k], rows, sum)
		}
		tried += oneIf(c.gain >= 0 || (g.priors != nil && len(rows) < 12*g.minLeaf))
		if c.gain > best.gain {
			best, feature = c, g.order[k]
		}
	}
	if best.from < best.to {
		best = g.refine(best, feature, rows, sum)
	}
	return node{value: best.threshold, feature: uint16(feature)}, best.gain >= 0
}

// cut is a threshold for one feature.
type cut struct {
	gain      float64
	threshold float32
	from, to  float32 // if they differ, a better threshold may lie between them
}

// gain is the squared error that a split removes, up to a factor, or -1 if a side is too small.
func (g *grower) gain(left, all int, leftSum, sum float64) float64 {
	if left < g.minLeaf || all-left < g.minLeaf {
		return -1
	}
	excess := leftSum*float64(all) - sum*float64(left)
	return excess * excess / ((float64(left) + g.shrink) * (float64(all-left) + g.shrink))
}

// randomCut draws a threshold within the range of the rows, as extremely
// randomised trees do (Geurts, Ernst and Wehenkel, 2006).
func (g *grower) randomCut(j int, rows []int32, sum float64) cut {
	column, y := g.column(j), g.y
	low, high := column[rows[0]], column[rows[0]]
	if g.priors != nil {
		low, high = column[rows[g.random.IntN(len(rows))]], column[rows[g.random.IntN(len(rows))]]
	}
	if low == high {
		low, high = extremes(column, rows)
	}
	if low == high {
		return cut{gain: -1}
	}
	threshold := low + g.random.Float32()*(high-low)
	left, leftSum := 0, 0.0
	for _, i := range rows {
		in := oneIf(column[i] <= threshold)
		left += in
		leftSum += float64(in) * y[i]
	}
	if g.priors != nil && g.priors[j].Sign*(leftSum*float64(len(rows))-sum*float64(left)) > 0 {
		return cut{gain: -1}
	}
	return cut{gain: g.gain(left, len(rows), leftSum, sum), threshold: threshold}
}

// extremes returns the least and the greatest value of the rows. It compares them
// as integers, which takes no branch, since most nodes are too small for one to be predicted.
func extremes(column []float32, rows []int32) (low, high float32) {
	order := func(bits int32) int32 { return bits ^ (bits >> 31 & math.MaxInt32) } // its own inverse
	least, most := int32(math.MaxInt32), int32(math.MinInt32)
	for _, i := range rows {
		v := order(int32(math.Float32bits(column[i])))
		least, most = min(least, v), max(most, v)
	}
	return math.Float32frombits(uint32(order(least))), math.Float32frombits(uint32(order(most)))
}

// partition moves the rows that go left to the front, and counts them.
func (g *grower) partition(rows []int32, split node) int {
	column, left := g.column(int(split.feature)), 0
	for k, i := range rows {
		rows[k], rows[left] = rows[left], i
		left += oneIf(column[i] <= split.value)
	}
	return left
}

// oneIf compiles without a branch, which matters where the outcome is a coin toss.
func oneIf(b bool) int {
	if b {
		return 1
	}
	return 0
}
