package store

import "math"

// cell is one stored value: an integer code above two bits that say how to
// read it. Close values of one kind have close codes, so differences are small.
type cell int64

// The kinds of cell. The zero cell is a missing value.
const (
	missing = iota
	whole   // the code is the value
	decimal // the code counts mantissas, decade after decade, and has the value's sign
	nines   // the code is the value times ninesScale
	kinds
)

const (
	// A decimal's mantissa runs from 5,000 to 49,999, so rounding it changes
	// the value by at most one part in 10,000.
	minMantissa = 5000
	perDecade   = 45000
	minExponent = -305

	ninesScale = 1e7
)

func newCell(kind int, code int64) cell { return cell(code<<2 | int64(kind)) }

func (c cell) kind() int   { return int(c & 3) }
func (c cell) code() int64 { return int64(c >> 2) }

// quantize rounds a value to its cell. Integers stay exact, and a value just
// under 1 keeps seven decimals and stays under 1, because for an availability
// the distance from 1 is what matters.
func quantize(v float64) cell {
	size := math.Abs(v)
	switch {
	case math.IsNaN(v) || math.IsInf(v, 0):
		return missing
	case v == math.Trunc(v) && size <= 1<<53:
		return newCell(whole, int64(v))
	case v > 0.99 && v < 1:
		return newCell(nines, int64(min(math.Round(v*ninesScale), ninesScale-1)))
	}
	size = min(max(size, 1e-300), 1e300)
	// The binary exponent gives the decimal one, or one less, far quicker than a logarithm.
	_, bits := math.Frexp(size / minMantissa)
	exponent := int(math.Floor(float64(bits-1) * (math.Ln2 / math.Ln10)))
	mantissa := scale(size, -exponent)
	if mantissa >= minMantissa+perDecade {
		exponent++
		mantissa = scale(size, -exponent)
	}
	code := int64(exponent-minExponent)*perDecade + int64(math.Round(mantissa)) - minMantissa
	if v < 0 {
		code = -code
	}
	return newCell(decimal, code)
}

// value returns what a cell stands for, or NaN if it is missing.
func (c cell) value() float64 {
	code := c.code()
	switch c.kind() {
	case whole:
		return float64(code)
	case nines:
		return float64(code) / ninesScale
	case decimal:
		size := max(code, -code)
		return math.Copysign(scale(float64(size%perDecade+minMantissa), int(size/perDecade)+minExponent), float64(code))
	}
	return math.NaN()
}

// scale returns v times 10^exponent. Negative powers of ten are inexact, and
// multiplying by one would give numbers that print with 17 digits.
func scale(v float64, exponent int) float64 {
	if exponent < 0 {
		return v / math.Pow10(-exponent)
	}
	return v * math.Pow10(exponent)
}
