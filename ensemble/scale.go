package ensemble

import (
	"math"

	"qosd/trainer"
)

// Scale is the scale on which learners see the target. The zero value leaves it as it is.
type Scale struct {
	log   bool
	shift float64
	floor float64 // smaller values count as this

	bounded   bool
	low, high float64
}

// LogScale returns the logarithmic scale for these values, shifted if some are
// zero. It reports false if any is negative, or none is positive.
func LogScale(values []float64) (Scale, bool) {
	low, smallest, high := math.Inf(1), math.Inf(1), 0.0
	for _, v := range values {
		low, high = min(low, v), max(high, v)
		if v > 0 {
			smallest = min(smallest, v)
		}
	}
	if low < 0 || high == 0 {
		return Scale{}, false
	}
	s := Scale{log: true, floor: low / 1000}
	if low == 0 {
		s.shift = max(smallest, high/1e6)
	}
	return s.Within(0, 1000*high), true // the exponential of a wild extrapolation must stay finite
}

// Within returns the same scale with its predictions kept between two bounds, which may be infinite.
func (s Scale) Within(low, high float64) Scale {
	if s.bounded {
		low, high = max(low, s.low), min(high, s.high)
	}
	s.bounded, s.low, s.high = true, low, high
	return s
}

// To puts a value on the scale.
func (s Scale) To(v float64) float64 {
	if !s.log {
		return v
	}
	return math.Log(max(v, s.floor) + s.shift)
}

// From undoes To.
func (s Scale) From(v float64) float64 {
	if s.log {
		v = math.Exp(v) - s.shift
	}
	if s.bounded {
		v = min(max(v, s.low), s.high)
	}
	return v
}

// model answers in the data's units with a model that was trained on the scale.
func (s Scale) model(m trainer.Model) Model {
	return func(x []float64, _ float64) float64 { return s.From(m.Predict(x)) }
}
