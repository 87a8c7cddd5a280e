package monitor

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"qosd/internal/engine"
	"qosd/internal/incident"
	"qosd/internal/sim"
	"qosd/series"
)

func newMonitor(t *testing.T, host *sim.Host) *Monitor {
	t.Helper()
	vms := host.VMs()
	m, err := New(Options{Describe: func(name string) series.VM {
		if i := slices.IndexFunc(vms, func(vm series.VM) bool { return vm.Name == name }); i >= 0 {
			return vms[i]
		}
		return series.VM{Name: name}
	}})
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func simulate(host *sim.Host, intervals int) (samples []series.Sample) {
	for range intervals {
		samples = append(samples, host.Step())
	}
	return samples
}

func TestLoadedHistoryHasEachStagedFault(t *testing.T) {
	start := time.Date(2024, 1, 1, 3, 0, 0, 0, time.UTC)
	const faults = 14
	host := sim.New(sim.Options{Start: start, Faults: start.Add(time.Hour)})
	m := newMonitor(t, host)
	var found []incident.Incident
	for range faults {
		found = incident.Update(found, m.Load(series.BlockOf(simulate(host, int(sim.FaultEvery/(30*time.Second)))...))...)
	}
	for _, in := range found {
		fault, staged := host.Fault(in.Start)
		if cause := in.Cause(); !staged || cause.VM != fault.VM || string(cause.Kind) != fault.Kind || in.Open() {
			t.Errorf("at %v, want %s, %s: %s %s", in.Start, fault.VM, fault.Kind, in.Summary, cause.Text)
		}
	}
	if len(found) != faults {
		t.Errorf("%d incidents for %d faults", len(found), faults)
	}
}

func TestABackupStopsBeingAnIncidentWhetherLoadedOrLive(t *testing.T) {
	const period, runs = 240, 5
	random := rand.New(rand.NewPCG(1, 2))
	var history []series.Sample
	for row := range period * runs {
		levels := map[series.Name]float64{"app/shop/workload": 10, "app/shop/response_time": 0.05, "app/cpu": 0.5, "app/disk_read": 1e5, "app/disk_latency": 0.002}
		if phase := row % period; 180 <= phase && phase < 200 {
			levels = map[series.Name]float64{"app/shop/workload": 10, "app/shop/response_time": 0.3, "app/cpu": 1.4, "app/disk_read": 9e7, "app/disk_latency": 0.07}
		}
		for _, name := range slices.Sorted(maps.Keys(levels)) {
			levels[name] *= 0.95 + random.Float64()/10
		}
		levels["app/cpu_limit"] = 2
		history = append(history, series.Sample{Time: time.Unix(1_767_571_200+30*int64(row), 0), Values: levels})
	}
	for _, loaded := range []bool{true, false} {
		m, err := New(Options{Engine: engine.Options{VerdictsOnly: true}})
		if err != nil {
			t.Fatal(err)
		}
		var found []incident.Incident
		if loaded {
			found = m.Load(series.BlockOf(history...))
		} else {
			for _, s := range history {
				found = incident.Update(found, m.Step(s).Incidents...)
			}
		}
		if len(found) != 3 || !found[2].Start.Equal(history[2*period+180].Time) {
			t.Errorf("loaded %v: want the first three runs, got %+v", loaded, found)
		}
	}
}

func TestAnOpenIncidentOutlivesARestartAndARenaming(t *testing.T) {
	start := time.Date(2024, 1, 1, 12, 0, 0, 0, time.UTC)
	host := sim.New(sim.Options{VMs: 1, Services: 2, Start: start, Faults: start.Add(15 * time.Minute)})
	history, before := simulate(host, 35), newMonitor(t, host)
	var open []incident.Incident
	for _, s := range history {
		open = before.Step(s).Incidents
	}
	state, err := saved(before)
	if err != nil || len(open) != 1 {
		t.Fatalf("%+v, %v", open, err)
	}
	after := newMonitor(t, host)
	if err := after.Restore(state); err != nil {
		t.Fatal(err)
	}
	after.Load(series.BlockOf(history...))
	after.RenameVM("shop", "store")
	next := host.Step()
	renamed := series.Sample{Time: next.Time, Values: map[series.Name]float64{}}
	for name, v := range next.Values {
		if name.VM() == "shop" {
			name = name.WithVM("store")
		}
		renamed.Values[name] = v
	}
	got := after.Step(renamed).Incidents
	if len(got) != 1 || got[0].ID != open[0].ID || !got[0].Last.Equal(next.Time) || !got[0].Affects("store/browse") || got[0].Affects("shop/browse") {
		t.Errorf("before: %+v\nafter: %+v", open, got)
	}
}
