package backfill

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"qosd/collector/settings"
	"qosd/collector/source"
)

// joiner finds the VM or host that a guest's target describes.
type joiner struct {
	*Fleet
	hypervisors []*host
	byName      map[string][]*vm     // by name, title, UUID and MAC address, in lower case
	byAddress   map[string][]*vm     // of their endpoints in the configuration
	nodes       map[string][]*target // node_exporter's, by address
	// addresses holds, for the short name or job of some targets, their addresses. Only one that stands for a single machine can name it.
	addresses map[string]map[string]bool
}

// match is the VMs that something about a target points to, such as its hostname.
type match struct {
	vms []*vm
	by  string
}

func (f *Fleet) joinGuests(targets []*target) {
	guests := slices.DeleteFunc(slices.Clone(targets), func(t *target) bool { return t.exporter != nil && t.exporter.seesVMs })
	j := f.newJoiner(guests)
	for _, t := range guests {
		j.join(t)
	}
}

func (f *Fleet) newJoiner(guests []*target) *joiner {
	j := &joiner{
		Fleet: f, hypervisors: slices.Clone(f.hosts),
		byName: map[string][]*vm{}, byAddress: map[string][]*vm{}, nodes: map[string][]*target{}, addresses: map[string]map[string]bool{},
	}
	index := func(into map[string][]*vm, v *vm, names ...string) {
		for _, name := range names {
			if name = strings.ToLower(name); name != "" && !slices.Contains(into[name], v) {
				into[name] = append(into[name], v)
			}
		}
	}
	for _, v := range f.vms {
		index(j.byName, v, slices.Concat(v.aliases, v.domains, []string{v.Name, v.Title, v.UUID})...)
		index(j.byAddress, v, f.endpointAddresses(v)...)
	}
	for _, v := range f.vms {
		if short := shortName(v.Name); !slices.ContainsFunc(j.byName[short], func(other *vm) bool { return strings.EqualFold(other.Name, short) }) {
			index(j.byName, v, short)
		}
	}
	for _, t := range guests {
		if t.exporter != nil {
			j.nodes[t.address()] = append(j.nodes[t.address()], t)
		}
		for _, key := range []string{"name " + shortName(t.address()), "job " + t.labels["job"]} {
			if j.addresses[key] == nil {
				j.addresses[key] = map[string]bool{}
			}
			if strings.Contains(t.address(), ".") || strings.HasPrefix(key, "job") {
				j.addresses[key][t.address()] = true
			}
		}
	}
	return j
}

// endpointAddresses returns where the configuration has the daemon read a VM's services.
func (f *Fleet) endpointAddresses(v *vm) (addresses []string) {
	g := f.options.Config.Guest(v.Name, v.UUID, nil)
	add := func(e settings.Endpoint) {
		if u, err := url.Parse(string(e.URL)); err == nil {
			addresses = append(addresses, u.Host, u.Hostname())
		}
	}
	for _, e := range slices.Concat(g.Jolokia, g.JMXProxy) {
		add(e.Endpoint)
	}
	for _, e := range g.Prometheus {
		add(e.Endpoint)
	}
	return addresses
}

// shortName returns a machine's name without its DNS domain. An IP address stays whole.
func shortName(name string) string {
	if _, err := netip.ParseAddr(name); err != nil {
		name, _, _ = strings.Cut(name, ".")
	}
	return strings.ToLower(name)
}

func (j *joiner) join(t *target) {
	outcome := Join{Instance: t.instance(), Job: t.labels["job"]}
	given, isGiven := j.given(t.labels)
	matches := j.matchesByLabel(t)
	if isGiven {
		matches = []match{{j.named(given), "a flag"}}
	} else if h := j.hypervisorOf(t); h != nil && !slices.ContainsFunc(matches, func(c match) bool { return len(c.vms) > 0 }) {
		if t.exporter != nil {
			h.targets = append(h.targets, t)
			return
		}
		matches = append(matches, match{j.byAddress[strings.ToLower(t.instance())], "its address in the configuration"})
		outcome.Problem = "it has the address of the host " + h.name
	} else {
		matches = append(matches, j.matchesByMachine(t)...)
	}
	v := j.choose(t, matches, &outcome)
	if v == nil && (j.options.KeepUnjoined || len(j.hypervisors) == 0 || isGiven && outcome.Problem == "") {
		v, outcome.By = j.standalone(t), "its own name; no hypervisor reports it"
	}
	if v == nil {
		outcome.Problem = cmp.Or(outcome.Problem, "no VM has its name or address")
		outcome.Flag = "--join " + shellWord(t.instance()+"="+cmp.Or(outcome.Flag, "VM"))
		j.Findings.Unjoined = append(j.Findings.Unjoined, outcome)
		return
	}
	v.targets = append(v.targets, t)
	j.Findings.Joined = append(j.Findings.Joined, Join{Instance: outcome.Instance, Job: outcome.Job, Host: v.lastHost().name, VM: v.Name, By: outcome.By})
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// shellWord quotes text that a user may paste into a command.
func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// choose follows the first match that points to one VM.
func (j *joiner) choose(t *target, matches []match, outcome *Join) *vm {
	for _, c := range matches {
		if len(c.vms) > 1 {
			// Any label may say which host is meant.
			if named := slices.DeleteFunc(slices.Clone(c.vms), func(v *vm) bool {
				return !slices.ContainsFunc(slices.Collect(maps.Values(t.labels)), func(value string) bool { return shortName(value) == shortName(v.lastHost().name) })
			}); len(named) == 1 {
				c.vms = named
			}
		}
		if len(c.vms) == 1 {
			outcome.By = c.by
			return c.vms[0]
		}
		if len(c.vms) > 1 {
			outcome.Problem = fmt.Sprintf("%d VMs are named %s, on %s, %s", len(c.vms), c.vms[0].Name, c.vms[0].lastHost().name, c.vms[1].lastHost().name)
			if outcome.Flag = "HOST/" + c.vms[0].Name; len(c.vms) > 2 {
				outcome.Problem += " and others"
			}
		}
	}
	return nil
}

// given returns the VM that --join gives for some series.
func (f *Fleet) given(l labels) (string, bool) {
	value := l[f.options.VMLabel]
	for _, key := range []string{l["domain"], value, withoutPort(value), l["instance"], withoutPort(l["instance"])} {
		if name, ok := f.options.Joins[key]; ok && key != "" {
			return name, true
		}
	}
	return "", false
}

// named returns the VMs that "VM" or "HOST/VM" can mean.
func (j *joiner) named(given string) []*vm {
	host, name, found := strings.Cut(given, "/")
	if !found {
		return j.lookUp(given)
	}
	return slices.DeleteFunc(slices.Clone(j.lookUp(name)), func(v *vm) bool {
		return !slices.ContainsFunc(v.stays, func(s stay) bool { return s.host.name == host })
	})
}

func (j *joiner) lookUp(name string) []*vm { return j.byName[strings.ToLower(name)] }

// matchesByLabel come from the labels that are there to name a VM.
func (j *joiner) matchesByLabel(t *target) (matches []match) {
	for _, label := range slices.Backward(j.guestLabels()) {
		if label != "instance" {
			matches = append(matches, match{j.lookUp(withoutPort(t.labels[label])), "the label " + label})
		}
	}
	return matches
}

// matchesByMachine come from the machine that a target runs on, surest first.
func (j *joiner) matchesByMachine(t *target) []match {
	address := strings.ToLower(t.address())
	matches := []match{
		{j.byAddress[strings.ToLower(t.instance())], "its address in the configuration"},
		{j.byAddress[address], "its address in the configuration"},
	}
	for _, l := range j.machineOf(t) {
		if l["__name__"] == "node_network_info" {
			matches = append(matches, match{j.lookUp(l["address"]), "its MAC address"})
		}
		matches = append(matches, match{j.lookUp(l["product_uuid"]), "its UUID"})
	}
	matches = append(matches, match{j.lookUp(address), "its name"})
	if len(j.addresses["name "+shortName(address)]) <= 1 {
		matches = append(matches, match{j.lookUp(shortName(address)), "its name"})
		for _, name := range j.hostnames(t) {
			matches = append(matches, match{j.lookUp(name), "its hostname"}, match{j.lookUp(shortName(name)), "its hostname"})
		}
	}
	if job := t.labels["job"]; len(j.addresses["job "+job]) == 1 {
		matches = append(matches, match{j.lookUp(job), "its job"})
	}
	return matches
}

// machineOf returns what node_exporter says of the machine that a target runs on.
func (j *joiner) machineOf(t *target) []labels {
	if nodes := j.nodes[t.address()]; t.exporter == nil && len(nodes) == 1 {
		return nodes[0].described
	}
	return t.described
}

func (j *joiner) hostnames(t *target) (names []string) {
	for _, l := range slices.Concat(j.machineOf(t), []labels{t.labels}) {
		names = append(names, l["nodename"])
	}
	return slices.DeleteFunc(append(names, t.labels["hostname"], t.labels["host"]), func(name string) bool { return name == "" })
}

// hypervisorOf returns the host that a target runs on, if it does not run in a guest.
func (j *joiner) hypervisorOf(t *target) *host {
	if i := slices.IndexFunc(j.hypervisors, func(h *host) bool { return h.name == t.address() }); i >= 0 {
		return j.hypervisors[i]
	}
	names := []string{shortName(t.address())}
	for _, l := range j.machineOf(t) {
		names = append(names, shortName(l["nodename"]))
	}
	alike := slices.DeleteFunc(slices.Clone(j.hypervisors), func(h *host) bool { return h.name == "" || !slices.Contains(names, shortName(h.name)) })
	if len(alike) != 1 {
		return nil
	}
	return alike[0]
}

// nameOf returns the VM that some series' labels name, whether or not a hypervisor has it.
func (f *Fleet) nameOf(l labels) string {
	given, _ := f.given(l)
	return source.VMName(cmp.Or(given[strings.IndexByte(given, '/')+1:], l["domain"], withoutPort(l[f.options.VMLabel])))
}

// standalone returns the VM for a guest that no hypervisor reports. Its address stands for its host.
func (j *joiner) standalone(t *target) *vm {
	name := cmp.Or(j.nameOf(t.labels), source.VMName(t.address()), source.VMName(t.labels["job"]), "unnamed")
	for _, v := range j.vms {
		if v.Name == name && (len(v.domains) == 0 || slices.ContainsFunc(v.stays, func(s stay) bool { return s.host.name == t.address() })) {
			return v
		}
	}
	v := &vm{stays: []stay{{host: j.hostNamed(t.address())}}}
	j.register(v, name, "", "")
	return v
}
