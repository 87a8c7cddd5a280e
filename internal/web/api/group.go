package api

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"qosd/internal/capacity"
	"qosd/internal/snapshot"
	"qosd/series"
)

// Group is the targets of one service: the built-in QoS that it has, in the
// order in which they are shown, and then the declared ones by name.
type Group struct {
	VM, Service string
	Targets     []*snapshot.Target // never empty
	Headroom    *capacity.Headroom // nil if the queueing model has none
}

// Groups returns every service that has targets, in the order of their first.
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
	order := QoSMetrics(s.Declared)
	for _, g := range groups {
		g.sort(order)
	}
	return groups
}

// QoSMetrics returns the QoS that are built in or declared, in the order in which they are shown.
func QoSMetrics(d series.Declared) []string {
	var metrics []string
	for _, m := range series.BuiltInQoS() {
		metrics = append(metrics, m.Name)
	}
	for _, metric := range slices.Sorted(maps.Keys(d)) {
		if !slices.Contains(metrics, metric) {
			metrics = append(metrics, metric)
		}
	}
	return metrics
}

func (g Group) sort(order []string) {
	slices.SortStableFunc(g.Targets, func(a, b *snapshot.Target) int {
		return cmp.Compare(slices.Index(order, a.Name.Metric()), slices.Index(order, b.Name.Metric()))
	})
}

// NotModelled is the state of a QoS that is measured and has no models.
const NotModelled snapshot.State = "not_modelled"

// Services returns the groups with all that an operator expects to see: also the
// QoS that are only measured, and the services in trouble that the models have let go of.
func Services(s *snapshot.Snapshot) []Group {
	groups, order := Groups(s), QoSMetrics(s.Declared)
	listed := make(map[string]bool, len(groups))
	for _, g := range groups {
		listed[g.ID()] = true
	}
	for _, id := range silenced(s) {
		if name := series.Name(id + "/" + series.ResponseTime); name.Service() != "" && !listed[id] {
			listed[id] = true
			groups = append(groups, Group{VM: name.VM(), Service: name.Service(), Targets: []*snapshot.Target{unmodelled(s, name, snapshot.Idle)}})
		}
	}
	for i := range groups {
		g := &groups[i]
		for _, metric := range order {
			if g.target(metric) == nil && !math.IsNaN(s.Sample.Felt(g.Name(metric))) {
				g.Targets = append(g.Targets, unmodelled(s, g.Name(metric), NotModelled))
			}
		}
		g.sort(order)
	}
	return groups
}

// silenced returns the services of the sources that are down, and those of the open incidents.
func silenced(s *snapshot.Snapshot) (ids []string) {
	for _, source := range s.Sample.Sources {
		for _, service := range source.Services {
			if !source.Up {
				ids = append(ids, source.VM+"/"+service)
			}
		}
	}
	for _, in := range s.Incidents {
		if in.Open() {
			ids = append(ids, in.Services...)
		}
	}
	return ids
}

func unmodelled(s *snapshot.Snapshot, name series.Name, state snapshot.State) *snapshot.Target {
	nan := math.NaN()
	none := snapshot.Answer{Estimate: snapshot.Unknown(), SMAPE: nan, LastValueSMAPE: nan, Coverage: nan}
	t := &snapshot.Target{Name: name, State: state, Actual: s.Sample.Value(name), Objective: nan, MissWithinHour: nan, Expected: none, Forecast: none}
	if threshold, ok := describe(s, name.VM()).Objective(name.Service(), name.Metric()); ok {
		t.Objective = threshold
	}
	return t
}

// ID returns "vm/service".
func (g Group) ID() string { return g.Targets[0].Name.Owner() }

// Name names a series of the service.
func (g Group) Name(metric string) series.Name { return g.Targets[0].Name.WithMetric(metric) }

// Anomaly reports whether any QoS is worse than load and resources explain.
func (g Group) Anomaly() bool {
	return slices.ContainsFunc(g.Targets, func(t *snapshot.Target) bool { return t.Anomaly })
}

// target returns one QoS, or nil.
func (g Group) target(metric string) *snapshot.Target {
	for _, t := range g.Targets {
		if t.Name.Metric() == metric {
			return t
		}
	}
	return nil
}
