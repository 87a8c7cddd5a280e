// Package series holds what every part of qosd shares: the names of series,
// one interval's sample, the in-memory window, and trace files.
//
// A missing value is absent from a Sample and NaN in a Window. It is never zero.
package series

import "strings"

// Name is "vm/metric" or "vm/service/metric". The first part is the VM, the
// last is the metric, and the rest, which may hold slashes, is the service.
type Name string

// Host stands in a VM's place in the names of the host's own series.
const Host = "@host"

// Metrics of a service.
const (
	ResponseTime = "response_time" // seconds, mean
	Throughput   = "throughput"    // completed requests a second
	Availability = "availability"  // 0 to 1
	Workload     = "workload"      // arrivals a second
)

// Metrics of a VM. Threads is also a metric of a service, and CPU, Memory and
// their limits are also metrics of the host.
const (
	CPU              = "cpu"               // cores in use
	CPULimit         = "cpu_limit"         // vCPUs, or the cap in cores if that is lower
	Steal            = "steal"             // cores' worth of time that vCPUs waited for the host
	Memory           = "memory"            // bytes in use, by the guest's account
	MemoryLimit      = "memory_limit"      // bytes
	RSS              = "rss"               // bytes resident on the host
	DiskRead         = "disk_read"         // bytes a second
	DiskWrite        = "disk_write"        // bytes a second
	NetRx            = "net_rx"            // bytes a second
	NetTx            = "net_tx"            // bytes a second
	Threads          = "threads"           // busy threads, mean of gauge readings
	ThreadsLimit     = "threads_limit"     // size of the thread pool
	Queue            = "queue"             // requests waiting for a thread
	QueueWait        = "queue_wait"        // seconds waited for a thread, estimated
	Heap             = "heap"              // bytes
	HeapLimit        = "heap_limit"        // bytes
	GCTime           = "gc_time"           // seconds of collection a second
	Connections      = "connections"       // database connections in use
	ConnectionsLimit = "connections_limit" // size of the database pools
)

// LimitSuffix turns the name of a demand into the name of its limit.
const LimitSuffix = "_limit"

// Join names a series. The service is empty for a series of the VM itself.
// Neither vm nor metric may hold a slash.
func Join(vm, service, metric string) Name {
	if service == "" {
		return Name(vm + "/" + metric)
	}
	return Name(vm + "/" + service + "/" + metric)
}

// VM returns the first part of the name.
func (n Name) VM() string {
	vm, _, _ := strings.Cut(string(n), "/")
	return vm
}

// Service returns the middle of the name, which is empty for a series of a VM.
func (n Name) Service() string {
	first, last := strings.IndexByte(string(n), '/'), strings.LastIndexByte(string(n), '/')
	if first == last {
		return ""
	}
	return string(n[first+1 : last])
}

// Metric returns the last part of the name.
func (n Name) Metric() string {
	return string(n[strings.LastIndexByte(string(n), '/')+1:])
}

// Owner returns the name without its metric: "vm" or "vm/service".
func (n Name) Owner() string {
	return string(n[:max(0, strings.LastIndexByte(string(n), '/'))])
}

// WithMetric names another metric of the same VM or service.
func (n Name) WithMetric(metric string) Name { return Name(n.Owner() + "/" + metric) }

// WithVM names the same series of another VM.
func (n Name) WithVM(vm string) Name { return Name(vm) + n[len(n.VM()):] }
