package incident

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"qosd/series"
)

// Live is what the daemon knows of an interval besides its measurements.
type Live struct {
	Verdicts Verdicts
	Sources  []series.Source
}

// learning gives the verdicts of an engine that can judge nothing yet.
func learning(h Host) func(time.Time) Verdicts {
	verdicts := Verdicts{}
	for _, name := range h.Window.Names() {
		verdicts[name] = Verdict{Learning: true}
	}
	return func(time.Time) Verdicts { return verdicts }
}

// follow steps a tracker through some rows of a history, as the daemon would. It
// returns the incidents, and the row at which each was first seen.
func follow(tracker *Tracker, b series.Block, vms []series.VM, from, to int, live func(row int) Live) (all []Incident, seen map[string]int) {
	h := hostOf(b, vms)
	h.Window, seen = series.NewWindow(b.Len()), map[string]int{}
	h.Window.AppendBlock(b.Slice(0, from))
	for row := from; row < to; row++ {
		h.Window.AppendBlock(b.Slice(row, row+1))
		var found []Incident
		if live == nil {
			found = tracker.Load(h, learning(h))
		} else {
			found = tracker.Step(h, func(time.Time) Verdicts { return live(row).Verdicts }, live(row).Sources)
		}
		for _, in := range found {
			if _, ok := seen[in.ID]; !ok {
				seen[in.ID] = row
			}
		}
		all = Update(all, found...)
	}
	return all, seen
}

func excused(int) Live { return Live{} }

func only(t *testing.T, all []Incident) Incident {
	t.Helper()
	if len(all) != 1 {
		var got strings.Builder
		for _, in := range all {
			fmt.Fprintf(&got, "\n%v to %v: %s", in.Start, in.Last, in.Summary)
		}
		t.Fatalf("%d incidents:%s", len(all), &got)
	}
	return all[0]
}

func TestAFaultGivesOneIncidentWithinThreeIntervals(t *testing.T) {
	for i, f := range faults() {
		t.Run(f.name, func(t *testing.T) {
			b, tracker := f.history(uint64(i), 100, 60, 80), new(Tracker)
			early, _ := follow(tracker, b, f.vms, 0, 63, nil)
			checkCause(t, only(t, early).Causes, f.vm, f.kind, f.says)
			late, _ := follow(tracker, b, f.vms, 63, 100, nil)
			in := only(t, late)
			checkCause(t, in.Causes, f.vm, f.kind, f.says)
			if in.ID != early[0].ID || !in.Start.Equal(timeOf(60)) || in.Open() || !in.End.Equal(timeOf(79)) {
				t.Errorf("%s from %v to %v, which began as %s", in.ID, in.Start, in.End, early[0].ID)
			}
			t.Log(in.Services, in.Summary)
		})
	}
}

func withObjectives(objectives ...series.Objective) []series.VM {
	return []series.VM{{Name: "shop", Objectives: objectives}}
}

func TestChanceOpensNone(t *testing.T) {
	// A quiet service fails one request now and then, and the engine flags lone intervals.
	quiet := calm().with(values{"shop/home/workload": 0.5, "shop/home/throughput": 0.5})
	failing := quiet.with(values{"shop/home/availability": 14.0 / 15, "shop/cart/response_time": 0.1})
	b := record(1, 1000, func(row int) values {
		if row%7 == 0 || row%49 == 1 {
			return failing
		}
		return quiet
	})
	all, _ := follow(new(Tracker), b, withObjectives(series.Objective{Metric: series.Availability, Threshold: 0.99}), 0, 1000, func(row int) Live {
		if row%7 == 0 {
			return Live{Verdicts: Verdicts{"shop/cart/response_time": {Anomaly: true, Baseline: 0.06}}}
		}
		return Live{}
	})
	if len(all) > 0 {
		t.Errorf("got %+v", all)
	}
}

func TestWhatTheEngineExcusesOpensOnlyIfUsersOrResourcesSayOtherwise(t *testing.T) {
	for _, c := range []struct {
		name string
		bad  values
		vms  []series.VM
		want Reason
	}{
		{"a known job", slowShop(4).with(values{"shop/disk_read": 9e7}), nil, ""},
		{"a busy VM that keeps up", values{"shop/cpu": 1.9, "batch/cpu": 4}, nil, ""},
		{"a missed objective", slowShop(4), withObjectives(series.Objective{Metric: series.ResponseTimeP99, Threshold: 0.4}), Missed},
		{"a percentile past the histogram", values{"shop/cart/response_time_p99": math.NaN(), "shop/cart/response_time_p99_at_least": 10}, withObjectives(series.Objective{Metric: series.ResponseTimeP99, Threshold: 0.4}), Missed},
		{"a saturated VM", slowShop(4).with(values{"shop/cpu": 1.95}), nil, Starved},
		{"a saturated callee", slowShop(4).with(values{"db/cpu": 1.95}), callers(), Starved},
	} {
		t.Run(c.name, func(t *testing.T) {
			all, _ := follow(new(Tracker), record(1, 70, except(calm(), c.bad, 40, 60)), c.vms, 0, 70, excused)
			if c.want == "" && len(all) > 0 || c.want != "" && only(t, all).Symptoms[0].Reason != c.want {
				t.Errorf("want %q, got %+v", c.want, all)
			}
		})
	}
}

func TestAnAnomalyHasItsValuesAndRequests(t *testing.T) {
	b := record(1, 70, except(calm(), values{"shop/cart/response_time": 0.12, "shop/cart/availability": 0.9}, 40, 60))
	all, seen := follow(new(Tracker), b, nil, 0, 70, func(row int) Live {
		if row < 40 || row >= 60 {
			return Live{}
		}
		return Live{Verdicts: Verdicts{"shop/cart/response_time": {Anomaly: true, Baseline: 0.06}}}
	})
	in := only(t, all)
	near := func(got, want float64) bool { return math.Abs(got/want-1) < 0.05 }
	s := in.Symptoms[0]
	if seen[in.ID] != 41 || s.Reason != Anomaly || !near(*s.Usual, 0.06) || !near(*s.Worst, slices.Max(b.Columns[s.Series])) ||
		!near(in.Requests, 20*30*20) || !near(in.Failed, in.Requests/10) || !slices.Equal(in.Services, []string{"shop/cart"}) {
		t.Errorf("seen at row %d: %+v, usually %v and at worst %v", seen[in.ID], in, *s.Usual, *s.Worst)
	}
}

func TestANearlyIdleServiceStaysInOneIncident(t *testing.T) {
	idle := calm().with(values{"shop/home/workload": 0, "shop/home/throughput": 0, "shop/home/response_time": math.NaN(), "shop/home/availability": math.NaN()})
	b := record(1, 260, func(row int) values {
		switch {
		case row%6 != 0:
			return idle
		case row >= 120 && row < 240:
			return idle.with(values{"shop/home/workload": 1.0 / 30, "shop/home/response_time": 3})
		}
		return idle.with(values{"shop/home/workload": 1.0 / 30, "shop/home/response_time": 0.03})
	})
	all, _ := follow(new(Tracker), b, withObjectives(series.Objective{Metric: series.ResponseTime, Threshold: 0.2}), 0, 260, excused)
	if in := only(t, all); in.Open() || !in.End.Equal(timeOf(234)) {
		t.Errorf("it ends at %v", in.End)
	}
}

func TestSilenceNeedsASourceThatIsDown(t *testing.T) {
	gone := without(func(name series.Name) bool { return name.Owner() == "blog/post" })
	b := record(1, 50, except(calm(), gone, 30, 50))
	// Without a source that is down, the endpoint was taken out of the configuration.
	for _, up := range []bool{true, false} {
		all, _ := follow(new(Tracker), b, nil, 0, 50, func(row int) Live {
			return Live{Sources: []series.Source{{Kind: "jolokia", VM: "blog", Up: up || row < 30}}}
		})
		if up && len(all) > 0 || !up && (only(t, all).Symptoms[0].Reason != Silent || !all[0].Open() || !(all[0].Requests > 5000)) {
			t.Errorf("up %v: %+v", up, all)
		}
	}
}

func TestUnrelatedFaultsStayApart(t *testing.T) {
	first := except(calm(), slowShop(6).with(values{"shop/cpu": 1.95}), 30, 100)
	b := record(1, 110, func(row int) values {
		return except(first(row), values{"blog/post/response_time": 0.4, "blog/disk_latency": 0.2}, 60, 70)(row)
	})
	all, _ := follow(new(Tracker), b, nil, 0, 110, nil)
	if len(all) != 2 {
		t.Fatalf("got %+v", all)
	}
	checkCause(t, all[0].Causes, "shop", CPU, "")
	checkCause(t, all[1].Causes, "blog", Disk, "")
}

func TestALaterVictimOfTheSameCauseJoins(t *testing.T) {
	first := except(calm(), slowShop(5).with(values{"batch/cpu": 3.1, "shop/steal": 0.5, "@host/cpu": 5.2}), 60, 110)
	b := record(1, 120, func(row int) values {
		return except(first(row), values{"blog/post/response_time": 0.3, "blog/steal": 0.4}, 90, 110)(row)
	})
	all, _ := follow(new(Tracker), b, nil, 0, 120, nil)
	if in := only(t, all); !slices.Equal(in.Services, []string{"blog/post", "shop/cart", "shop/home"}) {
		t.Errorf("got %v", in.Services)
	}
}

func TestARestartChangesNothing(t *testing.T) {
	// It lasts until the baseline of a new tracker would hold nothing else.
	b := record(1, 330, except(calm(), slowShop(5).with(values{"batch/cpu": 3.1, "shop/steal": 0.5, "@host/cpu": 5.2}), 40, 300))
	whole, _ := follow(new(Tracker), b, nil, 0, 330, excused)
	before, _ := follow(new(Tracker), b, nil, 0, 250, excused)
	data, err := only(t, before).Encode()
	if err != nil {
		t.Fatal(err)
	}
	stored, err := Decode(data)
	if err != nil {
		t.Fatal(err)
	}
	tracker := new(Tracker)
	tracker.Resume([]Incident{stored})
	after, _ := follow(tracker, b, nil, 200, 330, excused) // the last intervals are stepped again
	if diff := cmp.Diff(whole, after); diff != "" {
		t.Error(diff)
	}
}

func TestEncodingIsBounded(t *testing.T) {
	in := Incident{ID: "a", Start: timeOf(0), Causes: []Cause{{VM: "shop"}}}
	for i := range 5000 {
		in.Services = append(in.Services, fmt.Sprintf("shop/%0200d", i))
	}
	data, err := in.Encode()
	back, _ := Decode(data)
	if err != nil || len(data) > MaxEncoded || back.Cause().VM != "shop" || len(back.Services) == 0 {
		t.Errorf("%d bytes: %v", len(data), err)
	}
	if _, err := Decode([]byte("{}")); err == nil {
		t.Error("an incident without an id was read")
	}
}
