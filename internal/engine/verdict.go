package engine

import (
	"math"
	"time"

	"qosd/series"
)

// Verdict is what the engine makes of a QoS in an interval, unless that is simply healthy.
type Verdict struct {
	Time     time.Time
	Name     series.Name
	Anomaly  bool
	Job      bool    // a recurring job is running, and may slow it
	Learning bool    // it cannot be judged
	Baseline float64 // NaN if there is none
}

// Verdicts returns those on the latest Step.
func (e *Engine) Verdicts() (verdicts []Verdict) {
	for _, g := range e.guests {
		for _, t := range g.targets {
			if t.present() {
				verdicts = t.appendVerdict(verdicts, e, e.window.Len()-1)
			}
		}
	}
	return verdicts
}

// appendVerdict adds the verdict on the row that the target took in last.
func (t *target) appendVerdict(verdicts []Verdict, e *Engine, row int) []Verdict {
	h := &t.health
	learning := !t.ready()
	if math.IsNaN(t.measured(row)) { // a percentile may lie past the top bucket
		learning = t.metric.Quantile > 0 && t.arrivals(row) > 0
	}
	if !h.flagged && h.jobSince == 0 && !learning {
		return verdicts
	}
	return append(verdicts, Verdict{
		Time: e.window.Time(row), Name: t.name, Baseline: t.metric.From(h.usual),
		Anomaly: h.flagged, Job: h.jobSince != 0 && !h.flagged, Learning: learning && !h.flagged,
	})
}
