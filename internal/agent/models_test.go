package agent

import (
	"crypto/sha256"
	"fmt"
	"log/slog"
	"math"
	"os"
	"slices"
	"testing"
	"time"

	"qosd/internal/config"
	"qosd/internal/snapshot"
	"qosd/series"
	"qosd/store"
)

func openStore(t testing.TB, dir string) *store.Store {
	st := must(store.Open(dir, store.Limits{}))
	t.Cleanup(func() { st.Close() })
	return st
}

func importInto(st *store.Store, samples []series.Sample) {
	must(st.Import(func(yield func(series.Sample, error) bool) {
		for _, s := range samples {
			if !yield(s, nil) {
				return
			}
		}
	}, 0))
}

// restart does what a daemon's start does, and saves the state that results.
func restart(t testing.TB, c *config.Config, st *store.Store) (plan, *snapshot.Snapshot) {
	t.Helper()
	m := must(newModels(c, st, nil, slog.New(slog.DiscardHandler)))
	m.restore(st.State())
	m.resume(t.Context())
	p := m.plan(startEffort())
	latest, found, err := m.catchUp(t.Context(), startEffort())
	check(t, err)
	check(t, st.Record(found...))
	check(t, st.SaveState(must(m.packedState())))
	return p, latest
}

// Released versions wrote these files, models included. They must never be written again.
func TestStoresOfReleasedVersionsOpenWhole(t *testing.T) {
	for _, c := range []struct {
		dir    string
		target series.Name
		export string // the digest of what that version exports
	}{
		{"state1", "web/shop/home/response_time", "d557917b6ff2e8ee3c3c3a6b7d026b13c237ace33e1c72b4b97d113459619ca2"},
		{"d19f1a5", "shop/browse/response_time", "3712f67175dee99b13690423b858c810e8d6a805e3073c134030af3cff95c1c1"},
	} {
		dir := t.TempDir()
		check(t, os.CopyFS(dir, os.DirFS("testdata/"+c.dir)))
		st := openStore(t, dir)
		check(t, st.Shrink())
		_, latest := restart(t, config.Default(), st)
		digest := sha256.New()
		check(t, st.Export(t.Context(), digest, time.Time{}, time.Time{}))
		if got := fmt.Sprintf("%x", digest.Sum(nil)); got != c.export || st.Salvaged() != nil {
			t.Errorf("%s: the history has the digest %s; salvage %v", c.dir, got, st.Salvaged())
		}
		got := latest.Targets[slices.IndexFunc(latest.Targets, func(t snapshot.Target) bool { return t.Name == c.target })]
		if got.State != snapshot.Ready || !(math.Abs(math.Log2(got.Expected.Value/got.Actual)) < 1) {
			t.Errorf("%s: the models were not rebuilt: %+v", c.dir, got)
		}
	}
}

func TestOnlyStateThatNoLongerFitsIsRebuiltFromAllTheHistory(t *testing.T) {
	const rows, short = 600, "training: {history: 1h}\n"
	st := openStore(t, t.TempDir())
	importInto(st, steady(web1(), 0.25, time.Now(), rows))
	for _, c := range []struct {
		name, config string
		whole        bool
		requests     float64 // in the error budget
	}{
		{"no state", short, true, 0},
		{"an ordinary restart", short, false, 0},
		{"a new objective", short + "objectives: {response_time: 1s}", true, rows * 300},
		{"another restart", short + "objectives: {response_time: 1s}", false, rows * 300},
		{"a new interval", short + "interval: 20s\nobjectives: {response_time: 1s}", true, rows * 300},
	} {
		p, latest := restart(t, must(config.Parse([]byte(c.config), "")), st)
		if whole := p.read >= rows; whole != c.whole || !whole && p.answer != 1 {
			t.Errorf("%s: the plan is %+v", c.name, p)
		}
		requests := 0.0
		for _, b := range latest.Budgets {
			requests += b.Requests
		}
		if !(math.Abs(requests-c.requests) <= 0.1*c.requests) {
			t.Errorf("%s: %v requests are counted, want %v", c.name, requests, c.requests)
		}
	}
}

func TestImportedHistoryCountsThoughTheModelsHavePassedIt(t *testing.T) {
	st, c := openStore(t, t.TempDir()), must(config.Parse([]byte("training: {history: 1h}\nobjectives: {response_time: 1s}"), ""))
	samples := steady(web1(), 0.25, time.Now(), 400)
	importInto(st, samples[380:])
	restart(t, c, st)
	importInto(st, samples[:380])
	check(t, Warm(t.Context(), c, st, slog.Default()))
	if _, latest := restart(t, c, st); len(latest.Budgets) != 1 || latest.Budgets[0].Requests != 400*300 {
		t.Errorf("the budgets are %+v", latest.Budgets)
	}
}

func TestEveryIntervalThatACrashLeftUnsavedIsAnsweredFor(t *testing.T) {
	st, samples := openStore(t, t.TempDir()), steady(web1(), 0.25, time.Now(), 10+saveEvery)
	for _, s := range samples {
		for i := range 1000 {
			s.Values[series.Join("web", "", fmt.Sprint("gauge", i))] = 1
		}
	}
	importInto(st, samples[:10])
	restart(t, config.Default(), st)
	importInto(st, samples[10:])
	if p, _ := restart(t, config.Default(), st); p.answer != saveEvery+1 || p.trainEvery == 1 {
		t.Errorf("the plan is %+v", p)
	}
	answered := 0
	check(t, st.Tracks(t.Context(), []series.Name{"web/cart/response_time"}, samples[10].Time, time.Time{}, func(track store.Track) error {
		for _, p := range track.Points {
			if math.Abs(p.Forecast.Value-0.25) < 0.01 {
				answered++
			}
		}
		return nil
	}))
	if answered != saveEvery {
		t.Errorf("%d intervals have their answers stored", answered)
	}
}
