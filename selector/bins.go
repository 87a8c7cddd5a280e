package selector

import (
	"math"
	"slices"
)

const (
	maxBins   = 6 // for information; more would leave cells nearly empty
	maxSplit  = 3 // fine bins in each of those, for fitting a curve
	fineCells = maxBins * maxSplit
	edgeRows  = 160 // values that are sorted to place the edges
)

// binned lists the rows of a series by the bin of their rank. A missing value is in no bin.
type binned struct {
	rows   []uint16              // those of the first fine bin, then of the second, and so on
	starts [fineCells + 1]uint16 // where each fine bin begins in rows
	split  int                   // fine bins in each coarse one
}

func (b *binned) fine(k int) []uint16   { return b.rows[b.starts[k]:b.starts[k+1]] }
func (b *binned) coarse(k int) []uint16 { return b.rows[b.starts[k*b.split]:b.starts[(k+1)*b.split]] }

// bin ranks values into bins of about equal count. Equal values share a bin,
// so a constant series has one bin and no entropy.
func bin(values []float32) binned {
	bins := min(maxBins, 2+int(math.Sqrt(float64(len(values))/40)))
	b := binned{split: min(maxSplit, 2+len(values)/200)}
	edges, codes := binEdges(values, bins*b.split)
	var of [MaxRows]uint8
	for i, v := range values {
		if v == v {
			of[i] = codes[countBelow(edges, v)]
			b.starts[of[i]+1]++
		}
	}
	for k := range fineCells {
		b.starts[k+1] += b.starts[k]
	}
	b.rows = make([]uint16, b.starts[fineCells])
	next := b.starts
	for i, v := range values {
		if v == v {
			b.rows[next[of[i]]] = uint16(i)
			next[of[i]]++
		}
	}
	return b
}

// countBelow compiles without a branch on the values, which could not be predicted.
func countBelow(edges []float32, v float32) (count int) {
	for _, e := range edges {
		below := 0
		if e < v {
			below = 1
		}
		count += below
	}
	return count
}

// binEdges returns the edges between bins, and the code of the bin below each
// edge and above the last. A run of equal values goes where its middle falls.
func binEdges(values []float32, bins int) (edges []float32, codes []uint8) {
	sample := make([]float32, 0, edgeRows+2)
	edges, codes = make([]float32, 0, bins), make([]uint8, 0, bins)
	low, high := float32(math.Inf(1)), float32(math.Inf(-1))
	stride, skip := len(values)/edgeRows+1, 0
	for _, v := range values {
		if v != v {
			continue
		}
		if v < low {
			low = v
		}
		if v > high {
			high = v
		}
		if skip--; skip < 0 {
			sample, skip = append(sample, v), stride-1
		}
	}
	if len(sample) == 0 {
		return nil, nil
	}
	// The extremes keep a rare event from vanishing between the sampled rows.
	sample = append(sample, low, high)
	slices.Sort(sample)
	for i := 0; i < len(sample); {
		j := i
		for j < len(sample) && sample[j] == sample[i] {
			j++
		}
		code := uint8((i + j) * bins / (2 * len(sample)))
		if i == 0 {
			codes = append(codes, code)
		} else if code != codes[len(codes)-1] {
			edges, codes = append(edges, sample[i-1]/2+sample[i]/2), append(codes, code)
		}
		i = j
	}
	return edges, codes
}

// differences returns each value less the one before; the first is missing.
func differences(values []float32) []float32 {
	d := make([]float32, len(values))
	for i := range d {
		d[i] = float32(math.NaN())
		if i > 0 {
			d[i] = values[i] - values[i-1]
		}
	}
	return d
}
