package engine

import (
	"math"
	"testing"

	"qosd/internal/snapshot"
	"qosd/series"
)

func TestARestartPredictsFromItsFirstInterval(t *testing.T) {
	samples := shop(110, nil)
	old := newEngine(t, Options{})
	before := follow(old, samples[:100], latency)[99]
	saved, err := old.State()
	if err != nil {
		t.Fatal(err)
	}
	e := newEngine(t, Options{})
	if err := e.Restore(saved); err != nil {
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
	saved, _ := old.State()
	e := newEngine(t, latencyOnly())
	if e.Restore(saved[:len(saved)/2]) == nil {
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
