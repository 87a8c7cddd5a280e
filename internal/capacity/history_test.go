package capacity

import (
	"bytes"
	"encoding/json"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"qosd/series"
)

const (
	aMonday  = 1767571200
	gibibyte = 1 << 30
)

// recording returns some days of intervals from a Monday. The function gives the values at a time, in days.
func recording(days float64, interval time.Duration, at func(day float64) values) series.Block {
	var samples []series.Sample
	for t := interval; t.Hours() <= 24*days; t += interval {
		samples = append(samples, series.Sample{Time: time.Unix(aMonday, 0).Add(t), Values: at(t.Hours() / 24)})
	}
	return series.BlockOf(samples...)
}

// serving returns the series of a VM whose requests need 40 ms of CPU and wait 30 ms.
func serving(rate, vCPUs float64) values {
	cpu := 0.04 * rate
	return values{
		"app/cpu": cpu, "app/cpu_limit": vCPUs, "app/web/workload": rate,
		"app/web/response_time": 0.03 + 0.04/(1-math.Pow(cpu/vCPUs, vCPUs)),
	}
}

// week is the share of the weekly peak at a time, in days from a Monday.
func week(day float64) float64 {
	share := 0.6 - 0.4*math.Cos(2*math.Pi*day)
	if int(day)%7 > 4 {
		return share / 4
	}
	return share
}

func recommendation(t *testing.T, b series.Block, vms []series.VM, q SizeQuestion) Recommendation {
	t.Helper()
	q.VM = "app"
	all, err := Assess(b, b.Times[1].Sub(b.Times[0]), vms, series.Declared{"score": series.HigherIsWorse, "frames": series.LowerIsWorse}).RecommendFor(q)
	if err != nil {
		t.Fatal(err)
	}
	return all[0]
}

func TestOnASundayAdviceRestsOnTheWeekdays(t *testing.T) {
	const interval = 5 * time.Minute
	b, vms := recording(7, interval, func(day float64) values { return serving(100*week(day), 12) }), withObjective(0.2)
	history, w := NewHistory(interval, 30*24*time.Hour), series.NewWindow(288)
	history.AddBlock(b)
	w.AppendBlock(b)
	h := history.Advise(NewAdvisor().Update(w, vms), vms, nil)
	r := h.Sizes()[0]
	if r.Recommended.VCPUs != 5 || r.Basis.Peak.Weekday() > time.Friday || r.Basis.To.Sub(r.Basis.From) != 7*24*time.Hour {
		t.Errorf("got %+v", r)
	}
	near(t, "the peak", r.Basis.PeakCPU, 4, 0.01)
	whole := h.Headroom()[0]
	near(t, "the weekly peak", whole.Peak.Workload, 100, 0.02)
	near(t, "headroom at it", whole.Peak.Factor, whole.MaxWorkload/100, 0.03)
}

func TestHistoryIsTheSameHoweverItIsFed(t *testing.T) {
	const interval = 5 * time.Minute
	random := rand.New(rand.NewPCG(1, 1))
	b := recording(3, interval, func(day float64) values { return serving(100*week(day)*(0.5+random.Float64()), 12) })
	whole, parts := NewHistory(interval, 0), NewHistory(interval, 0)
	whole.AddBlock(b)
	parts.AddBlock(b.Slice(0, 300))
	var out bytes.Buffer
	err := parts.Save(&out)
	half := bytes.NewReader(out.Bytes()[:out.Len()/2])
	if parts = NewHistory(interval, 0); err != nil || parts.Restore(&out) != nil || parts.Restore(half) == nil {
		t.Fatal("a saved history must be read, and half of one refused:", err)
	}
	earlier := parts.Advise(nil, nil, nil)
	before, _ := earlier.Recommend("")
	for s := range b.Slice(200, b.Len()).Samples() {
		parts.Add(s)
	}
	sizes := func(h *Host) []Recommendation { all, _ := h.Recommend(""); return all }
	if diff := cmp.Diff(sizes(whole.Advise(nil, nil, nil)), sizes(parts.Advise(nil, nil, nil))); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(before, sizes(earlier)); diff != "" {
		t.Error("a published host changed:", diff)
	}
	if parts.RenameVM("app", "shop"); sizes(parts.Advise(nil, nil, nil))[0].VM != "shop" {
		t.Error("a rename was not followed")
	}
}

func TestTheWeeklyPeakDoesNotDependOnWhereTheHistoryBegins(t *testing.T) {
	const interval = 5 * time.Minute
	b := recording(2, interval, func(day float64) values {
		if minute := math.Round(day * 1440); minute > 2160 && minute <= 2190 {
			return serving(60, 4)
		}
		return serving(20, 4)
	})
	for first := range 6 {
		if got := Assess(b.Slice(first, b.Len()), interval, nil, nil).Headroom()[0].Peak.Workload; math.Abs(got-60) > 0.01 {
			t.Errorf("from row %d on, the peak is %v/s, want 60", first, got)
		}
	}
}

func TestThePeakOfAServiceStaysItsOwnWhenAnotherAppears(t *testing.T) {
	const interval = 5 * time.Minute
	vms := []string{"a", "b", "c"} // more than are recalibrated in one interval
	b := recording(2, interval, func(day float64) values {
		all := values{}
		for _, vm := range vms {
			for name, v := range serving(50*week(day), 4) {
				all[name.WithVM(vm)] = v
			}
			if day > 1.9 {
				all[series.Join(vm, "new", series.Workload)] = 1
			}
		}
		return all
	})
	w, advisor, history := series.NewWindow(b.Len()), NewAdvisor(), NewHistory(interval, 0)
	w.AppendBlock(b.Slice(0, 540))
	history.AddBlock(b.Slice(0, 540))
	for s := range b.Slice(540, b.Len()).Samples() {
		w.Append(s)
		history.Add(s)
		for _, row := range history.Advise(advisor.Update(w, nil), nil, nil).Headroom() {
			if p := row.Peak; row.Service == "web" && (p == nil || p.Workload < 45) || row.Service == "new" && p != nil && p.Workload > 1 {
				t.Fatalf("at %v, %s/%s has the peak %+v", s.Time, row.VM, row.Service, p)
			}
		}
	}
}

func TestHistoryIsBoundedAndForgets(t *testing.T) {
	const interval = time.Hour
	random, h := rand.New(rand.NewPCG(1, 1)), NewHistory(interval, 10*24*time.Hour)
	for s := range recording(120, interval, func(day float64) values {
		v := serving(math.Exp(4*random.Float64()), 16)
		if v["app/web/response_time"] *= math.Exp(5 * random.Float64()); day < 2 {
			maps.Copy(v, values{"app/cpu": 15, "app/old/workload": 1, "gone/cpu": 1})
		}
		return v
	}).Samples() {
		h.Add(s)
	}
	r := h.recorders["app"]
	if len(h.recorders) != 1 || len(r.Regimes) > maxRegimes || len(r.Days) > trendDays || r.find("old", series.Workload) >= 0 {
		t.Errorf("%d VMs, %d regimes, %d days, columns %v", len(h.recorders), len(r.Regimes), len(r.Days), r.Columns)
	}
	if peak := h.Advise(nil, nil, nil).Sizes()[0].Basis.PeakCPU; !(peak > 2 && peak < 3) {
		t.Errorf("the peak of the last ten days is given as %v cores", peak)
	}
}

func TestSizes(t *testing.T) {
	always := func(v values) func(float64) values { return func(float64) values { return v } }
	with := func(extra values) func(float64) values {
		return func(float64) values { v := serving(40, 8); maps.Copy(v, extra); return v }
	}
	// during replaces an ordinary load for so many minutes around noon.
	during := func(minutes float64, v values) func(float64) values {
		return func(day float64) values {
			if m := day * 1440; m > 720 && m < 720.1+minutes {
				return v
			}
			return serving(10, v["app/cpu_limit"])
		}
	}
	objectives := func(all ...series.Objective) []series.VM { return []series.VM{{Name: "app", Objectives: all}} }
	loose := withObjective(1)
	full := values{"app/cpu": 2, "app/cpu_limit": 2, "app/web/workload": 50, "app/web/response_time": 0.9}
	for name, c := range map[string]struct {
		at      func(float64) values
		vms     []series.VM
		q       SizeQuestion
		want    Size
		atLeast bool
		note    string
	}{
		"a loose objective":        {at: with(nil), vms: loose, want: Size{VCPUs: 2}},
		"three times the load":     {at: with(nil), vms: loose, q: SizeQuestion{WorkloadFactor: 3}, want: Size{VCPUs: 6}},
		"a percentile":             {at: with(values{"app/web/response_time_p99": 0.2}), vms: objectives(series.Objective{Metric: series.ResponseTimeP99, Threshold: 0.225}), want: Size{VCPUs: 4}},
		"a declared QoS":           {at: with(values{"app/web/score": 70}), vms: objectives(series.Objective{Metric: "score", Threshold: 78}), want: Size{VCPUs: 4}},
		"throughput":               {at: with(nil), vms: objectives(series.Objective{Metric: series.Throughput, Threshold: 110}), want: Size{VCPUs: 6}, note: "never reached"},
		"no services":              {at: always(values{"app/cpu": 2.5, "app/cpu_limit": 16}), want: Size{VCPUs: 4}, note: "below 80%"},
		"one odd reading":          {at: during(0.5, values{"app/cpu": 6, "app/cpu_limit": 8, "app/web/workload": 10, "app/web/response_time": 0.07}), vms: loose, want: Size{VCPUs: 1}, note: "is left out"},
		"one interval of requests": {at: during(0.5, serving(140, 8)), vms: loose, want: Size{VCPUs: 6}},
		"a batch job that fills it": {at: func(day float64) values {
			return values{"app/cpu": 0.2 + 3.75*math.Floor(day+0.05), "app/cpu_limit": 4}
		}, want: Size{VCPUs: 5}, atLeast: true},
		"a declared rate": {at: with(values{"app/web/frames": 60}), vms: objectives(loose[0].Objectives[0], series.Objective{Metric: "frames", Threshold: 58}), want: Size{VCPUs: 4}},
		"throughput of a cheap service": {at: func(day float64) values {
			cheap, costly := 20+10*math.Sin(50*day), 2+math.Sin(77*day)
			return values{"app/cpu": 0.02*cheap + 0.5*costly, "app/cpu_limit": 16, "app/a/workload": cheap, "app/a/response_time": 0.03, "app/b/workload": costly, "app/b/response_time": 0.51}
		}, vms: objectives(series.Objective{Service: "a", Metric: series.Throughput, Threshold: 200}), want: Size{VCPUs: 7}, note: "never reached"},
		"memory for more load": {at: with(values{"app/memory": 3 * gibibyte, "app/memory_limit": 32 * gibibyte}), vms: loose, q: SizeQuestion{WorkloadFactor: 3}, want: Size{VCPUs: 6, Memory: 12 * gibibyte}},
		"memory that is level": {at: with(values{"app/memory": 3 * gibibyte, "app/memory_limit": 4 * gibibyte}), vms: loose, q: SizeQuestion{WorkloadFactor: 3}, want: Size{VCPUs: 6, Memory: 4 * gibibyte}},
		"memory that follows the load": {at: func(day float64) values {
			return values{"app/cpu": 0.1 * week(day), "app/cpu_limit": 1, "app/memory": (1 + 2*week(day)) * gibibyte, "app/memory_limit": 4 * gibibyte}
		}, q: SizeQuestion{WorkloadFactor: 3}, want: Size{VCPUs: 1, Memory: 8 * gibibyte}},
		"a full heap":            {at: with(values{"app/memory": 5 * gibibyte, "app/memory_limit": 6 * gibibyte, "app/heap": 3.9 * gibibyte, "app/heap_limit": 4 * gibibyte, "app/gc_time": 0.3}), vms: loose, want: Size{VCPUs: 8, Memory: 10 * gibibyte}, atLeast: true, note: "heap's limit"},
		"a burst":                {at: during(1, serving(160, 8)), vms: loose, want: Size{VCPUs: 7}},
		"users who wait":         {at: during(300, full), vms: withObjective(0.3), want: Size{VCPUs: 3}, atLeast: true, note: "hides the demand"},
		"full all day":           {at: with(values{"app/cpu": 2, "app/cpu_limit": 2, "app/threads_limit": 200, "app/web/workload": 50, "app/web/response_time": 3}), vms: withObjective(0.3), want: Size{VCPUs: 3, Threads: 200}, atLeast: true},
		"nearly full all day":    {at: with(values{"app/cpu": 1.88, "app/cpu_limit": 2, "app/web/workload": 47, "app/web/response_time": 0.4}), vms: withObjective(0.3), want: Size{VCPUs: 3}, atLeast: true},
		"a neighbour":            {at: during(300, values{"app/cpu": 1, "app/steal": 1, "app/cpu_limit": 2, "app/web/workload": 25, "app/web/response_time": 0.9}), vms: withObjective(0.3), want: Size{VCPUs: 2}, note: "move it"},
		"an incident":            {at: during(30, values{"app/cpu": 0.4, "app/cpu_limit": 8, "app/web/workload": 10, "app/web/response_time": 5}), vms: loose, want: Size{VCPUs: 1}},
		"an ample pool":          {at: with(values{"app/threads_limit": 200}), vms: loose, want: Size{VCPUs: 2, Threads: 200}},
		"a full pool":            {at: with(values{"app/threads_limit": 3, "app/queue_wait": 0.3}), vms: loose, want: Size{VCPUs: 8, Threads: 17}, atLeast: true, note: "pool was full"},
		"spare memory":           {at: with(values{"app/memory": 3 * gibibyte, "app/memory_limit": 32 * gibibyte}), vms: loose, want: Size{VCPUs: 2, Memory: 4 * gibibyte}},
		"a heap that may grow":   {at: with(values{"app/memory": 3 * gibibyte, "app/memory_limit": 32 * gibibyte, "app/heap": gibibyte, "app/heap_limit": 6 * gibibyte}), vms: loose, want: Size{VCPUs: 2, Memory: 10 * gibibyte}},
		"a page cache":           {at: with(values{"app/memory": 3 * gibibyte, "app/memory_limit": 32 * gibibyte, "app/disk_read": 5e6}), vms: loose, want: Size{VCPUs: 2, Memory: 16 * gibibyte}, note: "page cache"},
		"swapping":               {at: with(values{"app/memory": 3.8 * gibibyte, "app/memory_limit": 4 * gibibyte, "app/swap_in": 5e6}), vms: loose, want: Size{VCPUs: 8, Memory: 6 * gibibyte}, atLeast: true, note: "swapping"},
		"memory is not reported": {at: with(values{"app/memory_limit": 4 * gibibyte}), vms: loose, want: Size{VCPUs: 2, Memory: 4 * gibibyte}},
	} {
		r := recommendation(t, recording(1, 30*time.Second, c.at), c.vms, c.q)
		if !r.Feasible || r.Recommended != c.want || r.AtLeast != c.atLeast || !strings.Contains(strings.Join(r.Notes, " "), c.note) {
			t.Errorf("%s: got %+v, at least %v, feasible %v, notes %q; want %+v", name, r.Recommended, r.AtLeast, r.Feasible, r.Notes, c.want)
		}
	}
}

func TestOnlySteadyGrowthGivesADate(t *testing.T) {
	const interval = 30 * time.Minute
	for name, c := range map[string]struct {
		days  float64
		level func(day float64) float64
		want  float64 // the day on which the level reaches 2, or zero
	}{
		"growth":            {42, func(day float64) float64 { return 1 + day/64 }, 64.5},
		"two weeks of it":   {14, func(day float64) float64 { return 1 + day/30 }, 30.5},
		"growth of late":    {56, func(day float64) float64 { return 1 + max(0, day-30)/48 }, 78.5},
		"one odd day in it": {42, func(day float64) float64 { return 1 + day/64 + 0.3*float64(int(day)/38%2*(1-int(day)/39)) }, 64.5},
		"flat":              {42, func(float64) float64 { return 1.8 }, 0},
		"a step":            {42, func(day float64) float64 { return 1.2 + 0.5*math.Floor(day/25) }, 0},
		"growth that ended": {56, func(day float64) float64 { return 1 + min(day, 30)/40 }, 0},
		"decline":           {42, func(day float64) float64 { return 1.9 - day/100 }, 0},
		"a week of growth":  {7, func(day float64) float64 { return 1 + day/10 }, 0},
	} {
		random := rand.New(rand.NewPCG(1, 1))
		b := recording(c.days, interval, func(day float64) values {
			cpu := c.level(day) * week(day) * (1 + 0.01*random.NormFloat64())
			return values{"app/cpu": cpu, "app/cpu_limit": 2, "@host/cpu": 4 * cpu, "@host/cpu_limit": 8}
		})
		h := Assess(b, interval, nil, nil)
		all := h.Shortages()
		if _, err := json.Marshal(h.Headroom()); err != nil || (len(all) == 0) != (c.want == 0) || len(h.Headroom()) != len(all) {
			t.Errorf("%s: %+v, %v", name, all, err)
		}
		for _, s := range all {
			near(t, name, float64(s.Date.Unix()-aMonday)/daySeconds-c.days, c.want-c.days, 0.15)
			if s.What != series.CPU || s.Earliest.After(s.Date) || s.Latest.Before(s.Date) || !slices.ContainsFunc(all, func(s Shortage) bool { return s.VM == series.Host }) {
				t.Errorf("%s: %+v", name, all)
			}
		}
	}
}

func TestSizingForADateFollowsTheTrend(t *testing.T) {
	b := recording(28, 30*time.Minute, func(day float64) values { return serving((50+2*day)*week(day), 16) })
	r := recommendation(t, b, withObjective(0.2), SizeQuestion{Date: time.Unix(aMonday+75*daySeconds, 0)})
	near(t, "the peak then", r.PeakWorkload, 200, 0.04)
	if now := recommendation(t, b, withObjective(0.2), SizeQuestion{}); now.Recommended.VCPUs != 5 || r.Recommended.VCPUs != 10 {
		t.Errorf("%v vCPUs now, and %v then", now.Recommended.VCPUs, r.Recommended.VCPUs)
	}
}

func TestSizingSaysWhatGrowthItLeavesOut(t *testing.T) {
	b := recording(28, 30*time.Minute, func(day float64) values { return serving((50+2*day)*week(day), 16) })
	if r := recommendation(t, b, withObjective(0.2), SizeQuestion{}); !strings.Contains(strings.Join(r.Notes, " "), "CPU is growing by 13.") {
		t.Errorf("without a date: %q", r.Notes)
	}
	// Four weeks of history speak for twelve more.
	r := recommendation(t, b, withObjective(0.2), SizeQuestion{Date: time.Unix(aMonday+1000*daySeconds, 0)})
	if near(t, "the peak years ahead", r.PeakWorkload, 50+2*112, 0.06); !r.AtLeast || !r.Feasible {
		t.Errorf("got %+v", r)
	}
}

func TestThePeakOfASaturatedVMIsItsSaturation(t *testing.T) {
	b := recording(1, 30*time.Second, func(day float64) values {
		if day > 0.5 && day < 0.52 {
			return values{"app/cpu": 2, "app/cpu_limit": 2, "app/web/workload": 50, "app/web/response_time": 3}
		}
		return serving(20+24*math.Floor(day+0.5), 2)
	})
	near(t, "at the peak", recommendation(t, b, withObjective(0.3), SizeQuestion{}).Services[0].Before.ResponseTime.Value, 3, 0.05)
}
