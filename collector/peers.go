package collector

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"qosd/collector/libvirt"
	"qosd/collector/peer"
	"qosd/collector/settings"
	"qosd/series"
)

// peers are the agents of the other hosts.
type peers struct {
	list    []settings.Peer
	sources []*peer.Source
}

func newPeers(c *settings.Host, interval time.Duration) peers {
	p := peers{list: c.Peers}
	for _, one := range c.Peers {
		p.sources = append(p.sources, peer.New(one, c.Credentials[one.Credentials], interval, min(c.Timeout, 2*time.Second)))
	}
	return p
}

func (p peers) close() {
	for _, s := range p.sources {
		s.Close()
	}
}

// peerReading is one peer's answer.
type peerReading struct {
	vms    []peer.VM
	health series.Source
}

// read asks all peers at once for the wanted VMs.
func (p peers) read(ctx context.Context, end time.Time, wanted []string) []peerReading {
	readings := make([]peerReading, len(p.sources))
	var wg sync.WaitGroup
	for i, s := range p.sources {
		wg.Go(func() {
			start := time.Now()
			vms, err := s.Read(ctx, end, wanted)
			u := p.list[i].URL.Parsed()
			name := u.Host + strings.TrimRight(u.Path, "/")
			readings[i] = peerReading{vms, health(series.Source{Kind: "peer", Name: name, Duration: time.Since(start)}, err, nil)}
		})
	}
	wg.Wait()
	return readings
}

// vmsElsewhere lists the VMs to look for on other hosts: dependencies that do not run here,
// to the end of each chain, and stopped VMs, which are no outage if they were started there.
func vmsElsewhere(guests []*guest, dependsOn func(vm string) []string) (dependencies, stopped []string) {
	running := map[string]bool{}
	for _, g := range guests {
		running[g.domain.Name] = g.domain.State == libvirt.Running
		if g.domain.State == libvirt.Stopped && len(g.modelled.active) > 0 {
			stopped = append(stopped, g.domain.Name)
		}
	}
	add := func(names []string) {
		for _, name := range names {
			if !running[name] && !slices.Contains(dependencies, name) {
				dependencies = append(dependencies, name)
			}
		}
	}
	for _, g := range guests {
		if running[g.domain.Name] {
			add(g.settings.VM.DependsOn)
		}
	}
	for i := 0; i < len(dependencies); i++ { // which grows
		add(dependsOn(dependencies[i]))
	}
	return dependencies, stopped
}

// withRemote returns a copy of the local sample with the peers' part added.
func withRemote(local series.Sample, readings []peerReading, dependencies []string, dependsOn func(vm string) []string) series.Sample {
	s := local
	s.Values, s.VMs, s.Sources = maps.Clone(s.Values), slices.Clone(s.VMs), slices.Clone(s.Sources)
	found := map[string]bool{}
	for _, r := range readings {
		s.Sources = append(s.Sources, r.health)
		for _, vm := range r.vms {
			i := slices.IndexFunc(s.VMs, func(here series.VM) bool { return here.Name == vm.Name })
			needed := slices.Contains(dependencies, vm.Name)
			if found[vm.Name] || !needed && (i < 0 || s.VMs[i].UUID != vm.UUID) {
				continue // another VM that happens to have the name
			}
			if found[vm.Name] = true; i >= 0 {
				s.VMs = slices.Delete(s.VMs, i, i+1)
				maps.DeleteFunc(s.Values, func(name series.Name, _ float64) bool { return name.VM() == vm.Name })
			}
			if needed {
				s.VMs = append(s.VMs, series.VM{Name: vm.Name, UUID: vm.UUID, Title: vm.Title, Remote: true, DependsOn: dependsOn(vm.Name)})
				put(&s, vm.Name, "", vm.Values)
			}
		}
	}
	return s
}

// dependsOn returns what the configuration says that a VM on another host calls.
func (s *sources) dependsOn(vm string) []string {
	g, _ := s.config.Guest(vm, "", "") // only metadata can be refused
	return g.VM.DependsOn
}
