package incident

import (
	"fmt"
	"testing"
	"time"

	"qosd/internal/sim"
	"qosd/series"
)

// referenceHost returns a host of 26 services on each VM, ten intervals into a fault.
func referenceHost(vms int) Host {
	const rows = Baseline + 120
	start := time.Date(2024, 1, 1, 8, 0, 0, 0, time.UTC)
	host := sim.New(sim.Options{VMs: vms, Services: 26, Requests: 30, Start: start, Faults: start.Add((rows - 10) * interval)})
	w := series.NewWindow(rows)
	for range rows {
		w.Append(host.Step())
	}
	return Host{Window: w, VMs: host.VMs()}
}

func BenchmarkExplain(b *testing.B) {
	for _, vms := range []int{20, 200} {
		b.Run(fmt.Sprint(vms, " VMs"), func(b *testing.B) {
			h := referenceHost(vms)
			last := h.Window.Len() - 1
			for name, q := range map[string]Query{
				"fault": {From: h.Window.Time(last - 9)},
				"hour":  {From: h.Window.Time(last - 119)},
				"quiet": {From: h.Window.Time(last - 40), To: h.Window.Time(last - 30)},
			} {
				b.Run(name, func(b *testing.B) {
					for b.Loop() {
						if _, err := Explain(h, q); err != nil {
							b.Fatal(err)
						}
					}
				})
			}
		})
	}
}

func BenchmarkLoad(b *testing.B) {
	h := referenceHost(20)
	for b.Loop() {
		new(Tracker).Load(h, func(time.Time) Verdicts { return nil })
	}
}

// starvedHost returns the history of a host of 26 services on each VM. From a row on, one VM starves all the others.
func starvedHost(vms, rows, from int) (series.Block, []series.VM) {
	usual := values{"@host/cpu": float64(vms), "@host/cpu_limit": float64(2 * vms), "batch/cpu": 0.1, "db/cpu": 0.5}
	bad := values{"@host/cpu": float64(2 * vms), "batch/cpu": float64(vms)}
	var described []series.VM
	for i := range vms {
		vm := fmt.Sprint("app", i)
		described = append(described, series.VM{Name: vm, DependsOn: []string{"db"}})
		usual[series.Join(vm, "", series.CPU)], usual[series.Join(vm, "", series.CPULimit)] = 0.6, 2
		usual[series.Join(vm, "", series.Steal)], bad[series.Join(vm, "", series.Steal)] = 0.005, 0.6
		for k := range 26 {
			name := series.Join(vm, fmt.Sprint("service", k), series.ResponseTime)
			usual[name], bad[name] = 0.05, 0.25
			usual[name.WithMetric(series.Workload)], usual[name.WithMetric(series.Throughput)], usual[name.WithMetric(series.Availability)] = 5, 5, 1
		}
	}
	return record(1, rows, except(usual, bad, from, rows)), described
}

// BenchmarkStarvedHost has every service in one incident, which is the most work that an interval can be.
func BenchmarkStarvedHost(b *testing.B) {
	const from, rows = baselineLength, baselineLength + 12
	for _, vms := range []int{20, 200} {
		b.Run(fmt.Sprint(vms, " VMs"), func(b *testing.B) {
			history, described := starvedHost(vms, rows, from)
			h := hostOf(history, described)
			b.Run("explain", func(b *testing.B) {
				for b.Loop() {
					if _, err := Explain(h, Query{From: timeOf(from)}); err != nil {
						b.Fatal(err)
					}
				}
			})
			b.Run("track", func(b *testing.B) {
				for b.Loop() {
					tracker := Tracker{through: timeOf(from - 1)}
					tracker.Load(h, func(time.Time) Verdicts { return nil })
				}
			})
		})
	}
}

func BenchmarkCalmStep(b *testing.B) {
	for _, vms := range []int{20, 200} {
		b.Run(fmt.Sprint(vms, " VMs"), func(b *testing.B) {
			h := hostOf(starvedHost(vms, 3, 3))
			var sources []series.Source
			for _, vm := range h.VMs {
				sources = append(sources, series.Source{Kind: "libvirt", VM: vm.Name, Up: true}, series.Source{Kind: "jolokia", VM: vm.Name, Up: true})
			}
			var tracker Tracker
			for b.Loop() {
				tracker.through = timeOf(1)
				tracker.Step(h, func(time.Time) Verdicts { return nil }, sources)
			}
		})
	}
}
