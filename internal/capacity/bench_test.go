package capacity

import (
	"bytes"
	"testing"
	"time"

	"qosd/internal/sim"
	"qosd/series"
)

const dayRows = 2880

func BenchmarkReferenceHost(b *testing.B) {
	host, w, advisor, history := sim.New(sim.Options{VMs: 20, Services: 26}), series.NewWindow(dayRows), NewAdvisor(), NewHistory(30*time.Second, 0)
	for range dayRows {
		s := host.Step()
		w.Append(s)
		history.Add(s)
	}
	h := history.Advise(advisor.Update(w, host.VMs()), host.VMs(), nil)
	b.Run("Interval", func(b *testing.B) {
		for b.Loop() {
			b.StopTimer()
			s := host.Step()
			w.Append(s)
			b.StartTimer()
			history.Add(s)
			h := history.Advise(advisor.Update(w, s.VMs), s.VMs, nil)
			h.Headroom()
			h.Sizes()
			h.Shortages()
		}
	})
	b.Run("Save", func(b *testing.B) {
		var saved bytes.Buffer
		for b.Loop() {
			saved.Reset()
			if err := history.Save(&saved); err != nil {
				b.Fatal(err)
			}
		}
		b.ReportMetric(float64(saved.Len()), "bytes")
	})
	q := Question{Service: "shop/browse", WorkloadFactor: 2}
	for name, ask := range map[string]func() error{
		"WhatIf":    func() error { _, err := h.WhatIf(q); return err },
		"Curve":     func() error { _, err := h.Curve(q); return err },
		"Recommend": func() error { _, err := h.Recommend(""); return err },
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

// BenchmarkMonth sizes a small host from 30 days of intervals.
func BenchmarkMonth(b *testing.B) {
	host := sim.New(sim.Options{VMs: 3, Services: 4})
	samples := make([]series.Sample, dayRows)
	for i := range samples {
		samples[i] = host.Step()
	}
	day, month := series.BlockOf(samples...), series.Block{Columns: map[series.Name][]float64{}}
	for d := range 30 {
		for _, t := range day.Times {
			month.Times = append(month.Times, t.AddDate(0, 0, d))
		}
		for name, values := range day.Columns {
			month.Columns[name] = append(month.Columns[name], values...)
		}
	}
	for b.Loop() {
		if _, err := Assess(month, 30*time.Second, host.VMs(), nil).Recommend(""); err != nil {
			b.Fatal(err)
		}
	}
}
