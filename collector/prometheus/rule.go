package prometheus

import (
	"cmp"
	"math"
	"strings"

	"qosd/collector/convention"
	"qosd/collector/settings"
	"qosd/collector/source"
)

// rule makes a series, or one for each value of a label, from a metric of the operator's choice.
type rule struct {
	settings.Metric
	services map[string]*ruleSeries
	counter  bool // From is read as one
}

type ruleSeries struct {
	from, per convention.Slot
	mean      source.Mean // of a gauge
}

func newRule(m settings.Metric) *rule {
	given := m.From.Matchers
	m.From.Matchers = append(settings.Matchers{}, given...)
	for label, value := range m.Labels {
		m.From.Matchers = append(m.From.Matchers, settings.Matcher{Label: label, Operator: "=", Value: value})
	}
	// A mean is of one set of requests, so a timer's count has the lines of its sum.
	if timer, ok := strings.CutSuffix(m.From.Metric, "_sum"); ok && m.Per.Metric == timer+"_count" && m.Per.Matchers == nil {
		m.Per.Matchers = m.From.Matchers
	}
	return &rule{Metric: m, services: map[string]*ruleSeries{}}
}

func sameName(a, b string) bool { return convention.Normal(a) == convention.Normal(b) }

func (r *rule) reads(name string) bool {
	return sameName(name, r.From.Metric) || sameName(name, r.Per.Metric)
}

// sinks returns where the rule wants a line.
func (r *rule) sinks(m *metric, l labelSet) (sinks []sink) {
	if !r.reads(m.name) || r.ServiceLabel != "" && l.get(r.ServiceLabel) == "" {
		return nil
	}
	series := func() *ruleSeries {
		service := r.Service
		if r.ServiceLabel != "" {
			service = source.PathName(l.get(r.ServiceLabel))
		}
		r.services[service] = cmp.Or(r.services[service], &ruleSeries{})
		return r.services[service]
	}
	if sameName(m.name, r.From.Metric) && r.From.Matchers.Match(l.get) {
		r.counter = r.Per.Metric != "" || bool(*cmp.Or(r.Counter, (*settings.Bool)(&m.counter)))
		sinks = append(sinks, sink{slot: &series().from, counter: r.counter, polled: !r.counter})
	}
	if sameName(m.name, r.Per.Metric) && r.Per.Matchers.Match(l.get) {
		sinks = append(sinks, sink{slot: &series().per, counter: true})
	}
	return sinks
}

// observe ends one reading of a gauge, and reports whether it had any line.
func (r *rule) observe() (found bool) {
	for _, s := range r.services {
		if v, ok := s.from.Take(); ok {
			s.mean.Add(v)
			found = true
		}
	}
	return found
}

// report writes the interval's values. It returns the selector that matched no line, if one did not.
func (r *rule) report(reading *source.Reading, span float64) (unmatched string) {
	hasFrom, hasPer := !r.counter && r.observe(), false
	values := make(map[string]float64, len(r.services))
	for service, s := range r.services {
		from, matched := s.from.Take()
		per, divided := s.per.Take()
		switch mean := s.mean.Take(); {
		case !math.IsNaN(mean):
			values[service] = mean
		case divided: // without a line of From, none of this service's requests is of that kind
			values[service] = from / per * (span / span)
		case matched && r.Per.Metric == "":
			values[service] = from / span
		}
		hasFrom, hasPer = hasFrom || matched, hasPer || divided
	}
	switch {
	case !hasFrom:
		return r.From.String()
	case !hasPer && r.Per.Metric != "":
		return r.Per.String()
	}
	for service, v := range values {
		reading.Of(service).Set(r.Metric.Metric, r.Scaled(v))
	}
	return ""
}

// describe says how the rule reads its metric.
func (r *rule) describe() string {
	how := "the mean of " + r.From.Metric
	if r.Per.Metric != "" {
		how = "the rise of " + r.From.Metric + " over that of " + r.Per.Metric
	} else if r.counter {
		how = "the rise a second of " + r.From.Metric
	}
	return r.Metric.Metric + ": " + how
}
