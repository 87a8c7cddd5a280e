package metrics

import (
	"cmp"
	"math"
	"slices"
	"time"

	"qosd/internal/capacity"
	"qosd/internal/slo"
	"qosd/internal/snapshot"
	"qosd/internal/web/api"
	"qosd/series"
)

// service is all that a snapshot has on one service.
type service struct {
	id       series.Name        // "vm/service/", so that it has a VM and a Service
	targets  []*snapshot.Target // the first is the lead, which gets the most series
	budgets  []slo.Budget
	headroom *capacity.Headroom
	incident string // the ID of an open one
	labels   labels
}

// services returns those that have a target, a budget or an open incident, in order of name.
func (b *builder) services() []*service {
	var all []*service
	byOwner := make(map[string]*service, len(b.snapshot.Targets)/3)
	find := func(owner string) *service {
		if byOwner[owner] == nil {
			byOwner[owner] = &service{id: series.Name(owner + "/")}
			all = append(all, byOwner[owner])
		}
		return byOwner[owner]
	}
	for i := range b.snapshot.Targets {
		s := find(b.snapshot.Targets[i].Name.Owner())
		s.targets = append(s.targets, &b.snapshot.Targets[i])
	}
	for _, budget := range b.snapshot.Budgets {
		s := find(budget.Name.Owner())
		s.budgets = append(s.budgets, budget)
	}
	for _, in := range b.snapshot.Incidents {
		for _, owner := range in.Services {
			if in.Open() {
				find(owner).incident = in.ID
			}
		}
	}
	headroom := b.snapshot.Advice.Headroom()
	for i, h := range headroom {
		if s := byOwner[h.VM+"/"+h.Service]; s != nil {
			s.headroom = &headroom[i]
		}
	}
	order := map[string]int{}
	for i, m := range series.BuiltInQoS() {
		order[m.Name] = i - len(b.qos) // ahead of the declared ones, at 0
	}
	for _, s := range all {
		slices.SortStableFunc(s.targets, func(a, b *snapshot.Target) int { return order[a.Name.Metric()] - order[b.Name.Metric()] })
	}
	slices.SortFunc(all, func(a, b *service) int { return cmp.Compare(a.id, b.id) })
	return all
}

func (b *builder) service(s *service) {
	s.labels = b.with(nil, "domain", s.id.VM(), "service_name", s.id.Service())
	limit, percentileObjective := MaxSeries, false
	if len(s.targets) > 0 {
		b.offer(essential, b.ofService[series.Workload], s.labels, b.snapshot.Sample.Value(s.id+series.Workload))
		b.offer(essential, family{"anomaly", "1 if any QoS of the service was worse in the last interval than its load and resources explain."},
			s.labels, OneIf(slices.ContainsFunc(s.targets, func(t *snapshot.Target) bool { return t.Anomaly })))
		b.percentiles(s)
		b.risks(s)
	}
	for i, t := range s.targets {
		q, l := b.qos[t.Name.Metric()], s.labels
		if q == nil {
			q, l = b.qos[declared], b.with(l, "qos", t.Name.Metric())
			if limit += seriesOfDeclared; !math.IsNaN(t.Objective) {
				limit++
			}
		}
		percentileObjective = percentileObjective || isPercentile(t) && !math.IsNaN(t.Objective)
		b.values(t, q, l, i == 0)
		if i == 0 || b.full {
			b.record(t, b.with(s.labels, "qos", t.Name.Metric()))
		}
	}
	b.budgets(s)
	if s.incident != "" {
		b.offer(essential, family{"incident_affected", "1 while the service, or a VM without services, suffers from the incident."},
			b.with(s.labels, "id", s.incident), 1)
	}
	if len(s.targets) > 0 {
		factor, workload := headroomFamilies(OfService)
		h := cmp.Or(s.headroom, &capacity.Headroom{})
		b.offer(verdicts, factor, b.with(s.labels, "limit", h.Limit, "resource", h.Resource), knownIf(h.Known, h.Factor))
		b.offer(verdicts, workload, s.labels, knownIf(h.Known, h.MaxWorkload))
	}
	b.accept(limit, priorities(percentileObjective))
}

func isPercentile(t *snapshot.Target) bool { return series.Describe(t.Name.Metric()).Quantile > 0 }

// percentiles exports each one's measurement, modelled or not. A bound takes the place of one that is past its histogram.
func (b *builder) percentiles(s *service) {
	for _, p := range b.percentile {
		v, measured := b.snapshot.Sample.Values[s.id+series.Name(p.Name)]
		bound, past := b.snapshot.Sample.Values[s.id+series.Name(series.AtLeast(p.Name))]
		if i := slices.IndexFunc(s.targets, func(t *snapshot.Target) bool { return t.Name.Metric() == p.Name }); i >= 0 && !past {
			v, measured = s.targets[i].Actual, true
		}
		if measured {
			b.offer(essential, b.qos[p.Name].measured, s.labels, v)
		}
		if past {
			b.offer(essential, b.ofService[series.AtLeast(p.Name)], s.labels, bound)
		}
	}
}

// values exports a target's measurement and answers.
func (b *builder) values(t *snapshot.Target, q *qos, l labels, lead bool) {
	if !isPercentile(t) {
		b.offer(essential, q.measured, l, t.Actual)
	}
	if !math.IsNaN(t.Objective) {
		b.offer(essential, q.objective, l, t.Objective)
	}
	r := ranksOf(lead, isPercentile(t))
	b.estimate(q.expected, l, t.Expected.Estimate, r.expected, r.expectedBand)
	for _, o := range t.Outlook {
		if value, band := r.at(o.Horizon); value != onlyFull || b.full {
			b.estimate(q.forecast, b.atHorizon(l, o.Horizon), o.Estimate, value, band)
		}
	}
}

func (b *builder) estimate(f estimate, l labels, e snapshot.Estimate, value, band rank) {
	b.offer(value, f.value, l, e.Value)
	b.offer(band, f.low, l, e.Low)
	b.offer(band, f.high, l, e.High)
}

func (b *builder) atHorizon(l labels, horizon time.Duration) labels {
	return b.with(l, "horizon", b.duration(horizon))
}

func (b *builder) duration(d time.Duration) string {
	name, ok := b.durations[d]
	if !ok {
		name = api.Horizon(d)
		b.durations[d] = name
	}
	return name
}

// risks exports the probability of missing an objective. Standard gives only the objective most at risk.
func (b *builder) risks(s *service) {
	export := func(r rank, f family, l labels, risk func(*snapshot.Target) float64) {
		worst := mostAtRisk(s.targets, risk)
		for _, t := range s.targets {
			if !math.IsNaN(t.Objective) && (b.full || t == worst) {
				b.offer(r, f, b.with(l, "qos", t.Name.Metric()), risk(t))
			}
		}
	}
	export(missWithinHour, family{"objective_miss_within_hour_probability", "Probability that the objective is missed at any time within the next hour."},
		s.labels, func(t *snapshot.Target) float64 { return t.MissWithinHour })
	longest := slices.MaxFunc(s.targets, func(a, b *snapshot.Target) int { return len(a.Outlook) - len(b.Outlook) })
	for _, o := range longest.Outlook {
		export(verdicts, family{"objective_miss_probability", "Probability that the objective is missed at the horizon."},
			b.atHorizon(s.labels, o.Horizon), func(t *snapshot.Target) float64 {
				if i := slices.IndexFunc(t.Outlook, func(own snapshot.Outlook) bool { return own.Horizon == o.Horizon }); i >= 0 {
					return t.Outlook[i].MissProbability
				}
				return math.NaN()
			})
	}
}

// mostAtRisk returns a target that has an objective, or nil. A later one must be
// clearly more at risk than an earlier one, so that the label holds still while all is well.
func mostAtRisk(targets []*snapshot.Target, risk func(*snapshot.Target) float64) (worst *snapshot.Target) {
	const margin = 0.05
	for _, t := range targets {
		if !math.IsNaN(t.Objective) && (worst == nil || cmp.Less(risk(worst)+margin, risk(t))) {
			worst = t
		}
	}
	return worst
}

// budgets exports what is left of each budget. Standard gives the burn only of the most urgent.
func (b *builder) budgets(s *service) {
	if len(s.budgets) == 0 {
		return
	}
	urgent := slices.MinFunc(s.budgets, slo.ByUrgency).Name
	for _, budget := range s.budgets {
		l := b.with(s.labels, "qos", budget.Name.Metric())
		remaining, bad := otherBudgets, otherBadRequests
		if budget.Name == urgent {
			remaining, bad = essential, essential
		}
		b.offer(remaining, family{"error_budget_remaining_ratio", "Share of the objective's error budget that is left. It is negative once overspent."},
			l, budget.Remaining)
		b.offer(bad, family{"error_budget_bad_requests_total", "Requests that counted against the objective."}, l, budget.BadTotal)
		b.offer(onlyFull, family{"error_budget_target_ratio", "Share of requests that must meet the objective."}, l, budget.Target)
		if budget.Name != urgent && !b.full {
			continue
		}
		for i, window := range slo.BurnWindows() {
			b.offer(essential, family{"error_budget_burn_rate", "How fast the error budget was spent over the window. At 1 it lasts for exactly its own window."},
				b.with(l, "window", b.duration(window)), budget.BurnRates[i])
		}
		if !budget.RunsOut.IsZero() {
			b.offer(essential, family{"error_budget_exhaustion_timestamp_seconds", "When the error budget will be spent if the present burn goes on."},
				l, timestamp(budget.RunsOut))
		}
	}
}
