package queueing

import (
	"slices"
	"strings"

	"qosd/ensemble"
	"qosd/series"
)

// VM is the calibrated model of one VM. It is immutable.
type VM struct {
	Name         string
	Services     []Service // sorted by name
	Dependencies []Dependency

	Idle     float64  // cores in use without any requests
	Capacity Capacity // how the CPU's capacity is known
	CPULimit float64  // the last seen, or the one inferred; zero if unknown
	Threads  float64  // the last size of the pool seen; zero if unknown

	// Scale multiplies CPU demands. It is 1 unless the CPU series is missing or not in
	// cores, or response times under several limits show that the VM fills up sooner.
	Scale float64

	// Cores gives the CPU in use by Load, if requests cost less as the load rises. It is nil if they do not.
	Cores *ensemble.Extrapolation

	// Contention multiplies the waits that exponential service times would
	// give: about 0.5 for constant ones, and above 1 for bursty work.
	Contention float64

	// Burstiness is how far the squared coefficient of variation of the work is
	// above 1. Spare vCPUs hide some of the waits that it causes.
	Burstiness float64

	// InOrder says that a request waits for the mean request, as in a first-come,
	// first-served queue, and not in proportion to its own demand.
	InOrder bool

	Sharing Sharing

	// Outside is the share of a request's CPU time that its timer does not cover. It is zero unless
	// that is most of it. Such a server queues before its timer starts, so response times show little of the queue.
	Outside float64

	// FixedSteal says that steal does not grow with the VM's use of CPU, as it
	// does under KVM, and so is a share of every vCPU whether busy or not.
	FixedSteal bool

	CPUTrust     float64 // how far a measured CPU moves the load from what the workload implies, 0 to 1
	IncludesWait bool    // the response time series counts the wait for a thread
	Patience     float64 // seconds that a request waits at saturation

	Fit Fit
}

// Capacity says where the model's idea of a VM's CPU capacity comes from.
type Capacity uint8

// The sources of a capacity.
const (
	Unknown  Capacity = iota // there is no limit or no CPU series, and response time never rose with load
	Measured                 // from the CPU and its limit
	Inferred                 // from the way response time rises with load
)

// Sharing says how requests use a VM's vCPUs, which shapes the curve of response time against load.
type Sharing uint8

// The ways of sharing. With one vCPU they are the same.
const (
	Balanced Sharing = iota // a request runs on any free vCPU
	Pinned                  // it keeps to one, as with an event loop for each
	Parallel                // it spreads over all of them, so that its own CPU time is not part of its Base
)

// Service is one class of requests. Times are in seconds.
type Service struct {
	Name         string
	Demand       float64 // CPU for each request
	Base         float64 // the response time without any queueing
	Timed        bool    // it has response times; if not, it is only load on the others
	Contention   float64 // VM.Contention as this service meets it on the CPUs
	Yield        float64 // completions for each arrival, short of overload
	Availability float64 // short of overload

	ContentionError float64 // the standard error of Contention, as a share of it

	// Unexplained is the wait that grows with VM.Load and that no station accounts for.
	Unexplained ensemble.Extrapolation
	Tails       []Tail // for the percentiles that are measured, lowest first
}

// Dependency is a station other than the VM's own vCPUs: another VM's, a pool of connections, or a disk.
type Dependency struct {
	Name     series.Name // of its use, such as "db/cpu"
	Demand   []float64   // seconds of one of its servers for each request, in the order of VM.Services
	Limit    float64     // its servers as last seen; zero if unknown, and then it causes no waits
	Other    float64     // those that are usually busy with other work
	Pinned   bool        // each server has its own queue
	Inferred bool        // it was not declared, but its CPU follows this VM's workload
}

// IsCPU reports whether the station is the vCPUs of another VM.
func (d *Dependency) IsCPU() bool { return d.Name.Metric() == series.CPU }

// Fit describes the measurements behind a model.
type Fit struct {
	Rows    int     // intervals used: those since the VM's behaviour last changed
	Changed bool    // earlier ones were left out
	Levels  []Level // the intervals, grouped

	HasCPU, HasLimit, HasWait bool // the window has the VM's cpu, cpu_limit and queue_wait

	MinWork, MaxWork float64 // the range of VM.Work seen
	TopWork          float64 // that of the busiest level
	Utilisation      float64 // the highest at any level
	CapacityError    float64 // the standard error of the load at saturation, as a share of it
}

func (f *Fit) measured() bool { return f.HasCPU && f.HasLimit }

// Level is the mean of some intervals of like load and limits.
type Level struct {
	Conditions
	Felt []float64 // each service's response time, with the wait for a thread if that was measured; NaN if unknown
	Rows []float64 // how many intervals each of those rests on

	cpu     float64 // cores in use
	full    bool    // they left too little room for a steady state
	scatter float64 // of the logarithm of the intervals' mean response times
}

// Conditions are what the model is solved for.
type Conditions struct {
	Workload     []float64 // arrivals a second, in the order of VM.Services
	CPULimit     float64   // vCPUs; zero if unknown
	Threads      float64   // the size of the pool; zero if unknown
	Steal        float64   // seconds waited for the host for each second of CPU
	CPU          float64   // cores measured in use; if zero, they follow from the workload
	Cost         float64   // multiplies the requests' demands on the vCPUs; zero means 1
	Batch        float64   // cores in use beyond VM.Idle that do not follow the workload
	Dependencies []Remote  // in the order of VM.Dependencies
}

// Remote is the condition of a Dependency.
type Remote struct {
	Limit, Steal float64 // as CPULimit and Steal in Conditions
	Other        float64 // servers that are busy with other work
	CPU          float64 // cores measured in use; with the VM's own, they take the place of Other
}

// Scaled returns a copy with every workload multiplied by a factor, and no measured CPU.
func (c *Conditions) Scaled(factor float64) Conditions {
	out := *c
	out.CPU, out.Workload, out.Dependencies = 0, slices.Clone(c.Workload), slices.Clone(c.Dependencies)
	for i := range out.Workload {
		out.Workload[i] *= factor
	}
	return out
}

// Index returns the position of a service in Services, or -1.
func (m *VM) Index(service string) int {
	i, ok := slices.BinarySearchFunc(m.Services, service, func(s Service, name string) int {
		return strings.Compare(s.Name, name)
	})
	if !ok {
		return -1
	}
	return i
}

// Work returns the cores that a workload needs, Idle apart. Without a CPU
// series it is only proportional to them.
func (m *VM) Work(workload []float64) float64 {
	var cores float64
	for i := range m.Services {
		cores += workload[i] * m.Services[i].Demand
	}
	return cores
}
