package collector

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"qosd/collector/libvirt"
	"qosd/collector/settings"
	"qosd/series"
)

// grace is the time for a worker to say that its deadline passed.
const grace = 50 * time.Millisecond

// sources are all that is read on a host. One goroutine owns them.
type sources struct {
	interval time.Duration
	config   *settings.Host
	libvirt  *libvirt.Source   // nil if disabled
	domains  []libvirt.Domain  // as last listed, without values; nil until libvirt has answered
	guests   map[string]*guest // by UUID, or by name if libvirt does not have them
	peers    peers

	lastValues int // in the previous sample, to size the next
}

// configure keeps every source that the new configuration leaves as it was.
func (s *sources) configure(c *settings.Host) {
	old := s.config
	if c == old {
		return
	}
	s.config = c
	s.peers.close()
	s.peers = newPeers(c, s.interval)
	if old != nil && old.Libvirt == c.Libvirt && old.Timeout == c.Timeout {
		return
	}
	if s.libvirt != nil {
		s.libvirt.Close()
	}
	if s.libvirt = nil; c.Libvirt.Disabled {
		s.domains = nil
	} else {
		s.libvirt = libvirt.New(c.Libvirt.URI, s.interval, c.Timeout)
	}
}

func (s *sources) close() {
	for _, g := range s.guests {
		g.close()
	}
	if s.libvirt != nil {
		s.libvirt.Close()
	}
	s.peers.close()
}

// local reads this host's part of the interval that ends at t. The workers live
// until ctx ends, and poll until next.
func (s *sources) local(ctx context.Context, t tick, next time.Time) series.Sample {
	for _, g := range s.guests {
		for _, w := range g.workers {
			w.begin(t.at, next)
		}
	}
	sample := series.Sample{Time: t.time, Values: make(map[series.Name]float64, s.lastValues)}
	deadline := t.at.Add(min(s.config.Timeout, s.interval*8/10))
	for _, w := range s.reconcile(ctx, s.readLibvirt(ctx, deadline, &sample)) {
		w.begin(time.Now(), next)
		deadline = later(deadline, time.Now().Add(min(w.timeout, time.Until(next)/2)))
	}
	wait, cancel := context.WithDeadline(ctx, deadline.Add(grace))
	defer cancel()
	for _, g := range s.sorted() {
		g.record(wait, &sample, t.at)
	}
	s.lastValues = len(sample.Values)
	return sample
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

func (s *sources) sorted() []*guest {
	return slices.SortedFunc(maps.Values(s.guests), func(a, b *guest) int { return cmp.Compare(a.domain.Name, b.domain.Name) })
}

// readLibvirt returns the domains. While libvirt is down they are those last
// listed, and any of them may be running.
func (s *sources) readLibvirt(ctx context.Context, deadline time.Time, sample *series.Sample) []libvirt.Domain {
	if s.libvirt == nil {
		return nil
	}
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	start := time.Now()
	r, err := s.libvirt.Read(ctx)
	took := time.Since(start)
	sample.Sources = append(sample.Sources, health(series.Source{Kind: "libvirt", Duration: took}, err, nil))
	if err != nil {
		return s.domains
	}
	put(sample, series.Host, "", r.Host)
	s.domains = make([]libvirt.Domain, len(r.Domains))
	for i, d := range r.Domains {
		if d.State == libvirt.Running {
			sample.Sources = append(sample.Sources, health(series.Source{Kind: "libvirt", VM: d.Name, Duration: took}, d.Err, d.Warning))
		} else {
			d.State = libvirt.Away // neither read nor called an outage
		}
		d.Values = nil
		s.domains[i] = d
	}
	return r.Domains
}

// reconcile makes the guests match the domains and the configuration, and
// returns the workers that it started.
func (s *sources) reconcile(ctx context.Context, domains []libvirt.Domain) (started []*worker) {
	wanted, listed := map[string]libvirt.Domain{}, map[string]bool{}
	for _, d := range domains {
		wanted[d.UUID], listed[d.Name], listed[d.UUID] = d, true, true
	}
	// A VM that libvirt does not list is on another host, whose agent reads it.
	for name, external := range s.config.VMs {
		if !listed[name] && (external || s.domains == nil && !isUUID(name)) {
			wanted[name] = libvirt.Domain{Name: name}
		}
	}
	guests := make(map[string]*guest, len(wanted))
	for key, d := range wanted {
		g := cmp.Or(s.guests[key], &guest{latest: map[sourceID]*description{}})
		if g.configure(s.config, d) {
			started = append(started, g.updateWorkers(ctx, s.interval)...)
		}
		guests[key] = g
		delete(s.guests, key)
	}
	for _, gone := range s.guests {
		gone.close()
	}
	s.guests = guests
	return started
}

func isUUID(name string) bool {
	return len(name) == 36 && strings.Count(name, "-") == 4 && name[8] == '-'
}

// remote adds the peers' part to the local sample.
func (s *sources) remote(ctx context.Context, t tick, local series.Sample) series.Sample {
	if len(s.peers.sources) == 0 {
		return local
	}
	// A peer may itself wait for the whole of its timeout.
	ctx, cancel := context.WithDeadline(ctx, t.at.Add(min(2*s.config.Timeout, s.interval*95/100)))
	defer cancel()
	dependencies, stopped := vmsElsewhere(s.sorted(), s.dependsOn)
	readings := s.peers.read(ctx, t.at, slices.Concat(dependencies, stopped))
	for _, r := range readings {
		for _, vm := range r.vms {
			if moved := s.guests[vm.UUID]; moved != nil {
				clear(moved.modelled.active) // or it would be an outage whenever that peer is late
			}
		}
	}
	return withRemote(local, readings, dependencies, s.dependsOn)
}
