package trainer

import (
	"slices"
	"sync"
)

// scratch is memory that one fit works in. Fits are so many and so short that
// fresh memory for each would cost about as much as their arithmetic.
type scratch struct{ values []float64 }

var spareScratch = sync.Pool{New: func() any { return new(scratch) }}

// borrow returns n values of any content.
func borrow(n int) *scratch {
	s := spareScratch.Get().(*scratch)
	s.values = slices.Grow(s.values[:0], n)[:n]
	return s
}

// release ends the use of the values.
func (s *scratch) release() { spareScratch.Put(s) }

// carve cuts n values off the front of a buffer, so that one allocation serves many slices.
func carve(buf *[]float64, n int) []float64 {
	part := (*buf)[:n:n]
	*buf = (*buf)[n:]
	return part
}
