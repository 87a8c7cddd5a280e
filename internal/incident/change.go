package incident

import (
	"math"

	"qosd/series"
)

const (
	// baselineLength is how many intervals a baseline is taken from.
	baselineLength = 120
	// leastRows is the fewest that a baseline needs.
	leastRows = 3
	// leastChange is the size below which a change is ignored: about 10%.
	leastChange = 0.1
)

// worseBy returns the logarithm of how many times worse a value is than another,
// or 0 if either is unknown. Changes well below the least that matters count as none.
func worseBy(m series.Descriptor, value, usual float64) float64 {
	unit, weight := m.LeastChange, m.Direction.Sign()
	switch {
	case m.Basis == series.ShareOfRequests: // it is the failures that multiply
		value, usual, unit, weight = 1-value, 1-usual, m.LeastChange/2, 1
	case unit == 0:
		unit = max(math.Abs(value), math.Abs(usual)) / 50
	case m.Role == series.Control:
		unit *= 2
	}
	if m.Role == series.QoS && m.Basis == series.NotFromRequests {
		weight *= math.Log(series.Describe(series.ResponseTime).LeastRatio) / math.Log(m.LeastRatio) // a smaller change matters
	}
	return ifNaN(weight*(series.Log(value, unit)-series.Log(usual, unit)), 0)
}

// baseline is what a series usually does.
type baseline struct {
	usual  float64 // the median; NaN if too little is known
	spread float64 // about one standard deviation towards the worse side, as worseBy measures
}

// baselineOf describes some values, which it reorders. Some may be from earlier faults.
func baselineOf(m series.Descriptor, values []float64) baseline {
	// Without a floor, a series that is constant or coarsely rounded would outrank every other.
	const leastSpread, quartile = 0.08, 0.674
	if len(values) < leastRows {
		return baseline{math.NaN(), leastSpread}
	}
	usual := quantile(values, 0.5, m.Direction)
	spread := worseBy(m, quantile(values, 0.75, m.Direction), usual)
	if m.Role == series.QoS {
		// Recurring faults in the baseline inflate its worse quartile, so the better quartile may stand in.
		spread = min(spread, max(spread/2, worseBy(m, usual, quantile(values, 0.25, m.Direction))))
	}
	return baseline{usual, max(leastSpread, spread/quartile)}
}

// withSamplingError widens the spread to what chance alone gives a figure with so many requests behind it.
func (b baseline) withSamplingError(m series.Descriptor, requests float64) baseline {
	if m.Basis == series.TimeOfRequests || m.Basis == series.RateOfRequests {
		b.spread = max(b.spread, ifNaN(samplingError(m, requests), 0))
	}
	return b
}

// samplingError returns the relative error of a count of requests, or of their time.
// Times vary about as much as their mean, and a percentile rests on the requests beyond it.
func samplingError(m series.Descriptor, requests float64) float64 {
	return 1 / math.Sqrt(max(1, requests*min(1, 4*(1-m.Quantile))))
}

// confidence returns from 0 to 1 how far a change that held for some intervals stands out from
// the noise. It is 0.5 for one interval at three standard deviations.
func (b baseline) confidence(size float64, intervals int) float64 {
	if size < leastChange {
		return 0
	}
	// Neighbouring intervals are alike, so each adds less than an independent one would.
	z := size / b.spread * math.Sqrt(math.Sqrt(float64(min(intervals, 8))))
	return z * z * z * z / (z*z*z*z + 81)
}

// change is how a series in a window differs from its baseline.
type change struct {
	name         series.Name
	metric       series.Descriptor
	value, usual float64 // medians; NaN if unknown
	size         float64 // as worseBy measures
	confidence   float64 // 0 to 1
}

// strength is the size of a change for the worse, times the confidence in it.
func (c change) strength() float64 { return max(0, c.size) * c.confidence }

// significant reports whether the change matters and is not chance.
func (c change) significant() bool {
	return c.confidence >= 0.5 && c.metric.Matters(c.value, c.usualOrZero())
}

// usualOrZero takes a series without a baseline, such as the CPU of a new VM, to have been zero.
func (c change) usualOrZero() float64 { return ifNaN(c.usual, 0) }

// rise is by how much the value is worse than usual, in its own unit.
func (c change) rise() float64 {
	return max(0, ifNaN((c.value-c.usualOrZero())*c.metric.Direction.Sign(), 0))
}

func (c change) measured() bool { return !math.IsNaN(c.value) }

func (c change) evidence() Evidence {
	return Evidence{c.name, jsonNumber(c.value), jsonNumber(c.usual)}
}

// strongest returns the change of most strength, or else the first.
func strongest(changes ...change) change {
	best := changes[0]
	for _, c := range changes[1:] {
		if c.strength() > best.strength() {
			best = c
		}
	}
	return best
}
