package history

import (
	"math"

	"qosd/internal/web/api"
)

// compact holds a number in 16 bits, on a logarithmic scale: to 0.1% of
// itself, which is finer than a chart can show. Its zero value is unknown.
type compact int16

const (
	unknown compact = 0
	zero    compact = 1 // and anything smaller than smallest

	smallest = 1e-7
	steps    = 700 // for each factor of e, so that the largest size is 2e13
)

func pack(v float64) compact {
	size := math.Abs(v)
	switch {
	case math.IsNaN(v):
		return unknown
	case size < smallest:
		return zero
	}
	step := min(math.Round(math.Log(size/smallest)*steps)+2, math.MaxInt16)
	return compact(math.Copysign(step, v))
}

// unpack keeps four digits, since the rest would be noise.
func (c compact) unpack() float64 {
	switch c {
	case unknown:
		return math.NaN()
	case zero:
		return 0
	}
	size := smallest * math.Exp((math.Abs(float64(c))-2)/steps)
	return math.Copysign(api.Round(size, 4), float64(c))
}
