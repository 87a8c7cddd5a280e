package capacity

import (
	"cmp"
	"slices"

	"qosd/queueing"
	"qosd/series"
)

// objective is one that the model can predict.
type objective struct {
	service   int
	metric    string
	tail      int // its place in the service's Tails, or -1
	threshold float64
}

// objectives returns those of all the VM's services.
func (g *guest) objectives() (all []objective) {
	for i, s := range g.model.Services {
		add := func(metric string, tail int) {
			if threshold, ok := g.Objective(s.Name, metric); ok {
				all = append(all, objective{i, metric, tail, threshold})
			}
		}
		if s.Timed {
			add(series.ResponseTime, -1)
		}
		for k, t := range s.Tails {
			add(t.Metric, k)
		}
		add(series.Availability, -1)
		add(series.Throughput, -1)
	}
	return all
}

// meanObjective returns a service's objective for its mean response time, or zero.
func (g *guest) meanObjective(service int) float64 {
	threshold, _ := g.Objective(g.model.Services[service].Name, series.ResponseTime)
	return threshold
}

// misses reports whether an objective is missed in a solution whose load is uncertain by some factor.
func (v *view) misses(s *queueing.Solution, uncertainty float64, o objective) bool {
	switch {
	case o.metric == series.Availability:
		return v.declared.Misses(o.metric, v.availability(s, o.service), o.threshold)
	case o.metric == series.Throughput:
		return s.Services[o.service].Throughput < o.threshold
	case o.tail >= 0:
		return v.percentile(o.service, o.tail, v.meanWithin(s, o.service, uncertainty)) > o.threshold
	}
	return v.meanWithin(s, o.service, uncertainty) > o.threshold
}

// verdicts judges every objective of the VM, those that are missed first.
func (o *outcome) verdicts() []Verdict {
	all := []Verdict{}
	for _, goal := range o.objectives() {
		s := &o.model.Services[goal.service]
		if o.conditions.Workload[goal.service] == 0 && (goal.metric != series.Availability || !o.measured[goal.service].isDown()) {
			continue
		}
		e, _ := o.predict(goal.service).QoS(goal.metric)
		misses := func(v float64) bool { return o.declared.Misses(goal.metric, v, goal.threshold) }
		all = append(all, Verdict{s.Name, goal.metric, goal.threshold, e, !misses(e.Value), misses(e.Low) == misses(e.High)})
	}
	rank := func(v Verdict) int {
		switch {
		case !v.Met:
			return 0
		case !v.Certain:
			return 1
		}
		return 2
	}
	slices.SortStableFunc(all, func(a, b Verdict) int { return cmp.Compare(rank(a), rank(b)) })
	return all
}
