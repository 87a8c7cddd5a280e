package series

import (
	"math"
	"time"
)

// Log is the logarithm of v in some unit, bent to pass through zero. Well above
// the unit a difference of two is a ratio, and well below it values are alike.
func Log(v, unit float64) float64 { return math.Copysign(math.Log(1+math.Abs(v)/unit), v) }

// Exp is the inverse of Log. Its result is finite.
func Exp(z, unit float64) float64 {
	const largest = 100
	return math.Copysign(unit*(math.Exp(min(math.Abs(z), largest))-1), z)
}

// Transform puts the values of one series on the scale where models work. That
// is the logarithm, so that a difference is a ratio, as SMAPE measures. A share is left as it is.
type Transform struct {
	Unit   float64 // values well below it are close to zero; zero for a share
	Signed bool    // the series has had a negative value
}

// Transform returns the scale for a series of this metric that began with some value.
func (m Descriptor) Transform(interval time.Duration, first float64) Transform {
	switch {
	case m.Scale == Linear:
		return Transform{}
	case m.Basis == RateOfRequests:
		return Transform{Unit: 1 / interval.Seconds()} // one request
	case m.Unit == Seconds:
		return Transform{Unit: 1e-5}
	case first == 0:
		return Transform{Unit: 1e-2}
	}
	return Transform{Unit: math.Abs(first) / 100}
}

// To puts a value on the scale.
func (t Transform) To(v float64) float64 {
	if t.Unit == 0 {
		return v
	}
	return Log(v, t.Unit)
}

// From takes a value off the scale, and keeps it within the range of the series.
func (t Transform) From(z float64) float64 {
	if t.Unit == 0 {
		return max(0, min(z, 1))
	}
	if !t.Signed {
		z = max(z, 0)
	}
	return Exp(z, t.Unit)
}
