package slo

import (
	"cmp"
	"math"
	"time"

	"gonum.org/v1/gonum/stat/distuv"

	"qosd/series"
)

// input is one of the series that an objective is counted from.
type input int

const (
	ownQoS input = iota
	completions
	arrivals
	threadWait
	slowShare
	firstPercentile
	inputs = firstPercentile + percentiles
)

const percentiles = 4

// reading is one interval's value of each input, NaN where it is missing.
type reading [inputs]float64

// The defaults of an objective.
const (
	defaultWindow = 30 * 24 * time.Hour
	defaultShare  = 0.99
)

// objective says how one service's requests are counted as good or bad.
type objective struct {
	series.Objective
	metric   *series.Descriptor
	declared series.Declared
	names    [inputs]series.Name // empty for an input that is not needed
}

func newObjective(name series.Name, set series.Objective, declared series.Declared) objective {
	set.Window = cmp.Or(set.Window, defaultWindow)
	o := objective{Objective: set, metric: declared.Shared(name.Metric()), declared: declared}
	o.names[ownQoS], o.names[completions], o.names[arrivals] = name, name.WithMetric(series.Throughput), name.WithMetric(series.Workload)
	if o.metric.Basis == series.TimeOfRequests {
		o.names[threadWait] = name.Wait()
	}
	if o.metric.Quantile > 0 {
		o.names[slowShare] = name.WithMetric(series.SlowerThan(o.Threshold))
		for i, p := range series.Percentiles() {
			o.names[firstPercentile+input(i)] = name.WithMetric(p.Name)
		}
	}
	return o
}

// key is what must stay the same for counts to hold.
type key struct {
	Name      series.Name
	Threshold float64
	Window    time.Duration
}

func (o *objective) key() key {
	if o.metric.Basis == series.ShareOfRequests { // a failed request is bad whatever the threshold
		return key{o.names[ownQoS], 0, o.Window}
	}
	return key{o.names[ownQoS], o.Threshold, o.Window}
}

// target returns the share of requests that must be good.
func (o *objective) target() float64 {
	if o.metric.Basis == series.ShareOfRequests {
		return o.Threshold
	}
	return cmp.Or(o.metric.Quantile, o.Share, defaultShare)
}

// count returns requests a second, and how many of them were bad. Either is NaN if it is unknown.
func (o *objective) count(r *reading, usualRate float64) tally {
	value, rate := r[ownQoS], r.rate()
	switch {
	case o.metric.Basis == series.ShareOfRequests:
		if value == 0 && !(rate > 0) { // an outage, in which nobody could count the requests that came
			rate = usualRate
		}
		return tally{rate, rate * min(1, max(0, 1-value))}
	case o.metric.Quantile > 0:
		return tally{rate, rate * r.slowerThan(o.Threshold)}
	case math.IsNaN(value):
		return tally{rate, math.NaN()}
	case o.metric.Basis == series.RateOfRequests: // or an interval that serves nothing would cost nothing
		rate = max(rate, o.Threshold)
	}
	if o.declared.Misses(o.metric.Name, series.Felt(o.metric.Name, value, r[threadWait]), o.Threshold) {
		return tally{rate, rate}
	}
	return tally{rate, 0}
}

// rate returns the requests that ended or, if none did because all are stuck, those that arrived.
func (r *reading) rate() float64 {
	if r[completions] > 0 || math.IsNaN(r[arrivals]) {
		return r[completions]
	}
	return r[arrivals]
}

// slowerThan returns the share of requests that users felt to be slower than a threshold.
// It is the histogram's own share where there is one, plus those that the wait for a thread pushed over.
func (r *reading) slowerThan(threshold float64) float64 {
	wait := series.Felt(series.ResponseTime, 0, r[threadWait])
	measured := r[slowShare]
	switch {
	case math.IsNaN(measured):
		return r.estimateSlowerThan(threshold - wait)
	case wait == 0:
		return measured
	case wait >= threshold:
		return 1
	}
	if pushed := r.estimateSlowerThan(threshold-wait) - r.estimateSlowerThan(threshold); pushed > 0 {
		return min(1, measured+pushed)
	}
	return measured
}

// estimateSlowerThan reads a share off the percentiles, and is NaN without any.
// Between two of them, and beyond the outer ones, times are taken to be log-normal.
func (r *reading) estimateSlowerThan(threshold float64) float64 {
	type point struct{ logTime, z float64 }
	var known []point
	for i, z := range [percentiles]float64{0, 1.2815516, 1.6448536, 2.3263479} { // the normal quantiles of p50 to p99
		if t := r[firstPercentile+input(i)]; t > 0 {
			known = append(known, point{math.Log(t), z})
		}
	}
	if len(known) == 0 {
		return math.NaN()
	}
	if threshold <= 0 {
		return 1
	}
	x := math.Log(threshold)
	for len(known) > 2 && known[1].logTime <= x {
		known = known[1:]
	}
	sigma := 0.5 // for a lone percentile: p99 is about three times the median
	if len(known) > 1 {
		sigma = max(1e-6, (known[1].logTime-known[0].logTime)/(known[1].z-known[0].z))
	}
	return distuv.UnitNormal.Survival(known[0].z + (x-known[0].logTime)/sigma)
}
