package capacity

import (
	"errors"
	"time"

	"qosd/series"
)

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
	Workload     float64  `json:"workload"`    // the service's arrivals a second
	VMWorkload   float64  `json:"vm_workload"` // those of all the VM's services
	ResponseTime Estimate `json:"response_time"`
	P50          Estimate `json:"response_time_p50,omitzero"` // a percentile is zero unless the service measures it
	P90          Estimate `json:"response_time_p90,omitzero"`
	P95          Estimate `json:"response_time_p95,omitzero"`
	P99          Estimate `json:"response_time_p99,omitzero"`
	Throughput   Estimate `json:"throughput"`
	Availability Estimate `json:"availability"`
	ThreadWait   float64  `json:"thread_wait"`          // the part of the response time spent waiting for a thread
	Utilisation  float64  `json:"utilisation"`          // of the bottleneck; above 1 in overload, 0 if none is known
	Bottleneck   string   `json:"bottleneck,omitempty"` // the series of the busiest resource, such as "db/cpu"
	Saturated    bool     `json:"saturated"`
	Extrapolated bool     `json:"extrapolated"` // the load or limits lie outside those seen
}

// QoS returns the estimate of a metric, and whether there is one.
func (p Prediction) QoS(metric string) (Estimate, bool) {
	e := p.field(metric)
	if e == nil {
		return Estimate{}, false
	}
	return *e, e.High > 0 || metric == series.Throughput || metric == series.Availability
}

func (p *Prediction) field(metric string) *Estimate {
	switch metric {
	case series.ResponseTime:
		return &p.ResponseTime
	case series.ResponseTimeP50:
		return &p.P50
	case series.ResponseTimeP90:
		return &p.P90
	case series.ResponseTimeP95:
		return &p.P95
	case series.ResponseTimeP99:
		return &p.P99
	case series.Throughput:
		return &p.Throughput
	case series.Availability:
		return &p.Availability
	}
	return nil
}

// Verdict is how one objective of one service would fare.
type Verdict struct {
	Service   string  `json:"service"` // without its VM
	Metric    string  `json:"metric"`
	Threshold float64 `json:"threshold"`
	Estimate
	Met     bool `json:"met"`     // by Value
	Certain bool `json:"certain"` // the whole band is on that side of the threshold
}

// Answer is the reply to a Question.
type Answer struct {
	Host    string `json:"host,omitempty"` // set by callers that ask several hosts
	Service string `json:"service"`
	Prediction
	Baseline  Prediction         `json:"baseline"`            // at the recent load and the present limits, as measured
	Verdicts  []Verdict          `json:"verdicts"`            // for every objective of every service on the VM that can be predicted, the missed first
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
	Host     string  `json:"host,omitempty"` // set by callers that ask several hosts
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

	Peak *PeakHeadroom `json:"peak,omitempty"` // nil with less than a day of history

	// RunsOut is in the row of a whole VM. The host, and a VM without services, have a row only for this.
	RunsOut []Shortage `json:"runs_out,omitempty"`

	Note string `json:"note,omitempty"`
}

// Saturation is the Limit of a Headroom that no objective bounds.
const Saturation = "saturation"

// PeakHeadroom is the headroom at the VM's usual weekly peak.
type PeakHeadroom struct {
	Time     time.Time `json:"time"`     // of the latest such peak
	Workload float64   `json:"workload"` // arrivals a second at it
	Factor   float64   `json:"factor"`   // as in Headroom
	Limit    string    `json:"limit,omitempty"`
	Resource string    `json:"resource,omitempty"`
}

// SizeQuestion asks what size VMs should have. The zero value asks about every VM, for the load that was seen.
type SizeQuestion struct {
	VM             string
	WorkloadFactor float64   // multiplies the load of the whole history; zero means 1
	Date           time.Time // if set, the load also follows its trend until then
}

// Size is what a VM is given. A zero is unknown, or no advice.
type Size struct {
	VCPUs   float64 `json:"vcpus,omitempty"`
	Threads int     `json:"threads,omitempty"`
	Memory  float64 `json:"memory,omitempty"` // bytes
}

// Recommendation is the smallest size that is safe for all of a VM's history.
type Recommendation struct {
	Host        string `json:"host,omitempty"` // set by callers that ask several hosts
	VM          string `json:"vm"`
	Current     Size   `json:"current"`
	Recommended Size   `json:"recommended"` // with the current vCPUs and threads unless Feasible
	Feasible    bool   `json:"feasible"`    // if not, Notes say why
	AtLeast     bool   `json:"at_least"`    // saturation hid the demand, so more may be needed

	Basis          Basis     `json:"basis,omitzero"`
	WorkloadFactor float64   `json:"workload_factor"` // the multiple of the load seen that was sized for, growth until Date included
	Date           time.Time `json:"date,omitzero"`
	PeakWorkload   float64   `json:"peak_workload"` // arrivals a second at the peak, times WorkloadFactor

	Services []Change `json:"services"`
	Notes    []string `json:"notes,omitempty"`
}

// Basis is the history that a Recommendation rests on, as measured.
type Basis struct {
	From       time.Time `json:"from"`
	To         time.Time `json:"to"`
	Peak       time.Time `json:"peak,omitzero"`         // the interval that needed the most CPU
	PeakCPU    float64   `json:"peak_cpu,omitempty"`    // cores in use or waited for then
	PeakMemory float64   `json:"peak_memory,omitempty"` // the most bytes in use at any time
}

// Change is one service's QoS at peak load, at the current and the recommended size.
type Change struct {
	Service   string     `json:"service"`
	Objective float64    `json:"objective,omitempty"` // for the response time
	Before    Prediction `json:"before"`
	After     Prediction `json:"after"`
}

// Shortage is the date on which growth is expected to exhaust something. Without a trend there is none.
type Shortage struct {
	Host string `json:"host,omitempty"` // set by callers that ask several hosts
	VM   string `json:"vm"`             // series.Host for the host
	What string `json:"what"`           // series.CPU, series.Memory or MissedObjective

	Service string `json:"service,omitempty"` // with MissedObjective, the first to be missed
	Metric  string `json:"metric,omitempty"`

	Date     time.Time `json:"date"`
	Earliest time.Time `json:"earliest"`        // of the 90% band
	Latest   time.Time `json:"latest,omitzero"` // zero if the band has no end in sight

	WeeklyGrowth float64 `json:"weekly_growth"` // as a share of the present peak
}

// MissedObjective is the What of a Shortage that is not of one resource.
const MissedObjective = "objective"
