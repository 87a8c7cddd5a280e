// Package peer fetches the primitives of VMs that run on other hosts from the
// agents there.
package peer

import (
	"time"

	"qosd/series"
)

// Path is where an agent serves its Primitives as JSON.
const Path = "/api/v1/primitives"

// Primitives is one interval of a host's own running VMs.
type Primitives struct {
	Time time.Time `json:"time"` // the end of the interval
	// Age is the time since then by the serving host's clock, so that hosts
	// need not agree on the time.
	Age float64 `json:"age_seconds"`
	VMs []VM    `json:"vms"`
}

// VM holds the demands and limits of one guest, by metric.
type VM struct {
	Name   string             `json:"name"`
	UUID   string             `json:"uuid,omitempty"`
	Title  string             `json:"title,omitempty"`
	Values map[string]float64 `json:"values"`
}

// NewPrimitives returns what to serve at time now, given the latest sample.
func NewPrimitives(s series.Sample, now time.Time) Primitives {
	values := map[string]map[string]float64{}
	for name, v := range s.Values {
		if name.Service() != "" || !isPrimitive(name.Metric()) {
			continue
		}
		if values[name.VM()] == nil {
			values[name.VM()] = map[string]float64{}
		}
		values[name.VM()][name.Metric()] = v
	}
	p := Primitives{Time: s.Time, Age: now.Sub(s.Time).Seconds(), VMs: []VM{}}
	for _, vm := range s.VMs {
		if !vm.Remote && values[vm.Name] != nil {
			p.VMs = append(p.VMs, VM{Name: vm.Name, UUID: vm.UUID, Title: vm.Title, Values: values[vm.Name]})
		}
	}
	return p
}

func isPrimitive(metric string) bool {
	role := series.Declared(nil).Role(metric)
	return role == series.Control || role == series.Limit
}
