package capacity

import (
	"math"
	"slices"

	"qosd/queueing"
	"qosd/series"
)

// view is the model of a VM, adjusted to agree with what was measured in one situation.
type view struct {
	*guest
	situation
	start       queueing.Solution // the model's answer for the situation
	adjustments []adjustment
}

// adjustment is how one service's measurements differ from the model, in a form that applies under other
// conditions too. More load or fewer resources still never give a faster answer.
type adjustment struct {
	waits   float64 // multiplies the waits at the stations
	longest float64 // bounds them for each unit of utilisation, where an overload showed how long clients wait
	extra   float64 // seconds that nothing explains
	factor  float64 // multiplies the whole, if it was faster than the model
	tails   [4]float64
	failed  float64 // the share of requests that fail short of overload

	worseThanModel bool // it is slower, or fails more, than load and limits explain
}

func (g *guest) viewOf(s situation) *view {
	v := &view{guest: g, situation: s, adjustments: make([]adjustment, len(s.measured))}
	g.model.Solve(&s.Conditions, &v.start)
	for i, m := range s.measured {
		a := &v.adjustments[i]
		*a = adjustment{waits: 1, longest: math.Inf(1), factor: 1, tails: [4]float64{1, 1, 1, 1}}
		v.adjustTime(i, m)
		v.adjustFailures(i, m)
		v.adjustTails(i, m)
	}
	return v
}

// startingValue returns the measured value of a response time that answers start from. It is binding if the model disagrees
// with it on whether the objective is met, and must then be followed however small the difference.
func (v *view) startingValue(service int, metric string, typical, latest float32, modelled float64) (measured float64, binding bool) {
	measured = float64(typical)
	objective, ok := v.Objective(v.model.Services[service].Name, metric)
	if ok && float64(latest) > objective {
		measured = max(measured, float64(latest))
	}
	return measured, ok && measured > 0 && (measured > objective) != (modelled > objective)
}

func (v *view) adjustTails(service int, m measurement) {
	const least = 1.5 // percentiles of single intervals scatter widely
	a, s := &v.adjustments[service], &v.model.Services[service]
	for k, t := range s.Tails {
		modelled := s.Percentile(t.Quantile, v.mean(&v.Conditions, &v.start, service))
		measured, binding := v.startingValue(service, t.Metric, m.tails[k], m.latestTails[k], modelled)
		if ratio := measured / modelled; binding || ratio > least || ratio > 0 && ratio < 1/least {
			a.tails[k], a.worseThanModel = ratio, a.worseThanModel || ratio > 2
		}
	}
}

func (v *view) adjustTime(service int, m measurement) {
	const (
		least, most  = 0.12, 0.2 // bounds on the departure that counts, in logarithms
		mostOfTheory = 5         // how many times longer than in theory waits at the stations may be
	)
	a, q := &v.adjustments[service], v.start.Services[service]
	modelled := v.mean(&v.Conditions, &v.start, service)
	measured, binding := v.startingValue(service, series.ResponseTime, m.mean, m.latest, modelled)
	chance := max(min(max(least, 3*float64(m.relativeError)), most), 2/math.Sqrt(float64(m.requests)))
	if binding && chance <= most {
		chance = 0
	}
	if measured == 0 || math.Abs(math.Log(measured/modelled)) < chance {
		return
	}
	rest := q.Unloaded + q.Unexplained
	wait := modelled - rest
	full := v.start.Utilisation >= queueing.SteadyLimit
	switch {
	case measured > modelled && full:
		a.waits = (measured - rest) / max(wait, 1e-9)
	case measured > modelled:
		// Costlier requests take that much longer wherever they run.
		costlier := max(0, v.Cost-1) * v.model.Services[service].Demand * v.model.Scale
		if queued := min(max(0, measured-modelled-costlier), (mostOfTheory-1)*wait); v.start.Utilisation > 0.5 && wait > 0 {
			a.waits += queued / wait
		}
		a.extra = measured - rest - a.waits*wait
		a.worseThanModel = a.extra > modelled/2
	case measured > rest:
		// Waits that were shorter than in theory say nothing of those at a higher load.
		a.longest = (measured - rest) / v.start.Utilisation
		if !full {
			a.longest, a.factor = math.Inf(1), measured/modelled
		}
	default:
		if a.factor = measured / modelled; full {
			a.longest, a.factor = 0, measured/rest
		}
	}
}

func (v *view) adjustFailures(service int, m measurement) {
	a, usual := &v.adjustments[service], 1-v.model.Services[service].Availability
	a.failed = usual
	served := 1 / max(1, v.start.Utilisation)
	failed, requests := 1-min(1, (1-float64(m.failed))/served), float64(m.requests)*latestRows/recentRows
	if m.isDown() || math.Abs(failed-usual)*requests > 2+3*math.Sqrt(usual*requests) {
		a.failed, a.worseThanModel = failed, a.worseThanModel || failed > usual+0.01
	}
}

// mean returns a service's mean response time in a solution of some conditions.
func (v *view) mean(c *queueing.Conditions, s *queueing.Solution, service int) float64 {
	return v.meanWithin(s, service, v.model.loadUncertainty(c.Workload))
}

// meanWithin is mean for a load that is uncertain by some factor. An overload within that factor may not be real, so the
// wait is capped at that of a single server at the lighter load, or at 90% utilisation if that is more.
func (v *view) meanWithin(s *queueing.Solution, service int, uncertainty float64) float64 {
	q, a := &s.Services[service], &v.adjustments[service]
	rest := q.Unloaded + q.Unexplained
	wait := q.Felt - rest
	if v.model.Outside > 0 && s.Utilisation > 1 {
		// Such a model adds a wait for the share that is not served.
		wait -= v.model.Patience * (2 - 1/s.Utilisation) * (1/max(1, s.Utilisation/uncertainty) - 1/s.Utilisation)
	} else if u := max(0.9, s.Utilisation/uncertainty); u < 1 {
		wait = min(wait, max(q.Unloaded, v.model.longestBase)*max(1, v.model.Contention)*u/(1-u))
	}
	if wait *= a.waits; s.Utilisation > 0 {
		wait = min(wait, a.longest*s.Utilisation)
	}
	return a.factor*(rest+wait) + a.extra
}

// percentile returns the k-th percentile that a service measures, for a mean.
func (v *view) percentile(service, k int, mean float64) float64 {
	s := &v.model.Services[service]
	return v.adjustments[service].tails[k] * s.Percentile(s.Tails[k].Quantile, mean)
}

func (v *view) availability(s *queueing.Solution, service int) float64 {
	failed := v.adjustments[service].failed
	// Failures near a full resource ease as it empties.
	if usual := 1 - v.model.Services[service].Availability; failed > usual && v.start.Utilisation > safeUtilisation {
		failed = usual + (failed-usual)*math.Pow(min(1, s.Utilisation/v.start.Utilisation), 8)
	}
	return (1 - failed) / max(1, s.Utilisation)
}

// needsCalibration reports whether the situation is one that the model has not seen, or does not explain.
func (v *view) needsCalibration() bool {
	m := v.model
	return m.Work(v.Workload) > m.Fit.MaxWork || m.vCPUs.distance(v.CPULimit) > 0 || v.Cost > 0 ||
		slices.ContainsFunc(v.adjustments, func(a adjustment) bool { return a.worseThanModel || a.factor < 0.7 })
}

// hidesDemand reports whether a full resource held the load back, so that more would come with more capacity.
func (v *view) hidesDemand() bool { return v.start.Utilisation >= queueing.SteadyLimit }
