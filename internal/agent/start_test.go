package agent

import (
	"log/slog"
	"testing"

	"qosd/internal/config"
	"qosd/internal/sim"
	"qosd/series"
	"qosd/store"
)

// BenchmarkRestart takes the models from a day's store of the reference host to their first answers.
func BenchmarkRestart(b *testing.B) {
	st := must(store.Open(b.TempDir(), store.Limits{}))
	defer st.Close()
	host, c := sim.New(sim.Options{VMs: 20, Services: 26}), config.Default()
	must(st.Import(func(yield func(series.Sample, error) bool) {
		for range 2880 {
			if !yield(host.Step(), nil) {
				return
			}
		}
	}, 0))
	if err := Warm(b.Context(), c, st, slog.Default()); err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		restart(b, c, st)
	}
}

// BenchmarkAnswersOnDisk finds the room that answers take. Give it -benchtime=20x, so that the file has few free pages.
func BenchmarkAnswersOnDisk(b *testing.B) {
	const intervals = 144
	st, host := openStore(b, b.TempDir()), sim.New(sim.Options{VMs: 4, Services: 26})
	m := must(newModels(config.Default(), st, nil, slog.Default()))
	var found []store.Findings
	targets := 0
	for i := range 3 * intervals {
		s := host.Step()
		in := st.Prepare(s)
		answers := m.step(s)
		if m.monitor.Train(); i >= 2*intervals {
			found, targets = append(found, m.record.findings(in, answers, nil)), len(answers.Targets)
		}
	}
	for b.Loop() {
		check(b, st.Record(found...))
	}
	b.ReportMetric(float64(st.Stats().FileBytes)/float64(b.N*intervals*targets), "bytes/QoS/interval")
}
