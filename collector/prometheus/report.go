package prometheus

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"qosd/collector/convention"
	"qosd/collector/source"
	"qosd/series"
)

// report empties the meter and the rules into a reading.
func (s *Source) report(span, longSpan float64) *source.Reading {
	reading, own := source.NewReading(), source.NewReading()
	s.meter.Report(reading, longSpan)
	if math.IsNaN(span) {
		reading.KeepAvailability()
		delete(reading.VM, series.GCTime)
	}
	reading.Percentiles, reading.ByJavaRoute = s.plan.HasPercentiles(), s.plan.HasJavaRoutes()
	reading.Describe = s.describe()
	if missing := s.plan.Missing(); len(missing) > 0 {
		reading.Warning = &source.Fault{Problem: "there is no metric " + missing[0], Advice: "Check from under requests."}
	} else if !s.plan.HasRequests() && len(s.rules) == 0 {
		reading.Warning = &source.Fault{
			Problem: "no request metrics were recognised",
			Advice:  "Many appear with the first request, and Caddy's need its global option metrics. Otherwise name them under requests.",
		}
	}
	recounted := false
	for _, r := range s.rules {
		if unmatched := r.report(own, span); unmatched != "" {
			reading.Warning = &source.Fault{
				Problem: fmt.Sprintf("%s: there is no matching line of %s", r.Metric.Metric, unmatched),
				Advice:  "Check from, per and labels against the endpoint's metrics.",
			}
		}
		recounted = recounted || s.recounts(r)
	}
	if recounted {
		maps.DeleteFunc(reading.Services, func(name string, _ source.Values) bool { return own.Services[name] == nil })
	}
	maps.Copy(reading.VM, own.VM)
	for service, values := range own.Services {
		maps.Copy(reading.Of(service), values)
	}
	return reading
}

// recounts reports whether a rule counts the requests that were recognised, so
// that only its services may stand.
func (s *Source) recounts(r *rule) bool {
	return series.Describe(r.Metric.Metric).Basis == series.RateOfRequests &&
		slices.ContainsFunc(s.plan.Inputs, func(in convention.Input) bool { return r.reads(in.Metric) })
}

func (s *Source) describe() func() []string {
	plan := s.plan
	var rules []string
	for _, r := range s.rules {
		rules = append(rules, r.describe())
	}
	return func() []string { return append(plan.Describe(), rules...) }
}
