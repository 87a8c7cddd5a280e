package metrics

import (
	"cmp"
	"slices"
	"strings"

	"qosd/series"
)

// Owner is what a measurement is of.
type Owner string

// The owners. Each is also what its metrics' names begin with, after "qosd_".
const (
	OfService Owner = ""        // has the labels domain and service_name
	OfVM      Owner = "domain_" // has the label domain
	OfHost    Owner = "host_"
)

// Measurement ties a built-in metric to the names that Prometheus has it under.
type Measurement struct {
	Metric    string
	Of        Owner
	Family    string // such as "qosd_domain_cpu_cores"
	Objective string // the family of its objective; empty unless it is a QoS
}

// Measured lists every built-in measurement that is exported, so that it can be read back.
func Measured() (all []Measurement) {
	for _, of := range []Owner{OfService, OfVM, OfHost} {
		for _, m := range measuredOf(of) {
			entry := Measurement{Metric: m.Name, Of: of, Family: prefix + measured(of, m).name}
			if m.Role == series.QoS {
				entry.Objective = prefix + newQoS(m).objective.name
			}
			all = append(all, entry)
		}
	}
	return all
}

func measuredOf(of Owner) []series.Descriptor {
	all := series.BuiltIn()
	for _, limit := range []string{series.CPULimit, series.MemoryLimit, series.ThreadsLimit, series.HeapLimit, series.ConnectionsLimit} {
		all = append(all, series.Describe(limit))
	}
	ofHost := []string{
		series.CPU, series.CPULimit, series.Memory, series.MemoryLimit, series.CPUPressure, series.MemoryPressure, series.IOPressure,
	}
	return slices.DeleteFunc(all, func(m series.Descriptor) bool {
		if of == OfHost {
			return !slices.Contains(ofHost, m.Name)
		}
		return (m.Basis != series.NotFromRequests) != (of == OfService)
	})
}

// measuredFamilies returns the families of an owner's measurements, by metric.
func measuredFamilies(of Owner) map[string]family {
	families := map[string]family{}
	for _, m := range measuredOf(of) {
		families[m.Name] = measured(of, m)
	}
	return families
}

func measured(of Owner, m series.Descriptor) family {
	what := map[Owner]string{OfService: title(m), OfVM: "The VM's " + m.Title, OfHost: "The host's " + m.Title}[of]
	return family{string(of) + stem(m) + unit(m), what + ", measured over the last interval."}
}

// stem spells out the metrics whose own names are too short for Prometheus's conventions.
func stem(m series.Descriptor) string {
	return cmp.Or(map[string]string{
		series.NetRx: "network_receive", series.NetTx: "network_transmit",
		series.Queue: "queued_requests", series.GCTime: "garbage_collection",
	}[m.Name], m.Name)
}

func unit(m series.Descriptor) string {
	switch {
	case m.Unit == series.NoUnit:
		return ""
	case m.Basis == series.RateOfRequests:
		return "_requests_" + string(m.Unit)
	}
	return "_" + string(m.Unit)
}

func title(m series.Descriptor) string {
	if m.Quantile > 0 {
		return m.Title
	}
	return strings.ToUpper(m.Title[:1]) + m.Title[1:]
}

// qos holds the families that carry the unit of one QoS.
type qos struct {
	measured, objective family
	expected, forecast  estimate
}

type estimate struct{ value, low, high family }

func newQoS(m series.Descriptor) qos {
	name, suffix := stem(m), unit(m)
	banded := func(answer, help string) estimate {
		whole := prefix + name + answer + suffix
		return estimate{
			family{name + answer + suffix, title(m) + help},
			family{name + answer + "_low" + suffix, "Lower edge of the 90% band of " + whole + "."},
			family{name + answer + "_high" + suffix, "Upper edge of the 90% band of " + whole + "."},
		}
	}
	return qos{
		measured:  measured(OfService, m),
		objective: family{name + "_objective" + suffix, title(m) + " that the objective allows at worst."},
		expected:  banded("_expected", ", as expected for the last interval from the resources that it used."),
		forecast:  banded("_forecast", ", as forecast for the horizon."),
	}
}

// declared is the key of the families that the operator's own QoS share. Those
// are told apart by a label, so that no name can be invalid or collide.
const declared = ""

func qosFamilies() map[string]*qos {
	families := map[string]*qos{declared: new(newQoS(series.Descriptor{Name: "declared_qos", Title: "value of a declared QoS"}))}
	for _, m := range series.BuiltInQoS() {
		families[m.Name] = new(newQoS(m))
	}
	return families
}
