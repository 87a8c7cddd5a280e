package api

import (
	"cmp"
	"math"
	"slices"
	"time"

	"qosd/internal/capacity"
	"qosd/internal/snapshot"
	"qosd/series"
)

// Status is the host at a glance.
type Status struct {
	Host
	Services []Summary `json:"services"` // worst first
}

// Host says what a document is about, and how fresh it is.
type Host struct {
	Time        time.Time `json:"time"` // the end of the latest interval
	Interval    float64   `json:"interval_seconds"`
	Simulated   bool      `json:"simulated"`
	Stale       bool      `json:"stale"` // samples have stopped coming
	VMs         int       `json:"vms"`
	Sources     int       `json:"sources"`
	SourcesDown int       `json:"sources_down"`
	LeftOut     int       `json:"services_left_out"`
	TrainingLag float64   `json:"training_lag_seconds"`
}

// Service is what a summary and a detail both say of a service.
type Service struct {
	ID        string    `json:"id"` // "vm/service"
	VM        string    `json:"vm"`
	Title     string    `json:"vm_title,omitempty"`
	Service   string    `json:"service"`
	Condition Condition `json:"condition"`
	Workload  Number    `json:"workload"`

	Headroom *capacity.Headroom `json:"headroom,omitempty"`
}

// Summary is one service in a Status.
type Summary struct {
	Service
	QoS   []Brief  `json:"qos"`             // response time first
	Trend []Number `json:"trend,omitempty"` // the latest measurements of the first QoS

	severity float64
}

// Reading is what a summary and a detail both say of one QoS.
type Reading struct {
	Metric    string         `json:"metric"`
	State     snapshot.State `json:"state"`
	Measured  Number         `json:"measured"`
	Objective Number         `json:"objective"`
	Anomaly   bool           `json:"anomaly"`
}

// Brief is one QoS in a Summary. The model and the errors are those of Expected.
type Brief struct {
	Reading
	Expected        Estimate      `json:"expected"`
	Forecast        Estimate      `json:"forecast"`         // for the next interval
	MissProbability Number        `json:"miss_probability"` // the highest of any horizon
	Model           string        `json:"model"`
	SMAPE           Number        `json:"smape"`
	LastValueSMAPE  Number        `json:"last_value_smape"`
	Drivers         []series.Name `json:"drivers"` // the first TopDrivers
}

// TopDrivers is how many drivers a summary names.
const TopDrivers = 3

// NewStatus sums up a snapshot.
func NewStatus(s *snapshot.Snapshot) Status {
	services := each(Groups(s), func(g Group) Summary {
		service := newService(s, g)
		return Summary{Service: service, QoS: each(g.Targets, newBrief), severity: g.severity(s.Declared, service.Condition)}
	})
	order := Conditions()
	slices.SortStableFunc(services, func(a, b Summary) int {
		return cmp.Or(
			cmp.Compare(slices.Index(order, a.Condition), slices.Index(order, b.Condition)),
			cmp.Compare(b.severity, a.severity))
	})
	return Status{Host: NewHost(s), Services: services}
}

// NewHost describes the host of a snapshot.
func NewHost(s *snapshot.Snapshot) Host {
	h := Host{
		Time: s.Sample.Time.UTC(), Interval: s.Interval.Seconds(), Simulated: s.Sample.Simulated,
		Sources: len(s.Sample.Sources), TrainingLag: s.Training.Lag.Seconds(),
	}
	vms := map[string]bool{}
	for i := range s.Targets {
		vms[s.Targets[i].Name.VM()] = true
	}
	for _, vm := range s.Sample.VMs {
		if !vm.Remote {
			vms[vm.Name] = true
		}
	}
	h.VMs = len(vms)
	for _, source := range s.Sample.Sources {
		h.LeftOut += source.LeftOut
		if !source.Up {
			h.SourcesDown++
		}
	}
	return h
}

func newService(s *snapshot.Snapshot, g Group) Service {
	return Service{
		ID: g.ID(), VM: g.VM, Title: describe(s, g.VM).Title, Service: g.Service, Condition: g.condition(s),
		Workload: Number(s.Sample.Value(g.Name(series.Workload))), Headroom: g.Headroom,
	}
}

// describe returns what the sample says of a VM, which may be nothing.
func describe(s *snapshot.Snapshot, name string) series.VM {
	for _, vm := range s.Sample.VMs {
		if vm.Name == name {
			return vm
		}
	}
	return series.VM{Name: name}
}

func newReading(t *snapshot.Target) Reading {
	return Reading{t.Name.Metric(), t.State, Number(t.Actual), Number(t.Objective), t.Anomaly}
}

func newBrief(t *snapshot.Target) Brief {
	b := Brief{
		Reading: newReading(t), Expected: newEstimate(t.Expected.Estimate), Forecast: newEstimate(snapshot.Unknown()),
		MissProbability: Number(math.NaN()),
		Model:           t.Expected.Model, SMAPE: Number(t.Expected.SMAPE), LastValueSMAPE: Number(t.Expected.LastValueSMAPE),
		Drivers: []series.Name{},
	}
	if len(t.Outlook) > 0 {
		b.Forecast = newEstimate(t.Outlook[0].Estimate)
	}
	for _, o := range t.Outlook {
		if p := Number(o.MissProbability); p > b.MissProbability || !b.MissProbability.Known() {
			b.MissProbability = p
		}
	}
	for _, d := range t.Drivers {
		if len(b.Drivers) < TopDrivers && !slices.Contains(b.Drivers, d.Primitive) {
			b.Drivers = append(b.Drivers, d.Primitive)
		}
	}
	return b
}
