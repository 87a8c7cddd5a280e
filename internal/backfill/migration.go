package backfill

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"qosd/collector/source"
	"qosd/series"
)

const (
	// longestHandover is how long a migrating VM may run on two hosts, while its memory is copied.
	longestHandover = 30 * time.Minute
	// longestMove is how long a VM without a known UUID may be off between two hosts.
	longestMove = 6 * time.Hour
)

// domainOnHost is a domain as one host reports it.
type domainOnHost struct {
	host              *host
	name, uuid, title string
	domains, aliases  []string
	running           []bool // by row; only for a name that several hosts have
}

// findVMs makes the hosts that the hypervisors' exporters run on, and their VMs.
func (f *Fleet) findVMs(ctx context.Context, targets []*target) error {
	var all []*domainOnHost
	hypervisors := slices.DeleteFunc(slices.Clone(targets), func(t *target) bool { return t.exporter == nil || !t.exporter.seesVMs })
	for _, group := range groupBy(hypervisors, (*target).address) {
		h := f.hostNamed(group[0].address())
		h.targets = group
		all = append(all, h.domainsSeen()...)
	}
	byName := groupBy(all, func(s *domainOnHost) string { return s.name })
	shared := slices.Concat(slices.DeleteFunc(slices.Clone(byName), func(same []*domainOnHost) bool { return len(same) < 2 })...)
	for _, onHost := range groupBy(shared, func(s *domainOnHost) string { return s.host.name }) {
		if err := f.readRunning(ctx, onHost); err != nil {
			return fmt.Errorf("looking for migrations: %w", err)
		}
	}
	for _, same := range byName {
		for _, one := range identify(same, f.grid) {
			f.addVM(one)
		}
	}
	return nil
}

func (f *Fleet) hostNamed(name string) *host {
	i, found := slices.BinarySearchFunc(f.hosts, name, func(h *host, name string) int { return strings.Compare(h.name, name) })
	if !found {
		f.hosts = slices.Insert(f.hosts, i, &host{name: name})
	}
	return f.hosts[i]
}

func (h *host) domainsSeen() []*domainOnHost {
	byName := map[string]*domainOnHost{}
	for _, t := range h.targets {
		for _, l := range t.described {
			name := t.exporter.vmName(l)
			if name == "" {
				continue
			}
			s := cmp.Or(byName[name], &domainOnHost{host: h, name: name})
			if !slices.Contains(s.domains, l["domain"]) {
				s.domains = append(s.domains, l["domain"])
			}
			s.uuid = cmp.Or(s.uuid, l["uuid"], l["instance_id"], l["resource_id"])
			s.title = cmp.Or(s.title, l["title"], l["instance_name"], l["name"])
			byName[name], s.aliases = s, append(s.aliases, l["mac_address"])
		}
	}
	return sortedValues(byName)
}

// readRunning finds the rows in which some domains of one host used any CPU.
func (f *Fleet) readRunning(ctx context.Context, domainsSeen []*domainOnHost) error {
	byName := map[string]*domainOnHost{}
	var domains []string
	for _, s := range domainsSeen {
		s.running, byName[s.name], domains = make([]bool, f.grid.rows), s, append(domains, s.domains...)
	}
	for _, t := range domainsSeen[0].host.targets {
		queries := t.exporter.ofVM(f.builderFor([]*target{t}).with(oneOf("domain", domains...)).keeping("domain"))
		cpu := queries[slices.IndexFunc(queries, func(q query) bool { return q.metric == series.CPU })]
		streams, err := f.evaluate(ctx, cpu, f.grid)
		if err != nil {
			return err
		}
		for _, result := range streams {
			if s := byName[t.exporter.vmName(result.labels)]; s != nil {
				for row, v := range result.values {
					s.running[row] = s.running[row] || v > 0
				}
			}
		}
	}
	return nil
}

// sameVM is the domains on several hosts that are one VM, with the one that it is taken to be in each row.
type sameVM struct {
	domainsSeen []*domainOnHost
	at          []*domainOnHost // nil while it is not running
}

// identify tells apart the VMs among the domains of one name. They are one VM
// if they took over from each other, and several if they ran side by side.
func identify(same []*domainOnHost, g grid) (vms []*sameVM) {
	start := func(s *domainOnHost) int { return slices.Index(s.running, true) }
	if slices.ContainsFunc(same, func(s *domainOnHost) bool { return start(s) >= 0 }) {
		// A migration often leaves a definition behind, which never runs.
		same = slices.DeleteFunc(slices.Clone(same), func(s *domainOnHost) bool { return start(s) < 0 })
	}
	slices.SortStableFunc(same, func(a, b *domainOnHost) int { return start(a) - start(b) })
	for _, s := range same {
		var best *sameVM
		least := 0
		for _, t := range vms {
			if gap, ok := t.continuedBy(s, g); ok && (best == nil || gap < least) {
				best, least = t, gap
			}
		}
		if best == nil {
			best = &sameVM{at: make([]*domainOnHost, len(s.running))}
			vms = append(vms, best)
		}
		best.add(s)
	}
	return vms
}

// continuedBy reports whether a domain that starts no earlier can be the same VM, and after how many rows of not running.
func (t *sameVM) continuedBy(s *domainOnHost, g grid) (gap int, ok bool) {
	proven := false
	for _, other := range t.domainsSeen {
		if s.uuid != "" && other.uuid != "" && s.uuid != other.uuid {
			return 0, false
		}
		proven = proven || s.uuid != "" && s.uuid == other.uuid
	}
	start := slices.Index(s.running, true)
	if start < 0 {
		return 0, proven
	}
	onlyOne := func(row int) bool { return row >= 0 && row < g.rows && s.running[row] != (t.at[row] != nil) }
	ok = true
	runs(g.rows, func(row int) bool { return s.running[row] && t.at[row] != nil }, func(first, end int) {
		brief := time.Duration(end-first-2)*g.step <= longestHandover
		ok = ok && brief && (proven || onlyOne(first-1) && onlyOne(end))
	})
	for gap < start && t.at[start-1-gap] == nil {
		gap++
	}
	return gap, ok && (proven || time.Duration(gap)*g.step <= longestMove)
}

// add gives a handover to the host that had the VM before, but for its last row.
func (t *sameVM) add(s *domainOnHost) {
	t.domainsSeen = append(t.domainsSeen, s)
	for row, running := range s.running {
		keeps := row > 0 && t.at[row-1] == s && (row+1 == len(t.at) || s.running[row+1])
		takesOver := row+1 < len(t.at) && s.running[row+1] && t.at[row+1] == nil
		if running && (t.at[row] == nil || keeps || takesOver) {
			t.at[row] = s
		}
	}
}

func (f *Fleet) addVM(t *sameVM) {
	v := &vm{}
	for row, s := range t.at {
		if s != nil && (len(v.stays) == 0 || v.lastHost() != s.host) {
			v.stays = append(v.stays, stay{s.host, f.grid.time(row)})
		}
	}
	if len(v.stays) == 0 {
		v.stays = []stay{{host: t.domainsSeen[0].host}}
	}
	v.stays[0].from = time.Time{}
	var uuid, title string
	for _, s := range t.domainsSeen {
		uuid, title, v.aliases = cmp.Or(uuid, s.uuid), cmp.Or(title, s.title), append(v.aliases, s.aliases...)
		v.domains = append(v.domains, s.domains...)
	}
	f.register(v, t.domainsSeen[0].name, uuid, title)
}

// register names a VM and lists it on its hosts.
func (f *Fleet) register(v *vm, name, uuid, title string) {
	v.VM = f.options.Config.Guest(name, uuid, nil).VM
	v.Title = source.Excerpt(title)
	f.vms = append(f.vms, v)
	for _, s := range v.stays {
		if i, found := slices.BinarySearchFunc(s.host.vms, v.Name, func(v *vm, name string) int { return strings.Compare(v.Name, name) }); !found {
			s.host.vms = slices.Insert(s.host.vms, i, v)
		}
	}
}
