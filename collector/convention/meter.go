package convention

import (
	"cmp"
	"math"
	"strings"
	"time"

	"qosd/collector/servlet"
	"qosd/collector/source"
	"qosd/series"
)

// Wanted says what a Meter is to measure.
type Wanted struct {
	Interval   time.Duration
	StallAfter time.Duration // zero to judge by the usual response time
	// Percentiles names the series of every service, such as response_time_p99,
	// which is the only one if this is nil. One with an objective is always measured.
	Percentiles []string
	Objectives  []series.Objective
}

// Slot adds up the lines of a metric that mean the same thing.
type Slot struct {
	sum         float64
	least, most float64 // of the values above zero
	lines       int
	histogram   *histogram // that it is part of, if any
}

// Add counts a line: a gauge's value, or a counter's rise, which is NaN if it is unknown.
func (s *Slot) Add(v float64) {
	s.sum, s.lines = s.sum+v, s.lines+1
	if v > 0 {
		s.least, s.most = min(cmp.Or(s.least, v), v), max(s.most, v)
	}
}

// AddBucket counts the rise of one bucket of a native histogram. The slot must
// be that of a line of NAME_bucket without the label le.
func (s *Slot) AddBucket(low, high, rise float64) {
	if s.histogram != nil && rise != 0 {
		s.histogram.native = append(s.histogram.native, bucket{max(0, low), max(0, high), rise})
	}
}

// Take returns the sum and whether there was any line, and starts afresh.
func (s *Slot) Take() (sum float64, found bool) {
	taken := s.take()
	return taken.sum, taken.lines > 0
}

// take returns what was added, and starts afresh.
func (s *Slot) take() Slot {
	taken := *s
	*s = Slot{histogram: s.histogram}
	return taken
}

// value returns the sum, or NaN if there was no line.
func (s Slot) value() float64 {
	if s.lines == 0 {
		return math.NaN()
	}
	return s.sum
}

// Meter turns a plan's inputs into series, interval after interval. It is not
// safe for concurrent use.
type Meter struct {
	plan     *Plan
	wanted   Wanted
	services map[string]*service
	open     Slot // requests in progress, whose service is not known
	stall    stall
	jvm      jvm
	servlets servlets
}

// NewMeter returns a meter that has seen nothing.
func (p *Plan) NewMeter(w Wanted) *Meter {
	if w.Percentiles == nil {
		w.Percentiles = []string{series.ResponseTimeP99}
	}
	return &Meter{
		plan: p, wanted: w, services: map[string]*service{},
		jvm: jvm{pools: map[string]*pool{}, ownPort: p.ownPort()},
		servlets: servlets{
			all:     map[servletKey]*servletCounters{},
			tracker: servlet.NewTracker(servlet.Options{Interval: w.Interval, StallAfter: w.StallAfter}),
		},
	}
}

// Slot returns where a line of one of the plan's inputs is to be added, in this
// and every later interval. It is nil for a line that does not count.
func (m *Meter) Slot(input int, label func(name string) string) *Slot {
	in := m.plan.Inputs[input]
	return in.slot(m, func(name string) string {
		if spelling := in.metric.labels[Normal(name)]; spelling != "" {
			return label(spelling)
		}
		return ""
	})
}

// serviceFor returns the service of a line, or nil if its requests do not count.
func (m *Meter) serviceFor(f *family, label labels) *service {
	route := f.route(label)
	if strings.Trim(route, "/") == strings.Trim(m.plan.options.Path, "/") && route != "" || route == "/actuator/prometheus" {
		m.jvm.scrapesCounted = true
		return nil
	}
	if !f.only.Match(label) || isMonitoring(route) {
		return nil
	}
	name := f.serviceOf(route)
	if m.services[name] == nil {
		if len(m.services) > 3*source.MaxServices { // far more than a reading may have
			return nil
		}
		m.services[name] = newService(f, name, m.wanted)
	}
	if s := m.services[name]; s.family == f {
		return s
	}
	return nil // another family has the name
}

// isMonitoring reports whether a route is one through which a Java server is watched, by qosd too.
func isMonitoring(route string) bool {
	return strings.HasPrefix(route, "/actuator") || strings.HasPrefix(route+"/", "/jolokia/") || strings.HasPrefix(route, "/manager/jmxproxy")
}

// openSlot returns the slot for a line of the gauge of requests in progress.
func (m *Meter) openSlot(f *family, label labels) *Slot {
	// Many servers count a request in before they have routed it.
	if route := f.route(label); f.only.Match(label) && (route == "" || route == "UNKNOWN" || !f.open.has(f.service...)) {
		return &m.open
	}
	if s := m.serviceFor(f, label); s != nil {
		return &s.open
	}
	return nil
}

// Observe ends one reading of the polled gauges within an interval.
func (m *Meter) Observe() { m.jvm.observe() }

// Report ends an interval of span seconds: it writes what was added to r, and
// starts afresh. If span is NaN, services are listed without values.
func (m *Meter) Report(r *source.Reading, span float64) {
	threads := m.jvm.observe()
	var all activity
	for name, s := range m.services {
		all.add(s.report(r, name, span, m.wanted))
	}
	all.open = max(zeroIfNaN(m.open.take().value()), zeroIfNaN(threads.Busy))
	if m.stall.update(all, threads.full, span, m.wanted) && len(m.services) > 0 {
		for name := range m.services {
			if values := r.Services[name]; values != nil {
				values.Set(series.Availability, 0)
			}
		}
		r.Warning = &source.Fault{Problem: "requests are in progress, and none ends", Advice: "Take a thread dump to see what they wait for."}
	}
	m.jvm.report(r, span)
	if m.plan.servlets != nil {
		m.servlets.report(r, span, threads.Activity)
	}
}

func zeroIfNaN(v float64) float64 {
	if math.IsNaN(v) {
		return 0
	}
	return v
}
