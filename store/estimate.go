package store

import "math"

// Estimate is a value with its band. What is unknown is NaN.
type Estimate struct{ Value, Low, High float64 }

// scaleOfEstimates counts steps of the logarithm of a value's distance from an
// origin. Closer to the origin than floor it is linear, so it takes any sign.
type scaleOfEstimates struct{ origin, floor, step float64 }

// An estimate needs few digits unless its band is narrow. The kind of the value's cell names its scale.
const (
	coarse  = whole
	fine    = decimal
	nearOne = nines
)

// The kinds of cell for an end of a band.
const (
	relative = whole   // the code counts steps from the value, and so changes only with the band's width
	exact    = decimal // the code is the end, which is 0 or 1
)

func scaleOf(kind int) scaleOfEstimates {
	switch kind {
	case coarse:
		return scaleOfEstimates{0, 1e-9, 0.01}
	case fine:
		return scaleOfEstimates{0, 1e-9, 0.0005}
	}
	return scaleOfEstimates{1, 1e-4, 0.02}
}

func (s scaleOfEstimates) steps(v float64) float64 { return math.Asinh((v-s.origin)/s.floor) / s.step }

func (s scaleOfEstimates) value(steps int64) float64 {
	grown := math.Exp(float64(steps) * s.step)
	return s.origin + s.floor*(grown-1/grown)/2
}

// cells returns the value, the low end and the high end.
func (e Estimate) cells() (cells [3]cell) {
	const largest = 1e200
	if !(math.Abs(e.Value) < largest) {
		return cells
	}
	kind := coarse
	if e.Value > 0.9 && e.Value <= 1 && !(e.High > 1) {
		kind = nearOne
	} else if e.High-e.Low < 0.1*math.Abs(e.Value) {
		kind = fine
	}
	s := scaleOf(kind)
	steps := s.steps(e.Value)
	cells[0] = newCell(kind, int64(math.Round(steps)))
	for i, end := range [...]float64{e.Low, e.High} {
		switch {
		case !(math.Abs(end) < largest):
		case end == s.origin:
			cells[1+i] = newCell(exact, int64(s.origin))
		case end >= 0 && end <= 1 && math.Abs(end-(1-s.origin)) <= s.step: // rounding must not take a ratio out of its range
			cells[1+i] = newCell(exact, int64(1-s.origin))
		default:
			cells[1+i] = newCell(relative, int64(math.Round(s.steps(end)-steps)))
		}
	}
	return cells
}

func estimateOf(value, low, high cell) Estimate {
	if value.kind() == missing {
		return Estimate{math.NaN(), math.NaN(), math.NaN()}
	}
	s := scaleOf(value.kind())
	end := func(c cell) float64 {
		switch c.kind() {
		case relative:
			return s.value(value.code() + c.code())
		case exact:
			return float64(c.code())
		}
		return math.NaN()
	}
	return Estimate{s.value(value.code()), end(low), end(high)}
}
