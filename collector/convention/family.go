package convention

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"qosd/collector/settings"
	"qosd/collector/source"
)

// family is the metrics that together describe one kind of request. Any may be
// nil, but not both count and counter.
type family struct {
	preset   string
	protocol protocol
	timer    string // the name without suffixes
	unit     float64

	count, sum, buckets, quantiles *metric // the timer's
	counter, errors, started, open *metric
	averages                       []*metric

	service     []string // labels
	serviceName string   // in their place
	only        settings.Matchers
	failed      settings.Matchers // in place of the status label
}

// resolve finds a row's metrics, and returns nil if the endpoint does not have them.
func (x index) resolve(r row) *family {
	f := &family{
		preset: r.preset, protocol: r.protocol, unit: cmp.Or(r.unit, split(r.timer).unit(), math.NaN()),
		counter: x[r.counter], errors: x[r.errors], started: x[r.started], open: x[r.open], service: r.service,
	}
	if f.count = x[r.timer+"_count"]; f.count != nil {
		f.timer, f.sum = f.count.name[:strings.LastIndexAny(f.count.name, "_.")], x[r.timer+"_sum"]
		if m := x[r.timer+"_bucket"]; m != nil {
			f.buckets = m
		} else if x[r.timer].has("quantile") {
			f.quantiles = x[r.timer]
		}
		for _, part := range []*metric{f.sum, f.buckets, f.quantiles} {
			if part != nil {
				maps.Copy(part.labels, f.count.labels)
			}
		}
	}
	if !cmp.Or(f.count, f.counter).has(r.service...) {
		return nil
	}
	if f.count.status() != "" && r.errors == "" {
		f.counter = nil // it would count the same requests again
	}
	for _, name := range r.averages {
		if x[name] != nil {
			f.averages = append(f.averages, x[name])
		}
	}
	f.only = slices.Concat(notStreams, matchers(r.only))
	return f
}

// complete finds by shape what a family's row does not name.
func (x index) complete(f *family) {
	main := cmp.Or(f.count, f.counter)
	name := Normal(main.name)
	usable := func(name string) bool { // a filter that cannot be applied to it would be ignored
		return x[name].has(f.service...) &&
			!slices.ContainsFunc(f.only, func(m settings.Matcher) bool { return main.has(m.Label) && !x[name].has(m.Label) })
	}
	if f.counter == nil && !f.hasStatus(f.count) {
		f.counter = x.sibling(name, func(name string, w words) bool {
			return x.countsRequests(name) && !w.hasAny(failureWords) && f.hasStatus(x[name]) && usable(name)
		})
	}
	if f.errors == nil && !f.hasStatus(f.count) && !f.hasStatus(f.counter) {
		f.errors = x.sibling(name, func(name string, w words) bool {
			return x.countsRequests(name) && w.hasAny(failureWords) && usable(name)
		})
	}
	if f.open == nil && f.started == nil {
		f.open = x.sibling(name, func(_ string, w words) bool {
			// Micrometer's is a long task timer, whose count has had several names.
			return w.hasAny(openWords) && w.hasAny(requestWords) && (w.unit() == 0 || w[len(w)-1:].hasAny("count gcount"))
		})
	}
	if f.service == nil && f.serviceName == "" {
		sets := slices.Concat(routeLabels, methodLabels)
		if f.protocol == grpcRequests {
			sets = slices.Concat(methodLabels, routeLabels)
		}
		f.service = shared(sets, f.count, f.counter, f.errors)
	}
}

// fromRule returns the family that the operator names, or nil if the endpoint does not have it.
func (x index) fromRule(rule settings.Requests) *family {
	name := Normal(rule.From.Metric)
	for _, suffix := range []string{"_bucket", "_sum", "_count"} {
		if base, ok := strings.CutSuffix(name, suffix); ok && x[base+"_sum"] != nil {
			name = base
		}
	}
	r := row{protocol: split(name).protocol(x.first(name+"_count", name)), counter: name}
	if x[name+"_count"] != nil {
		r.timer, r.counter = name, ""
	}
	if i := slices.IndexFunc(table(), func(known row) bool { return known.timer == name }); i >= 0 {
		r = table()[i]
	}
	f := x.resolve(r)
	if f == nil {
		return nil
	}
	f.preset, f.unit, f.failed = "", cmp.Or(float64(rule.Scale), f.unit), rule.Failed
	if rule.From.Matchers != nil {
		f.only = rule.From.Matchers
	}
	if rule.ServiceLabel != "" {
		f.service = []string{rule.ServiceLabel}
	} else if rule.Service != "" {
		f.service, f.serviceName = nil, rule.Service
	}
	return f
}

// hasStatus reports whether the lines of a metric tell failures from successes.
func (f *family) hasStatus(m *metric) bool {
	if f.failed != nil {
		return slices.ContainsFunc(f.failed, func(c settings.Matcher) bool { return m.has(c.Label) })
	}
	return m.status() != ""
}

// isFailure reports whether a line of a metric counts failures.
func (f *family) isFailure(m *metric, label labels) bool {
	if f.failed != nil {
		return f.hasStatus(m) && f.failed.Match(label)
	}
	name := m.status()
	status := label(name)
	switch {
	case name == "error_type":
		return status != ""
	case f.protocol == grpcRequests || strings.Contains(name, "rpc"):
		return failedGRPCStatus.MatchString(status) || status != "5" && failedStatus.MatchString(status)
	}
	return failedStatus.MatchString(status) || label("outcome") == "SERVER_ERROR"
}

// route returns what a line's labels say of its service, as they spell it.
func (f *family) route(label labels) string {
	var parts []string
	for _, name := range f.service {
		if value := label(name); value != "" && (name != "method" || f.protocol == grpcRequests || !httpMethod.MatchString(value)) {
			parts = append(parts, value)
		}
	}
	return strings.Join(parts, "/")
}

// serviceOf names the service of a route.
func (f *family) serviceOf(route string) string {
	switch {
	case route != "":
		return source.PathName(route)
	case len(f.service) == 0 || f.service[0] == "method":
		return cmp.Or(f.serviceName, string(f.protocol))
	}
	return "unmatched"
}

// name returns the name of the family's chief metric.
func (f *family) name() string {
	if f.count == nil {
		return f.counter.name
	}
	return f.timer
}

// describe says what is read from the family, and what it cannot tell.
func (f *family) describe() string {
	text := "requests: " + f.name()
	if f.preset != "" {
		text += " (" + f.preset + ")"
	}
	if text += ", as one service"; f.service != nil {
		text = strings.TrimSuffix(text, "as one service") + "by " + strings.Join(f.service, " and ")
	}
	withStatus := f.count
	if !f.hasStatus(withStatus) {
		withStatus = f.counter
	}
	switch {
	case f.hasStatus(withStatus) && withStatus != cmp.Or(f.count, f.counter):
		text += fmt.Sprintf("; failures by %s of %s", cmp.Or(f.failed.String(), withStatus.status()), withStatus.name)
	case f.hasStatus(withStatus):
		text += "; failures by " + cmp.Or(f.failed.String(), withStatus.status())
	case f.errors != nil:
		text += "; failures from " + f.errors.name
	default:
		text += "; no status label, so no availability"
	}
	switch {
	case f.count != nil && math.IsNaN(f.unit):
		return text + "; no response time until its unit is given as scale under requests"
	case f.buckets != nil:
		return text + "; percentiles from its buckets"
	case f.quantiles != nil:
		return text + "; percentiles from its quantiles"
	case f.count != nil || f.averages != nil:
		return text + "; no histogram, so a mean but no percentiles"
	}
	return text + "; no timer, so no response time"
}
