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
