package queueing

import "qosd/series"

// VM is the calibrated model of one VM. It is immutable.
type VM struct {
	Name     string
	Services []Service // sorted by name
}

// Service is one class of requests.
type Service struct{ Name string }

// Index returns the position of a service in Services, or -1.
func (m *VM) Index(_ string) int { return -1 }

// Conditions are what the model is solved for.
type Conditions struct {
	Workload []float64 // arrivals a second, in the order of VM.Services
	CPULimit float64   // vCPUs; zero if unknown
	Threads  float64   // the size of the pool; zero if unknown
	Steal    float64   // seconds waited for the host for each second of CPU
	CPU      float64   // cores measured in use; if zero, they follow from the workload
}

// QoS is what the model predicts for one service.
type QoS struct {
	ResponseTime float64 // as the service's own series measures it; NaN if it has none
	Felt         float64 // the response time with the wait for a thread
	Throughput   float64
	Availability float64
}

// Solution is the model's answer. Reusing one spares Solve all allocation.
type Solution struct{ Services []QoS }

// Solve predicts every service under the given conditions.
func (m *VM) Solve(_ *Conditions, _ *Solution) {}

// Reader takes a model's conditions from a window. It is valid until the window's Version changes.
type Reader struct{}

// Reader returns a reader of the model's series in w.
func (m *VM) Reader(_ *series.Window) *Reader { return &Reader{} }

// Read sets c to the mean conditions of the rows from first to last, inclusive, reusing its slices.
func (r *Reader) Read(_, _ int, _ *Conditions) {}
