package metrics

import (
	"math"
	"slices"

	"qosd/internal/capacity"
	"qosd/internal/snapshot"
	"qosd/series"
)

func vmFamilies() map[string]family {
	return map[string]family{
		series.CPU:              {"domain_cpu_cores", "Cores that the VM used over the last interval."},
		series.CPULimit:         {"domain_cpu_limit_cores", "vCPUs of the VM, or its cap in cores if that is lower."},
		series.Steal:            {"domain_steal_cores", "Cores' worth of time that the VM's vCPUs waited for the host."},
		series.Memory:           {"domain_memory_bytes", "Memory in use, by the guest's account."},
		series.MemoryLimit:      {"domain_memory_limit_bytes", "Memory given to the VM."},
		series.RSS:              {"domain_rss_bytes", "Memory of the VM that is resident on the host."},
		series.DiskRead:         {"domain_disk_read_bytes_per_second", "Rate of reading from the VM's disks."},
		series.DiskWrite:        {"domain_disk_write_bytes_per_second", "Rate of writing to the VM's disks."},
		series.NetRx:            {"domain_network_receive_bytes_per_second", "Rate of receiving on the VM's interfaces."},
		series.NetTx:            {"domain_network_transmit_bytes_per_second", "Rate of sending on the VM's interfaces."},
		series.Threads:          {"domain_threads", "Mean number of busy request threads."},
		series.ThreadsLimit:     {"domain_threads_limit", "Size of the request thread pool."},
		series.Queue:            {"domain_queued_requests", "Mean number of requests waiting for a thread."},
		series.QueueWait:        {"domain_queue_wait_seconds", "Estimated wait for a thread, which no response time includes."},
		series.Heap:             {"domain_heap_bytes", "Java heap in use."},
		series.HeapLimit:        {"domain_heap_limit_bytes", "Largest size of the Java heap."},
		series.GCTime:           {"domain_garbage_collection_ratio", "Share of the last interval spent collecting garbage."},
		series.Connections:      {"domain_connections", "Database connections in use."},
		series.ConnectionsLimit: {"domain_connections_limit", "Size of the database pools."},
	}
}

func hostFamilies() map[string]family {
	return map[string]family{
		series.CPU:         {"host_cpu_cores", "Cores that the host used over the last interval."},
		series.CPULimit:    {"host_cpu_limit_cores", "Cores of the host."},
		series.Memory:      {"host_memory_bytes", "Memory in use on the host."},
		series.MemoryLimit: {"host_memory_limit_bytes", "Memory of the host."},
	}
}

// primitives exports the host's and the VMs' measurements, and with Full the
// services' too. A VM on another host is left to the agent there.
func (b *builder) primitives() {
	remote := map[string]bool{}
	for _, vm := range b.snapshot.Sample.VMs {
		remote[vm.Name] = vm.Remote
	}
	var names []series.Name
	for name := range b.snapshot.Sample.Values {
		role := b.snapshot.Declared.Role(name.Metric())
		wanted := name.Owner() == name.VM() || b.full && role != series.Load && name.Service() != ""
		if wanted && role != series.QoS && !remote[name.VM()] {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	ofVM, ofHost := vmFamilies(), hostFamilies()
	for _, name := range names {
		v, metric := b.snapshot.Sample.Values[name], name.Metric()
		l := b.with(nil, "domain", name.VM())
		if name.Service() != "" {
			b.gauge(family{"service_primitive", "A primitive of one service, in its own unit."},
				b.with(l, "service_name", name.Service(), "primitive", metric), v)
		} else if f, ok := ofHost[metric]; ok && name.VM() == series.Host {
			b.gauge(f, nil, v)
		} else if f, ok := ofVM[metric]; ok && name.VM() != series.Host {
			b.gauge(f, l, v)
		} else {
			b.gauge(family{"domain_primitive", "A primitive of a VM that the configuration adds, in its own unit."},
				b.with(l, "primitive", metric), v)
		}
	}
}

// headroom exports the headroom of a service or, with the prefix "domain_", of a VM.
func (b *builder) headroom(prefix string, h capacity.Headroom, l labels) {
	if !h.Known {
		return
	}
	b.gauge(family{prefix + "headroom_ratio", "Multiple of the recent load at which an objective is missed or the VM saturates, with what runs out first."},
		b.with(l, "limit", h.Limit, "resource", h.Resource), h.Factor)
	b.gauge(family{prefix + "max_workload_requests_per_second", "Rate of arriving requests at which an objective is missed or the VM saturates."},
		l, h.MaxWorkload)
}

func (b *builder) guests() {
	for _, h := range b.snapshot.Advice.Headroom() {
		if h.Service == "" {
			b.headroom("domain_", h, b.with(nil, "domain", h.VM))
		}
	}
	seen := map[string]bool{}
	for _, vm := range b.snapshot.Sample.VMs {
		if !vm.Remote && !seen[vm.Name] {
			seen[vm.Name] = true
			b.gauge(family{"domain_info", "The identity of a VM on this host."},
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
			b.gauge(family{"source_up", "1 if the source was read in the last interval."}, l, OneIf(s.Up))
			b.gauge(family{"source_duration_seconds", "Time that reading the source took."}, l, s.Duration.Seconds())
		}
	}
	b.gauge(family{"services_left_out", "Services that a filter or the cap keeps from being modelled."}, nil, float64(leftOut))
}

func (b *builder) training() {
	states, oldest := map[snapshot.State]float64{}, math.NaN()
	for i := range b.snapshot.Targets {
		t := &b.snapshot.Targets[i]
		states[t.State]++
		if t.State != snapshot.Idle && !t.Trained.IsZero() && (math.IsNaN(oldest) || b.age(t) > oldest) {
			oldest = b.age(t)
		}
	}
	for _, state := range []snapshot.State{snapshot.Idle, snapshot.Learning, snapshot.Ready} {
		b.gauge(family{"targets", "Modelled QoS of all services, by state."}, b.with(nil, "state", string(state)), states[state])
	}
	t := b.snapshot.Training
	b.gauge(family{"oldest_model_age_seconds", "Longest time since the models of a QoS with traffic were fitted."}, nil, oldest)
	b.gauge(family{"training_lag_seconds", "Time that the most overdue model has waited for training."}, nil, t.Lag.Seconds())
	b.gauge(family{"training_waiting_targets", "Targets that are due for training and were not served."}, nil, float64(t.Waiting))
	b.counter(family{"training_updates_total", "Refits of a target's models."}, t.Updates)
	b.counter(family{"training_searches_total", "Searches for a target's inputs and structure."}, t.Searches)
}
