// Package tomcat reads a Tomcat's MBeans through Jolokia or the manager's jmxproxy.
package tomcat

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"
	"time"

	"qosd/collector/endpoint"
	"qosd/collector/servlet"
	"qosd/collector/settings"
	"qosd/collector/source"
	"qosd/series"
)

// Source reads one Tomcat. It is not safe for concurrent use.
type Source struct {
	client   *endpoint.Client
	protocol protocol
	queries  *queries
	extras   []*extra
	full     []*query
	gauges   []*query // empty until a full reading has shown which exist
	readOpen bool     // the protocol can read countAllocated cheaply

	watch                    source.Stopwatch
	tracker                  *servlet.Tracker
	threads                  threads
	started                  string // the JVM's start time
	polls                    int    // our requests since the servlets were last read
	gc                       source.Counter
	busy, queue, connections source.Mean
}

// extra is an attribute that the configuration adds.
type extra struct {
	settings.MBean
	query   query
	counter source.Counter
	mean    source.Mean
}

// NewJolokia returns a source that asks a Jolokia agent.
func NewJolokia(t settings.Tomcat, credentials settings.Credentials, interval time.Duration) *Source {
	header := http.Header{"Content-Type": {"application/json"}}
	if t.Origin != "" {
		header.Set("Origin", t.Origin)
	}
	s := newSource(t, endpoint.Options{
		URL: t.URL, Credentials: credentials, Interval: interval, Header: header,
		Advice: map[int]string{http.StatusForbidden: jolokiaAccess, http.StatusMethodNotAllowed: jolokiaAccess},
	})
	s.protocol, s.readOpen = jolokia{s.client}, true
	return s
}

// NewJMXProxy returns a source that asks the manager application.
func NewJMXProxy(t settings.Tomcat, credentials settings.Credentials, interval time.Duration) *Source {
	s := newSource(t, endpoint.Options{
		URL: t.URL, Credentials: credentials, Interval: interval,
		Advice: map[int]string{
			http.StatusForbidden: "Give the user the role manager-jmx, and allow this host's address in the manager's RemoteAddrValve.",
			http.StatusNotFound:  "Install Tomcat's manager application, and check that the URL ends in /manager/jmxproxy.",
		},
	})
	s.protocol = &jmxProxy{client: s.client}
	return s
}

func newSource(t settings.Tomcat, o endpoint.Options) *Source {
	q := newQueries()
	s := &Source{
		client: endpoint.New(o), queries: q, watch: source.Stopwatch{Interval: o.Interval},
		tracker: servlet.NewTracker(servlet.Options{Interval: o.Interval, StallAfter: time.Duration(t.StallAfter), Paths: t.Paths}),
		threads: threads{ownPath: strings.TrimRight(t.URL.Parsed().EscapedPath(), "/")},
		// Requests begin and end between queries, even those of one bulk request,
		// so they are listed on both sides of the counters.
		full: []*query{
			&q.requests, &q.servlets, &q.requestsAgain, &q.pools, &q.executors, &q.modules, &q.connectors,
			&q.runtime, &q.memory, &q.collectors, &q.dataSources,
		},
	}
	for _, m := range t.MBeans {
		e := &extra{MBean: m, query: query{name: m.MBean, attributes: []string{strings.TrimSuffix(m.Attribute+"."+m.Key, ".")}}}
		s.extras, s.full = append(s.extras, e), append(s.full, &e.query)
	}
	return s
}

// Close drops the connection.
func (s *Source) Close() { s.client.Close() }

// Poll reads the gauges between two calls of Read. A failure costs only that reading.
func (s *Source) Poll(ctx context.Context) {
	if len(s.gauges) == 0 {
		return
	}
	a, requests, err := s.protocol.read(ctx, s.gauges)
	if s.polls += requests; err == nil {
		s.tracker.Observe(servlets(a.beans[&s.queries.open], nil), s.observe(a).Activity)
	}
}

// observe counts one reading of the VM's gauges.
func (s *Source) observe(a answers) load {
	l := s.threads.read(a, s.queries)
	s.busy.Add(l.Busy)
	s.queue.Add(l.queue)
	s.connections.Add(sum(a.beans[&s.queries.dataSources], func(b bean) float64 {
		return source.Within(b.number("numActive"), 0, source.MaxThreads)
	}))
	for _, e := range s.extras {
		e.mean.Add(e.total(a))
	}
	return l
}

// Read ends an interval. The first reading, and the first after a failure, has no rates.
func (s *Source) Read(ctx context.Context) (*source.Reading, error) {
	q := s.queries
	a, requests, err := s.protocol.read(ctx, s.full)
	s.polls += requests
	switch {
	case err != nil:
	case a.refusals[&q.servlets] != "":
		err = &source.Fault{Problem: "Jolokia refused to read the servlets: " + a.refusals[&q.servlets], Advice: jolokiaAccess}
	case len(a.beans[&q.servlets]) > source.MaxServices:
		err = tooMany(&q.servlets, source.MaxServices)
	}
	if err != nil {
		s.gauges = nil
		s.vmValues(source.NewReading(), newAnswers(), math.NaN()) // empties the means
		return nil, err
	}
	s.chooseGauges(a)
	return s.interpret(a), nil
}

func (s *Source) interpret(a answers) *source.Reading {
	q, r := s.queries, source.NewReading()
	span, longSpan := s.watch.Laps(a.at[&q.servlets])
	if started := fmt.Sprint(sum(a.beans[&q.runtime], func(b bean) float64 { return b.number("StartTime") })); started != s.started {
		s.started, span, longSpan = started, math.NaN(), math.NaN()
	}
	ended := s.threads.noteConnectors(a.beans[&q.connectors])
	l := s.observe(a)
	l.Ended = ended
	all := a.beans[&q.servlets]
	counters := servlets(all, a.beans[&q.modules])
	var own servlet.Polls
	if l.own && len(counters) == len(all) { // no servlet is there just for us
		own = servlet.Polls{Path: s.threads.ownPath, Count: float64(s.polls)}
	}
	s.polls = 0
	s.tracker.EndInterval(r, longSpan, counters, l.Activity, own)
	if math.IsNaN(span) {
		r.KeepAvailability()
	}
	r.Stopped = stopped(a.beans[&q.modules])
	r.VM.Set(series.ThreadsLimit, l.Limit)
	s.vmValues(r, a, span)
	r.Describe = func() []string {
		return []string{"requests: Tomcat's counters, by servlet; a mean but no percentiles, which need a histogram: see docs/services.md"}
	}
	r.Warning = s.warning(a, len(counters)+len(r.Stopped))
	return r
}

// chooseGauges leaves out of the polls what this server does not have.
func (s *Source) chooseGauges(a answers) {
	q := s.queries
	s.gauges = slices.DeleteFunc([]*query{&q.requests, &q.pools, &q.executors, &q.dataSources},
		func(q *query) bool { return len(a.beans[q]) == 0 })
	if all := a.beans[&q.servlets]; s.readOpen && len(all) > 0 && all[0].text("countAllocated") != "" {
		s.gauges = append(s.gauges, &q.open)
	}
	for _, e := range s.extras {
		if !e.Counter && len(a.beans[&e.query]) > 0 {
			s.gauges = append(s.gauges, &e.query)
		}
	}
}
