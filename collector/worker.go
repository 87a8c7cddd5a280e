package collector

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"qosd/collector/convention"
	"qosd/collector/prometheus"
	"qosd/collector/settings"
	"qosd/collector/source"
	"qosd/collector/tomcat"
	"qosd/series"
)

// minPollSpacing keeps short intervals from loading the guests with polls.
const minPollSpacing = 500 * time.Millisecond

// probe reads one endpoint in a guest.
type probe interface {
	Read(context.Context) (*source.Reading, error) // ends an interval
	Poll(context.Context)                          // reads the gauges within one
	Close()
}

// spec is everything that a worker is made from. While it stays the same, so
// do the worker and its counters.
type spec struct {
	kind        string
	label       string // tells it from the VM's other sources of its kind
	endpoint    settings.Endpoint
	tomcat      settings.Tomcat
	prometheus  settings.Prometheus
	wanted      convention.Wanted
	credentials settings.Credentials
	timeout     time.Duration
	readings    int
}

// sourceID tells the sources of one VM apart.
type sourceID struct{ kind, label string }

func (s spec) id() sourceID { return sourceID{s.kind, s.label} }

func specs(c *settings.Host, g settings.Guest) []spec {
	var all []spec
	for _, t := range g.Jolokia {
		all = append(all, spec{kind: "jolokia", endpoint: t.Endpoint, tomcat: t})
	}
	for _, t := range g.JMXProxy {
		all = append(all, spec{kind: "jmxproxy", endpoint: t.Endpoint, tomcat: t})
	}
	for _, p := range g.Prometheus {
		all = append(all, spec{kind: "prometheus", endpoint: p.Endpoint, prometheus: p, wanted: wanted(g, p.Name)})
	}
	for i, s := range all {
		all[i].credentials, all[i].timeout, all[i].readings = c.Credentials[s.endpoint.Credentials], c.Timeout, c.GaugeReadings
		all[i].label = s.endpoint.Name
		if slices.ContainsFunc(all[:i], func(other spec) bool { return other.kind == s.kind && other.endpoint.Name == s.endpoint.Name }) {
			all[i].label += "#" + strconv.Itoa(i+1)
		}
	}
	return all
}

// wanted returns the percentiles of a server, and their objectives under the names that it knows its services by.
func wanted(g settings.Guest, server string) convention.Wanted {
	w := convention.Wanted{Percentiles: g.Percentiles}
	for _, o := range g.VM.Objectives {
		if service, own := strings.CutPrefix(o.Service, prefix(server)); series.Describe(o.Metric).Quantile > 0 && (own || service == "") {
			w.Objectives = append(w.Objectives, series.Objective{Service: service, Metric: o.Metric, Threshold: o.Threshold})
		}
	}
	return w
}

// prefix returns how the services of an application server begin.
func prefix(server string) string {
	if server == "" {
		return ""
	}
	return server + "/"
}

func (s spec) prefix() string { return prefix(s.endpoint.Name) }

func (s spec) open(interval time.Duration) probe {
	switch s.kind {
	case "jolokia":
		return tomcat.NewJolokia(s.tomcat, s.credentials, interval)
	case "jmxproxy":
		return tomcat.NewJMXProxy(s.tomcat, s.credentials, interval)
	}
	s.wanted.Interval = interval
	return prometheus.New(s.prometheus, s.credentials, s.wanted)
}

// worker is the one goroutine that talks to an endpoint, so a guest never has
// two of our requests at once, and a slow one holds up no other's polls.
type worker struct {
	spec
	requests chan request
	stop     context.CancelFunc
	done     chan struct{}
	result   chan outcome // of the request in progress, if any
}

// request asks for a reading now, and then for polls until the next is due.
type request struct {
	deadline, next time.Time
	result         chan<- outcome
}

type outcome struct {
	reading *source.Reading
	err     error
	took    time.Duration
}

func startWorker(ctx context.Context, s spec, interval time.Duration) *worker {
	ctx, stop := context.WithCancel(ctx)
	w := &worker{spec: s, requests: make(chan request, 1), stop: stop, done: make(chan struct{})}
	go func() {
		defer close(w.done)
		p := s.open(interval)
		defer p.Close()
		for {
			select {
			case <-ctx.Done():
				return
			case o := <-w.requests:
				w.serve(ctx, p, o, interval)
			}
		}
	}()
	return w
}

func (w *worker) close() {
	w.stop()
	<-w.done
}

func (w *worker) serve(ctx context.Context, p probe, o request, interval time.Duration) {
	start := time.Now()
	readCtx, cancel := context.WithDeadline(ctx, o.deadline)
	reading, err := p.Read(readCtx)
	cancel()
	o.result <- outcome{reading, err, time.Since(start)}

	readings := min(w.readings, int(interval/minPollSpacing))
	for left := readings - 1; left > 0; left-- {
		spacing := interval / time.Duration(readings)
		at := o.next.Add(-time.Duration(left) * spacing)
		if time.Since(at) > spacing/2 {
			continue
		}
		if !sleepUntil(ctx, at) {
			return
		}
		// A poll gives way in time for the next reading.
		pollCtx, cancel := context.WithTimeout(ctx, min(w.timeout, time.Until(o.next)-spacing/10))
		p.Poll(pollCtx)
		cancel()
	}
}

// begin asks for a reading without waiting for it.
func (w *worker) begin(now, next time.Time) {
	w.result = make(chan outcome, 1)
	select {
	case w.requests <- request{deadline: now.Add(w.timeout), next: next, result: w.result}:
	default: // still busy with earlier requests, so this reading is late
	}
}

// end waits for the reading that begin asked for, until ctx ends.
func (w *worker) end(ctx context.Context) outcome {
	select {
	case o := <-w.result:
		return o
	case <-ctx.Done():
	}
	select {
	case o := <-w.result:
		return o
	default:
		return outcome{took: w.timeout, err: &source.Fault{
			Problem: "the reading was not ready in time", Advice: "Check whether this host is short of CPU, or raise timeout.",
		}}
	}
}
