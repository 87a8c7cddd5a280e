// Package snapshot describes what the models say after one interval. A Snapshot
// is immutable, so readers need no lock. An unknown number is NaN.
package snapshot

import (
	"time"

	"qosd/internal/capacity"
	"qosd/internal/incident"
	"qosd/internal/slo"
	"qosd/series"
)

// Snapshot is the state of every target after one interval.
type Snapshot struct {
	Sample   series.Sample
	Interval time.Duration
	Declared series.Declared
	Targets  []Target // sorted by name
	Advice   *capacity.Host
	Training Training

	// Incidents are those that are open, and those that this interval ended, oldest first.
	Incidents []incident.Incident
	// Budgets are the error budgets of the objectives that have counted a request, sorted by name.
	Budgets []slo.Budget
}

// Training describes how the training budget is keeping up.
type Training struct {
	Lag      time.Duration // how long the most overdue model has waited
	Waiting  int           // targets that are due and were not served
	Updates  int           // refits since the start
	Searches int           // searches for inputs and structure since the start

	// Failures counts the times that a model broke down and was started afresh, which is a bug in qosd.
	Failures    int
	LastFailure string
}
