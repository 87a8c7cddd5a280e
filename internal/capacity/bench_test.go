package capacity

import (
	"testing"

	"qosd/internal/sim"
	"qosd/series"
)

const dayRows = 2880

func BenchmarkReferenceHost(b *testing.B) {
	host, w, advisor := sim.New(sim.Options{VMs: 20, Services: 26}), series.NewWindow(dayRows), NewAdvisor()
	for range dayRows {
		w.Append(host.Step())
	}
	h := advisor.Update(w, host.VMs())
	b.Run("Update", func(b *testing.B) {
		for b.Loop() {
			b.StopTimer()
			w.Append(host.Step())
			b.StartTimer()
			advisor.Update(w, host.VMs())
		}
	})
	b.Run("Headroom", func(b *testing.B) {
		for b.Loop() {
			(&Host{guests: h.guests}).Headroom()
		}
	})
	q := Question{Service: "shop/browse", WorkloadFactor: 2}
	for name, ask := range map[string]func() error{
		"WhatIf":    func() error { _, err := h.WhatIf(q); return err },
		"Curve":     func() error { _, err := h.Curve(q); return err },
		"Recommend": func() error { _, err := h.RecommendFor(SizeQuestion{}); return err },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if err := ask(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

// BenchmarkOneService reports the cost of an interval over the first day of a one-service trace.
func BenchmarkOneService(b *testing.B) {
	host := sim.New(sim.Options{VMs: 1, Services: 1})
	samples := make([]series.Sample, dayRows)
	for i := range samples {
		samples[i] = host.Step()
		for name := range samples[i].Values {
			if name.VM() != "shop" || name.Service() == "" && name.Metric() != series.CPU {
				delete(samples[i].Values, name)
			}
		}
	}
	for b.Loop() {
		w, advisor := series.NewWindow(dayRows), NewAdvisor()
		for _, s := range samples {
			w.Append(s)
			advisor.Update(w, nil)
		}
	}
	b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*dayRows), "µs/interval")
}
