package collector

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"qosd/collector/libvirt"
	"qosd/collector/source"
	"qosd/internal/config"
	"qosd/series"
)

// guest is one VM of this host, with the workers that read inside it.
type guest struct {
	domain   libvirt.Domain
	settings config.Guest
	refused  error // what was wrong with its metadata
	workers  []*worker
	roster   roster

	resolved *config.Config // what settings came from
}

// configure takes in the latest word on the VM. It reports whether its workers
// may have to change.
func (g *guest) configure(c *config.Config, d libvirt.Domain) bool {
	old := g.domain
	if g.domain = d; c == g.resolved && d.Metadata == old.Metadata && d.Name == old.Name {
		return d.State != old.State
	}
	metadata, err := c.ParseMetadata(d.Metadata)
	g.resolved, g.settings, g.refused = c, c.Guest(d.Name, d.UUID, metadata), nil
	if err != nil {
		g.refused = &source.Fault{
			Problem: source.Excerpt(err.Error()),
			Advice:  "Correct it with `virsh metadata`, or allow it in this host's configuration. The rest of the metadata is in use.",
		}
	}
	return true
}

// staff starts and stops workers to match the settings, and returns the new ones.
func (g *guest) staff(ctx context.Context, interval time.Duration) (started []*worker) {
	var wanted []spec
	if g.domain.State == libvirt.Running {
		wanted = specs(g.resolved, g.settings)
	}
	old := g.workers
	g.workers = nil
	for _, s := range wanted {
		if i := slices.IndexFunc(old, func(w *worker) bool { return reflect.DeepEqual(w.spec, s) }); i >= 0 {
			g.workers, old = append(g.workers, old[i]), slices.Delete(old, i, i+1)
			continue
		}
		w := startWorker(ctx, s, interval)
		g.workers, started = append(g.workers, w), append(started, w)
	}
	for _, w := range old {
		w.close()
	}
	return started
}

func (g *guest) close() {
	for _, w := range g.workers {
		w.close()
	}
}

// record adds the VM's part to a sample. It waits for its workers until ctx ends.
func (g *guest) record(ctx context.Context, s *series.Sample, now time.Time) {
	name := g.domain.Name
	vm := g.settings.VM
	vm.Title = g.domain.Title
	s.VMs = append(s.VMs, vm)
	if g.refused != nil {
		s.Sources = append(s.Sources, health(series.Source{Kind: "libvirt", VM: name, Name: "metadata"}, g.refused, nil))
	}
	outcomes := make([]outcome, len(g.workers))
	for i, w := range g.workers {
		outcomes[i] = w.end(ctx)
	}
	all := combine(g.workers, outcomes)
	if g.domain.State == libvirt.Stopped {
		all.Stopped = []string{""}
	}
	maps.Copy(all.VM, g.domain.Values) // the hypervisor's word counts for more than the guest's
	put(s, name, "", all.VM)
	g.roster.update(all.Services, g.settings.Services, now)
	for service := range g.roster.active {
		values, found := all.Services[service]
		if !found && slices.ContainsFunc(all.Stopped, func(prefix string) bool { return strings.HasPrefix(service, prefix) }) {
			values = source.Values{series.Availability: 0, series.Throughput: 0}
		}
		put(s, name, service, values)
	}
	for i, w := range g.workers {
		s.Sources = append(s.Sources, g.report(w, outcomes[i]))
	}
}

func (g *guest) report(w *worker, o outcome) series.Source {
	s := series.Source{Kind: w.kind, VM: g.domain.Name, Name: w.endpoint.Name, Duration: o.took}
	if o.err != nil {
		return health(s, o.err, nil)
	}
	w.found = len(o.reading.Services)
	for service, values := range o.reading.Services {
		if hasTraffic(values) && !g.roster.has(w.prefix()+service) {
			s.LeftOut++
		}
	}
	return health(s, nil, o.reading.Warning)
}

// prefix is how the services of the worker's application server begin.
func (w *worker) prefix() string {
	if w.endpoint.Name == "" {
		return ""
	}
	return w.endpoint.Name + "/"
}

// combine joins the readings of a VM. Endpoints of one name describe one server,
// and the first to have a value gives it. Servers' values are added up, but only
// if all of them answered.
func combine(workers []*worker, outcomes []outcome) *source.Reading {
	all, servers := source.NewReading(), map[string]source.Values{}
	for i, w := range slices.Backward(workers) {
		r := outcomes[i].reading
		if r == nil || len(r.VM)+len(r.Services)+len(r.Stopped) == 0 { // as from an error page with status 200
			continue
		}
		if servers[w.prefix()] == nil {
			servers[w.prefix()] = source.Values{}
		}
		maps.Copy(servers[w.prefix()], r.VM)
		for service, values := range r.Services {
			maps.Copy(all.Of(w.prefix()+service), values)
		}
		for _, prefix := range r.Stopped {
			all.Stopped = append(all.Stopped, w.prefix()+prefix)
		}
	}
	if slices.ContainsFunc(workers, func(w *worker) bool { return servers[w.prefix()] == nil }) {
		return all
	}
	for _, prefix := range slices.Sorted(maps.Keys(servers)) {
		for metric, v := range servers[prefix] {
			if metric == series.QueueWait {
				all.VM[metric] = max(all.VM[metric], v)
			} else {
				all.VM[metric] += v
			}
		}
	}
	return all
}

func put(s *series.Sample, vm, service string, values source.Values) {
	for metric, v := range values {
		s.Values[series.Join(vm, service, metric)] = v
	}
}

// health completes a source that failed with err, or else is up with a warning.
func health(s series.Source, err, warning error) series.Source {
	s.Up = err == nil
	s.Problem, s.Advice = source.Explain(cmp.Or(err, warning))
	return s
}
