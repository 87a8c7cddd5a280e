package queueing

import (
	"testing"

	"qosd/internal/sim"
	"qosd/series"
)

func simulated(o sim.Options, rows int) (*series.Window, []series.VM) {
	host, w := sim.New(o), series.NewWindow(rows)
	for range rows {
		w.Append(host.Step())
	}
	return w, host.VMs()
}

func BenchmarkCalibrate(b *testing.B) {
	w, vms := simulated(sim.Options{Services: 26}, 2880)
	for _, vm := range vms[:4] {
		b.Run(vm.Name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				Calibrate(w, vm.Name, vms)
			}
		})
	}
}

func BenchmarkSolve(b *testing.B) {
	w, vms := simulated(sim.Options{Services: 26}, 2880)
	for _, vm := range vms[:4] {
		b.Run(vm.Name, func(b *testing.B) {
			m := Calibrate(w, vm.Name, vms)
			var s Solution
			b.ReportAllocs()
			for b.Loop() {
				m.Solve(&m.Fit.Levels[len(m.Fit.Levels)-1].Conditions, &s)
			}
		})
	}
}
