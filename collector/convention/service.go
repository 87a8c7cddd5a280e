package convention

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"qosd/collector/source"
	"qosd/series"
)

// outcomes counts requests that ended.
type outcomes struct{ good, failed Slot }

func (o *outcomes) slot(failed bool) *Slot {
	if failed {
		return &o.failed
	}
	return &o.good
}

func (o *outcomes) take() (all, failed float64, found bool) {
	good, bad := o.good.take(), o.failed.take()
	return good.sum + bad.sum, bad.sum, good.lines+bad.lines > 0
}

// percentile is one that is measured for a service.
type percentile struct {
	metric      string
	quantile    float64
	threshold   float64 // of its objective, or 0
	slower      string  // the metric for the share of requests past the threshold
	fromSummary Slot    // the summary's quantile
}

// service gathers one service's lines of a family.
type service struct {
	family                              *family
	timed, counted                      outcomes
	sum, errors, started, average, open Slot
	histogram                           histogram
	percentiles                         []*percentile

	unfinished float64 // requests that started, less those that ended
	openBefore float64 // at the last reading, or NaN
	stall      stall
}

func newService(f *family, name string, w Wanted) *service {
	s := &service{family: f, openBefore: math.NaN()}
	for _, d := range series.Percentiles() {
		threshold, judged := series.VM{Objectives: w.Objectives}.Objective(name, d.Name)
		if judged || slices.Contains(w.Percentiles, d.Name) {
			s.percentiles = append(s.percentiles, &percentile{metric: d.Name, quantile: d.Quantile, threshold: threshold, slower: series.SlowerThan(threshold)})
		}
	}
	return s
}

// quantile returns the slot for a summary's line, or nil if its quantile is not wanted.
func (s *service) quantile(text string) *Slot {
	q, _ := strconv.ParseFloat(text, 64)
	for _, p := range s.percentiles {
		if p.quantile == q {
			return &p.fromSummary
		}
	}
	return nil
}

// report writes the interval's values, and starts afresh.
func (s *service) report(r *source.Reading, name string, span float64, w Wanted) activity {
	f := s.family
	timed, timedFailures, hasTimer := s.timed.take()
	counted, countedFailures, hasCounter := s.counted.take()
	seconds, errors := s.sum.take().value()*f.unit, s.errors.take().sum
	started, average, open := s.started.take().value(), s.average.take().value(), s.open.take().value()
	defer s.clearPercentiles()
	if !hasTimer && !hasCounter {
		return activity{}
	}

	values, ended, failed := r.Of(name), timed, math.NaN()
	if hasCounter {
		ended = counted
	}
	switch {
	case hasCounter && f.hasStatus(f.counter):
		failed = countedFailures
	case f.hasStatus(f.count):
		// Before version 2.7, Caddy does not time a request whose handler returns an error.
		failed = timedFailures + max(0, min(errors, ended-timed))
	case f.errors != nil:
		failed = errors
	}
	if !(ended/span <= source.MaxRequestRate) || math.IsNaN(timed) {
		s.unfinished, s.openBefore = 0, open
		return activity{ended: math.NaN()}
	}
	workload := ended
	if started/span <= source.MaxRequestRate && f.open == nil {
		s.unfinished = max(0, s.unfinished+started-ended)
		workload, open = started, s.unfinished
	} else if started/span <= source.MaxRequestRate {
		dropped := s.dropped(started, ended, open)
		workload, ended, failed = max(started, ended+dropped), ended+dropped, failed+dropped
	}
	mean := seconds / timed
	if f.count == nil && ended > 0 {
		mean = average
	}
	mean = source.Within(mean, math.SmallestNonzeroFloat64, source.MaxResponseTime)
	values.Set(series.Workload, workload/span)
	values.Set(series.Throughput, ended/span)
	values.Set(series.ResponseTime, mean)
	if ended > 0 {
		values.Set(series.Availability, max(0, 1-failed/ended))
	}
	now := activity{ended: ended, seconds: zeroIfNaN(mean * ended), open: zeroIfNaN(open)}
	if s.stall.update(now, false, span, w) {
		values.Set(series.Availability, 0)
	}
	if timed > 0 && f.unit > 0 {
		s.reportPercentiles(r, name, timed, seconds)
	}
	return now
}

// dropped returns the requests that started, and have neither ended nor are
// open. When a server hangs up, HAProxy may do the same, and count no response.
// Counters that are read a moment apart leave a balance that later readings make up.
func (s *service) dropped(started, ended, open float64) float64 {
	s.unfinished += zeroIfNaN(started - ended - (open - s.openBefore))
	dropped := max(0, math.Floor(s.unfinished))
	s.unfinished, s.openBefore = s.unfinished-dropped, open
	return dropped
}

// enough reports whether so many requests tell a percentile: at least one must lie past it.
func enough(requests, quantile float64) bool {
	return math.Round(requests) >= max(10, math.Round(1/(1-quantile)))
}

func (s *service) reportPercentiles(r *source.Reading, name string, timed, seconds float64) {
	values, d := r.Of(name), s.histogram.distribution(s.family.unit, seconds)
	for _, p := range s.percentiles {
		// The percentile of several lines of a summary lies between theirs, so it is known if they agree.
		if p.fromSummary.most > 0 && p.fromSummary.most <= 1.25*p.fromSummary.least && enough(timed, p.quantile) {
			values.Set(p.metric, source.Within(p.fromSummary.most*s.family.unit, 0, source.MaxResponseTime))
		}
		if d.total == 0 {
			continue
		}
		if p.threshold > 0 {
			values.Set(p.slower, d.slowerThan(p.threshold))
		}
		if !enough(d.total, p.quantile) {
			continue
		}
		v, measured := d.quantile(p.quantile)
		if v = source.Within(v, math.SmallestNonzeroFloat64, source.MaxResponseTime); measured {
			values.Set(p.metric, v)
			continue
		}
		values.Set(series.AtLeast(p.metric), v)
		problem := fmt.Sprintf("%s of %s is past the histogram's top bucket, %g s", p.metric, name, v)
		// The same service every time, so that the log has one line for it.
		if old, _ := source.Explain(r.Warning); old == "" || problem < old {
			r.Warning = &source.Fault{Problem: problem, Advice: "The service is slower than it can measure. Add higher buckets to " + source.Excerpt(s.family.timer) + "."}
		}
	}
}

func (s *service) clearPercentiles() {
	s.histogram.clear()
	for _, p := range s.percentiles {
		p.fromSummary.take()
	}
}
