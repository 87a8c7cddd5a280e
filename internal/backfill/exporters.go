package backfill

import (
	"net/url"

	"qosd/collector/source"
	"qosd/series"
)

// exporter is a program whose metrics describe hosts or VMs. Request metrics
// are not here: package convention knows those, for live reading too.
type exporter struct {
	name, title string
	// keyMetrics are metrics of which each of its targets has one. That shows when and how often it was scraped.
	keyMetrics []string
	// identities are metrics whose labels say who a VM or a machine is.
	identities []string
	// seesVMs says that it runs on a hypervisor and names VMs in the label "domain". Otherwise it describes the machine that it runs on.
	seesVMs bool

	ofVM, ofHost func(builder) []query
	// correct, if there is one, makes what it says of the VMs agree with what the daemon would have read.
	correct func(*reading, map[*guest]columns)
}

// vmName returns the name of the VM that a hypervisor's series is about.
func (e *exporter) vmName(l labels) string { return source.VMName(e.raw(l["domain"])) }

// raw undoes the escaping of names in qosd's own metrics, so that they are not escaped twice.
func (e *exporter) raw(name string) string {
	if raw, err := url.PathUnescape(name); err == nil && e.name == ownMetrics {
		return raw
	}
	return name
}

// query gives one metric. A result's label service_name names its service, if it has one.
type query struct {
	metric, expression string
	metricLabel        string // holds the rest of the metric's name
}

func queryFor(metric, expression string) query { return query{metric: metric, expression: expression} }

// The names for --preset.
const (
	ownMetrics     = "qosd"
	libvirtMetrics = "libvirt"
	nodeMetrics    = "node"
	requestMetrics = "requests"
)

// exporters are in order of trust: a later one only fills the gaps of those before it.
func exporters() []*exporter {
	return []*exporter{
		{
			name: ownMetrics, title: "qosd", seesVMs: true, ofVM: ownVM, ofHost: ownHost,
			keyMetrics: []string{"qosd_domain_info", "qosd_domain_cpu_cores", "qosd_workload_requests_per_second", "qosd_host_cpu_limit_cores"},
		},
		{
			name: libvirtMetrics, title: "a libvirt exporter", seesVMs: true, ofVM: libvirtVM, correct: correctLibvirt,
			keyMetrics: []string{libvirtCPU, "libvirt_up"},
			identities: []string{"libvirt_domain_info_meta", "libvirt_domain_openstack_info", "libvirt_domain_interface_stats_info"},
		},
		{
			name: nodeMetrics, title: "node_exporter", ofVM: nodeGuest, ofHost: nodeHost,
			keyMetrics: []string{"node_memory_MemTotal_bytes", "node_cpu_seconds_total"},
			identities: []string{"node_uname_info", "node_dmi_info", "node_network_info"},
		},
	}
}

const libvirtCPU = "libvirt_domain_info_cpu_time_seconds_total"

// libvirtVM reads the names of the kumina, Tinkoff and inovex exporters. None of them has every one.
func libvirtVM(b builder) []query {
	const domain, memory, block = "libvirt_domain_", "libvirt_domain_memory_stats_", "libvirt_domain_block_stats_"
	requests := b.total(b.rate(block+"read_requests_total"), b.rate(block+"write_requests_total"), b.rate(block+"flush_requests_total"))
	waited := b.total(b.rate(block+"read_time_seconds_total"), b.rate(block+"write_time_seconds_total"), b.rate(block+"flush_time_seconds_total"))
	free := either(positive(b.mean(memory+"usable_bytes")), b.total(positive(b.mean(memory+"unused_bytes")), b.mean(memory+"disk_cache_bytes", memory+"disk_caches_bytes")))
	return []query{
		queryFor(series.CPU, b.rate(libvirtCPU)),
		queryFor(series.CPULimit, positive(b.last(domain+"info_virtual_cpus"))),
		queryFor(series.Steal, b.rate(domain+"vcpu_delay_seconds_total")),
		queryFor(series.MemoryLimit, positive(b.last(domain+"info_memory_usage_bytes"))), // the balloon's size
		queryFor(series.RSS, positive(b.mean(memory+"rss_bytes"))),
		queryFor(series.Memory, binary(positive(b.mean(memory+"available_bytes")), "-", free)),
		queryFor(balloonUpdated, b.last(memory+"last_update_timestamp_seconds")),
		queryFor(series.SwapIn, b.rate(memory+"swap_in_bytes")),
		queryFor(series.SwapOut, b.rate(memory+"swap_out_bytes")),
		queryFor(series.MajorFaults, b.rate(memory+"major_fault_total")),
		queryFor(series.DiskRead, b.rate(block+"read_bytes_total")),
		queryFor(series.DiskWrite, b.rate(block+"write_bytes_total")),
		queryFor(series.DiskRequests, requests),
		queryFor(series.DiskLatency, binary(waited, "/", positive(requests))),
		queryFor(series.NetRx, b.rate(domain+"interface_stats_receive_bytes_total")),
		queryFor(series.NetTx, b.rate(domain+"interface_stats_transmit_bytes_total")),
	}
}

// nodeMachine is what node_exporter says of a host and of a guest alike.
func nodeMachine(b builder) []query {
	const cpu = "node_cpu_seconds_total"
	return []query{
		queryFor(series.CPU, b.with(`mode!~"idle|iowait|steal"`).rate(cpu)),
		queryFor(series.CPULimit, b.aggregate("count", b.latest(b.with(`mode="idle"`).selector(cpu)))),
		queryFor(series.MemoryLimit, b.last("node_memory_MemTotal_bytes")),
		queryFor(series.Memory, binary(b.mean("node_memory_MemTotal_bytes"), "-", b.mean("node_memory_MemAvailable_bytes"))),
	}
}

func nodeHost(b builder) []query {
	return append(nodeMachine(b),
		queryFor(series.CPUPressure, b.rate("node_pressure_cpu_waiting_seconds_total")),
		queryFor(series.MemoryPressure, b.rate("node_pressure_memory_waiting_seconds_total")),
		queryFor(series.IOPressure, b.rate("node_pressure_io_waiting_seconds_total")))
}

// nodeGuest counts whole disks and real interfaces only, since the others repeat their traffic.
func nodeGuest(b builder) []query {
	const pageSize = "4096"
	disks, interfaces := b.with(`device=~"(sd|vd|xvd|hd)[a-z]+|nvme[0-9]+n[0-9]+"`), b.with(`device=~"(en|eth)[^.]*"`)
	requests := b.total(disks.rate("node_disk_reads_completed_total"), disks.rate("node_disk_writes_completed_total"))
	waited := b.total(disks.rate("node_disk_read_time_seconds_total"), disks.rate("node_disk_write_time_seconds_total"))
	return append(nodeMachine(b),
		queryFor(series.Steal, b.with(`mode="steal"`).rate("node_cpu_seconds_total")),
		queryFor(series.SwapIn, binary(b.rate("node_vmstat_pswpin"), "*", pageSize)),
		queryFor(series.SwapOut, binary(b.rate("node_vmstat_pswpout"), "*", pageSize)),
		queryFor(series.MajorFaults, b.rate("node_vmstat_pgmajfault")),
		queryFor(series.DiskRead, disks.rate("node_disk_read_bytes_total")),
		queryFor(series.DiskWrite, disks.rate("node_disk_written_bytes_total")),
		queryFor(series.DiskRequests, requests),
		queryFor(series.DiskLatency, binary(waited, "/", positive(requests))),
		queryFor(series.NetRx, interfaces.rate("node_network_receive_bytes_total")),
		queryFor(series.NetTx, interfaces.rate("node_network_transmit_bytes_total")))
}
