package series

// Metrics of a VM. Threads is also a metric of a service. CPU, Memory, their
// limits and the pressures are also metrics of the host.
const (
	CPU              = "cpu"               // cores in use
	CPULimit         = "cpu_limit"         // vCPUs, or the cap in cores if that is lower
	Steal            = "steal"             // cores' worth of time that vCPUs waited for the host, throttling aside
	Throttled        = "throttled"         // cores' worth of time that the VM's own cap held it back
	PinnedCPUs       = "pinned_cpus"       // how many host CPUs a pinned VM may run on
	PinGroup         = "pin_group"         // a label: pinned VMs that differ in it share no CPU
	CPUPressure      = "cpu_pressure"      // the share of time in which some task waited for a CPU
	Memory           = "memory"            // bytes in use, by the guest's account
	MemoryLimit      = "memory_limit"      // bytes
	RSS              = "rss"               // bytes resident on the host
	SwapIn           = "swap_in"           // bytes a second
	SwapOut          = "swap_out"          // bytes a second
	MajorFaults      = "major_faults"      // page faults a second that read from a disk
	MemoryPressure   = "memory_pressure"   // the share of time in which some task waited for memory
	DiskRead         = "disk_read"         // bytes a second
	DiskWrite        = "disk_write"        // bytes a second
	DiskRequests     = "disk_requests"     // a second
	DiskLatency      = "disk_latency"      // seconds for each disk request
	IOPressure       = "io_pressure"       // the share of time in which some task waited for a disk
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

// resourceMetrics leaves out the limits, which follow from their demands.
func resourceMetrics() []Descriptor {
	const mebibyte = 1 << 20
	all := []Descriptor{
		{Name: CPU, Title: "CPU", Unit: Cores, Resource: CPUResource, LeastChange: 0.02},
		{Name: Steal, Title: "steal", Unit: Cores, Resource: CPUResource, Wait: true, LeastChange: 0.05},
		{Name: Throttled, Title: "CPU throttling", Unit: Cores, Resource: CPUResource, Wait: true, LeastChange: 0.05},
		{Name: PinnedCPUs, Title: "pinned CPUs", Role: Derived, Direction: LowerIsWorse},
		{Name: PinGroup, Title: "group of pinned CPUs", Role: Derived},
		{Name: CPUPressure, Title: "CPU pressure", Unit: Ratio, Resource: CPUResource, Wait: true, LeastChange: 0.05},
		{Name: Memory, Title: "memory", Unit: Bytes, Resource: MemoryResource},
		{Name: RSS, Title: "resident memory", Unit: Bytes, Resource: MemoryResource},
		{Name: Heap, Title: "heap", Unit: Bytes, Resource: MemoryResource},
		{Name: GCTime, Title: "garbage collection", Unit: Ratio, Resource: MemoryResource, Wait: true, LeastChange: 0.02},
		{Name: SwapIn, Title: "swapping in", Unit: BytesPerSecond, Resource: MemoryResource, Wait: true, LeastChange: mebibyte / 10},
		{Name: SwapOut, Title: "swapping out", Unit: BytesPerSecond, Resource: MemoryResource, Wait: true, LeastChange: mebibyte / 10},
		{Name: MajorFaults, Title: "major page faults", Unit: PerSecond, Resource: MemoryResource, Wait: true, LeastChange: 20},
		{Name: MemoryPressure, Title: "memory pressure", Unit: Ratio, Resource: MemoryResource, Wait: true, LeastChange: 0.05},
		{Name: DiskRead, Title: "disk reads", Unit: BytesPerSecond, Resource: DiskResource, LeastChange: mebibyte},
		{Name: DiskWrite, Title: "disk writes", Unit: BytesPerSecond, Resource: DiskResource, LeastChange: mebibyte},
		{Name: DiskRequests, Title: "disk requests", Unit: PerSecond, Resource: DiskResource, LeastChange: 20},
		{Name: DiskLatency, Title: "disk latency", Unit: Seconds, Resource: DiskResource, Wait: true, LeastChange: 0.005},
		{Name: IOPressure, Title: "I/O pressure", Unit: Ratio, Resource: DiskResource, Wait: true, LeastChange: 0.05},
		{Name: NetRx, Title: "network in", Unit: BytesPerSecond, Resource: NetworkResource, LeastChange: mebibyte / 10},
		{Name: NetTx, Title: "network out", Unit: BytesPerSecond, Resource: NetworkResource, LeastChange: mebibyte / 10},
		{Name: Threads, Title: "threads", Resource: PoolResource, Symptom: true, LeastChange: 1},
		{Name: Queue, Title: "queued requests", Resource: PoolResource, Symptom: true, Wait: true, LeastChange: 1},
		{Name: Connections, Title: "connections", Resource: PoolResource, Symptom: true, LeastChange: 1},
		{Name: QueueWait, Title: "wait for a thread", Role: Derived, Unit: Seconds, Resource: PoolResource, Symptom: true, Wait: true, LeastChange: 0.002},
	}
	for i := range all {
		all[i].LeastRatio = usualRatio
	}
	return all
}
