package convention

import (
	"cmp"
	"maps"
	"net"
	"slices"
	"strings"

	"qosd/collector/settings"
	"qosd/series"
)

// Options say what is known of an endpoint besides its metrics.
type Options struct {
	Preset   string              // one of Presets, to read no other; empty for any
	Requests []settings.Requests // the operator's choice
	Address  string              // host:port at which the metrics are served, if known
	Path     string              // at which they are served; /metrics if empty
}

// Input is a metric that a plan needs.
type Input struct {
	Metric  string
	Counter bool     // a Meter is given its rise over the interval; otherwise its value
	By      []string // the labels that matter; lines that agree in them may be added up beforehand
	Polled  bool     // a gauge that is worth reading several times an interval

	metric *metric
	slot   func(*Meter, labels) *Slot
}

// labels gives the value of a line's label, by its name in any spelling.
type labels = func(name string) string

// Plan is what to read from one endpoint.
type Plan struct {
	Inputs []Input

	options  Options
	families []*family
	others   []string // families that were passed over
	missing  []string // families that the operator names and the endpoint lacks
	servlets *metric  // their counter of requests, if they are read
	gauges   []string // series of the VM
}

// Find chooses what to read. No request is counted twice: it takes one family
// of metrics for HTTP and one for gRPC.
func Find(c Catalog, o Options) *Plan {
	x, p := newIndex(c), &Plan{options: o}
	p.options.Path = cmp.Or(o.Path, "/metrics")
	for _, rule := range o.Requests {
		if f := x.fromRule(rule); f != nil {
			p.families = append(p.families, f)
		} else {
			p.missing = append(p.missing, rule.From.Metric)
		}
	}
	if o.Preset != NoPreset {
		p.choose(x, table())
		if len(o.Requests) == 0 && (o.Preset == "" || o.Preset == JMXExporter) && p.isUnread(httpRequests) {
			p.addServlets(x)
		}
		p.choose(x, x.byShape())
		p.addJVM(x)
	}
	for _, f := range p.families {
		x.complete(f)
		p.addFamily(f)
	}
	return p
}

// choose takes the first of the rows for each protocol that has no family yet.
func (p *Plan) choose(x index, rows []row) {
	for _, r := range rows {
		f := x.resolve(r)
		switch {
		case f == nil || p.reads(f):
		case len(p.options.Requests) == 0 && (p.options.Preset == "" || p.options.Preset == r.preset) && p.isUnread(f.protocol):
			p.families = append(p.families, f)
		case f.count != nil && !slices.Contains(p.others, f.timer):
			p.others = append(p.others, f.timer)
		}
	}
}

func (p *Plan) reads(f *family) bool {
	return slices.ContainsFunc(p.families, func(chosen *family) bool { return chosen.name() == f.name() })
}

// isUnread reports whether nothing that is read so far may count requests of a protocol.
func (p *Plan) isUnread(kind protocol) bool {
	return (p.servlets == nil || kind == grpcRequests) && !slices.ContainsFunc(p.families, func(f *family) bool {
		return f.protocol == kind || f.protocol == allRequests || kind == allRequests
	})
}

// add makes an input of a metric, unless that is nil.
func (p *Plan) add(m *metric, counter bool, by []string, slot func(*Meter, labels) *Slot) {
	if m == nil {
		return
	}
	in := Input{Metric: m.name, Counter: counter, metric: m, slot: slot}
	for _, label := range by {
		if spelling := m.labels[Normal(label)]; spelling != "" {
			in.By = append(in.By, spelling)
		}
	}
	slices.Sort(in.By)
	in.By = slices.Compact(in.By)
	p.Inputs = append(p.Inputs, in)
}

func (p *Plan) addFamily(f *family) {
	by := slices.Clone(f.service)
	for _, m := range f.only {
		by = append(by, m.Label)
	}
	add := func(m *metric, counter bool, also []string, slot func(*service, labels) *Slot) {
		p.add(m, counter, slices.Concat(by, also), func(meter *Meter, label labels) *Slot {
			if s := meter.serviceFor(f, label); s != nil {
				return slot(s, label)
			}
			return nil
		})
	}
	status := func(m *metric) []string {
		names := []string{m.status(), "outcome"}
		for _, c := range f.failed {
			names = append(names, c.Label)
		}
		return names
	}
	add(f.count, true, status(f.count), func(s *service, l labels) *Slot { return s.timed.slot(f.isFailure(f.count, l)) })
	add(f.counter, true, status(f.counter), func(s *service, l labels) *Slot { return s.counted.slot(f.isFailure(f.counter, l)) })
	add(f.sum, true, nil, func(s *service, _ labels) *Slot { return &s.sum })
	add(f.started, true, nil, func(s *service, _ labels) *Slot { return &s.started })
	add(f.errors, true, nil, func(s *service, l labels) *Slot {
		if l("handler") == "file_server" { // to Caddy, a file that does not exist is an error
			return nil
		}
		return &s.errors
	})
	if f.buckets != nil {
		f.buckets.labels["le"] = "le" // which a native histogram lacks
		add(f.buckets, true, []string{"le"}, func(s *service, l labels) *Slot { return s.histogram.slot(l("le")) })
	}
	if f.quantiles != nil { // which cannot be added up, so every label matters
		add(f.quantiles, false, slices.Collect(maps.Keys(f.quantiles.labels)), func(s *service, l labels) *Slot { return s.quantile(l("quantile")) })
	}
	for _, m := range f.averages {
		add(m, false, nil, func(s *service, _ labels) *Slot { return &s.average })
	}
	p.add(f.open, false, by, func(m *Meter, l labels) *Slot { return m.openSlot(f, l) })
}

// ownPort returns the port at which the metrics are served, or "".
func (p *Plan) ownPort() string {
	_, port, _ := net.SplitHostPort(p.options.Address)
	return port
}

// HasRequests reports whether the plan reads any requests.
func (p *Plan) HasRequests() bool { return len(p.families) > 0 || p.servlets != nil }

// HasJavaRoutes reports whether it reads the HTTP requests of a JVM, other than by servlet.
func (p *Plan) HasJavaRoutes() bool {
	return slices.Contains(p.gauges, series.Heap) && slices.ContainsFunc(p.families, func(f *family) bool { return f.protocol == httpRequests })
}

// HasPercentiles reports whether it reads buckets or quantiles of their times.
func (p *Plan) HasPercentiles() bool {
	return slices.ContainsFunc(p.families, func(f *family) bool { return f.buckets != nil || f.quantiles != nil })
}

// Missing returns the metrics under Options.Requests that the endpoint does not have.
func (p *Plan) Missing() []string { return p.missing }

// Describe says what was chosen, a line for each choice. The lines hold names from outside.
func (p *Plan) Describe() (lines []string) {
	for _, f := range p.families {
		lines = append(lines, f.describe())
	}
	if p.servlets != nil {
		lines = append(lines, "requests: "+p.servlets.name+" ("+JMXExporter+"), by servlet; no histogram, so a mean but no percentiles")
	}
	if len(p.others) > 0 {
		lines = append(lines, "not read: "+strings.Join(p.others, ", "))
	}
	if len(p.gauges) > 0 {
		lines = append(lines, "for the VM: "+strings.Join(p.gauges, ", "))
	}
	return lines
}

// Equal reports whether two plans with the same options read the same.
func (p *Plan) Equal(other *Plan) bool {
	return slices.EqualFunc(p.Inputs, other.Inputs, func(a, b Input) bool { return a.Metric == b.Metric && slices.Equal(a.By, b.By) })
}
