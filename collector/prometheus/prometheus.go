// Package prometheus reads QoS and primitives from a page of Prometheus text.
package prometheus

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"slices"
	"time"

	"qosd/collector/endpoint"
	"qosd/collector/servlet"
	"qosd/collector/source"
	"qosd/internal/config"
	"qosd/series"
)

// quick is the longest scrape that is worth repeating for the gauges. A page
// cannot be had in part, and jmx_exporter can take seconds over one.
const quick = 250 * time.Millisecond

// Source reads one endpoint. It is not safe for concurrent use.
type Source struct {
	client         *endpoint.Client
	ownPath        string
	rules          []*rule
	wanted, gauges map[string]bool

	poll    bool
	watch   source.Stopwatch
	started string
	totals  totals
	ledger  *servlet.Ledger
}

// New returns a source. It contacts nothing yet.
func New(p config.Prometheus, credentials config.Credentials, interval time.Duration) *Source {
	s := &Source{
		client: endpoint.New(endpoint.Options{
			URL: p.URL, Credentials: credentials, Interval: interval,
			Header: http.Header{"Accept": {"text/plain;version=0.0.4"}},
			Advice: map[int]string{http.StatusNotFound: "Check the URL's path. " + springAdvice},
		}),
		ownPath: p.URL.Parsed().Path, wanted: map[string]bool{startTime: true}, gauges: map[string]bool{},
		watch:  source.Stopwatch{Interval: interval},
		ledger: servlet.NewLedger(servlet.Options{Interval: interval, StallAfter: p.StallAfter}),
	}
	var names []string
	if p.Preset != config.NoPreset {
		s.rules = jvmRules()
	}
	if p.Preset == "" || p.Preset == config.Micrometer {
		names = append(names, requestCount, requestSum)
	}
	if p.Preset == "" || p.Preset == config.JMXExporter {
		names = slices.Concat(names, servletMetric("requestcount"), servletMetric("errorcount"), servletMetric("processingtime"))
	}
	for _, m := range p.Metrics {
		s.rules = append(s.rules, newRule(m))
	}
	for _, r := range s.rules {
		names = append(names, r.Per)
		for _, name := range r.from {
			s.wanted[name], s.gauges[name] = true, s.gauges[name] || r.gauge()
		}
	}
	for _, name := range names {
		s.wanted[name] = name != ""
	}
	return s
}

const springAdvice = "Spring Boot needs micrometer-registry-prometheus, and prometheus in management.endpoints.web.exposure.include."

// Close drops the connection.
func (s *Source) Close() { s.client.Close() }

func (s *Source) scrape(ctx context.Context, wanted map[string]bool) (page, error) {
	text, err := s.client.Get(ctx, "", nil)
	if err != nil {
		return nil, err
	}
	p, err := parsePage(text, wanted)
	if err != nil {
		return nil, &source.Fault{
			Problem: "cannot read the page: " + s.client.Excerpt(err.Error()),
			Advice:  "Try it with `promtool check metrics`, and look for a label that takes ever new values.",
		}
	}
	return p, nil
}

// Poll reads the gauges between two calls of Read. A failure costs only that reading.
func (s *Source) Poll(ctx context.Context) {
	if !s.poll {
		return
	}
	if p, err := s.scrape(ctx, s.gauges); err == nil {
		for _, r := range s.rules {
			r.observe(p)
		}
	}
}

// Read ends an interval. The first reading, and the first after a failure, has no rates.
func (s *Source) Read(ctx context.Context) (*source.Reading, error) {
	start := time.Now()
	p, err := s.scrape(ctx, s.wanted)
	if err != nil {
		s.poll = false
		for _, r := range s.rules {
			r.means = nil
		}
		return nil, err
	}
	s.poll = time.Since(start) < quick && slices.ContainsFunc(s.rules, func(r *rule) bool { return r.gauge() && p.first(r.from...) != nil })
	return s.interpret(p, time.Now())
}

func (s *Source) interpret(p page, at time.Time) (*source.Reading, error) {
	span, bridged := s.watch.Laps(at)
	if lines := p[startTime]; lines != nil && fmt.Sprint(lines[0].value) != s.started {
		s.started, span, bridged = fmt.Sprint(lines[0].value), math.NaN(), math.NaN()
	}
	s.totals = p.subtract(s.totals)
	reading := source.NewReading()
	now := servlet.Activity{Busy: math.NaN(), Limit: math.NaN()}
	for _, r := range s.rules {
		if r.builtIn && r.Metric.Metric == series.Threads {
			now.Busy = r.level(p)[""]
		}
	}
	micrometer(reading, p, bridged, s.ownPath)
	s.ledger.Close(reading, bridged, jmxExporter(p), now, servlet.Polls{})
	if math.IsNaN(span) {
		reading.KeepAvailability()
	}
	if len(reading.Services) == 0 && !slices.ContainsFunc(s.rules, func(r *rule) bool { return !r.builtIn }) {
		reading.Warning = &source.Fault{
			Problem: "the page has no request metrics that a preset knows",
			Advice:  "Micrometer's appear with the first request. For other exporters, list what to read under metrics.",
		}
	}
	for _, r := range s.rules { // after the presets, so that the operator's rules win
		r.observe(p)
		if !r.report(reading, p, span) && !r.builtIn {
			reading.Warning = &source.Fault{
				Problem: fmt.Sprintf("%s: the page has no matching line of %s", r.Metric.Metric, r.From),
				Advice:  "Check from, per and labels against the page.",
			}
		}
	}
	if len(reading.Services) > source.MaxServices {
		return nil, &source.Fault{
			Problem: fmt.Sprintf("the page has more than %d services", source.MaxServices),
			Advice:  "Look for a label that takes ever new values, such as a URI with an ID in it.",
		}
	}
	return reading, nil
}
