package engine

import (
	"bytes"
	"math"
	"slices"
	"testing"
	"time"

	"qosd/internal/snapshot"
	"qosd/series"
)

func TestARestartPredictsFromItsFirstInterval(t *testing.T) {
	samples := shop(110, nil)
	old := newEngine(t, Options{})
	before := follow(old, samples[:100], latency)[99]
	saved := save(t, old)
	e := newEngine(t, Options{})
	if err := e.Restore(bytes.NewReader(saved)); err != nil {
		t.Fatal(err)
	}
	e.Load(series.BlockOf(samples[:99]...))
	after := follow(e, samples[99:], latency)
	if first := after[0]; first.State != snapshot.Ready || first.Intervals != 100 || len(first.Drivers) != len(before.Drivers) ||
		!(math.Abs(first.Outlook[0].Value/before.Outlook[0].Value-1) < 0.15) {
		t.Errorf("before the restart: %+v\nafter: %+v", before, first)
	}
	if after[1].Expected.SMAPE != after[0].Expected.SMAPE {
		t.Error("an interval that the models had seen was scored again")
	}
	if got := expectedError(after[1:]); !(got < 0.04) {
		t.Errorf("SMAPE after the restart is %v", got)
	}
}

func TestDamagedStateCostsOnlyRelearning(t *testing.T) {
	samples := shop(40, nil)
	old := newEngine(t, latencyOnly())
	play(old, samples[:30])
	saved := save(t, old)
	e := newEngine(t, latencyOnly())
	if e.Restore(bytes.NewReader(saved[:len(saved)/2])) == nil {
		t.Error("half a state was accepted")
	}
	e.Load(series.BlockOf(samples[:39]...))
	if first := follow(e, samples[39:], latency)[0]; math.IsNaN(first.Expected.Value) || math.IsNaN(first.Outlook[0].Value) {
		t.Errorf("from the history alone: %+v", first)
	}
}

func TestARenamedVMKeepsItsModels(t *testing.T) {
	samples := shop(70, nil)
	e := newEngine(t, latencyOnly())
	play(e, samples[:60])
	e.RenameVM("app", "web")
	for i := range samples {
		renamed := values{}
		for name, v := range samples[i].Values {
			if name.VM() == "app" {
				name = name.WithVM("web")
			}
			renamed[name] = v
		}
		samples[i].Values = renamed
	}
	after := follow(e, samples[60:], series.Name("web/shop/response_time"))
	if first := after[0]; first.Intervals != 61 || first.Drivers[0].Primitive.VM() != "web" || !(expectedError(after) < 0.04) {
		t.Errorf("SMAPE is %v after %+v", expectedError(after), first)
	}
}

// restart saves an engine, and gives another that state and the history so far but for its last interval.
func restart(t *testing.T, old *Engine, o Options, history []series.Sample) *Engine {
	t.Helper()
	saved := save(t, old)
	e := newEngine(t, o)
	if err := e.Restore(bytes.NewReader(saved)); err != nil {
		t.Fatal(err)
	}
	e.Load(series.BlockOf(history[:len(history)-1]...))
	return e
}

func TestARestartInAFaultKeepsTheFlagAndTheBaseline(t *testing.T) {
	samples := serve(260, func(i int, s *setting) {
		if within(i, 100, 140) {
			s.work = 1.8
		}
	})
	for name, start := range map[string]func() *Engine{
		"with the latest state": func() *Engine {
			old := newEngine(t, judging())
			play(old, samples[:200])
			return restart(t, old, judging(), samples[:200])
		},
		"with a state from before the fault": func() *Engine {
			old := newEngine(t, judging())
			play(old, samples[:90])
			return restart(t, old, judging(), samples[:200])
		},
		"from the history alone": func() *Engine {
			e := newEngine(t, judging())
			e.Load(series.BlockOf(samples[:199]...))
			return e
		},
	} {
		history := follow(start(), samples[199:], latency)
		if got := flags(history[:40]); got != 40 || !(history[0].Expected.Value < 0.8) || !(history[39].Expected.Value < 0.8) {
			t.Errorf("%s: %d of 40 intervals are flagged, and %v is expected", name, got, history[39].Expected.Value)
		}
		if after := history[45:]; flags(after) > 0 || !(expectedError(after) < 0.05) {
			t.Errorf("%s: afterwards SMAPE is %v, with %d flags", name, expectedError(after), flags(after))
		}
	}
}

func TestJobsAndSeasonsAreRebuiltFromMoreHistoryThanTheWindowHolds(t *testing.T) {
	const week, weekly = 7 * day, 3 * 7 * day
	samples := serve(weekly+2*hour-3, func(i int, s *setting) {
		if s.requests, s.work = 15, 0.05; within(i%week, 2*hour, 6*hour) {
			s.requests = 60
		}
		backup(s, within(i%day, 10, 10))
	})
	e := newEngine(t, judging())
	e.Load(series.BlockOf(samples[:weekly]...))
	all := play(e, samples[weekly:])
	if first := all[0].Targets[1]; first.State != snapshot.Ready || !(first.Expected.High < 2*first.Expected.Value) {
		t.Errorf("the first answer is %+v", first)
	}
	for i, s := range all {
		if s.Targets[1].Anomaly {
			t.Errorf("%s is flagged at %d", s.Targets[1].Name, i)
		}
	}
	if ahead := e.loads["app/shop/workload"].ahead; !(ahead[3] > 1.5*ahead[0]) {
		t.Errorf("just before the weekly peak, the load is forecast as %v", ahead)
	}
}

func TestAnotherIntervalRebuildsTheModelsOverTheSameTime(t *testing.T) {
	samples := serve(day, func(int, *setting) {})
	old := newEngine(t, judging())
	play(old, samples[:20])
	saved := save(t, old)
	o := judging()
	o.Interval = 5 * step
	e := newEngine(t, o)
	if e.Restore(bytes.NewReader(saved)) == nil {
		t.Error("models of another interval were accepted")
	}
	e.Load(series.BlockOf(samples...))
	w := e.Window()
	if span := w.Time(w.Len() - 1).Sub(w.Time(0)); span < 23*time.Hour || e.targets["app/shop/throughput"].metric.Transform.Unit != 1/o.Interval.Seconds() {
		t.Errorf("the window spans %v in %d rows", span, w.Len())
	}
}

func TestAModelsRecordIsKeptByItsName(t *testing.T) {
	samples := shop(60, nil)
	old := newEngine(t, latencyOnly())
	record := func(a snapshot.Answer) float64 {
		return float64(a.Models[slices.IndexFunc(a.Models, func(m snapshot.Record) bool { return m.Model.String() == "short-average" })].SMAPE)
	}
	want := record(follow(old, samples, latency)[59].Expected)
	o := latencyOnly()
	o.Model = "short-average"
	if got := record(follow(restart(t, old, o, samples), samples[59:], latency)[0].Expected); !(math.Abs(got/want-1) < 0.1) {
		t.Errorf("its SMAPE was %v, and is %v", want, got)
	}
}

func TestABaselineOutlastsALongTimeWithoutRequests(t *testing.T) {
	samples := serve(260, func(i int, s *setting) {
		if within(i, 100, 150) {
			s.requests = 1e-9
		} else if i >= 250 {
			s.wait = 5
		}
	})
	o := judging()
	o.History = 64 * step
	if got := flags(follow(newEngine(t, o), samples, latency)[251:]); got != 9 {
		t.Errorf("%d of 9 intervals are flagged", got)
	}
}

func save(t *testing.T, e *Engine) []byte {
	t.Helper()
	var out bytes.Buffer
	if err := e.Save(&out); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}
