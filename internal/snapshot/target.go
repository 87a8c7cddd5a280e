package snapshot

import (
	"math"
	"time"

	"qosd/internal/model"
	"qosd/series"
)

// State says how far a target's answers can be relied on.
type State string

// The states of a target.
const (
	Learning State = "learning" // too short a record: bands are wide or absent, and anomalies are off
	Idle     State = "idle"     // no traffic, or no measurement, in this interval
	Ready    State = "ready"
)

// Target is one QoS of one service.
type Target struct {
	Name      series.Name
	State     State
	Intervals int     // measurements seen so far
	Actual    float64 // measured in this interval
	Objective float64 // NaN if none is set

	Expected Answer    // for this interval, given the resources that it used
	Forecast Answer    // for this interval, made one interval before
	Outlook  []Outlook // made now: first for the next interval, then for each longer horizon

	// MissWithinHour is the probability that the objective is missed in some interval of the next hour; NaN without an objective.
	MissWithinHour float64

	Changed Change // the latest lasting step that was accepted as normal

	Anomaly bool // worse than its load and resources explain

	Drivers        []Driver // the inputs of Expected, largest share first
	DriversChanged time.Time
	Trained        time.Time // when the models were last fitted; zero if never
}

// Change is a lasting step in a target that nothing measured explains, as after a release.
type Change struct {
	Time     time.Time // when it began; zero if there has been none
	From, To float64   // the baseline before and after
}

// Estimate is a value with its 90% band.
type Estimate struct{ Value, Low, High float64 }

// Unknown returns the estimate that says nothing.
func Unknown() Estimate { return Estimate{math.NaN(), math.NaN(), math.NaN()} }

// Answer is an estimate with the record of the models behind it. Errors are
// running SMAPE, from 0 to 1, of answers given before the outcome was known.
type Answer struct {
	Estimate
	Model          string // the model with the most weight in the answer
	SMAPE          float64
	LastValueSMAPE float64
	Coverage       float64 // the share of outcomes that fell inside the band
	Models         []Record
}

// Record is how one model is doing. It is small, since a snapshot has tens of thousands.
type Record struct {
	Model  model.ID
	Value  float32 // its own answer for this interval
	SMAPE  float32
	Weight float32 // its share of the answer
}

// Outlook is a forecast for one horizon, with the record of earlier ones.
type Outlook struct {
	Estimate
	Horizon         time.Duration // zero for the next interval
	MissProbability float64       // that the objective is missed then; NaN without an objective
	SMAPE           float64
	Coverage        float64
}

// Driver is an input that goes with a target. That is association, not cause.
type Driver struct {
	Primitive series.Name
	Lag       int     // intervals between the input and the target
	SU        float64 // symmetric uncertainty, 0 to 1
	Share     float64 // of all the drivers' effect; shares add up to 1
}
