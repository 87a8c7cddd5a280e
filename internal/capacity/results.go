package capacity

import "errors"

// Errors that the methods of Host wrap. Any other error means a bad question.
var (
	ErrUnknown  = errors.New("not found")      // no such VM or service
	ErrLearning = errors.New("still learning") // too little history to answer
)

// Every number in the results is finite, so that they encode as JSON. Response
// times are what users feel: they include the wait for a thread.

// Estimate is a value with its 90% band.
type Estimate struct {
	Value float64 `json:"value"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
}

// Question asks about one service under other conditions.
type Question struct {
	Service        string             // "vm/service"
	WorkloadFactor float64            // multiplies the recent load of the whole VM; zero means 1
	Set            map[string]float64 // new values by series name, such as "app/cpu_limit"
}

// Prediction is the QoS of one service at a steady load.
type Prediction struct {
	Workload     float64  `json:"workload"` // the service's arrivals a second
	ResponseTime Estimate `json:"response_time"`
	Throughput   Estimate `json:"throughput"`
	Availability Estimate `json:"availability"`
	ThreadWait   float64  `json:"thread_wait"`          // the part of the response time spent waiting for a thread
	Utilisation  float64  `json:"utilisation"`          // of the bottleneck; above 1 in overload, 0 if none is known
	Bottleneck   string   `json:"bottleneck,omitempty"` // the series of the busiest resource, such as "db/cpu"
	Saturated    bool     `json:"saturated"`
	Extrapolated bool     `json:"extrapolated"` // the load or limits lie outside those seen
}

// Answer is the reply to a Question.
type Answer struct {
	Service string `json:"service"`
	Prediction
	Baseline  Prediction         `json:"baseline"`            // at the recent load and the present limits
	Limits    map[string]float64 `json:"limits"`              // the present values of the limits that the model uses
	Objective float64            `json:"objective,omitempty"` // for the response time
	Notes     []string           `json:"notes,omitempty"`     // sentences on what the answer cannot know
}

// Curve is a service's QoS against load, from near idle to saturation.
type Curve struct {
	Service   string        `json:"service"`
	Points    []CurvePoint  `json:"points"`
	Measured  []Observation `json:"measured"`            // under the limits of their time
	Objective float64       `json:"objective,omitempty"` // for the response time
}

// CurvePoint is the prediction at one multiple of the recent load.
type CurvePoint struct {
	WorkloadFactor float64 `json:"workload_factor"`
	Prediction
}

// Observation is the mean of some intervals of like load.
type Observation struct {
	Workload     float64 `json:"workload"`
	ResponseTime float64 `json:"response_time"`
}

// Headroom is how far the load on a VM can grow, in its recent mix, before a
// service misses an objective or the VM saturates.
type Headroom struct {
	VM       string  `json:"vm"`
	Service  string  `json:"service,omitempty"` // empty for the VM, which has the headroom of its worst service
	Workload float64 `json:"workload"`          // recent arrivals a second

	// Known says whether the next five fields hold. If not, Note says why.
	Known        bool    `json:"known"`
	Factor       float64 `json:"factor"`             // MaxWorkload over Workload; below 1 if the limit is already passed
	MaxWorkload  float64 `json:"max_workload"`       // arrivals a second
	Limit        string  `json:"limit,omitempty"`    // the metric whose objective is missed, or Saturation
	Resource     string  `json:"resource,omitempty"` // the series of what runs out first, such as "app/threads"
	Extrapolated bool    `json:"extrapolated"`

	Note string `json:"note,omitempty"`
}

// Saturation is the Limit of a Headroom that no objective bounds.
const Saturation = "saturation"

// Size is what a VM is given. A zero is unknown.
type Size struct {
	VCPUs   float64 `json:"vcpus,omitempty"`
	Threads int     `json:"threads,omitempty"`
}

// Recommendation is the smallest size at which a VM meets every objective at its peak load.
type Recommendation struct {
	VM           string   `json:"vm"`
	PeakWorkload float64  `json:"peak_workload"` // arrivals a second
	Current      Size     `json:"current"`
	Recommended  Size     `json:"recommended"` // the current size unless Feasible
	Feasible     bool     `json:"feasible"`    // if not, Notes say why
	Services     []Change `json:"services"`
	Notes        []string `json:"notes,omitempty"`
}

// Change is one service's QoS at peak load, at the current and the recommended size.
type Change struct {
	Service   string     `json:"service"`
	Objective float64    `json:"objective,omitempty"` // for the response time
	Before    Prediction `json:"before"`
	After     Prediction `json:"after"`
}
