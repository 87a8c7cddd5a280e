package backfill

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"qosd/collector/settings"
	"qosd/collector/source"
)

// Metrics that are read only to work out others. No configuration can use their names.
const (
	balloonUpdated = "@balloon_updated" // when the guest last reported its memory, in Unix seconds
	answered       = "@answered"        // 1 if every endpoint could be read
	stopped        = "@stopped"         // 1 if the VM is defined and does not run
	objectiveOf    = "@objective of "   // followed by a QoS
)

// columns hold the values of a VM, a service or a host by metric.
type columns map[string][]float64

// fill adds the values that a metric lacks. It may keep the slice.
func (c columns) fill(metric string, values []float64) {
	if c[metric] == nil {
		c[metric] = values
	} else {
		fillGaps(c[metric], values)
	}
}

// at returns a value, or NaN if the metric has none at all.
func (c columns) at(metric string, row int) float64 {
	if c[metric] == nil {
		return unknown()
	}
	return c[metric][row]
}

// guest is the history of one VM, on whichever hosts it ran.
type guest struct {
	*vm
	own           columns
	services      map[string]columns
	serviceFilter *serviceFilter
}

// serviceFilter holds the services of a VM that the configuration lets in. As in the
// daemon, a service needs traffic to get a place, and then keeps it.
type serviceFilter struct {
	rules             settings.Services
	admitted, refused map[string]bool
}

func (f *Fleet) newServiceFilter(v *vm) *serviceFilter {
	return &serviceFilter{f.options.Config.Guest(v.Name, v.UUID, nil).Services, map[string]bool{}, map[string]bool{}}
}

func (r *serviceFilter) admit(service string) bool {
	switch {
	case r.admitted[service]:
	case len(r.admitted) < int(r.rules.Max) && r.rules.Wants(service):
		r.admitted[service] = true
	default:
		r.refused[service] = true
	}
	return r.admitted[service]
}

// of returns the columns of a service, or the VM's own for none. It is nil for a service that is not let in.
func (g *guest) of(service string) columns {
	if service == "" {
		return g.own
	}
	if g.services[service] == nil && g.serviceFilter.admit(service) {
		g.services[service] = columns{}
	}
	return g.services[service]
}

// reading is the history of a host and of some VMs, as it is being read.
type reading struct {
	*Fleet
	grid   grid
	host   *host
	own    columns // of the host
	guests []*guest
}

// read reads some rows of a host. A VM that ends up here is read on its earlier hosts too,
// and so is one that was never here.
func (f *Fleet) read(ctx context.Context, h *host, vms []*vm, g grid, filterOf func(*vm) *serviceFilter) (*reading, error) {
	r := &reading{Fleet: f, grid: g, host: h, own: columns{}}
	for _, v := range vms {
		r.guests = append(r.guests, &guest{v, columns{}, map[string]columns{}, filterOf(v)})
	}
	for _, e := range f.exporters {
		read := r.readGuestMachines
		if e.seesVMs {
			read = r.readHypervisors
		}
		if err := r.readHost(ctx, e); err != nil {
			return nil, err
		}
		if err := read(ctx, e); err != nil {
			return nil, err
		}
	}
	if err := r.readEndpoints(ctx); err != nil {
		return nil, err
	}
	r.markOutages()
	return r, nil
}

// builderFor writes queries for targets that are scraped equally often.
func (f *Fleet) builderFor(targets []*target) builder {
	b := f.builder().with(instances(targets))
	if b.scrape = targets[0].scrape; targets[0].exporter != nil && targets[0].exporter.name == ownMetrics {
		b.sampling = f.options.Config.Interval
	}
	return b
}

// byScrape groups those of some targets that are an exporter's by how often they are scraped.
func byScrape(targets []*target, e *exporter) [][]*target {
	targets = slices.DeleteFunc(slices.Clone(targets), func(t *target) bool { return t.exporter != e })
	return groupBy(targets, func(t *target) time.Duration { return t.scrape })
}

func (f *Fleet) evaluate(ctx context.Context, q query, g grid) ([]stream, error) {
	if q.expression == "" {
		return nil, nil
	}
	streams, err := f.server.evaluate(ctx, q.expression, g)
	if err != nil {
		return nil, fmt.Errorf("the query for %s: %w", cmp.Or(q.metric, q.metricLabel), err)
	}
	return streams, nil
}

// run passes on each result of some queries, with its metric.
func (r *reading) run(ctx context.Context, queries []query, each func(metric string, s stream)) error {
	for _, q := range queries {
		streams, err := r.evaluate(ctx, q, r.grid)
		if err != nil {
			return err
		}
		for _, s := range streams {
			if named := s.labels[q.metricLabel]; q.metricLabel == "" || settings.CheckMetricName(named) == nil {
				each(q.metric+named, s)
			}
		}
	}
	return nil
}

func (r *reading) readHost(ctx context.Context, e *exporter) error {
	if e.ofHost == nil {
		return nil
	}
	for _, group := range byScrape(r.host.targets, e) {
		queries := e.ofHost(r.builderFor(group).keeping("instance"))
		queries = slices.DeleteFunc(queries, func(q query) bool { return complete(r.own[q.metric]) })
		if err := r.run(ctx, queries, func(metric string, s stream) { r.own.fill(metric, s.values) }); err != nil {
			return err
		}
	}
	return nil
}

// complete reports whether a column has so few gaps that another query is not worth the server's time.
func complete(column []float64) bool {
	gaps := 0
	for _, v := range column {
		if !known(v) {
			gaps++
		}
	}
	return gaps < len(column)/50
}

// readHypervisors takes each row of a VM from the host that it was on.
func (r *reading) readHypervisors(ctx context.Context, e *exporter) error {
	var elsewhere []*target
	var domains []string
	byName := map[string][]*guest{}
	for _, g := range r.guests {
		byName[g.Name] = append(byName[g.Name], g)
		for _, s := range g.stays {
			if s.host != r.host && len(g.domains) > 0 && !r.hasLeft(g.vm) {
				elsewhere, domains = append(elsewhere, s.host.targets...), append(domains, g.domains...)
			}
		}
	}
	var builders []builder
	for _, group := range byScrape(r.host.targets, e) {
		builders = append(builders, r.builderFor(group))
	}
	for _, group := range byScrape(elsewhere, e) {
		builders = append(builders, r.builderFor(group).with(oneOf("domain", domains...)))
	}
	own := map[*guest]columns{}
	for _, g := range r.guests {
		own[g] = columns{}
	}
	for _, b := range builders {
		err := r.run(ctx, e.ofVM(b.keeping("instance", "domain")), func(metric string, s stream) {
			for _, g := range byName[e.vmName(s.labels)] {
				into, values := own[g], r.whileOn(withoutPort(s.labels["instance"]), g.vm, s.values)
				if service := s.labels["service_name"]; service != "" && values != nil {
					into = g.of(source.ServiceName(e.raw(service)))
				}
				if into != nil && values != nil {
					into.fill(metric, values)
				}
			}
		})
		if err != nil {
			return err
		}
	}
	if e.correct != nil {
		e.correct(r, own)
	}
	for g, read := range own {
		for metric, values := range read {
			g.own.fill(metric, values)
		}
	}
	return nil
}

// hasLeft reports whether a VM was on the host and ends up on another.
func (r *reading) hasLeft(v *vm) bool {
	return v.lastHost() != r.host && slices.Contains(r.host.vms, v)
}

// whileOn returns a column with only the rows in which a VM was on a host, or nil if that leaves no value.
func (r *reading) whileOn(host string, v *vm, values []float64) []float64 {
	if len(v.stays) > 1 {
		values = slices.Clone(values)
		for row := range values {
			if v.hostAt(r.grid.time(row)).name != host {
				values[row] = unknown()
			}
		}
	} else if v.lastHost().name != host {
		return nil
	}
	if !slices.ContainsFunc(values, known) {
		return nil
	}
	return values
}

// guestTargets returns the targets in the VMs, and the VM of each by its key.
func (r *reading) guestTargets(e *exporter) (targets []*target, byKey map[string]*guest) {
	byKey = map[string]*guest{}
	for _, g := range r.guests {
		for _, t := range g.targets {
			if t.exporter == e {
				targets, byKey[r.keyOf(t.labels)] = append(targets, t), g
			}
		}
	}
	return targets, byKey
}

func (f *Fleet) keyOf(l labels) string { return l.keyOf(f.guestLabels()) }

// readGuestMachines asks the guests only for what their hypervisors do not tell.
func (r *reading) readGuestMachines(ctx context.Context, e *exporter) error {
	targets, byKey := r.guestTargets(e)
	for _, group := range byScrape(targets, e) {
		for i, q := range e.ofVM(r.builderFor(group)) {
			lacking := slices.DeleteFunc(slices.Clone(group), func(t *target) bool { return complete(byKey[r.keyOf(t.labels)].own[q.metric]) })
			if len(lacking) == 0 {
				continue
			}
			queries := e.ofVM(r.builderFor(lacking).keeping(r.guestLabels()...))
			err := r.run(ctx, queries[i:i+1], func(metric string, s stream) {
				if g := byKey[r.keyOf(s.labels)]; g != nil {
					g.own.fill(metric, s.values)
				}
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}
