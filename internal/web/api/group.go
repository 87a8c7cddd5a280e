package api

import (
	"cmp"
	"math"
	"slices"

	"qosd/internal/capacity"
	"qosd/internal/snapshot"
	"qosd/series"
)

// Group is the targets of one service: response time, throughput and
// availability, as far as it has them, and then the declared ones by name.
type Group struct {
	VM, Service string
	Targets     []*snapshot.Target // never empty
	Headroom    *capacity.Headroom // nil if the queueing model has none
}

// Groups returns every service of a snapshot, in the order of their first targets.
func Groups(s *snapshot.Snapshot) []Group {
	var groups []Group
	index := make(map[string]int, len(s.Targets)/3)
	for i := range s.Targets {
		t := &s.Targets[i]
		at, ok := index[t.Name.Owner()]
		if !ok {
			at = len(groups)
			index[t.Name.Owner()] = at
			groups = append(groups, Group{VM: t.Name.VM(), Service: t.Name.Service()})
		}
		groups[at].Targets = append(groups[at].Targets, t)
	}
	headroom := s.Advice.Headroom()
	for i, h := range headroom {
		if at, ok := index[h.VM+"/"+h.Service]; ok {
			groups[at].Headroom = &headroom[i]
		}
	}
	order := map[string]int{series.ResponseTime: -3, series.Throughput: -2, series.Availability: -1}
	for _, g := range groups {
		slices.SortStableFunc(g.Targets, func(a, b *snapshot.Target) int {
			return cmp.Compare(order[a.Name.Metric()], order[b.Name.Metric()])
		})
	}
	return groups
}

// ID returns "vm/service".
func (g Group) ID() string { return g.Targets[0].Name.Owner() }

// Name names a series of the service.
func (g Group) Name(metric string) series.Name { return g.Targets[0].Name.WithMetric(metric) }

// Anomaly reports whether any QoS is worse than load and resources explain.
func (g Group) Anomaly() bool {
	return slices.ContainsFunc(g.Targets, func(t *snapshot.Target) bool { return t.Anomaly })
}

// Condition sums up a service in a word.
type Condition string

// The conditions.
const (
	Down     Condition = "down"     // its availability is zero
	Missed   Condition = "missed"   // an objective is missed in this interval
	Anomaly  Condition = "anomaly"  // a QoS is worse than load and resources explain
	AtRisk   Condition = "at_risk"  // an objective is more likely missed than met at some horizon
	NoData   Condition = "no_data"  // nothing was measured, and a source of its VM is down
	OK       Condition = "ok"       // none of the others
	Learning Condition = "learning" // its models are too young to judge it
	Idle     Condition = "idle"     // it had no traffic
)

// Conditions lists the conditions, worst first.
func Conditions() []Condition {
	return []Condition{Down, Missed, Anomaly, AtRisk, NoData, OK, Learning, Idle}
}

func (g Group) condition(s *snapshot.Snapshot) Condition {
	measured, missed := false, false
	for _, t := range g.Targets {
		if t.Name.Metric() == series.Availability && t.Actual == 0 {
			return Down
		}
		measured = measured || !math.IsNaN(t.Actual)
		missed = missed || excess(s.Declared, t, t.Actual, t.Objective) > 0
	}
	switch lead := g.Targets[0]; {
	case missed:
		return Missed
	case g.Anomaly():
		return Anomaly
	case !measured && slices.ContainsFunc(s.Sample.Sources, g.blindedBy):
		return NoData
	case lead.State == snapshot.Idle || math.IsNaN(lead.Actual):
		return Idle
	case lead.State == snapshot.Learning:
		return Learning
	case g.risk() > 0.5:
		return AtRisk
	}
	return OK
}

func (g Group) blindedBy(source series.Source) bool { return !source.Up && source.VM == g.VM }

// risk returns the highest probability of missing any objective at any horizon, or 0.
func (g Group) risk() float64 {
	risk := 0.0
	for _, t := range g.Targets {
		for _, o := range t.Outlook {
			if o.MissProbability > risk {
				risk = o.MissProbability
			}
		}
	}
	return risk
}

// excess returns how far a value is on the bad side of a reference, from
// -1 to 1. It is NaN if either is unknown or both are zero.
func excess(d series.Declared, t *snapshot.Target, value, reference float64) float64 {
	e := (value - reference) / (math.Abs(value) + math.Abs(reference))
	if d.Direction(t.Name.Metric()) == series.LowerIsWorse {
		return -e
	}
	return e
}

// severity orders the services of one condition. Higher is worse.
func (g Group) severity(d series.Declared, c Condition) float64 {
	worst := -1.0
	for _, t := range g.Targets {
		e := math.NaN()
		switch {
		case c == Missed:
			e = excess(d, t, t.Actual, t.Objective)
		case c == Anomaly && t.Anomaly:
			e = excess(d, t, t.Actual, t.Expected.Value)
		}
		if e > worst {
			worst = e
		}
	}
	if c == Missed || c == Anomaly {
		return worst
	}
	// Where nothing is wrong, the order should hold still, so noisy measurements have no say.
	lead := g.Targets[0]
	if e := excess(d, lead, lead.Expected.Value, lead.Objective); !math.IsNaN(e) {
		return 4*g.risk() + e
	}
	if e := excess(d, lead, lead.Expected.Value, 1); !math.IsNaN(e) {
		return 4*g.risk() + e - 2
	}
	return 4*g.risk() - 3
}
