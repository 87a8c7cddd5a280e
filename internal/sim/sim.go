// Package sim simulates a hypervisor host, request by request, for the demo and
// as ground truth in tests. Equal options give equal samples.
//
// The host runs application VMs, a database VM that the first two of them call,
// and a batch VM that takes CPU time from every fourth. The package shares no
// formula with the queueing model that it is used to check.
package sim

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"qosd/series"
)

// The VMs that every host has besides its application VMs.
const (
	Database  = "db"
	Neighbour = "batch"
)

// Options describe a host. The zero value of each selects its default.
type Options struct {
	Seed     uint64
	VMs      int           // application VMs; 4
	Services int           // on each application VM; 5
	Interval time.Duration // between samples; 30 s
	Start    time.Time     // the first sample ends one interval later; the start of 2024

	// Calm leaves out deployments, the neighbour's work and bursts of load.
	Calm bool
	// Faults, unless it is zero, is a time at which a noisy neighbour starts. Before and
	// after it, faults of several kinds take turns, and the host is otherwise untroubled.
	Faults time.Time

	// Requests bounds the requests simulated for each VM and interval; 150. The
	// rest are counted, and are delayed as much as the simulated ones were.
	Requests int
}

func (o Options) withDefaults() Options {
	if o.VMs <= 0 {
		o.VMs = 4
	}
	if o.Services <= 0 {
		o.Services = 5
	}
	if o.Interval <= 0 {
		o.Interval = 30 * time.Second
	}
	if o.Start.IsZero() {
		o.Start = time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)
	}
	if o.Requests <= 0 {
		o.Requests = 150
	}
	return o
}

// Host is a simulated host. It is not safe for concurrent use.
type Host struct {
	options Options
	now     time.Time
	random  *rand.Rand
	apps    []*app
	groups  []*group // the first holds the database
	vms     []series.VM
	width   int // values in the last sample

	// In the present interval:
	neighbour float64 // how hard the batch VM works, from 0 to 1
	stopped   *app    // by a fault
	undo      func()  // restores a limit that a fault changed
}

// New returns a host at its start time. Load, the neighbour and deployments
// depend on the time alone, so a host with a later Start resumes an earlier one.
func New(o Options) *Host {
	o = o.withDefaults()
	h := &Host{options: o, now: o.Start, random: rand.New(rand.NewPCG(o.Seed, uint64(o.Start.Unix())))}
	for i := range o.VMs {
		a := newApp(o, i)
		h.apps, h.vms = append(h.apps, a), append(h.vms, a.describe(o.Seed))
		if i == 0 || !a.callsDatabase() {
			h.groups = append(h.groups, &group{database: processor{cores: databaseCores, speed: 1}})
		}
		g := h.groups[len(h.groups)-1]
		g.apps = append(g.apps, a)
	}
	h.vms = append(h.vms, series.VM{Name: Database, UUID: uuid(o.Seed, -1)}, series.VM{Name: Neighbour, UUID: uuid(o.Seed, -2)})
	return h
}

// Now returns the time of the last sample, or the start if there is none.
func (h *Host) Now() time.Time { return h.now }

// VMs describes the application VMs in order, then the database and the neighbour.
func (h *Host) VMs() []series.VM { return slices.Clone(h.vms) }

// Step simulates the next interval, without reading a clock.
func (h *Host) Step() series.Sample {
	h.now = h.now.Add(h.options.Interval)
	h.neighbour, h.stopped, h.undo = h.neighbourLoad(), nil, func() {}
	for _, a := range h.apps {
		a.prepare(h.workload(a), h.deployed(), h.neighbour)
		h.drawMix(a)
	}
	if f, ok := h.Fault(h.now); ok {
		f.apply(h, f.app)
		f.app.sumRates()
	}
	defer h.undo()
	for _, g := range h.groups {
		g.run(h.random, h.options.Interval.Seconds(), h.options.Requests)
	}
	return series.Sample{
		Time: h.now, Values: h.measure(), VMs: h.vms, Simulated: true,
		Sources: []series.Source{{Kind: "simulator", Up: true}},
	}
}

// Run emits each sample when the real clock reaches its time, until ctx ends.
// Intervals that have long passed are skipped.
func (h *Host) Run(ctx context.Context, emit func(series.Sample)) error {
	interval := h.options.Interval
	for {
		// A clock that has stepped back must not hold up the samples.
		wait := min(time.Until(h.now.Add(interval)), interval)
		if wait < 0 {
			h.now = h.now.Add((-wait).Truncate(interval))
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(wait):
			emit(h.Step())
		}
	}
}

// Hold keeps an application VM's mean load at so many requests a second, in its
// usual mix. A negative rate returns it to its daily course.
//
// Like SetLimits and WorkloadAt, it panics if there is no such VM.
func (h *Host) Hold(vm string, rate float64) { h.app(vm).held = rate }

// SetLimits resizes an application VM. A zero leaves that limit as it is.
func (h *Host) SetLimits(vm string, vCPUs, threads int) {
	a := h.app(vm)
	if vCPUs > 0 {
		a.cpu.cores = float64(vCPUs)
	}
	if threads > 0 {
		a.threads = threads
	}
}

// WorkloadAt returns the requests a second that keep the given share of a VM's
// present vCPUs busy under the first release.
func (h *Host) WorkloadAt(vm string, utilisation float64) float64 {
	return h.app(vm).workloadAt(utilisation)
}

func (h *Host) app(vm string) *app {
	i := slices.IndexFunc(h.apps, func(a *app) bool { return a.name == vm })
	if i < 0 {
		panic(fmt.Sprintf("sim: no application VM named %q", vm))
	}
	return h.apps[i]
}

func uuid(seed uint64, index int) string {
	return fmt.Sprintf("%08x-0000-4000-8000-%012x", uint32(seed), index+2)
}
