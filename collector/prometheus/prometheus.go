// Package prometheus reads QoS and primitives from an endpoint that serves Prometheus metrics.
package prometheus

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"
	"time"

	"qosd/collector/convention"
	"qosd/collector/endpoint"
	"qosd/collector/settings"
	"qosd/collector/source"
)

// A scrape is repeated for the gauges only if it is quick and small. Metrics
// cannot be had in part, and jmx_exporter can take seconds over them.
const (
	maxPolledTime = 250 * time.Millisecond
	maxPolledSize = 128 << 10
)

const (
	acceptText     = "text/plain;version=0.0.4"
	acceptProtobuf = "application/vnd.google.protobuf;proto=io.prometheus.client.MetricFamily;encoding=delimited," + acceptText + ";q=0.5"
	startTime      = "process_start_time_seconds"
	springAdvice   = "Spring Boot needs micrometer-registry-prometheus, and prometheus in management.endpoints.web.exposure.include."
)

// Source reads one endpoint. It is not safe for concurrent use.
type Source struct {
	client  *endpoint.Client
	options convention.Options
	wanted  convention.Wanted
	rules   []*rule

	accept string
	lines  *lines
	plan   *convention.Plan
	meter  *convention.Meter
	slots  int // lines bound to the meter, which keeps a slot for each
	poll   bool
	watch  source.Stopwatch
}

// New returns a source. It contacts nothing yet.
func New(p settings.Prometheus, credentials settings.Credentials, wanted convention.Wanted) *Source {
	wanted.StallAfter = time.Duration(p.StallAfter)
	u := p.URL.Parsed()
	s := &Source{
		client: endpoint.New(endpoint.Options{
			URL: p.URL, Credentials: credentials, Interval: wanted.Interval, MaxReply: maxReply,
			Advice: map[int]string{http.StatusNotFound: "Check the URL's path. " + springAdvice},
		}),
		options: convention.Options{Preset: strings.ToLower(p.Preset), Requests: p.Requests, Address: u.Host, Path: u.Path},
		wanted:  wanted, accept: acceptText, watch: source.Stopwatch{Interval: wanted.Interval},
	}
	for _, m := range p.Metrics {
		s.rules = append(s.rules, newRule(m))
	}
	s.lines = newLines(s.follows)
	return s
}

// follows reports whether the lines of a metric matter before a plan has chosen it.
func (s *Source) follows(name string) bool {
	named := func(r settings.Requests) bool {
		return strings.HasPrefix(convention.Normal(name), strings.TrimSuffix(strings.TrimSuffix(convention.Normal(r.From.Metric), "_bucket"), "_sum"))
	}
	return name == startTime || !isPart(name) && convention.IsCandidate(name) ||
		slices.ContainsFunc(s.options.Requests, named) || slices.ContainsFunc(s.rules, func(r *rule) bool { return r.reads(name) })
}

// Close drops the connection.
func (s *Source) Close() { s.client.Close() }

func (s *Source) scrape(ctx context.Context) (r reply, err error) {
	r.body, r.contentType, err = s.client.Negotiate(ctx, s.accept)
	return r, err
}

// Poll reads the gauges between two calls of Read. A failure costs only that reading.
func (s *Source) Poll(ctx context.Context) {
	if !s.poll {
		return
	}
	r, err := s.scrape(ctx)
	if err != nil {
		return
	}
	all, err := s.lines.parse(r, true)
	if err != nil || s.checkSkipped(all) != nil {
		return
	}
	for _, f := range all {
		for _, sink := range f.sinks {
			if sink.polled {
				sink.slot.Add(f.now)
			}
		}
	}
	s.meter.Observe()
	for _, r := range s.rules {
		if !r.counter {
			r.observe()
		}
	}
}

// Read ends an interval. The first reading, and the first after a failure, has no rates.
func (s *Source) Read(ctx context.Context) (*source.Reading, error) {
	start := time.Now()
	r, err := s.scrape(ctx)
	at := time.Now()
	var reading *source.Reading
	if err == nil {
		reading, err = s.interpret(r, at)
	}
	if err != nil {
		if s.poll = false; s.plan != nil {
			s.report(math.NaN(), math.NaN()) // drops the polls
		}
		return nil, err
	}
	s.poll = s.poll && at.Sub(start) < maxPolledTime && len(r.body) <= maxPolledSize
	// In text, a native histogram shows as one with no bucket but +Inf.
	if s.accept == acceptText && slices.ContainsFunc(s.plan.Inputs, func(in convention.Input) bool {
		m := s.lines.metrics[in.Metric]
		return m != nil && strings.HasSuffix(m.name, "_bucket") && !m.bounded
	}) {
		s.accept, s.lines, s.plan = acceptProtobuf, newLines(s.follows), nil
		return s.Read(ctx)
	}
	return reading, nil
}

func (s *Source) interpret(r reply, at time.Time) (*source.Reading, error) {
	all, err := s.lines.parse(r, false)
	for err == nil && s.replan(len(all)) { // the metrics that a plan adds may have labels that change it
		all, err = s.lines.parse(r, false)
	}
	if err == nil {
		err = s.checkSkipped(all)
	}
	if err != nil {
		return nil, &source.Fault{
			Problem: "cannot read the metrics: " + s.client.Excerpt(err.Error()),
			Advice:  "Check the URL's path, try the reply with `promtool check metrics`, and look for a label that takes ever new values.",
		}
	}
	span, longSpan := s.watch.Laps(at)
	restarted := false
	s.poll = false
	for _, f := range all {
		if f.labels != nil {
			s.bind(f)
		}
		if f.metric.name == startTime && f.now != f.value && f.seen > 0 {
			restarted, span, longSpan = true, math.NaN(), math.NaN()
		}
		s.poll = s.poll || f.polled()
	}
	s.lines.advance(all, restarted)
	reading := s.report(span, longSpan)
	if len(reading.Services) > source.MaxServices {
		return nil, &source.Fault{
			Problem: fmt.Sprintf("the metrics describe more than %d services", source.MaxServices),
			Advice:  "Look for a label that takes ever new values, such as a URI with an ID in it. Under requests, another label can name the services.",
		}
	}
	return reading, nil
}

// checkSkipped fails if a malformed line is of a metric that is read, whose other
// lines would pass for the whole, or if the reply had nothing else to read.
func (s *Source) checkSkipped(all []found) error {
	for _, m := range s.lines.skipped {
		if len(all) == 0 || slices.ContainsFunc(s.rules, func(r *rule) bool { return r.reads(m.name) }) ||
			slices.ContainsFunc(s.plan.Inputs, func(in convention.Input) bool { return in.Metric == m.name }) {
			return errors.New(m.problem)
		}
	}
	return nil
}

// replan chooses anew what to read if the endpoint's metrics have changed, or if
// the meter is mostly slots of lines that are gone. It reports whether the lines
// must be parsed and bound again.
func (s *Source) replan(lines int) bool {
	mostlyStale := s.slots > 2*lines+maxLines/10
	if s.plan != nil && !s.lines.changed && !mostlyStale {
		return false
	}
	old := s.plan
	s.plan, s.lines.changed = convention.Find(s.lines.catalog(), s.options), false
	same := old != nil && old.Equal(s.plan)
	for _, in := range s.plan.Inputs {
		m := s.lines.metrics[in.Metric]
		same, m.followed = same && m.followed, true
	}
	if same && !mostlyStale {
		return false
	}
	s.meter, s.slots = s.plan.NewMeter(s.wanted), 0
	for _, r := range s.rules {
		clear(r.services)
	}
	for _, l := range s.lines.byText {
		l.sinks, l.bound = nil, false
	}
	return true
}

// bind finds where a line's numbers go.
func (s *Source) bind(f found) {
	f.sinks, f.bound = nil, true
	s.slots++
	for i, in := range s.plan.Inputs {
		if in.Metric != f.metric.name {
			continue
		}
		if slot := s.meter.Slot(i, f.labels.get); slot != nil {
			f.sinks = append(f.sinks, sink{slot: slot, counter: in.Counter, polled: in.Polled})
		}
	}
	for _, r := range s.rules {
		f.sinks = append(f.sinks, r.sinks(f.metric, *f.labels)...)
	}
}
