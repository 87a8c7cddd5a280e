package api

import (
	"cmp"
	"math"
	"slices"
	"time"

	"qosd/internal/capacity"
	"qosd/internal/incident"
	"qosd/internal/slo"
	"qosd/internal/snapshot"
	"qosd/series"
)

// Status is the host at a glance.
type Status struct {
	Host
	Services  []Summary           `json:"services"`  // worst first
	Incidents []incident.Incident `json:"incidents"` // those that are open, oldest first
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
	Focus     string    `json:"focus"` // the QoS in trouble, or else the first
	Workload  Number    `json:"workload"`

	// These are set while the service is part of an open incident.
	Incident string    `json:"incident,omitempty"` // its ID
	Since    time.Time `json:"since,omitzero"`
	Cause    *Blame    `json:"cause,omitempty"`

	Headroom *capacity.Headroom `json:"headroom,omitempty"`
	Budget   *Budget            `json:"budget,omitempty"` // the most urgent of its error budgets
}

// Blame is the likeliest cause of an incident, without its evidence.
type Blame struct {
	VM     string        `json:"vm"`
	Kind   incident.Kind `json:"kind"`
	Series series.Name   `json:"series"`
	Text   string        `json:"text"`
}

// Summary is one service in a Status.
type Summary struct {
	Service
	QoS        []Brief  `json:"qos"`                   // response time first
	Trend      []Number `json:"trend,omitempty"`       // the latest measurements of the first QoS
	FocusTrend []Number `json:"focus_trend,omitempty"` // and of Focus, if that is another

	severity float64
}

// Reading is what a summary and a detail both say of one QoS.
type Reading struct {
	Metric    string         `json:"metric"`
	State     snapshot.State `json:"state"`
	Measured  Number         `json:"measured"`
	AtLeast   Number         `json:"at_least,omitzero"` // of a percentile that lies past its histogram's top bucket, and so is not measured
	Objective Number         `json:"objective"`
	Anomaly   bool           `json:"anomaly"`
	Missed    bool           `json:"missed"` // its objective, with the wait for a thread counted

	MissWithinHour Number  `json:"miss_within_hour"` // the probability of a miss in any interval of the next hour
	Changed        *Change `json:"changed,omitempty"`
}

// Change is the latest lasting step in a QoS that was accepted as normal.
type Change struct {
	Time time.Time `json:"time"`
	From Number    `json:"from"`
	To   Number    `json:"to"`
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
	services := each(Services(s), func(g Group) Summary {
		service := newService(s, g)
		briefs := each(g.Targets, func(t *snapshot.Target) Brief { return newBrief(s, t) })
		return Summary{Service: service, QoS: briefs, severity: g.severity(s, service.Condition)}
	})
	order := Conditions()
	slices.SortStableFunc(services, func(a, b Summary) int {
		return cmp.Or(
			cmp.Compare(slices.Index(order, a.Condition), slices.Index(order, b.Condition)),
			cmp.Compare(b.severity, a.severity))
	})
	open := slices.DeleteFunc(append([]incident.Incident{}, s.Incidents...), func(in incident.Incident) bool { return !in.Open() })
	return Status{Host: NewHost(s), Services: services, Incidents: open}
}

// AddTrends gives each service the measurements for a small chart.
func (s Status) AddTrends(of func(series.Name) []Number) {
	for i := range s.Services {
		service := &s.Services[i]
		first := series.Name(service.ID + "/" + service.QoS[0].Metric)
		if service.Trend = of(first); service.Focus != first.Metric() {
			service.FocusTrend = of(first.WithMetric(service.Focus))
		}
	}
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
	focus, _ := g.focus(s)
	service := Service{
		ID: g.ID(), VM: g.VM, Title: describe(s, g.VM).Title, Service: g.Service, Condition: g.condition(s),
		Focus: focus.Name.Metric(), Workload: Number(s.Sample.Value(g.Name(series.Workload))), Headroom: g.Headroom,
		Budget: mostUrgent(slo.Of(s.Budgets, g.ID())),
	}
	if in, ok := incident.Of(s.Incidents, service.ID); ok {
		service.Incident, service.Since = in.ID, in.Start.UTC()
		if c := in.Cause(); c.Kind != "" {
			service.Cause = &Blame{c.VM, c.Kind, c.Series, c.Text}
		}
	}
	return service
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

func newReading(s *snapshot.Snapshot, t *snapshot.Target) Reading {
	r := Reading{
		Metric: t.Name.Metric(), State: t.State, Measured: Number(t.Actual), Objective: Number(t.Objective),
		Anomaly: t.Anomaly, MissWithinHour: Number(t.MissWithinHour),
	}
	if !r.Measured.Known() {
		r.AtLeast = Number(s.Sample.Values[t.Name.WithMetric(series.AtLeast(r.Metric))])
	}
	r.Missed = r.Objective.Known() && s.Declared.Misses(r.Metric, felt(s, t), t.Objective)
	if c := t.Changed; !c.Time.IsZero() {
		r.Changed = &Change{c.Time.UTC(), Number(c.From), Number(c.To)}
	}
	return r
}

func newBrief(s *snapshot.Snapshot, t *snapshot.Target) Brief {
	b := Brief{
		Reading: newReading(s, t), Expected: newEstimate(t.Expected.Estimate), Forecast: newEstimate(snapshot.Unknown()),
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
