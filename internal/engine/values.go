package engine

import (
	"math"

	"qosd/series"
)

// measured returns the target's value in a row, or NaN. A time of zero is a
// measurement only if there were requests, and then means "too quick to time".
func (t *target) measured(row int) float64 {
	v := t.column.At(row)
	if t.metric.Basis == series.TimeOfRequests && (v < 0 || (v == 0 && !(t.arrivals(row) > 0))) {
		return math.NaN()
	}
	return v
}

// arrivals returns the service's load in a row, or NaN.
func (t *target) arrivals(row int) float64 {
	if t.load == nil {
		return math.NaN()
	}
	return t.load.column.At(row)
}

// due returns the load that was forecast for the interval that has just ended, or NaN.
func (t *target) due() float64 {
	if t.load == nil {
		return math.NaN()
	}
	return t.load.due
}

// requests returns how many requests are behind the target's value in a row, or NaN.
func (t *target) requests(e *Engine, row int) float64 {
	rate := t.arrivals(row)
	// A time is of the requests that ended. A share also counts those that hang.
	if served := t.served.At(row); t.metric.Basis == series.TimeOfRequests && served > 0 || t.metric.Basis == series.ShareOfRequests && served > rate {
		rate = served
	}
	if t.metric.Basis == series.NotFromRequests {
		return math.NaN()
	}
	return rate * e.options.Interval.Seconds()
}

// describe takes up what the operator says of the target's VM.
func (t *target) describe(vm series.VM) {
	var ok bool
	if t.objective, ok = vm.Objective(t.service, t.metric.Name); !ok {
		t.objective = math.NaN()
	}
	t.guest.baselineSince = vm.BaselineSince
}

// felt returns a value as users felt it in a row.
func (t *target) felt(value float64, row int) float64 {
	return series.Felt(t.metric.Name, value, t.wait.At(row))
}

// misses reports whether the target missed its objective in a row.
func (t *target) misses(e *Engine, row int) bool {
	return !math.IsNaN(t.objective) && e.options.Declared.Misses(t.metric.Name, t.felt(t.measured(row), row), t.objective)
}

// disagreement returns the distance on the target's scale at which two answers disagree: nearly threefold, or for a share any change that matters.
func (t *target) disagreement() float64 {
	if t.metric.Scale == series.Linear {
		return t.metric.LeastChange
	}
	return 1
}

// flat reports whether the target has nothing to learn, like an availability that is always 1.
func (t *target) flat() bool { return t.steady >= min(t.count, flatRows) }

func (t *target) present() bool {
	return t.column.Age() <= lingering || (t.load != nil && t.load.column.Age() <= lingering)
}
