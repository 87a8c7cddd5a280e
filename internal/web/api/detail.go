package api

import (
	"time"

	"qosd/internal/snapshot"
	"qosd/series"
)

// Detail is everything that the models say of one service.
type Detail struct {
	Host Host `json:"host"`
	Service
	QoS        []Target               `json:"qos"`        // response time first
	Primitives map[series.Name]Number `json:"primitives"` // of the service and of its VM
	DependsOn  []string               `json:"depends_on"`
	WhatIf     bool                   `json:"what_if"` // its VM has a queueing model to ask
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

// Cause is a snapshot.Cause.
type Cause struct {
	Primitive series.Name `json:"primitive"`
	Value     Number      `json:"value"`
	Usual     Number      `json:"usual"`
	Factor    Number      `json:"factor"`
}

// NewDetail describes one of a snapshot's groups.
func NewDetail(s *snapshot.Snapshot, g Group) Detail {
	d := Detail{
		Host: NewHost(s), Service: newService(s, g), Primitives: map[series.Name]Number{},
		QoS:       each(g.Targets, func(t *snapshot.Target) Target { return newTarget(s, t) }),
		DependsOn: append([]string{}, describe(s, g.VM).DependsOn...),
		WhatIf:    s.Advice.Queue(g.VM) != nil,
	}
	for name, v := range s.Sample.Values {
		if owner := name.Owner(); (owner == d.ID || owner == g.VM) && s.Declared.Role(name.Metric()) != series.QoS {
			d.Primitives[name] = Number(v)
		}
	}
	return d
}

func newTarget(s *snapshot.Snapshot, t *snapshot.Target) Target {
	return Target{
		Reading: newReading(t), Intervals: t.Intervals,
		LowerIsWorse: s.Declared.Direction(t.Name.Metric()) == series.LowerIsWorse,
		Expected:     newAnswer(t.Expected), Forecast: newAnswer(t.Forecast),
		Outlook: each(t.Outlook, func(o snapshot.Outlook) Outlook {
			return Outlook{
				Horizon(o.Horizon), max(o.Horizon, s.Interval).Seconds(), newEstimate(o.Estimate),
				Number(o.MissProbability), Number(o.SMAPE), Number(o.Coverage),
			}
		}),
		Causes: NewCauses(t.Causes),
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
			return Record{r.Model, Number(r.Value), Number(r.SMAPE), Number(r.Weight)}
		}),
	}
}

// NewCauses converts what moved a prediction.
func NewCauses(causes []snapshot.Cause) []Cause {
	return each(causes, func(c snapshot.Cause) Cause {
		return Cause{c.Primitive, Number(c.Value), Number(c.Usual), Number(c.Factor)}
	})
}
