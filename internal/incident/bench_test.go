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
