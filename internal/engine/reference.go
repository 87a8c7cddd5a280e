package engine

import (
	"math"

	"qosd/internal/anomaly"
	"qosd/internal/model"
	"qosd/series"
)

// anyAmount is slack that no slowdown exceeds, on a scale of logarithms.
const anyAmount = 20

// reference is a target's baseline for one interval, on its scale.
type reference struct {
	anomaly.Baseline // NaN if the target cannot be judged
	conditions       model.Conditions
	offset           float64 // the part that follows from the arrivals and is not learned
	withoutJobs      float64 // what would be usual if no job were running
	job              bool    // one is
}

// reference returns a target's baseline for a row. Foreseen says that the row's own load may not be read.
func (t *target) reference(e *Engine, row int, foreseen bool) reference {
	p, arrivals := &t.guest.measured, t.arrivals(row)
	if foreseen {
		p, arrivals = &t.guest.foreseen, t.due()
	}
	r, sign := reference{conditions: p.conditions(t)}, t.metric.Direction.Sign()
	if t.metric.Basis == series.RateOfRequests {
		// A service that completes all that it is sent is not at fault for a lull.
		if r.offset = t.metric.To(arrivals); t.load == nil || t.column == t.load.column {
			r.offset = math.NaN()
		}
	}
	usual, slack := t.health.baseline.At(r.conditions, sign)
	var job, jobSlack float64
	if len(t.health.jobs) > 0 {
		job, jobSlack = t.health.jobs.Effect(e.signReader(row, foreseen))
	}
	r.withoutJobs, r.job = r.offset+usual, job > 0
	r.Usual = r.withoutJobs + sign*job
	r.Excused = r.Usual + sign*(slack+jobSlack)
	if t.guest.squeezed {
		r.Excused += sign * anyAmount
	}
	return r
}

// signReader reads the signs of jobs in a row and in the one before.
func (e *Engine) signReader(row int, foreseen bool) func(series.Name) (now, before float64) {
	return func(name series.Name) (now, before float64) {
		c := e.window.Column(name)
		if foreseen && name.Metric() == series.Workload {
			return math.NaN(), c.At(row - 1)
		}
		return c.At(row), c.At(row - 1)
	}
}
