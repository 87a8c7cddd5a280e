// Package fleetsim simulates weeks of a fleet, coarsely and quickly, and serves
// its exporters' metrics from a real Prometheus or VictoriaMetrics. It gives
// tests their ground truth, and says nothing about accuracy on real hosts.
package fleetsim

import (
	"hash/fnv"
	"math"
	"math/rand/v2"
	"time"
)

// GiB is a size in bytes.
const GiB = 1 << 30

// Fleet describes what to simulate. The same description always gives the same numbers.
type Fleet struct {
	End   time.Time // a multiple of Step
	Step  time.Duration
	Rows  int
	Hosts []Host
	VMs   []VM
}

// Host is a hypervisor.
type Host struct {
	Name          string
	Cores, Memory float64
}

// VM is a guest whose load follows the day, and is lower at weekends.
type VM struct {
	Name, Host    string
	VCPUs, Memory float64
	Peak          float64 // cores that it wants at its daily peak
	PeakHour      float64 // in UTC
	// Hours, if it is set, makes the VM a batch job that runs flat out for so long around its peak, every day.
	Hours  float64
	Growth float64 // of its load, as a share of the last day's, each week

	Services []string // they share its load equally
	Address  string   // of their metrics; the VM's name by default

	MovesTo string // from the row MovesAt on
	MovesAt int
	// Its requests take four times as long from the row SlowFrom up to SlowTo, for no reason that a resource shows.
	SlowFrom, SlowTo int
}

// Time returns the end of a row.
func (f Fleet) Time(row int) time.Time { return f.End.Add(-time.Duration(f.Rows-1-row) * f.Step) }

// HostAt returns where the VM is in a row.
func (vm VM) HostAt(row int) string {
	if vm.MovesTo != "" && row >= vm.MovesAt {
		return vm.MovesTo
	}
	return vm.Host
}

// Usage is what one VM did in each row.
type Usage struct {
	CPU, Steal []float64 // cores
	// Of each of its services:
	Rate, ResponseTime []float64
}

// Outcome is what happened.
type Outcome struct {
	Fleet
	Usage []Usage              // of each VM
	Busy  map[string][]float64 // cores in use, by host
}

const (
	requestCost   = 0.02 // seconds of CPU
	requestWait   = 0.02 // seconds spent elsewhere
	hostOwnCPU    = 0.2  // cores
	hostOwnMemory = 2 * GiB
)

func (vm VM) random(purpose uint64) *rand.Rand {
	h := fnv.New64a()
	h.Write([]byte(vm.Name + vm.Address))
	return rand.New(rand.NewPCG(h.Sum64(), purpose))
}

// wanted returns the cores that the VM would use in each row, if nothing held it back.
func (f Fleet) wanted(vm VM) []float64 {
	random, cores, drift := vm.random(1), make([]float64, f.Rows), 0.0
	for row := range cores {
		t := f.Time(row).UTC()
		hours := math.Abs(math.Remainder(float64(t.Unix()%86400)/3600-vm.PeakHour, 24)) // from its peak
		shape := 0.2 + 0.8*math.Exp(-hours*hours/18)
		if day := t.Weekday(); day == time.Saturday || day == time.Sunday {
			shape *= 0.7
		}
		if vm.Hours > 0 {
			if shape = 0.02; hours < vm.Hours/2 {
				shape = 1
			}
		}
		drift = 0.8*drift + 0.02*random.NormFloat64()
		cores[row] = min(vm.VCPUs, vm.Peak*shape*math.Exp(drift)*(1-vm.Growth*f.End.Sub(t).Hours()/168))
	}
	return cores
}

// Run simulates the fleet. A host is a queue with a server for each core. When it is
// asked for more than it has, requests are served first, slowly, and batch jobs get the rest.
func (f Fleet) Run() Outcome {
	o := Outcome{Fleet: f, Usage: make([]Usage, len(f.VMs)), Busy: map[string][]float64{}}
	batch, cores := map[string][]float64{}, map[string]float64{}
	for _, h := range f.Hosts {
		o.Busy[h.Name], batch[h.Name], cores[h.Name] = make([]float64, f.Rows), make([]float64, f.Rows), h.Cores
	}
	for i, vm := range f.VMs {
		o.Usage[i].CPU = f.wanted(vm)
		for row, wanted := range o.Usage[i].CPU {
			if o.Busy[vm.HostAt(row)][row] += wanted; vm.Hours > 0 {
				batch[vm.HostAt(row)][row] += wanted
			}
		}
	}
	for i, vm := range f.VMs {
		u, random := &o.Usage[i], vm.random(2)
		u.Steal, u.Rate, u.ResponseTime = make([]float64, f.Rows), make([]float64, f.Rows), make([]float64, f.Rows)
		for row, wanted := range u.CPU {
			host := vm.HostAt(row)
			asked, room := o.Busy[host][row], cores[host]-hostOwnCPU
			if vm.Hours > 0 {
				u.CPU[row] *= min(1, max(0.01, 1-(asked-room)/batch[host][row]))
			} else {
				u.CPU[row] *= min(1, room/(asked-batch[host][row]))
			}
			slowdown := 1 + waitPerService(cores[host], (asked+hostOwnCPU)/cores[host])
			u.Steal[row] = min(vm.VCPUs-u.CPU[row], wanted*slowdown-u.CPU[row])
			u.Rate[row] = u.CPU[row] / requestCost / float64(len(vm.Services))
			u.ResponseTime[row] = (requestWait + requestCost*slowdown*(1+waitPerService(vm.VCPUs, wanted*slowdown/vm.VCPUs))) * math.Exp(0.03*random.NormFloat64())
			if row >= vm.SlowFrom && row < vm.SlowTo {
				u.ResponseTime[row] *= 4
			}
		}
	}
	for host, busy := range o.Busy {
		for row := range busy {
			busy[row] = min(cores[host], busy[row]+hostOwnCPU)
		}
	}
	return o
}

// waitPerService is Sakasegawa's approximation of the wait in an M/M/c queue, in service times. It is cut off near saturation.
func waitPerService(servers, utilisation float64) float64 {
	utilisation = min(utilisation, 1-0.4/servers)
	return math.Pow(utilisation, math.Sqrt(2*(servers+1))-1) / (servers * (1 - utilisation))
}
