package backfill

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"time"

	"qosd/collector/source"
	"qosd/series"
)

const maxSeries = 100_000

// Samples yields the history as that of a single host, for its store: the intervals
// that have any value, oldest first. An error ends them.
//
// With a host's name it has that host's VMs. Without, it has all, and VMs that
// share a name become NAME@HOST. The host's own series are there if there is only one.
func (f *Fleet) Samples(ctx context.Context, hostName string) (iter.Seq2[series.Sample, error], error) {
	hosts, err := f.hostsNamed(hostName)
	if err != nil {
		return nil, err
	}
	m := &merger{Fleet: f, hosts: hosts, filters: map[*vm]*serviceFilter{}, uses: map[string]int{}, customFilters: map[string]*serviceFilter{}}
	for _, h := range hosts {
		for _, v := range m.vmsOf(h) {
			m.filters[v] = f.newServiceFilter(v)
			m.uses[v.Name]++
		}
	}
	// A page is long enough to tell a stale balloon, and as short as that allows.
	pages := max(1, int(f.grid.end().Sub(f.grid.start)/max(24*time.Hour, 240*f.grid.step)))
	return func(yield func(series.Sample, error) bool) {
		for page := range pages {
			b, err := m.page(ctx, f.grid.slice(page*f.grid.rows/pages, (page+1)*f.grid.rows/pages))
			if err != nil {
				yield(series.Sample{}, err)
				return
			}
			for s := range b.Samples() {
				if len(s.Values) > 0 && !yield(s, nil) {
					return
				}
			}
		}
	}, nil
}

// merger reads several hosts as one.
type merger struct {
	*Fleet
	hosts         []*host
	filters       map[*vm]*serviceFilter
	customFilters map[string]*serviceFilter // of the VMs that only the operator's queries know
	uses          map[string]int            // of each name
}

// vmsOf leaves a VM that migrated to its last host, if that is read too.
func (m *merger) vmsOf(h *host) []*vm {
	return slices.DeleteFunc(slices.Clone(h.vms), func(v *vm) bool { return v.lastHost() != h && slices.Contains(m.hosts, v.lastHost()) })
}

func (m *merger) nameInStore(v *vm) string {
	name := v.Name
	for _, domain := range v.domains {
		if _, renamed := m.options.Joins[domain]; renamed {
			name = m.nameOf(labels{"domain": domain})
		}
	}
	if m.uses[v.Name] > 1 {
		return name + "@" + source.VMName(v.lastHost().name)
	}
	return name
}

func (m *merger) page(ctx context.Context, g grid) (series.Block, error) {
	b := series.Block{Times: g.times(), Columns: map[series.Name][]float64{}}
	hypervisors := slices.DeleteFunc(slices.Clone(m.hosts), func(h *host) bool { return len(h.targets) == 0 })
	for _, h := range m.hosts {
		r, err := m.read(ctx, h, m.vmsOf(h), g, func(v *vm) *serviceFilter { return m.filters[v] })
		if err != nil {
			return b, err
		}
		if len(hypervisors) == 1 {
			maps.Copy(b.Columns, named(series.Host, r.own, nil))
		}
		for _, guest := range r.guests {
			for name, values := range named(m.nameInStore(guest.vm), guest.own, guest.services) {
				if err := addColumn(b, name, values); err != nil {
					return b, err
				}
			}
		}
	}
	for _, metric := range slices.Sorted(maps.Keys(m.options.Queries)) {
		custom, err := m.custom(ctx, metric, g)
		if err != nil {
			return b, err
		}
		maps.Copy(b.Columns, custom)
	}
	return b, nil
}

// custom runs one of the operator's queries.
func (m *merger) custom(ctx context.Context, metric string, g grid) (map[series.Name][]float64, error) {
	streams, err := m.evaluate(ctx, queryFor(metric, m.options.Queries[metric]), g)
	b := series.Block{Columns: map[series.Name][]float64{}}
	for _, s := range streams {
		name, service := m.nameOf(s.labels), source.ServiceName(s.labels["service_name"])
		if name == "" {
			return nil, fmt.Errorf("a result for %s has neither the label domain nor %s to name its VM", metric, m.options.VMLabel)
		}
		if m.customFilters[name] == nil {
			m.customFilters[name] = m.newServiceFilter(&vm{VM: series.VM{Name: name}})
		}
		if service == "" || m.customFilters[name].admit(service) {
			if err := addColumn(b, series.Join(name, service, metric), s.values); err != nil {
				return nil, err
			}
		}
	}
	return b.Columns, err
}

var errTooManySeries = errors.New("the queries give more than the limit of 100,000 series; give --host or --match")

// addColumn lets one series follow another of the same name, as when its labels changed.
func addColumn(b series.Block, name series.Name, values []float64) error {
	earlier := b.Columns[name]
	for row := range earlier {
		if known(earlier[row]) && known(values[row]) {
			return fmt.Errorf("several results are %s at one time; match one of them, or add them up in a query", name)
		}
	}
	fillGaps(values, earlier)
	if b.Columns[name] = values; len(b.Columns) > maxSeries {
		return errTooManySeries
	}
	return nil
}
