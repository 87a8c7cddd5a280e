package engine

import (
	"math"
	"time"

	"qosd/ensemble"
	"qosd/internal/snapshot"
	"qosd/series"
)

// scale is where a target's models work: on the logarithm of its value, so that
// a difference there is a ratio, as SMAPE measures. A share is left as it is.
type scale struct {
	Unit   float64 // values well below it are close to zero; none for a share
	Signed bool    // a negative value has been seen
}

// newScale chooses a scale from the metric and its first value.
func newScale(metric string, interval time.Duration, first float64) scale {
	switch metric {
	case series.Availability:
		return scale{}
	case series.Throughput, series.Workload:
		return scale{Unit: 1 / interval.Seconds()} // one request
	case series.ResponseTime:
		return scale{Unit: 1e-5}
	}
	if first == 0 {
		return scale{Unit: 1e-2}
	}
	return scale{Unit: math.Abs(first) / 100}
}

// compress is the logarithm of v in units, bent to pass through zero.
func compress(v, unit float64) float64 { return math.Copysign(math.Log(1+math.Abs(v)/unit), v) }

func (s scale) to(v float64) float64 {
	if s.Unit == 0 {
		return v
	}
	return compress(v, s.Unit)
}

func (s scale) from(z float64) float64 {
	if s.Unit == 0 {
		return max(0, min(z, 1))
	}
	if !s.Signed {
		z = max(z, 0)
	}
	const largest = 100 // keeps the result finite
	return math.Copysign(s.Unit*(math.Exp(min(math.Abs(z), largest))-1), z)
}

// estimate puts a band round an answer.
func (s scale) estimate(z float64, m ensemble.Margins) snapshot.Estimate {
	return snapshot.Estimate{Value: s.from(z), Low: s.from(z + m.Low), High: s.from(z + m.High)}
}
