package backfill

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"qosd/internal/fleet"
	"qosd/series"
	"qosd/sheet"
)

// Hosts returns the hosts in order of name. If a host or a VM is named, it returns only that host, or those that ever had such a VM.
func (f *Fleet) Hosts(hostName, vmName string) ([]fleet.Recording, error) {
	const mostRows = 100_000 // since a host's history is in memory whole
	if f.grid.rows > mostRows {
		return nil, fmt.Errorf("the period has over %d intervals; give a longer --step or a later --from", mostRows)
	}
	hosts, err := f.hostsNamed(hostName)
	if err != nil {
		return nil, err
	}
	var recordings []fleet.Recording
	var names []string
	for _, h := range hosts {
		for _, v := range h.vms {
			names = append(names, v.Name)
		}
		if vmName == "" || slices.ContainsFunc(h.vms, func(v *vm) bool { return v.Name == vmName }) {
			recordings = append(recordings, fleet.Recording{Name: h.name, Read: func(ctx context.Context) (*fleet.Host, error) { return f.readHost(ctx, h) }})
		}
	}
	if len(recordings) == 0 {
		return nil, fmt.Errorf("VM %q not found; the VMs are %s", vmName, sheet.List(slices.Compact(slices.Sorted(slices.Values(names)))))
	}
	return recordings, nil
}

func (f *Fleet) hostsNamed(name string) ([]*host, error) {
	if name == "" {
		return f.hosts, nil
	}
	var names []string
	for _, h := range f.hosts {
		if names = append(names, h.name); h.name == withoutPort(name) {
			return []*host{h}, nil
		}
	}
	return nil, fmt.Errorf("host %q not found; the hosts are %s", name, sheet.List(names))
}

// dependencies returns the VMs elsewhere that a host's VMs depend on. A name that several VMs have is passed over.
func (f *Fleet) dependencies(h *host) (remote []*vm) {
	for _, v := range h.vms {
		for _, name := range v.DependsOn {
			named := slices.DeleteFunc(slices.Clone(f.vms), func(other *vm) bool { return other.Name != name })
			if len(named) == 1 && !slices.Contains(h.vms, named[0]) && !slices.Contains(remote, named[0]) {
				remote = append(remote, named[0])
			}
		}
	}
	return remote
}

func (f *Fleet) readHost(ctx context.Context, h *host) (*fleet.Host, error) {
	r, err := f.read(ctx, h, slices.Concat(h.vms, f.dependencies(h)), f.grid, f.newServiceFilter)
	if err != nil {
		return nil, err
	}
	out := &fleet.Host{
		Name: h.name, Interval: f.grid.step, Config: f.options.Config,
		History: series.Block{Times: f.grid.times(), Columns: named(series.Host, r.own, nil)},
		Arrived: map[series.Name][]float64{}, Answered: map[series.Name][]float64{},
	}
	lastRows := map[string]int{}
	for _, g := range r.guests {
		if last := r.add(out, g); last >= 0 {
			lastRows[g.Name], out.LeftOut = last, out.LeftOut+len(g.serviceFilter.refused)
		}
	}
	const goneAfter = 24 * time.Hour
	end := slices.Max(append(slices.Collect(maps.Values(lastRows)), 0))
	for _, g := range r.guests {
		if last, ok := lastRows[g.Name]; ok && (r.hasLeft(g.vm) || time.Duration(end-last)*f.grid.step > goneAfter) {
			out.Left = append(out.Left, g.Name)
		}
	}
	slices.SortFunc(out.VMs, func(a, b series.VM) int { return strings.Compare(a.Name, b.Name) })
	return trim(out), nil
}

// add puts a VM's history into its host's, and returns the last row in which it has a value, or -1.
func (r *reading) add(out *fleet.Host, g *guest) (lastRow int) {
	description := g.described()
	if description.Remote = !slices.Contains(r.host.vms, g.vm); description.Remote {
		g.services = nil // its own host answers for them
	}
	lastRow = -1
	for name, whole := range named(g.Name, g.own, g.services) {
		values := whole
		if !description.Remote {
			values = r.whileOn(r.host.name, g.vm, whole)
		}
		if len(g.stays) > 1 && g.lastHost() == r.host {
			out.Arrived[name] = whole
		}
		if values != nil {
			_, last := extent(values)
			out.History.Columns[name], lastRow = values, max(lastRow, last)
		}
	}
	if values := r.whileOn(r.host.name, g.vm, g.own[answered]); values != nil {
		out.Answered[series.Name(g.Name)] = values
	}
	if lastRow >= 0 {
		out.VMs = append(out.VMs, description)
	}
	return lastRow
}

// described adds to the configuration's objectives the last ones that a daemon exported.
func (g *guest) described() series.VM {
	description := g.VM
	description.Objectives = slices.Clone(g.Objectives)
	for _, service := range slices.Sorted(maps.Keys(g.services)) {
		for _, column := range slices.Sorted(maps.Keys(g.services[service])) {
			metric, isObjective := strings.CutPrefix(column, objectiveOf)
			values := g.services[service][column]
			if _, configured := g.Objective(service, metric); isObjective && !configured {
				_, last := extent(values)
				description.Objectives = append(description.Objectives, series.Objective{Service: service, Metric: metric, Threshold: values[last]})
			}
		}
	}
	return description
}

// named returns the series of a VM that have a value.
func named(vm string, own columns, services map[string]columns) map[series.Name][]float64 {
	all := map[series.Name][]float64{}
	add := func(service string, c columns) {
		for metric, values := range c {
			if !strings.HasPrefix(metric, "@") && slices.ContainsFunc(values, known) {
				all[series.Join(vm, service, metric)] = values
			}
		}
	}
	add("", own)
	for service, c := range services {
		add(service, c)
	}
	return all
}

// trim drops the rows before a host's first value and after its last.
func trim(h *fleet.Host) *fleet.Host {
	from, to := h.History.Len(), -1
	for _, all := range []map[series.Name][]float64{h.History.Columns, h.Arrived} {
		for _, values := range all {
			first, last := extent(values)
			from, to = min(from, first), max(to, last)
		}
	}
	if to < 0 {
		h.History.Times = nil
		return h
	}
	return h.Between(h.History.Times[from], h.History.Times[to])
}
