package selector

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

const (
	shortestPeriod = 4
	longestPeriod  = 130
)

// Period returns the number of rows after which a series repeats itself, or 0
// if it does not. It correlates the changes, so a slow swing does not count.
func Period(values []float32) int {
	changes := make([]float64, len(values))
	for i, v := range newResidual(differences(values)).values {
		if v == v {
			changes[i] = float64(v)
		}
	}
	n, total := len(changes), floats.Dot(changes, changes)
	// Two spikes correlate at their distance, by at most a half. A period needs more than a pair.
	period, best := 0, max(0.35, 5/math.Sqrt(float64(n)))
	for lag := shortestPeriod; lag <= min(longestPeriod, n/3) && total > 0; lag++ {
		r := floats.Dot(changes[lag:], changes[:n-lag]) / total
		if r > best && r > floats.Dot(changes[1:], changes[:n-1])/total && floats.Dot(changes[2*lag:], changes[:n-2*lag])/total > r/3 {
			period, best = lag, 1.1*r // a multiple of the period must do clearly better
		}
	}
	return period
}
