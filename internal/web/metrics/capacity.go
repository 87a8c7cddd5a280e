package metrics

import "qosd/series"

func headroomFamilies(of Owner) (factor, workload family) {
	return family{string(of) + "headroom_ratio", "Multiple of the recent load at which an objective is missed or the VM saturates, with what runs out first."},
		family{string(of) + "max_workload_requests_per_second", "Rate of arriving requests at which an objective is missed or the VM saturates."}
}

// headroom exports that of each VM.
func (b *builder) headroom() {
	factor, workload := headroomFamilies(OfVM)
	for _, h := range b.snapshot.Advice.Headroom() {
		if h.Service != "" {
			continue
		}
		l := b.with(nil, "domain", h.VM)
		b.add(factor, b.with(l, "limit", h.Limit, "resource", h.Resource), knownIf(h.Known, h.Factor))
		b.add(workload, l, knownIf(h.Known, h.MaxWorkload))
		if h.Peak != nil {
			b.add(family{"domain_peak_headroom_ratio", "Multiple of the usual weekly peak at which an objective is missed or the VM saturates."},
				b.with(l, "limit", h.Peak.Limit, "resource", h.Peak.Resource), h.Peak.Factor)
		}
	}
}

// sizes exports what qosd recommend advises.
func (b *builder) sizes() {
	for _, r := range b.snapshot.Advice.Sizes() {
		l, size := b.with(nil, "domain", r.VM), r.Recommended
		if r.Feasible && size.VCPUs > 0 {
			b.add(family{"domain_advised_cpu_cores", "The fewest vCPUs that are safe for the VM's whole history."}, l, size.VCPUs)
			b.add(family{"domain_advised_at_least", "1 if saturation hid the demand, so that more than the advised size may be needed."}, l, OneIf(r.AtLeast))
			b.add(family{"domain_advised_threads", "The advised size of the request thread pool."}, l, knownIf(size.Threads > 0, float64(size.Threads)))
		}
		b.add(family{"domain_advised_memory_bytes", "The least memory that is safe for the VM's whole history."}, l, knownIf(size.Memory > 0, size.Memory))
	}
}

// shortages exports the dates on which growth exhausts a VM or the host.
func (b *builder) shortages() {
	for _, s := range b.snapshot.Advice.Shortages() {
		name, l := string(OfVM), b.with(nil, "domain", s.VM, "resource", s.What)
		if s.VM == series.Host {
			name, l = string(OfHost), b.with(nil, "resource", s.What)
		}
		name += "exhaustion"
		band := " edge of the 90% band of " + prefix + name + "_timestamp_seconds."
		b.add(family{name + "_timestamp_seconds", "When growth is expected to exhaust the resource, or to miss an objective."}, l, timestamp(s.Date))
		b.add(family{name + "_low_timestamp_seconds", "Earlier" + band}, l, timestamp(s.Earliest))
		b.add(family{name + "_high_timestamp_seconds", "Later" + band}, l, timestamp(s.Latest))
	}
}
