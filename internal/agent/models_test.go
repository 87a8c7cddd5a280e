package agent

import (
	"log/slog"
	"os"
	"slices"
	"testing"
	"time"

	"qosd/internal/config"
	"qosd/internal/snapshot"
	"qosd/series"
	"qosd/store"
)

// The first version wrote the file, by importing 60 intervals of examples/lowload.csv. It must never be written again.
func TestTheFirstVersionsModelsAreRelearned(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata/state1")); err != nil {
		t.Fatal(err)
	}
	st := must(store.Open(dir, store.Limits{}))
	defer st.Close()
	m := must(newModels(config.Default(), nil, slog.Default()))
	m.restoreFrom(st)
	var answers []*snapshot.Snapshot
	err := m.warm(t.Context(), m.load(t.Context(), st, func(series.Block) {}), func(s *snapshot.Snapshot) { answers = append(answers, s) })
	if err != nil || len(answers) != 60 {
		t.Fatalf("%d intervals were learned from again: %v", len(answers), err)
	}
	targets := answers[59].Targets
	home := targets[slices.IndexFunc(targets, func(t snapshot.Target) bool { return t.Name == "web/shop/home/response_time" })]
	if home.State != snapshot.Ready || home.Intervals != 60 {
		t.Errorf("the record is lost: %+v", home)
	}
	for _, model := range []string{"s-armax", "s-ann"} {
		near := func(r snapshot.Record) bool {
			return r.Model == model && r.Value > home.Actual/2 && r.Value < 2*home.Actual && r.SMAPE > 0
		}
		if !slices.ContainsFunc(home.Expected.Models, near) {
			t.Errorf("%s does not expect about %v: %+v", model, home.Actual, home.Expected.Models)
		}
	}
}

func TestWarmingTakesTheLatestIntervalsThatAreNew(t *testing.T) {
	var samples []series.Sample
	for i := range 10 {
		samples = append(samples, series.Sample{Time: time.Unix(int64(i), 0), Values: map[series.Name]float64{"a/cpu": float64(i)}})
	}
	whole := series.BlockOf(samples...)
	read := func(each func(series.Block)) {
		each(whole.Slice(0, 4))
		each(whole.Slice(4, 9))
		each(whole.Slice(9, 10))
	}
	values := func(blocks []series.Block) (all []float64) {
		for _, b := range blocks {
			all = append(all, b.Columns["a/cpu"]...)
		}
		return all
	}
	for _, c := range []struct {
		name                 string
		seen, budget, latest int
	}{
		{"all are new", -1, 100 * leastValues, 10},
		{"the budget ends in an earlier block", -1, 5 * leastValues, 5},
		{"no budget still answers for the last", -1, 0, 1},
		{"some were seen", 3, 100 * leastValues, 6},
		{"all but the last were seen", 8, 100 * leastValues, 1},
		{"all were seen", 9, 100 * leastValues, 1},
	} {
		m := models{through: time.Unix(int64(c.seen), 0), budget: c.budget}
		var earlier []series.Block
		latest := m.divide(read, func(b series.Block) { earlier = append(earlier, b) })
		if got := values(latest); len(got) != c.latest || !slices.Equal(append(values(earlier), got...), whole.Columns["a/cpu"]) {
			t.Errorf("%s: got %v and then %v, want the last %d apart", c.name, values(earlier), got, c.latest)
		}
	}
}
