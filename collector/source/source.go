// Package source holds what every source shares: the shape of a reading,
// faults with their advice, counters, and the repair of names from outside.
package source

import (
	"errors"
	"maps"
	"math"

	"qosd/series"
)

// MaxServices is the most services that one reply may describe.
const MaxServices = 5000

// Bounds past which a guest's numbers are taken for nonsense.
const (
	MaxValue        = 1e15
	MaxRequestRate  = 1e6   // a second, for one service
	MaxResponseTime = 86400 // seconds
	MaxThreads      = 1e6
)

// Values maps metrics to their values. An unknown value is absent.
type Values map[string]float64

// Set records a value unless it is NaN or absurd.
func (v Values) Set(metric string, value float64) {
	if math.Abs(value) <= MaxValue {
		v[metric] = value
	}
}

// Within returns v if it lies between low and high, and otherwise NaN.
func Within(v, low, high float64) float64 {
	if v >= low && v <= high {
		return v
	}
	return math.NaN()
}

// Reading is one interval of one endpoint in a guest.
type Reading struct {
	VM       Values
	Services map[string]Values // every service found, also one with nothing to tell yet
	Stopped  []string          // how the services of each stopped application begin
	Warning  error             // what is missing although the endpoint answered
	Capabilities
}

// Capabilities say what kind of measurements an endpoint has.
type Capabilities struct {
	ByServlet   bool            // the services are Tomcat's servlets
	ByJavaRoute bool            // the services are the HTTP routes of a JVM
	Percentiles bool            // the endpoint can tell them
	Describe    func() []string // says what was chosen to be read, in words that have not been through Excerpt; may be nil
}

// NewReading returns a reading with nothing in it.
func NewReading() *Reading {
	return &Reading{VM: Values{}, Services: map[string]Values{}}
}

// Of returns the values of a service, or those of the VM if service is empty.
func (r *Reading) Of(service string) Values {
	if service == "" {
		return r.VM
	}
	if r.Services[service] == nil {
		r.Services[service] = Values{}
	}
	return r.Services[service]
}

// KeepAvailability drops all else of a reading that spans several intervals, since
// its rates and times belong to none of them. Availability stays, or the errors
// of a guest that was too busy to answer would never be reported.
func (r *Reading) KeepAvailability() {
	for _, values := range r.Services {
		served := values[series.Throughput] > 0
		maps.DeleteFunc(values, func(metric string, _ float64) bool { return metric != series.Availability || !served })
	}
}

// Fault is an error that says what to do about it. Neither field may hold a
// credential, or text from a guest that has not been through Excerpt.
type Fault struct {
	Problem string
	Advice  string
	Refused bool // nothing listens at the address
}

func (f *Fault) Error() string { return f.Problem }

// Explain returns the problem and advice of any error, which may be nil.
func Explain(err error) (problem, advice string) {
	if fault, ok := errors.AsType[*Fault](err); ok {
		return fault.Problem, fault.Advice
	}
	if err != nil {
		return Excerpt(err.Error()), ""
	}
	return "", ""
}
