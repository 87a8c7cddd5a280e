package metrics

import (
	"strconv"
	"time"

	"qosd/internal/snapshot"
	"qosd/internal/web/api"
	"qosd/series"
)

// qos holds the families that carry the unit of one QoS.
type qos struct {
	measured, objective family
	expected, forecast  estimate
}

type estimate struct{ value, low, high family }

func newQoS(name, unit, what string) qos {
	banded := func(answer, help string) estimate {
		return estimate{
			family{name + answer + unit, what + help},
			family{name + answer + "_low" + unit, "Lower edge of the 90% band of qosd_" + name + answer + unit + "."},
			family{name + answer + "_high" + unit, "Upper edge of the 90% band of qosd_" + name + answer + unit + "."},
		}
	}
	return qos{
		measured:  family{name + unit, what + ", measured over the last interval."},
		objective: family{name + "_objective" + unit, what + " that the objective allows at worst."},
		expected:  banded("_expected", ", as expected for the last interval from the resources that it used."),
		forecast:  banded("_forecast", ", as forecast for the horizon."),
	}
}

// declared is the key of the families that the operator's own QoS share. Those
// are told apart by a label, so that no name can be invalid or collide.
const declared = ""

func qosFamilies() map[string]qos {
	return map[string]qos{
		series.ResponseTime: newQoS("response_time", "_seconds", "Mean response time"),
		series.Throughput:   newQoS("throughput", "_requests_per_second", "Rate of completed requests"),
		series.Availability: newQoS("availability", "_ratio", "Availability from 0 to 1"),
		declared:            newQoS("declared_qos", "", "Value of a QoS declared in the configuration"),
	}
}

func (b *builder) service(g api.Group) {
	l := b.with(nil, "domain", g.VM, "service_name", g.Service)
	b.gauge(family{"workload_requests_per_second", "Rate of arriving requests, measured over the last interval."},
		l, b.snapshot.Sample.Value(g.Name(series.Workload)))
	b.gauge(family{"anomaly", "1 if any QoS of the service was worse in the last interval than its load and resources explain."},
		l, OneIf(g.Anomaly()))
	for i, t := range g.Targets {
		detailed := b.full || i == 0
		b.values(t, l, detailed)
		if detailed {
			b.record(t, b.with(l, "qos", t.Name.Metric()))
		}
	}
	b.risks(g, l)
	if g.Headroom != nil {
		b.headroom("", *g.Headroom, l)
	}
}

// values exports a target's measurement and answers: with bands and every horizon if detailed.
func (b *builder) values(t *snapshot.Target, l labels, detailed bool) {
	q, builtIn := b.qos[t.Name.Metric()]
	if !builtIn {
		q, l = b.qos[declared], b.with(l, "qos", t.Name.Metric())
	}
	answer := func(f estimate, l labels, e snapshot.Estimate) {
		b.gauge(f.value, l, e.Value)
		if detailed {
			b.gauge(f.low, l, e.Low)
			b.gauge(f.high, l, e.High)
		}
	}
	b.gauge(q.measured, l, t.Actual)
	b.gauge(q.objective, l, t.Objective)
	answer(q.expected, l, t.Expected.Estimate)
	for _, o := range t.Outlook {
		if detailed || o.Horizon == 0 {
			answer(q.forecast, b.atHorizon(l, o.Horizon), o.Estimate)
		}
	}
}

func (b *builder) atHorizon(l labels, horizon time.Duration) labels {
	name, ok := b.horizons[horizon]
	if !ok {
		name = api.Horizon(horizon)
		b.horizons[horizon] = name
	}
	return b.with(l, "horizon", name)
}

// risks exports the probability of missing an objective. To stay within the
// budget, Standard gives for each horizon only the objective most at risk.
func (b *builder) risks(g api.Group, l labels) {
	f := family{"objective_miss_probability", "Probability that the objective is missed at the horizon."}
	for i, t := range g.Targets {
		for _, o := range t.Outlook {
			if o.MissProbability >= 0 && (b.full || mostAtRisk(g, o.Horizon) == i) {
				b.gauge(f, b.atHorizon(b.with(l, "qos", t.Name.Metric()), o.Horizon), o.MissProbability)
			}
		}
	}
}

// mostAtRisk returns the index of a target. A later one must be clearly more
// at risk than an earlier one, so that the label holds still while all is well.
func mostAtRisk(g api.Group, horizon time.Duration) int {
	const margin = 0.05
	index, bar := -1, -1.0
	for i, t := range g.Targets {
		for _, o := range t.Outlook {
			if o.Horizon == horizon && o.MissProbability > bar {
				index, bar = i, o.MissProbability+margin
			}
		}
	}
	return index
}

// record exports which model answers for a target, how well, and from which inputs.
func (b *builder) record(t *snapshot.Target, l labels) {
	b.answer(t.Expected, b.with(l, "answer", "expected"))
	drivers := t.Drivers
	if !b.full {
		drivers = drivers[:min(len(drivers), api.TopDrivers)]
	}
	for _, d := range drivers {
		l := b.with(l, "primitive", string(d.Primitive), "lag", strconv.Itoa(d.Lag))
		b.gauge(family{"driver_symmetric_uncertainty", "How closely a selected input goes with the QoS, from 0 to 1. This is association, not cause."}, l, d.SU)
		if b.full {
			b.gauge(family{"driver_share_ratio", "A selected input's share of the effect of all of them."}, l, d.Share)
		}
	}
	if !b.full {
		return
	}
	b.answer(t.Forecast, b.with(l, "answer", "forecast"))
	b.gauge(family{"qos_anomaly", "1 if this QoS was worse in the last interval than load and resources explain."}, l, OneIf(t.Anomaly))
	if !t.Trained.IsZero() {
		b.gauge(family{"model_age_seconds", "Time since the models of the QoS were last fitted."}, l, b.age(t))
	}
	for _, o := range t.Outlook {
		l := b.atHorizon(l, o.Horizon)
		b.gauge(family{"horizon_smape_ratio", "Running SMAPE of the forecasts for the horizon, from 0 to 1."}, l, o.SMAPE)
		b.gauge(family{"horizon_band_coverage_ratio", "Share of outcomes inside the 90% band forecast for the horizon."}, l, o.Coverage)
	}
}

func (b *builder) answer(a snapshot.Answer, l labels) {
	b.gauge(family{"smape_ratio", "Running SMAPE, from 0 to 1, of answers given before the outcome was known."}, l, a.SMAPE)
	b.gauge(family{"last_value_smape_ratio", "Running SMAPE of repeating the last value, for comparison with qosd_smape_ratio."}, l, a.LastValueSMAPE)
	b.gauge(family{"band_coverage_ratio", "Share of outcomes that fell inside the 90% band."}, l, a.Coverage)
	if a.Model != "" {
		b.gauge(family{"model_info", "The model with the most weight in the answer."}, b.with(l, "model", a.Model), 1)
	}
	if !b.full {
		return
	}
	for _, r := range a.Models {
		l := b.with(l, "model", r.Model)
		b.gauge(family{"model_smape_ratio", "Running SMAPE of one model, from 0 to 1."}, l, r.SMAPE)
		b.gauge(family{"model_weight_ratio", "One model's share of the answer."}, l, r.Weight)
	}
}

func (b *builder) age(t *snapshot.Target) float64 {
	return max(0, b.snapshot.Sample.Time.Sub(t.Trained).Seconds())
}
