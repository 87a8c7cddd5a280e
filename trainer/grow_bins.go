package trainer

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
)

const maxBins = 256

// bins groups the values of each column by rank, so that finding the best
// threshold takes one pass over the rows and no sort.
type bins struct {
	count     int
	of        []uint8   // each cell's bin, by column
	low, high []float32 // each bin's range, by column
	near      []int32   // scratch for refine
	histogram [maxBins]struct {
		rows int
		sum  float64
	}
}

// useBins makes the grower search for the best threshold, among at most count bins for each column.
func (g *grower) useBins(count int) {
	n, p := len(g.y), len(g.origin)
	count = max(min(count, maxBins, n), 1)
	b := &bins{count: count, of: make([]uint8, n*p), low: make([]float32, count*p), high: make([]float32, count*p)}
	sample := make([]float32, min(n, 4*count))
	for j := range p {
		column := g.column(j)
		for k := range sample {
			sample[k] = column[k*n/len(sample)]
		}
		edges := binEdges(sample, count)
		low, high := b.low[j*count:], b.high[j*count:]
		for k := range count {
			low[k], high[k] = math.MaxFloat32, -math.MaxFloat32
		}
		for i, v := range column {
			k := binOf(edges, v)
			b.of[j*n+i], low[k], high[k] = uint8(k), min(low[k], v), max(high[k], v)
		}
	}
	g.bins = b
}

// binEdges reduces a sample, in place, to the upper edges of at most count bins.
// The last bin has no edge, and takes whatever lies above the others.
func binEdges(sample []float32, count int) []float32 {
	slices.Sort(sample)
	distinct := slices.Compact(sample)
	if len(distinct) < count {
		return distinct
	}
	for k := range count - 1 {
		distinct[k] = distinct[(k+1)*len(distinct)/count-1]
	}
	return distinct[:count-1]
}

// binOf counts the edges below v, by a binary search without branches.
func binOf(edges []float32, v float32) int {
	k := 0
	for n := len(edges); n > 0; n /= 2 {
		half := (n + 1) / 2
		k += half * oneIf(edges[k+half-1] < v)
	}
	return k
}

// bestCut returns the best threshold of column j, halfway between the bins that it separates.
func (g *grower) bestCut(j int, rows []int32, sum float64) cut {
	b, y := g.bins, g.y
	of, low, high := b.of[j*len(y):(j+1)*len(y)], b.low[j*b.count:], b.high[j*b.count:]
	var used [maxBins / 64]uint64
	for _, i := range rows {
		k := of[i]
		b.histogram[k].rows++
		b.histogram[k].sum += y[i]
		used[k/64] |= 1 << (k % 64)
	}
	gain, below, above := -1.0, 0, 0
	left, leftSum, previous := 0, 0.0, 0
	for word, set := range used {
		for ; set != 0; set &= set - 1 {
			k := word*64 + bits.TrailingZeros64(set)
			if here := g.gain(left, len(rows), leftSum, sum); here > gain {
				gain, below, above = here, previous, k
			}
			bin := &b.histogram[k]
			left, leftSum, previous = left+bin.rows, leftSum+bin.sum, k
			bin.rows, bin.sum = 0, 0
		}
	}
	c := cut{gain: gain, threshold: between(high[below], low[above])}
	if low[below] < high[below] || low[above] < high[above] {
		c.from, c.to = low[below], high[above]
	}
	return c
}

// refine tries every threshold within the two bins beside a cut, so that a cliff is found where it is.
func (g *grower) refine(c cut, j int, rows []int32, sum float64) cut {
	column, near := g.column(j), g.bins.near[:0]
	left, leftSum := 0, 0.0
	for _, i := range rows {
		below := oneIf(column[i] < c.from)
		left, leftSum = left+below, leftSum+float64(below)*g.y[i]
		if oneIf(column[i] <= c.to) > below {
			near = append(near, i)
		}
	}
	slices.SortFunc(near, func(a, b int32) int { return cmp.Compare(column[a], column[b]) })
	c.gain = -1
	for k, i := range near {
		if k > 0 && column[near[k-1]] < column[i] {
			if gain := g.gain(left+k, len(rows), leftSum, sum); gain > c.gain {
				c.gain, c.threshold = gain, between(column[near[k-1]], column[i])
			}
		}
		leftSum += g.y[i]
	}
	g.bins.near = near
	return c
}

// between returns a threshold that parts two values, halfway unless they are neighbouring floats.
func between(low, high float32) float32 {
	if middle := low/2 + high/2; low <= middle && middle < high {
		return middle
	}
	return low
}
