package collector

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"qosd/collector/libvirt"
	"qosd/collector/settings"
	"qosd/collector/source"
	"qosd/series"
)

// guest is one VM of this host, with the workers that read inside it.
type guest struct {
	domain   libvirt.Domain
	settings settings.Guest
	refused  error // what was wrong with its metadata
	workers  []*worker
	modelled modelledServices
	// latest describes each source's last reading that had services, also from before the VM was restarted.
	latest map[sourceID]*description

	resolved *settings.Host // what settings came from
}

// description is what is remembered of a reading: all but its values.
type description struct {
	source.Capabilities
	services []string // sorted
}

func (d *description) has(service string) bool {
	_, found := slices.BinarySearch(d.services, service)
	return found
}

// configure applies the configuration and libvirt's latest description of the VM. It reports whether its workers
// may have to change.
func (g *guest) configure(c *settings.Host, d libvirt.Domain) bool {
	old := g.domain
	if g.domain = d; c == g.resolved && d.Metadata == old.Metadata && d.Name == old.Name {
		return d.State != old.State
	}
	var err error
	g.resolved, g.refused = c, nil
	if g.settings, err = c.Guest(d.Name, d.UUID, d.Metadata); err != nil {
		g.refused = &source.Fault{
			Problem: source.Excerpt(err.Error()),
			Advice:  "Correct it with `virsh metadata`, or allow it in this host's configuration. The rest of the metadata is in use.",
		}
	}
	return true
}

// updateWorkers starts and stops workers to match the settings, and returns the new ones.
func (g *guest) updateWorkers(ctx context.Context, interval time.Duration) (started []*worker) {
	var wanted []spec
	if g.domain.State == libvirt.Running {
		wanted = specs(g.resolved, g.settings)
	}
	if wanted != nil {
		maps.DeleteFunc(g.latest, func(id sourceID, _ *description) bool {
			return !slices.ContainsFunc(wanted, func(s spec) bool { return id == s.id() })
		})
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
		if r := outcomes[i].reading; r != nil && (len(r.Services) > 0 || g.latest[w.id()] == nil) {
			g.latest[w.id()] = &description{r.Capabilities, slices.Sorted(maps.Keys(r.Services))}
		}
	}
	g.dropDuplicates(outcomes)
	all := combine(g.workers, outcomes)
	if g.domain.State == libvirt.Stopped {
		all.Stopped = []string{""}
	}
	maps.Copy(all.VM, g.domain.Values) // the hypervisor's values replace the guest's
	put(s, name, "", all.VM)
	g.modelled.update(all.Services, g.settings.Services, now)
	for i, w := range g.workers {
		s.Sources = append(s.Sources, g.report(w, outcomes[i], all))
	}
	for service := range g.modelled.active {
		values, found := all.Services[service]
		if !found && slices.ContainsFunc(all.Stopped, func(prefix string) bool { return strings.HasPrefix(service, prefix) }) {
			values = outage()
		}
		put(s, name, service, values)
	}
}

func outage() source.Values { return source.Values{series.Availability: 0, series.Throughput: 0} }

// report returns a source's health. If nothing listens at its address, its
// server is not running, and that is added to all as an outage of its services.
func (g *guest) report(w *worker, o outcome, all *source.Reading) series.Source {
	s := series.Source{Kind: w.kind, VM: g.domain.Name, Name: w.label, Duration: o.took}
	if o.err != nil {
		s.Services = g.missingServices(w, all)
		if fault, ok := errors.AsType[*source.Fault](o.err); ok && fault.Refused {
			for _, service := range s.Services {
				all.Services[service] = outage()
			}
		}
		return health(s, o.err, nil)
	}
	for service, values := range o.reading.Services {
		if hasTraffic(values) && !g.modelled.has(w.prefix()+service) {
			s.LeftOut++
		}
	}
	return health(s, nil, o.reading.Warning)
}

// missingServices lists the modelled services that a worker last described, and that are not in all.
func (g *guest) missingServices(w *worker, all *source.Reading) (services []string) {
	if last := g.latest[w.id()]; last != nil {
		for _, service := range last.services {
			if service = w.prefix() + service; g.modelled.has(service) && all.Services[service] == nil {
				services = append(services, service)
			}
		}
	}
	return services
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
