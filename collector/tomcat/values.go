package tomcat

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"qosd/collector/convention"
	"qosd/collector/servlet"
	"qosd/collector/source"
	"qosd/series"
)

// servlets returns the counters of the applications' servlets, without those
// through which we read.
func servlets(beans, modules []bean) []servlet.Counters {
	started := make(map[[2]string]float64, len(modules))
	for _, m := range modules {
		if at := m.number("startTime"); !math.IsNaN(at) {
			started[[2]string{m.name.Domain, m.name.Key("name")}] = at
		}
	}
	apps := map[[2]string]servlet.App{}
	counters := make([]servlet.Counters, 0, len(beans))
	for _, b := range beans {
		module := [2]string{b.name.Domain, b.name.Key("WebModule")}
		if _, ok := apps[module]; !ok {
			apps[module] = servlet.NewApp(module[0], module[1])
		}
		c := servlet.Counters{
			App: apps[module], Name: b.name.Key("name"), Class: b.text("servletClass"), Epoch: started[module],
			Requests: b.number("requestCount"), Errors: b.number("errorCount"), Millis: b.number("processingTime"),
			Open: source.Within(b.number("countAllocated"), 0, source.MaxThreads),
		}
		if c.Name != "" && !c.Monitoring() {
			counters = append(counters, c)
		}
	}
	return counters
}

// stopped returns the service prefixes of applications of which no version runs.
func stopped(modules []bean) []string {
	running := map[string]bool{}
	for _, m := range modules {
		prefix, state := servlet.NewApp(m.name.Domain, m.name.Key("name")).Prefix, m.text("stateName")
		running[prefix] = running[prefix] || state == "" || strings.EqualFold(state, "STARTED")
	}
	var prefixes []string
	for prefix, ok := range running {
		if !ok {
			prefixes = append(prefixes, prefix)
		}
	}
	return prefixes
}

// vmValues writes what is not a servlet's, and starts the means afresh.
func (s *Source) vmValues(r *source.Reading, a answers, span float64) {
	q := s.queries
	total := func(q *query, attribute string, least float64) float64 {
		return sum(a.beans[q], func(b bean) float64 { return source.Within(b.number(attribute), least, source.MaxValue) })
	}
	queue := s.queue.Take()
	r.VM.Set(series.Threads, s.busy.Take())
	r.VM.Set(series.Queue, queue)
	r.VM.Set(series.QueueWait, queueWait(r, queue, span))
	r.VM.Set(series.Heap, total(&q.memory, "HeapMemoryUsage.used", 0))
	r.VM.Set(series.HeapLimit, total(&q.memory, "HeapMemoryUsage.max", 1))
	r.VM.Set(series.GCTime, source.Within(s.gc.Rise(sum(a.beans[&q.collectors], pauses))/1000/span, 0, 1000))
	r.VM.Set(series.Connections, s.connections.Take())
	r.VM.Set(series.ConnectionsLimit, source.Within(sum(a.beans[&q.dataSources], poolLimit), 1, source.MaxThreads))
	for _, e := range s.extras {
		value := e.mean.Take()
		if e.Counter {
			value = e.counter.Rise(e.total(a)) / span
		}
		r.Of(e.Service).Set(e.Metric, e.Scaled(value))
	}
}

// pauses returns the milliseconds for which a garbage collector has held up the application.
func pauses(collector bean) float64 {
	if !convention.Pauses(collector.name.Key("name")) {
		return math.NaN()
	}
	return source.Within(collector.number("CollectionTime"), 0, source.MaxValue)
}

// poolLimit is infinite for a pool without a limit, which leaves the VM without one.
func poolLimit(b bean) float64 {
	for _, attribute := range []string{"maxTotal", "maxActive"} {
		if limit := b.number(attribute); limit > 0 {
			return limit
		} else if limit <= 0 {
			return math.Inf(1)
		}
	}
	return math.NaN()
}

// queueWait applies Little's law to the queue for threads. When little or
// nothing leaves the queue, the wait is known only to exceed the interval.
func queueWait(r *source.Reading, queue, span float64) float64 {
	if queue == 0 {
		return 0
	}
	started := 0.0
	for _, values := range r.Services {
		started += values[series.Workload]
	}
	return queue / max(started, min(queue, 1)/span)
}

func (e *extra) total(a answers) float64 {
	return sum(a.beans[&e.query], func(b bean) float64 { return b.number(e.query.attributes[0]) })
}

func (s *Source) warning(a answers, found int) error {
	if found == 0 {
		return &source.Fault{
			Problem: "no servlet was found",
			Advice:  "Deploy an application. With Spring Boot, set server.tomcat.mbeanregistry.enabled=true, or read Micrometer's metrics instead.",
		}
	}
	if all := a.beans[&s.queries.servlets]; len(all) > 0 && math.IsNaN(sum(all, func(b bean) float64 {
		return b.number("requestCount") + b.number("errorCount") + b.number("processingTime")
	})) {
		return &source.Fault{Problem: "the servlets' counters cannot be read", Advice: "Let the agent read requestCount, errorCount and processingTime."}
	}
	for _, q := range []*query{&s.queries.requests, &s.queries.pools, &s.queries.modules} {
		if refusal := a.refusals[q]; refusal != "" {
			return &source.Fault{Problem: "cannot read " + q.name + ": " + refusal, Advice: jolokiaAccess}
		}
	}
	for _, e := range s.extras {
		if math.IsNaN(e.total(a)) {
			return &source.Fault{
				Problem: fmt.Sprintf("%s: %s of %s: %s", e.Metric, e.query.attributes[0], e.query.name, cmp.Or(a.refusals[&e.query], "no such number")),
				Advice:  "Check the MBean's name and the attribute under mbeans, and that the agent may read them.",
			}
		}
	}
	return nil
}
