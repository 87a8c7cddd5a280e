package series

import (
	"iter"
	"math"
	"slices"
	"time"
)

// Block is consecutive intervals by column. A long history moves in this form,
// because going through thousands of series for each row misses every cache.
// Once handed on, it is never changed.
type Block struct {
	Times     []time.Time        // the end of each interval
	Columns   map[Name][]float64 // a value for each time, NaN where it is missing
	Simulated bool
}

// BlockOf returns samples as a block.
func BlockOf(samples ...Sample) Block {
	b := Block{Times: make([]time.Time, len(samples)), Columns: map[Name][]float64{}}
	for row, s := range samples {
		b.Times[row], b.Simulated = s.Time, s.Simulated
		for name, v := range s.Values {
			b.Columns[name] = b.Column(name)
			b.Columns[name][row] = v
		}
	}
	return b
}

// Len returns the number of intervals.
func (b Block) Len() int { return len(b.Times) }

// Column returns the values of a series, which are all missing if the block does not have it.
func (b Block) Column(name Name) []float64 {
	if values, ok := b.Columns[name]; ok {
		return values
	}
	return slices.Repeat([]float64{math.NaN()}, b.Len())
}

// Slice returns the rows from one up to another. It shares their values with b.
func (b Block) Slice(from, to int) Block {
	if to-from == b.Len() {
		return b
	}
	out := Block{b.Times[from:to], make(map[Name][]float64, len(b.Columns)), b.Simulated}
	for name, values := range b.Columns {
		out.Columns[name] = values[from:to]
	}
	return out
}

// Samples yields the rows, oldest first. The caller may keep them.
func (b Block) Samples() iter.Seq[Sample] {
	return func(yield func(Sample) bool) {
		for row, t := range b.Times {
			s := Sample{Time: t, Values: make(map[Name]float64, len(b.Columns)), Simulated: b.Simulated}
			for name, values := range b.Columns {
				if !math.IsNaN(values[row]) {
					s.Values[name] = values[row]
				}
			}
			if !yield(s) {
				return
			}
		}
	}
}
