package main

import (
	"fmt"
	"math"
	"time"

	"qosd/internal/capacity"
	"qosd/internal/sim"
	"qosd/series"
)

// builtIn is one VM of the demo's host, with every request simulated. The other VMs are idle.
type builtIn struct {
	seed    uint64
	index   int
	seconds float64 // simulated for each truth
	host    *sim.Host
	vm      series.VM
}

func newBuiltIn(seed uint64, index int, seconds float64) *builtIn {
	b := &builtIn{seed: seed, index: index, seconds: seconds}
	b.host = b.fresh(30 * time.Second)
	b.vm = b.host.VMs()[index]
	return b
}

func (b *builtIn) fresh(interval time.Duration) *sim.Host {
	h := sim.New(sim.Options{Seed: b.seed, VMs: b.index + 1, Interval: interval, Calm: true, Requests: 1 << 30})
	for _, vm := range h.VMs()[:b.index] {
		h.Hold(vm.Name, 0)
	}
	return h
}

func (b *builtIn) rateAt(utilisation float64) float64 {
	return b.host.WorkloadAt(b.vm.Name, utilisation)
}

func (b *builtIn) sample(utilisation float64) series.Sample {
	b.host.Hold(b.vm.Name, b.rateAt(utilisation))
	return b.host.Step()
}

func (b *builtIn) truth(rate float64, size capacity.Size) map[string]float64 {
	h := b.fresh(time.Duration(b.seconds) * time.Second)
	h.Hold(b.vm.Name, rate)
	h.SetLimits(b.vm.Name, int(size.VCPUs), size.Threads)
	sample, felt := h.Step(), map[string]float64{}
	for name, v := range sample.Values {
		if name.VM() == b.vm.Name && name.Metric() == series.ResponseTime {
			felt[name.Service()] = v + sample.Value(series.Join(b.vm.Name, "", series.QueueWait))
		}
	}
	return felt
}

// sized is a recommendation and how it did: the worst response time over its objective.
type sized struct {
	capacity.Recommendation
	applied, smaller float64 // at the recommended size, and with three vCPUs fewer (+Inf if that leaves none)
}

// size applies the recommendation for objectives of so many times each
// service's unloaded response time.
func (b *builtIn) size(history series.Block, slack float64) (sized, error) {
	vm := series.VM{Name: b.vm.Name, DependsOn: b.vm.DependsOn}
	for service, unloaded := range b.truth(b.rateAt(lowest), capacity.Size{VCPUs: 64, Threads: 1000}) {
		vm.Objectives = append(vm.Objectives, series.Objective{Service: service, Metric: series.ResponseTime, Threshold: slack * unloaded})
	}
	all, err := capacity.Assess(history, 30*time.Second, []series.VM{vm}, nil).RecommendFor(capacity.SizeQuestion{VM: vm.Name})
	if err != nil {
		return sized{}, err
	}
	s := sized{Recommendation: all[0]}
	if !s.Feasible {
		return s, fmt.Errorf("no size for %s: %v", vm.Name, s.Notes)
	}
	worst := func(size capacity.Size) (ratio float64) {
		for service, felt := range b.truth(s.PeakWorkload, size) {
			objective, _ := vm.Objective(service, series.ResponseTime)
			ratio = max(ratio, felt/objective)
		}
		return ratio
	}
	s.applied = worst(s.Recommended)
	if s.smaller = math.Inf(1); s.Recommended.VCPUs > 3 {
		// Ample threads, so that only the vCPU is missed.
		s.smaller = worst(capacity.Size{VCPUs: s.Recommended.VCPUs - 3, Threads: 1000})
	}
	return s, nil
}

func (b *builtIn) study(intervals int) ([]result, error) {
	history := train(b, intervals)
	return study(b, b.vm, history.Column(series.Join(b.vm.Name, "", series.CPULimit))[0], history)
}
