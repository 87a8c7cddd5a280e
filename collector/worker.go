package collector

import (
	"context"
	"time"

	"qosd/collector/prometheus"
	"qosd/collector/source"
	"qosd/collector/tomcat"
	"qosd/internal/config"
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
	endpoint    config.Endpoint
	tomcat      config.Tomcat
	prometheus  config.Prometheus
	credentials config.Credentials
	timeout     time.Duration
	readings    int
}

func specs(c *config.Config, g config.Guest) []spec {
	var all []spec
	for _, t := range g.Jolokia {
		all = append(all, spec{kind: "jolokia", endpoint: t.Endpoint, tomcat: t})
	}
	for _, t := range g.JMXProxy {
		all = append(all, spec{kind: "jmxproxy", endpoint: t.Endpoint, tomcat: t})
	}
	for _, p := range g.Prometheus {
		all = append(all, spec{kind: "prometheus", endpoint: p.Endpoint, prometheus: p})
	}
	for i, s := range all {
		all[i].credentials, all[i].timeout, all[i].readings = c.Credentials[s.endpoint.Credentials], c.Timeout, c.GaugeReadings
	}
	return all
}

func (s spec) open(interval time.Duration) probe {
	switch s.kind {
	case "jolokia":
		return tomcat.NewJolokia(s.tomcat, s.credentials, interval)
	case "jmxproxy":
		return tomcat.NewJMXProxy(s.tomcat, s.credentials, interval)
	}
	return prometheus.New(s.prometheus, s.credentials, interval)
}

// worker is the one goroutine that talks to an endpoint, so a guest never has
// two of our requests at once, and a slow one holds up no other's polls.
type worker struct {
	spec
	orders chan order
	stop   context.CancelFunc
	done   chan struct{}
	result chan outcome // of the order in progress, if any
	found  int          // services in the latest reading
}

// order asks for a reading now, and then for polls until the next is due.
type order struct {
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
	w := &worker{spec: s, orders: make(chan order, 1), stop: stop, done: make(chan struct{})}
	go func() {
		defer close(w.done)
		p := s.open(interval)
		defer p.Close()
		for {
			select {
			case <-ctx.Done():
				return
			case o := <-w.orders:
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

func (w *worker) serve(ctx context.Context, p probe, o order, interval time.Duration) {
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

// begin orders a reading without waiting for it.
func (w *worker) begin(now, next time.Time) {
	w.result = make(chan outcome, 1)
	select {
	case w.orders <- order{deadline: now.Add(w.timeout), next: next, result: w.result}:
	default: // still busy with earlier orders, so this reading is late
	}
}

// end waits for the reading that begin ordered, until ctx ends.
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
