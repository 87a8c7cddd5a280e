package series

import (
	"math"
	"time"
)

// Sample is everything measured over one interval. Once handed on, it is never changed.
type Sample struct {
	Time   time.Time        // the end of the interval
	Values map[Name]float64 // finite values; an unknown one is left out

	// The rest describes the host at that time and is not part of the history.
	VMs       []VM
	Sources   []Source
	Simulated bool
}

// Value returns the value of a series, or NaN if it is unknown.
func (s Sample) Value(name Name) float64 {
	if v, ok := s.Values[name]; ok {
		return v
	}
	return math.NaN()
}

// VM is what the configuration and the hypervisor say about one guest.
type VM struct {
	Name       string // the first part of its series' names
	UUID       string // empty if unknown, as in a trace
	Title      string // a friendlier name, such as OpenStack's; may be empty
	Remote     bool   // it runs on another host, and a peer supplies its primitives
	DependsOn  []string
	Objectives []Objective
	// BaselineSince is when the operator says that its services changed for good; zero if never.
	BaselineSince time.Time
}

// Objective is the worst acceptable value of a QoS.
type Objective struct {
	Service   string // empty for every service of the VM
	Metric    string
	Threshold float64

	// The error budget. Zero stands for the default of either.
	Window time.Duration
	Share  float64 // of requests that must meet the threshold, where the metric does not imply it
}

// ObjectiveFor returns the objective for one QoS of one service. An objective
// that names the service takes precedence over one for the whole VM.
func (vm VM) ObjectiveFor(service, metric string) (found Objective, ok bool) {
	for _, o := range vm.Objectives {
		switch {
		case o.Metric != metric:
		case o.Service == service:
			return o, true
		case o.Service == "":
			found, ok = o, true
		}
	}
	return found, ok
}

// Objective returns the threshold of ObjectiveFor.
func (vm VM) Objective(service, metric string) (threshold float64, ok bool) {
	o, ok := vm.ObjectiveFor(service, metric)
	return o.Threshold, ok
}

// Source is the outcome of reading one source for one interval. Kind, VM and
// Name together identify it. No field holds a credential or a raw reply.
type Source struct {
	Kind     string // "libvirt", "jolokia", "jmxproxy", "prometheus", "peer" or "simulator"
	VM       string // empty for a source of the whole host
	Name     string // tells apart several sources of one kind and VM
	Up       bool
	Problem  string // why it is down, or what is missing although it is up
	Advice   string // what to do about the problem
	Duration time.Duration
	LeftOut  int // services that a filter or the cap kept out
	// Services is set while the source is down. It lists the modelled services
	// that the source last described and that no other describes now.
	Services []string
}
