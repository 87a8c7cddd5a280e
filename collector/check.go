package collector

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"qosd/collector/libvirt"
	"qosd/collector/settings"
	"qosd/collector/source"
	"qosd/series"
)

// Finding is the outcome of trying one source, or a warning about the configuration.
type Finding struct {
	series.Source
	Found string   // what it has to offer, if it is up
	Notes []string // what it reads, and what it cannot tell
}

// Check tries every source once.
func Check(ctx context.Context, c *settings.Host) []Finding {
	s := &sources{interval: c.Interval}
	defer s.close()
	s.configure(c)
	t := tick{time: time.Now(), at: time.Now()}
	sample := s.local(ctx, t, t.at.Add(2*c.Interval))

	var findings []Finding
	for _, source := range sample.Sources {
		findings = append(findings, s.describe(source, sample))
	}
	dependencies, _ := vmsElsewhere(s.sorted(), s.dependsOn)
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	// A peer's latest sample may be up to an interval old, as this is no tick.
	for _, r := range s.peers.read(ctx, time.Now().Add(-c.Interval), dependencies) {
		var names []string
		for _, vm := range r.vms {
			names = append(names, vm.Name)
		}
		findings = append(findings, Finding{Source: r.health, Found: "has " + cmp.Or(strings.Join(names, ", "), "no dependency of a VM here")})
		dependencies = slices.DeleteFunc(dependencies, func(name string) bool { return slices.Contains(names, name) })
	}
	return append(findings, s.configWarnings(dependencies)...)
}

func (s *sources) describe(from series.Source, sample series.Sample) Finding {
	f := Finding{Source: from}
	switch {
	case from.Kind == "libvirt" && from.VM == "":
		running := 0
		for _, d := range s.domains {
			if d.State == libvirt.Running {
				running++
			}
		}
		f.Found = fmt.Sprintf("%d of %s running", running, count(len(s.domains), "VM"))
	case from.Kind == "libvirt":
		f.Found = fmt.Sprintf("CPU limit %g, %.0f MiB", sample.Value(series.Join(from.VM, "", series.CPULimit)),
			sample.Value(series.Join(from.VM, "", series.MemoryLimit))/(1<<20))
	}
	for _, g := range s.guests {
		for _, w := range g.workers {
			if r := g.latest[w.id()]; r != nil && g.domain.Name == from.VM && w.id() == (sourceID{from.Kind, from.Name}) {
				f.Found, f.Notes = count(len(r.services), "service"), notes(r)
				if o, found := g.overlapOf(w); found {
					f.Notes = append(f.Notes, fmt.Sprintf("left out: %s, whose requests are read by route", count(len(o.duplicates(w)), "servlet")))
				}
			}
		}
	}
	return f
}

// notes says how an endpoint is read, and names some of its services.
func notes(r *description) (lines []string) {
	const shown = 6
	if r.Describe != nil {
		for _, line := range r.Describe() {
			lines = append(lines, source.Excerpt(line))
		}
	}
	names := r.services
	if len(names) > shown {
		names = append(names[:shown:shown], fmt.Sprintf("and %d more", len(names)-shown))
	}
	if len(names) > 0 {
		lines = append(lines, "services: "+strings.Join(names, ", "))
	}
	return lines
}

// unmeasuredPercentile returns a percentile with an objective that none of the VM's endpoints can tell, or "".
func (g *guest) unmeasuredPercentile() string {
	if len(g.latest) == 0 || slices.ContainsFunc(slices.Collect(maps.Values(g.latest)), func(r *description) bool { return r.Percentiles }) {
		return ""
	}
	for _, o := range g.settings.VM.Objectives {
		if series.Describe(o.Metric).Quantile > 0 {
			return o.Metric
		}
	}
	return ""
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// configWarnings points out what is valid but will not do what was probably meant.
func (s *sources) configWarnings(missing []string) (findings []Finding) {
	warn := func(vm, problem, advice string) {
		findings = append(findings, Finding{Source: series.Source{Kind: "configuration", VM: vm, Up: true, Problem: problem, Advice: advice}})
	}
	known, workers := map[string]*guest{}, 0
	for _, g := range s.guests {
		known[g.domain.Name], known[g.domain.UUID], workers = g, g, workers+len(g.workers)
	}
	for _, name := range slices.Sorted(maps.Keys(s.config.VMs)) {
		if g := known[name]; g == nil {
			warn(name, "not on this host, so not read",
				"Compare the name with `virsh list --all`. For a server that libvirt does not run, set external: true.")
		} else if g.domain.State != libvirt.Running {
			warn(name, "not running, so its endpoints were not tried", "")
		}
	}
	for _, g := range s.sorted() {
		if metric := g.unmeasuredPercentile(); metric != "" {
			warn(g.domain.Name, metric+" has an objective, but no endpoint has a histogram to tell it",
				"For Tomcat, add OpenTelemetry's Java agent and read its Prometheus endpoint. "+
					"In Spring Boot, set management.metrics.distribution.percentiles-histogram.http.server.requests=true.")
		}
	}
	for _, name := range missing {
		warn(name, "a VM depends on it, but it runs neither here nor on a peer", "Check the name, or add its host's agent under peers.")
	}
	if workers == 0 {
		warn("", "no running VM has an endpoint, so there is no service to predict",
			"Give a VM a jolokia, jmxproxy or prometheus URL under vms, or in its metadata.")
	}
	return findings
}
