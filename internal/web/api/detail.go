package api

import (
	"math"
	"slices"
	"time"

	"qosd/internal/incident"
	"qosd/internal/slo"
	"qosd/internal/snapshot"
	"qosd/series"
)

// Detail is everything that the models say of one service.
type Detail struct {
	Host Host `json:"host"`
	Service
	QoS        []Target               `json:"qos"`        // response time first
	Primitives map[series.Name]Number `json:"primitives"` // of the service and of its VM
	Budgets    []Budget               `json:"budgets"`
	DependsOn  []string               `json:"depends_on"`
	WhatIf     bool                   `json:"what_if"` // its VM has a queueing model to ask

	PercentileAdvice string `json:"percentile_advice,omitempty"` // how to get percentiles, if it has only a mean
}

// Target is a snapshot.Target.
type Target struct {
	Reading
	LowerIsWorse   bool      `json:"lower_is_worse"`
	Intervals      int       `json:"intervals"`
	Expected       Answer    `json:"expected"`
	Forecast       Answer    `json:"forecast"` // for this interval, made one interval before
	Outlook        []Outlook `json:"outlook"`
	Causes         []Cause   `json:"causes"`
	Drivers        []Driver  `json:"drivers"`
	DriversChanged time.Time `json:"drivers_changed,omitzero"`
	Trained        time.Time `json:"trained,omitzero"`
}

// Answer is a snapshot.Answer.
type Answer struct {
	Estimate
	Model          string   `json:"model"`
	SMAPE          Number   `json:"smape"`
	LastValueSMAPE Number   `json:"last_value_smape"`
	Coverage       Number   `json:"coverage"`
	Models         []Record `json:"models"`
}

// Record is a snapshot.Record.
type Record struct {
	Model  string `json:"model"`
	Value  Number `json:"value"`
	SMAPE  Number `json:"smape"`
	Weight Number `json:"weight"`
}

// Outlook is a snapshot.Outlook.
type Outlook struct {
	Horizon string  `json:"horizon"`
	Ahead   float64 `json:"ahead_seconds"`
	Estimate
	MissProbability Number `json:"miss_probability"`
	SMAPE           Number `json:"smape"`
	Coverage        Number `json:"coverage"`
}

// Driver is a snapshot.Driver.
type Driver struct {
	Primitive series.Name `json:"primitive"`
	Lag       int         `json:"lag"`
	SU        Number      `json:"su"`
	Share     Number      `json:"share"`
}

// Cause is a series that the likeliest cause of an incident rests on.
type Cause struct {
	Primitive series.Name `json:"primitive"`
	Value     Number      `json:"value"`
	Usual     Number      `json:"usual"`
	Factor    Number      `json:"factor"` // always unknown
}

// NewDetail describes one of a snapshot's groups.
func NewDetail(s *snapshot.Snapshot, g Group) Detail {
	d := Detail{
		Host: NewHost(s), Service: newService(s, g), Primitives: map[series.Name]Number{},
		QoS:       each(g.Targets, func(t *snapshot.Target) Target { return newTarget(s, t) }),
		Budgets:   each(slo.Of(s.Budgets, g.ID()), newBudget),
		DependsOn: append([]string{}, describe(s, g.VM).DependsOn...),
		WhatIf:    s.Advice.Queue(g.VM) != nil,

		PercentileAdvice: g.percentileAdvice(s),
	}
	for name, v := range s.Sample.Values {
		if owner := name.Owner(); (owner == d.ID || owner == g.VM) && s.Declared.Role(name.Metric()) != series.QoS {
			d.Primitives[name] = Number(v)
		}
	}
	return d
}

func newTarget(s *snapshot.Snapshot, t *snapshot.Target) Target {
	in, _ := incident.Of(s.Incidents, t.Name.Owner())
	return Target{
		Reading: newReading(s, t), Intervals: t.Intervals,
		LowerIsWorse: s.Declared.Direction(t.Name.Metric()) == series.LowerIsWorse,
		Expected:     newAnswer(t.Expected), Forecast: newAnswer(t.Forecast),
		Outlook: each(t.Outlook, func(o snapshot.Outlook) Outlook {
			return Outlook{
				Horizon(o.Horizon), max(o.Horizon, s.Interval).Seconds(), newEstimate(o.Estimate),
				Number(o.MissProbability), Number(o.SMAPE), Number(o.Coverage),
			}
		}),
		Causes: evidence(in),
		Drivers: each(t.Drivers, func(d snapshot.Driver) Driver {
			return Driver{d.Primitive, d.Lag, Number(d.SU), Number(d.Share)}
		}),
		DriversChanged: t.DriversChanged.UTC(), Trained: t.Trained.UTC(),
	}
}

func newAnswer(a snapshot.Answer) Answer {
	return Answer{
		newEstimate(a.Estimate), a.Model, Number(a.SMAPE), Number(a.LastValueSMAPE), Number(a.Coverage),
		each(a.Models, func(r snapshot.Record) Record {
			return Record{r.Model.String(), Number(r.Value), Number(r.SMAPE), Number(r.Weight)}
		}),
	}
}

// evidence returns the series that an incident's likeliest cause rests on.
func evidence(in incident.Incident) []Cause {
	number := func(v *float64) Number {
		if v == nil {
			return Number(math.NaN())
		}
		return Number(*v)
	}
	return each(in.Cause().Evidence, func(e incident.Evidence) Cause {
		return Cause{e.Series, number(e.Value), number(e.Usual), Number(math.NaN())}
	})
}

// histogramAdvice is for a service that is read from Tomcat's own counters.
const histogramAdvice = "Tomcat's counters give only a mean. For percentiles, have the application export a histogram of request times, " +
	"with Micrometer (management.metrics.distribution.percentiles-histogram.http.server.requests=true) or the OpenTelemetry Java agent, " +
	"and add its URL to the VM as a prometheus endpoint. docs/services.md says how to count each request only once."

func (g Group) percentileAdvice(s *snapshot.Snapshot) string {
	tomcat := func(source series.Source) bool {
		return source.VM == g.VM && (source.Kind == "jolokia" || source.Kind == "jmxproxy")
	}
	percentile := func(t *snapshot.Target) bool { return series.Describe(t.Name.Metric()).Quantile > 0 }
	if slices.ContainsFunc(s.Sample.Sources, tomcat) && !slices.ContainsFunc(g.Targets, percentile) {
		return histogramAdvice
	}
	return ""
}
