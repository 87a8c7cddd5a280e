package selector

import (
	"math"
	"slices"
)

const (
	maxBins   = 6 // for information; more would leave cells nearly empty
	maxSplit  = 3 // fine bins in each of those, for fitting a curve
	missing   = maxBins
	fineCells = (maxBins + 1) * maxSplit
	edgeRows  = 160 // values that are sorted to place the edges
)

// binned is a series with each value replaced by the bin of its rank.
type binned struct {
	coarse []uint8 // below maxBins, or missing
	fine   []uint8 // below missing*maxSplit, or equal to it if missing
}

// bin ranks values into bins of about equal count. Equal values share a bin,
// so a constant series has one bin and no entropy.
func bin(values []float32) binned {
	bins := min(maxBins, 2+int(math.Sqrt(float64(len(values))/40)))
	split := min(maxSplit, 2+len(values)/200)
	edges, codes := binEdges(values, bins*split)
	both := make([]uint8, 2*len(values))
	b := binned{coarse: both[:len(values)], fine: both[len(values):]}
	var coarse [fineCells]uint8
	for k, code := range codes {
		coarse[k] = code / uint8(split)
	}
	for i, v := range values {
		if v != v {
			b.coarse[i], b.fine[i] = missing, missing*maxSplit
			continue
		}
		k := 0
		for _, e := range edges {
			if v > e {
				k++
			}
		}
		b.coarse[i], b.fine[i] = coarse[k], codes[k]
	}
	return b
}

// binEdges returns the edges between bins, and the code of the bin below each
// edge and above the last. A run of equal values goes where its middle falls.
func binEdges(values []float32, bins int) (edges []float32, codes []uint8) {
	sample := make([]float32, 0, edgeRows+2)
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
