package metrics

func headroomFamilies(of Owner) (factor, workload family) {
	return family{string(of) + "headroom_ratio", "Multiple of the recent load at which an objective is missed or the VM saturates, with what runs out first."},
		family{string(of) + "max_workload_requests_per_second", "Rate of arriving requests at which an objective is missed or the VM saturates."}
}

// capacity exports the VMs' headroom.
func (b *builder) capacity() {
	factor, workload := headroomFamilies(OfVM)
	for _, h := range b.snapshot.Advice.Headroom() {
		if h.Service != "" || !h.Known {
			continue
		}
		l := b.with(nil, "domain", h.VM)
		b.add(factor, b.with(l, "limit", h.Limit, "resource", h.Resource), h.Factor)
		b.add(workload, l, h.MaxWorkload)
	}
}
