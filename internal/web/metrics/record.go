package metrics

import (
	"math"
	"strconv"

	"qosd/internal/snapshot"
	"qosd/internal/web/api"
)

// record exports which model answers for a target, how well, and from which inputs.
func (b *builder) record(t *snapshot.Target, l labels) {
	b.answer(t.Expected, b.with(l, "answer", "expected"))
	b.drivers(t.Drivers, l)
	if !b.full {
		return
	}
	b.answer(t.Forecast, b.with(l, "answer", "forecast"))
	b.add(family{"qos_anomaly", "1 if this QoS was worse in the last interval than load and resources explain."}, l, OneIf(t.Anomaly))
	b.add(family{"model_age_seconds", "Time since the models of the QoS were last fitted."}, l, knownIf(!t.Trained.IsZero(), b.age(t)))
	for _, o := range t.Outlook {
		l := b.atHorizon(l, o.Horizon)
		b.add(family{"horizon_smape_ratio", "Running SMAPE of the forecasts for the horizon, from 0 to 1."}, l, o.SMAPE)
		b.add(family{"horizon_band_coverage_ratio", "Share of outcomes inside the 90% band forecast for the horizon."}, l, o.Coverage)
	}
}

func (b *builder) drivers(all []snapshot.Driver, l labels) {
	su := family{"driver_symmetric_uncertainty", "How closely a selected input goes with the QoS, from 0 to 1. This is association, not cause."}
	if !b.full {
		all = all[:min(len(all), api.TopDrivers)]
	}
	for i := range max(len(all), api.TopDrivers) {
		r := otherDrivers
		if i == 0 {
			r = firstDriver
		}
		if i >= len(all) {
			b.offer(r, su, nil, math.NaN())
			continue
		}
		l := b.with(l, "primitive", string(all[i].Primitive), "lag", strconv.Itoa(all[i].Lag))
		b.offer(r, su, l, all[i].SU)
		b.offer(onlyFull, family{"driver_share_ratio", "A selected input's share of the effect of all of them."}, l, all[i].Share)
	}
}

func (b *builder) answer(a snapshot.Answer, l labels) {
	b.offer(records, family{"smape_ratio", "Running SMAPE, from 0 to 1, of answers given before the outcome was known."}, l, a.SMAPE)
	b.offer(records, family{"last_value_smape_ratio", "Running SMAPE of repeating the last value, for comparison with qosd_smape_ratio."}, l, a.LastValueSMAPE)
	b.offer(records, family{"band_coverage_ratio", "Share of outcomes that fell inside the 90% band."}, l, a.Coverage)
	b.offer(records, family{"model_info", "The model with the most weight in the answer."}, b.with(l, "model", a.Model), knownIf(a.Model != "", 1))
	if !b.full {
		return
	}
	for _, r := range a.Models {
		l := b.with(l, "model", r.Model.String())
		b.add(family{"model_smape_ratio", "Running SMAPE of one model, from 0 to 1."}, l, float64(r.SMAPE))
		b.add(family{"model_weight_ratio", "One model's share of the answer."}, l, float64(r.Weight))
	}
}

func (b *builder) age(t *snapshot.Target) float64 {
	return max(0, b.snapshot.Sample.Time.Sub(t.Trained).Seconds())
}

func (b *builder) training() {
	states, oldest := map[snapshot.State]float64{}, math.NaN()
	for i := range b.snapshot.Targets {
		t := &b.snapshot.Targets[i]
		states[t.State]++
		if t.State != snapshot.Idle && !t.Trained.IsZero() && (math.IsNaN(oldest) || b.age(t) > oldest) {
			oldest = b.age(t)
		}
	}
	for _, state := range []snapshot.State{snapshot.Idle, snapshot.Learning, snapshot.Ready} {
		b.add(family{"targets", "Modelled QoS of all services, by state."}, b.with(nil, "state", string(state)), states[state])
	}
	t := b.snapshot.Training
	b.add(family{"oldest_model_age_seconds", "Longest time since the models of a QoS with traffic were fitted."}, nil, oldest)
	b.add(family{"training_lag_seconds", "Time that the most overdue model has waited for training."}, nil, t.Lag.Seconds())
	b.add(family{"training_waiting_targets", "Targets that are due for training and were not served."}, nil, float64(t.Waiting))
	b.add(family{"training_updates_total", "Refits of a target's models."}, nil, float64(t.Updates))
	b.add(family{"model_failures_total", "Times that a model broke down and was started afresh, which is a bug in qosd."}, nil, float64(t.Failures))
	b.add(family{"training_searches_total", "Searches for a target's inputs and structure."}, nil, float64(t.Searches))
}
