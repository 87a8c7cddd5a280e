package selector

import (
	"math"

	"gonum.org/v1/gonum/mathext"
)

// SymmetricUncertainty is 2·I(X;Y) / (H(X)+H(Y)) (Chen and Bahsoon, equation 3)
// over bins of rank: 0 for independent series, 1 when either fixes the other.
// Rows where either is NaN are left out, and a constant series gives 0.
func SymmetricUncertainty(x, y []float32) float64 {
	return newMeter(len(y)).measure(bin(x).coarse, bin(y).coarse, 0).su
}

// dependence is what a table of joint counts says about two series.
type dependence struct {
	su float64
	g  float64 // 2·n·I, which is chi-squared for independent rows
	df float64
}

// beyondChance is the symmetric uncertainty less what independent rows give in a table of this size.
func (d dependence) beyondChance() float64 {
	if d.g <= d.df {
		return 0
	}
	return d.su * (1 - d.df/d.g)
}

// meter holds c·ln(c) for every count that a table can hold.
type meter []float64

func newMeter(rows int) meter {
	m := make(meter, rows+1)
	for c := 2; c <= rows; c++ {
		m[c] = float64(c) * math.Log(float64(c))
	}
	return m
}

// table counts pairs of bins. A side of 8 lets a mask stand in for a bounds check.
type table [8 * 8]int32

func (t *table) count(x, y []uint8) {
	for i, a := range x[:len(y)] {
		t[(a<<3|y[i])&63]++
	}
}

// measure pairs each y with the x that came lag rows before it.
func (m meter) measure(x, y []uint8, lag int) dependence {
	var t table
	t.count(x, y[lag:])
	return m.read(&t)
}

// rotated is measure with x's last rows wrapped round to its start.
func (m meter) rotated(x, y []uint8, by int) dependence {
	var t table
	t.count(x, y[by:])
	t.count(x[len(x)-by:], y[:by])
	return m.read(&t)
}

func (m meter) read(t *table) dependence {
	var rows, columns [maxBins]int32
	var n int32
	joint := 0.0
	for a := range maxBins {
		for b, c := range t[a<<3:][:maxBins] {
			rows[a] += c
			columns[b] += c
			joint += m[c]
		}
		n += rows[a]
	}
	hx, dfx := m.entropy(rows, n)
	hy, dfy := m.entropy(columns, n)
	if dfx < 1 || dfy < 1 {
		return dependence{}
	}
	information := max(0, hx+hy-(m[n]-joint))
	return dependence{su: 2 * information / (hx + hy), g: 2 * information, df: dfx * dfy}
}

// entropy returns n·H and the number of occupied bins less one.
func (m meter) entropy(counts [maxBins]int32, n int32) (h, df float64) {
	h, df = m[n], -1
	for _, c := range counts {
		if c > 0 {
			h -= m[c]
			df++
		}
	}
	return h, df
}

// rotations is how many circular shifts estimate the dependence that chance gives.
const rotations = 12

// significant reports whether d is rarer than alpha by chance. Shifting x round
// a circle keeps the memory of both series and breaks their alignment, so the
// shifts show how far that memory inflates G. A gamma law with their mean and
// variance supplies the tail, and is never narrower than for independent rows.
func (m meter) significant(d dependence, x, y []uint8, alpha float64) bool {
	if d.g <= d.df || mathext.GammaIncRegComp(d.df/2, d.g/2) > alpha {
		return false
	}
	var sum, squares float64
	for k := range rotations {
		g := m.rotated(x, y, len(y)*(k+2)/(rotations+3)).g
		sum += g
		squares += g * g
	}
	mean := max(sum/rotations, d.df)
	variance := max((squares-sum*sum/rotations)/(rotations-1), 2*mean*mean/d.df)
	return mathext.GammaIncRegComp(mean*mean/variance, d.g*mean/variance) <= alpha
}
