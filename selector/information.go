package selector

import (
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/mathext"
)

// SymmetricUncertainty is 2·I(X;Y) / (H(X)+H(Y)) (Chen and Bahsoon, equation 3)
// over bins of rank: 0 for independent series, 1 when either fixes the other.
// Rows where either is NaN are left out, and a constant series gives 0.
func SymmetricUncertainty(x, y []float32) float64 {
	x, y = latest(x), latest(y)
	binnedX, binnedY := bin(x), bin(y)
	return measure(&binnedX, newMarks(&binnedY, len(y), nil), 0)[0].su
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

// counts packs a count for each bin into one word, so that one addition adds them all.
type counts uint64

const countBits = 10

func (c counts) at(bin int) counts { return c >> (bin * countBits) & MaxRows }

// marks holds a count of one in the bin of each row, or nothing if its value is missing.
// As many empty rows follow, so that it can be read at any lag.
type marks []counts

// newMarks uses the memory of old if that is enough.
func newMarks(b *binned, rows int, old marks) marks {
	m := slices.Grow(old[:0], 2*rows+Lags)[:2*rows+Lags]
	m.set(b)
	return m
}

func (m marks) set(b *binned) {
	clear(m)
	for k := range maxBins {
		for _, row := range b.coarse(k) {
			m[row] = 1 << (k * countBits)
		}
	}
}

func (m marks) rows() int { return (len(m) - Lags) / 2 }

// measure pairs each y with the x that came lag rows before it, and does the same for the next lags.
func measure(x *binned, y marks, lag int) (d [Lags]dependence) {
	lag = min(lag, y.rows())
	return measureShifted(x, y, [Lags]int{lag, lag + 1, lag + 2, lag + 3})
}

// measureShifted pairs row i of x with row i+shift of y. Four shifts take little longer than one.
func measureShifted(x *binned, y marks, shifts [Lags]int) (d [Lags]dependence) {
	n := y.rows()
	y0, y1, y2, y3 := y[shifts[0]:][:n], y[shifts[1]:][:n], y[shifts[2]:][:n], y[shifts[3]:][:n]
	var tables [Lags]table
	for k := range maxBins {
		var c0, c1, c2, c3 counts
		for _, i := range x.coarse(k) {
			c0, c1, c2, c3 = c0+y0[i], c1+y1[i], c2+y2[i], c3+y3[i]
		}
		tables[0][k], tables[1][k], tables[2][k], tables[3][k] = c0, c1, c2, c3
	}
	logs := countLogs()
	for i := range tables {
		d[i] = tables[i].dependence(logs)
	}
	return d
}

// table counts pairs of bins: for each bin of x, those of y.
type table [maxBins]counts

// countLogs holds c·ln(c) for every count.
var countLogs = sync.OnceValue(func() *[MaxRows + 1]float64 {
	var logs [MaxRows + 1]float64
	for c := 2; c <= MaxRows; c++ {
		logs[c] = float64(c) * math.Log(float64(c))
	}
	return &logs
})

// dependence works with n·H, which is n·ln(n) less the sum of c·ln(c) over the counts.
func (t *table) dependence(logs *[MaxRows + 1]float64) dependence {
	var columns, n counts
	var joint, hx, hy float64
	usedX, usedY := 0, 0
	for _, row := range t {
		if row == 0 {
			continue
		}
		var total counts
		for rest := row; rest != 0; rest >>= countBits {
			joint, total = joint+logs[rest&MaxRows], total+rest&MaxRows
		}
		columns, n, hx, usedX = columns+row, n+total, hx-logs[total&MaxRows], usedX+1
	}
	for k := range maxBins {
		if c := columns.at(k); c > 0 {
			hy, usedY = hy-logs[c], usedY+1
		}
	}
	if usedX < 2 || usedY < 2 {
		return dependence{}
	}
	hx, hy = hx+logs[n], hy+logs[n]
	information := max(0, hx+hy-(logs[n]-joint))
	return dependence{su: 2 * information / (hx + hy), g: 2 * information, df: float64((usedX - 1) * (usedY - 1))}
}

// rotations is how many circular shifts estimate the dependence that chance gives.
const rotations = 3 * Lags

// significant reports whether d is rarer than alpha by chance. Shifting x round
// a circle keeps the memory of both series and breaks their alignment, so the
// shifts show how far that memory inflates G. A gamma law with their mean and
// variance supplies the tail, and is never narrower than for independent rows.
func significant(d dependence, x *binned, y marks, alpha float64) bool {
	if d.g <= d.df || mathext.GammaIncRegComp(d.df/2, d.g/2) > alpha {
		return false
	}
	n := y.rows()
	copy(y[n:], y[:n]) // closes the circle
	defer clear(y[n:])
	var sum, squares float64
	for first := 0; first < rotations; first += Lags {
		var shifts [Lags]int
		for k := range shifts {
			shifts[k] = n * (first + k + 2) / (rotations + 3)
		}
		for _, shifted := range measureShifted(x, y, shifts) {
			sum, squares = sum+shifted.g, squares+shifted.g*shifted.g
		}
	}
	mean := max(sum/rotations, d.df)
	variance := max((squares-sum*sum/rotations)/(rotations-1), 2*mean*mean/d.df)
	return mathext.GammaIncRegComp(mean*mean/variance, d.g*mean/variance) <= alpha
}
