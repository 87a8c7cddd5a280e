package metrics

import (
	"slices"

	"qosd/series"
)

// primitives exports the host's and the VMs' measurements, and with Full the
// services' too. A VM on another host is left to the agent there.
func (b *builder) primitives() {
	remote := map[string]bool{}
	for _, vm := range b.snapshot.Sample.VMs {
		remote[vm.Name] = vm.Remote
	}
	var names []series.Name
	for name := range b.snapshot.Sample.Values {
		if !b.full && name.Service() != "" || remote[name.VM()] {
			continue
		}
		if m := b.snapshot.Declared.Describe(name.Metric()); m.Role != series.QoS && (m.Basis == series.NotFromRequests || name.Service() == "") {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	ofVM, ofHost := measuredFamilies(OfVM), measuredFamilies(OfHost)
	for _, name := range names {
		v, metric := b.snapshot.Sample.Values[name], name.Metric()
		l := b.with(nil, "domain", name.VM())
		if name.Service() != "" {
			b.add(family{"service_primitive", "A primitive of one service, in its own unit."},
				b.with(l, "service_name", name.Service(), "primitive", metric), v)
		} else if f, ok := ofHost[metric]; ok && name.VM() == series.Host {
			b.add(f, nil, v)
		} else if f, ok := ofVM[metric]; ok && name.VM() != series.Host {
			b.add(f, l, v)
		} else {
			b.add(family{"domain_primitive", "A primitive of a VM that the configuration adds, in its own unit."},
				b.with(l, "primitive", metric), v)
		}
	}
}

func (b *builder) guests() {
	seen := map[string]bool{}
	for _, vm := range b.snapshot.Sample.VMs {
		if !vm.Remote && !seen[vm.Name] {
			seen[vm.Name] = true
			b.add(family{"domain_info", "The identity of a VM on this host."},
				b.with(nil, "domain", vm.Name, "uuid", vm.UUID, "title", vm.Title), 1)
		}
	}
}

func (b *builder) sources() {
	seen, leftOut := map[[3]string]bool{}, 0
	for _, s := range b.snapshot.Sample.Sources {
		leftOut += s.LeftOut
		if key := [3]string{s.Kind, s.VM, s.Name}; !seen[key] {
			seen[key] = true
			l := b.with(nil, "domain", s.VM, "kind", s.Kind, "source", s.Name)
			b.add(family{"source_up", "1 if the source was read in the last interval."}, l, OneIf(s.Up))
			b.add(family{"source_duration_seconds", "Time that reading the source took."}, l, s.Duration.Seconds())
		}
	}
	b.add(family{"services_left_out", "Services that a filter or the cap keeps from being modelled."}, nil, float64(leftOut))
}
