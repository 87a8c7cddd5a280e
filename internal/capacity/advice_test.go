package capacity

import (
	"encoding/json"
	"errors"
	"maps"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"qosd/internal/sim"
	"qosd/series"
)

type values = map[series.Name]float64

// mm2 returns a history of two vCPUs and 10 ms requests that also wait 10 ms,
// at 30 to 110 requests a second and at 80 in the end. The change may alter each row.
func mm2(change func(v values)) *series.Window {
	const rows = 300
	random, w := rand.New(rand.NewPCG(1, 2)), series.NewWindow(rows)
	for row := range rows {
		rate := 30 + 80*random.Float64()
		if row >= rows-recentRows {
			rate = 80
		}
		rho := rate / 200
		v := values{
			"app/web/workload": rate, "app/web/response_time": (0.01 + 0.01/(1-rho*rho)) * (1 + 0.01*random.NormFloat64()),
			"app/cpu": rate / 100, "app/cpu_limit": 2, "app/threads_limit": 200, "app/memory": 1e9, "app/memory_limit": 4e9,
		}
		if change != nil {
			change(v)
		}
		w.Append(series.Sample{Time: time.Unix(int64(30*row), 0), Values: v})
	}
	return w
}

// assess is Assess for a window of 30 s intervals.
func assess(w *series.Window, vms []series.VM) *Host {
	b := series.Block{Columns: map[series.Name][]float64{}}
	for row := range w.Len() {
		b.Times = append(b.Times, time.Unix(int64(30*(row+1)), 0))
		for _, name := range w.Names() {
			b.Columns[name] = append(b.Columns[name], w.Column(name).At(row))
		}
	}
	return Assess(b, 30*time.Second, vms, nil)
}

func withObjective(seconds float64) []series.VM {
	return []series.VM{{Name: "app", Objectives: []series.Objective{{Metric: series.ResponseTime, Threshold: seconds}}}}
}

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance*want) {
		t.Errorf("%s = %.4g, want %.4g within %g%%", what, got, want, 100*tolerance)
	}
}

func ask(t *testing.T, h *Host, service string, factor float64, set map[string]float64) Answer {
	t.Helper()
	a, err := h.WhatIf(Question{service, factor, set})
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func TestWhatIf(t *testing.T) {
	h := assess(mm2(nil), nil)
	for name, c := range map[string]struct {
		factor                   float64
		set                      map[string]float64
		responseTime, throughput float64
		extrapolated             bool
	}{
		"as it is":       {0, nil, 0.01 + 0.01/0.84, 80, false},
		"twice the load": {2, nil, 0.01 + 0.01/0.36, 160, true},
		"a set workload": {1, map[string]float64{"app/web/workload": 100}, 0.01 + 0.01/0.75, 100, false},
		"one vCPU":       {1, map[string]float64{"app/cpu_limit": 1}, 0.06, 80, true},
		"two threads":    {1, map[string]float64{"app/threads_limit": 2}, 0.02 / 0.36, 80, true},
	} {
		a := ask(t, h, "app/web", c.factor, c.set)
		near(t, name+": response time", a.ResponseTime.Value, c.responseTime, 0.04)
		near(t, name+": throughput", a.Throughput.Value, c.throughput, 1e-6)
		if a.Extrapolated != c.extrapolated || a.Saturated || a.ResponseTime.Low > c.responseTime || a.ResponseTime.High < c.responseTime {
			t.Errorf("%s: %+v", name, a.Prediction)
		}
	}
	over := ask(t, h, "app/web", 4, nil)
	near(t, "throughput in overload", over.Throughput.Value, 200, 0.02)
	if !over.Saturated || over.Bottleneck != "app/cpu" {
		t.Errorf("four times the load: %+v", over.Prediction)
	}
}

func TestBandsWidenWithExtrapolation(t *testing.T) {
	h, last := assess(mm2(nil), nil), 1.0
	for _, factor := range []float64{1, 1.5, 1.9, 2.2} {
		e := ask(t, h, "app/web", factor, nil).ResponseTime
		if e.High/e.Low <= last {
			t.Errorf("at %vx the band spans a factor of %v, after %v", factor, e.High/e.Low, last)
		}
		last = e.High / e.Low
	}
}

func TestCorrectionLearnsWhatQueueingLacks(t *testing.T) {
	// A cache that stops fitting above 70 requests a second.
	h := assess(mm2(func(v values) {
		if v["app/web/workload"] > 70 {
			v["app/web/response_time"] *= 1.3
		}
	}), nil)
	near(t, "at 88 a second", ask(t, h, "app/web", 1.1, nil).ResponseTime.Value, 1.3*(0.01+0.01/(1-0.44*0.44)), 0.07)
}

func TestSaysWhatTheDataCannotAnswer(t *testing.T) {
	flat := func(v values) {
		delete(v, "app/cpu")
		delete(v, "app/cpu_limit")
		v["app/web/response_time"] = 0.02
	}
	erratic := func(v values) { v["app/web/response_time"] *= math.Exp(3 * math.Sin(v["app/web/workload"]/2)) }
	for _, c := range []struct {
		change func(values)
		set    map[string]float64
		want   string
	}{
		{nil, map[string]float64{"app/memory_limit": 2e9}, "app/memory was never short (at most 25% of its limit)"},
		{nil, map[string]float64{"app/memory_limit": 5e8}, "app/memory has reached 200% of the new limit"},
		{nil, map[string]float64{"app/heap_limit": 5e8}, "app/heap was not measured"},
		{erratic, nil, "something other than load and limits"},
		{flat, nil, "cannot say where the CPU saturates"},
		{flat, map[string]float64{"app/cpu_limit": 4}, "cannot say what a vCPU is worth"},
		{func(v values) { delete(v, "app/cpu_limit") }, nil, "the capacity is inferred"},
	} {
		a := ask(t, assess(mm2(c.change), nil), "app/web", 1, c.set)
		if notes := strings.Join(a.Notes, " "); !strings.Contains(notes, c.want) || a.ResponseTime.Value != a.Baseline.ResponseTime.Value {
			t.Errorf("notes %q, want %q; response time %v, baseline %v", notes, c.want, a.ResponseTime, a.Baseline.ResponseTime)
		}
	}
	for _, change := range []func(values){flat} {
		h := assess(mm2(change), nil)
		if r, _ := h.RecommendFor(SizeQuestion{}); h.Headroom()[0].Known || r[0].Feasible {
			t.Errorf("advice without grounds: %+v, %+v", h.Headroom(), r)
		}
	}
}

func TestSaysWhenADeclaredDependencyIsLeftOut(t *testing.T) {
	w := mm2(func(v values) { v["db/cpu"], v["db/cpu_limit"] = v["app/cpu"]/10, 1 })
	h := assess(w, []series.VM{{Name: "app", DependsOn: []string{"db", "cache"}}})
	sizes, _ := h.RecommendFor(SizeQuestion{VM: "app"})
	for what, notes := range map[string][]string{
		"what-if": ask(t, h, "app/web", 1, nil).Notes, "headroom": {h.Headroom()[0].Note}, "sizing": sizes[0].Notes,
	} {
		if text := strings.Join(notes, " "); !strings.Contains(text, "on cache is left out") || strings.Contains(text, "db") {
			t.Errorf("%s: notes %q", what, notes)
		}
	}
	_, err := h.WhatIf(Question{Service: "app/web", Set: map[string]float64{"cache/cpu_limit": 2}})
	if err == nil || !strings.Contains(err.Error(), `"cache/cpu" has too few readings`) {
		t.Errorf("resizing it: %v", err)
	}
}

func TestSaysWhenNoResponseTimeWasMeasured(t *testing.T) {
	const want = "o response time was measured"
	sizes, _ := assess(mm2(func(v values) { delete(v, "app/web/response_time") }), nil).RecommendFor(SizeQuestion{VM: "app"})
	if !strings.Contains(strings.Join(sizes[0].Notes, " "), want) {
		t.Errorf("sizing: %+v", sizes[0])
	}
	h := assess(mm2(func(v values) { delete(v, "app/web/response_time"); delete(v, "app/cpu") }), nil)
	if note := h.Headroom()[0].Note; !strings.Contains(note, want) {
		t.Errorf("headroom: %q", note)
	}
}

func TestOnlyAnIdleServiceIsCalledIdle(t *testing.T) {
	h := assess(mm2(func(v values) {
		if v["app/rare/workload"] = 0; v["app/web/workload"] != 80 {
			v["app/rare/workload"], v["app/rare/response_time"] = 0.1, 0.02
		}
	}), nil)
	for service, idle := range map[string]bool{"app/web": false, "app/rare": true} {
		notes := ask(t, h, service, 1, map[string]float64{"app/web/workload": 0}).Notes
		if strings.Contains(strings.Join(notes, " "), "has had no requests") != idle {
			t.Errorf("%s: notes %q", service, notes)
		}
	}
}

func TestBadQuestions(t *testing.T) {
	h := assess(mm2(func(v values) { v["app/untimed/workload"], v["idle/web/workload"] = 1, 0 }), nil)
	set := func(name string, v float64) Question {
		return Question{Service: "app/web", Set: map[string]float64{name: v}}
	}
	for _, c := range []struct {
		Question
		is   error
		want string
	}{
		{Question{Service: "app"}, nil, "not of the form VM/SERVICE"},
		{Question{Service: "ap/web"}, ErrUnknown, `are: "app", "idle"`},
		{Question{Service: "app/wbe"}, ErrUnknown, `are: "untimed", "web"`},
		{Question{Service: "app/untimed"}, ErrLearning, "no response time was measured"},
		{Question{Service: "idle/web"}, ErrLearning, "needs 10 intervals"},
		{Question{Service: "app/web", WorkloadFactor: math.NaN()}, nil, "must be above 0"},
		{set("cpu_limit", 4), nil, `such as "app/cpu_limit"`},
		{set("app/cpu", 1), nil, "only workloads, steal and limits"},
		{set("app/cpu_limit", 0), nil, "out of range"},
		{set("app/cpu_limit", math.Inf(1)), nil, "out of range"},
		{set("app/cpu_limit", 5000), nil, "from 0.01 to 1024"},
		{set("app/threads_limit", 2.5), nil, "whole number"},
		{set("app/vcpu_limit", 2), nil, "no such series"},
		{set("app/web/cpu_limit", 2), nil, `set "app/cpu_limit"`},
		{set("app/workload", 2), nil, `such as "app/web/workload"`},
		{set("app/wbe/workload", 2), nil, `the services of "app" are`},
		{set("db/cpu_limit", 2), nil, "neither the service's VM"},
	} {
		_, err := h.WhatIf(c.Question)
		if err == nil || !strings.Contains(err.Error(), c.want) || c.is != nil && !errors.Is(err, c.is) {
			t.Errorf("%+v: got %v, want %q", c.Question, err, c.want)
		}
	}
	var none *Host
	if _, err := none.RecommendFor(SizeQuestion{}); !errors.Is(err, ErrLearning) || none.Queue("app") != nil || none.Headroom() != nil {
		t.Errorf("a nil host: %v", err)
	}
}

func TestHeadroom(t *testing.T) {
	for name, c := range map[string]struct {
		change          func(values)
		vms             []series.VM
		factor          float64
		limit, resource string
	}{
		"no objective":     {nil, nil, saturation * 2.5, Saturation, "app/cpu"},
		"an objective":     {nil, withObjective(0.01 + 0.01/0.36), 2, series.ResponseTime, "app/cpu"},
		"already missed":   {nil, withObjective(0.01 + 0.01/0.91), 0.75, series.ResponseTime, "app/cpu"},
		"beyond all reach": {nil, withObjective(0.015), 0, series.ResponseTime, ""},
		"a small pool": {func(v values) {
			rho := v["app/web/workload"] * 0.005
			maps.Copy(v, values{"app/threads_limit": 1, "app/cpu": v["app/cpu"] / 10, "app/web/response_time": 0.005, "app/queue_wait": 0.005 * rho / (1 - rho)})
		}, nil, saturation * 2.5, Saturation, "app/threads"},
	} {
		rows := assess(mm2(c.change), c.vms).Headroom()
		for _, r := range rows {
			near(t, name, r.Factor, c.factor, 0.04)
			near(t, name, r.MaxWorkload, 80*c.factor, 0.04)
			if len(rows) != 2 || !r.Known || r.Limit != c.limit || r.Resource != c.resource {
				t.Errorf("%s: %+v", name, r)
			}
		}
	}
}

func TestRecommend(t *testing.T) {
	w := mm2(nil)
	for seconds, want := range map[float64]float64{0.2: 2, 0.03: 2, 0.023: 3} {
		all, err := assess(w, withObjective(seconds)).RecommendFor(SizeQuestion{VM: "app"})
		if err != nil {
			t.Fatal(err)
		}
		r := all[0]
		if !r.Feasible || r.Recommended.VCPUs != want || r.Recommended.Threads != 200 || r.Services[0].After.ResponseTime.Value > seconds {
			t.Errorf("for %v s, want %v vCPUs: %+v", seconds, want, r)
		}
	}
	all, _ := assess(w, withObjective(0.015)).RecommendFor(SizeQuestion{})
	if r := all[0]; r.Feasible || r.Recommended != (Size{2, 200, 4e9}) || !strings.Contains(r.Notes[0], "No size") {
		t.Errorf("an objective below the unloaded response time: %+v", r)
	}
}

func TestAnAmplePoolHasNoWait(t *testing.T) {
	if a := ask(t, assess(mm2(nil), nil), "app/web", 1, map[string]float64{"app/threads_limit": 20}); a.ThreadWait != 0 {
		t.Errorf("the wait for a thread is %v s", a.ThreadWait)
	}
}

func TestNothingShrinksOnLessThanADay(t *testing.T) {
	quiet := mm2(func(v values) {
		maps.Copy(v, values{"app/web/workload": v["app/web/workload"] / 100, "app/cpu": v["app/cpu"] / 100, "app/web/response_time": 0.02})
	})
	if all, _ := assess(quiet, withObjective(1)).RecommendFor(SizeQuestion{VM: "app"}); all[0].Recommended != (Size{2, 200, 4e9}) {
		t.Errorf("got %+v", all[0])
	}
}

func TestAnswersAreMonotoneOnTheSimulator(t *testing.T) {
	host, w := sim.New(sim.Options{Seed: 3}), series.NewWindow(500)
	for range 500 {
		w.Append(host.Step())
	}
	h, random := assess(w, host.VMs()), rand.New(rand.NewPCG(1, 1))
	for range 500 {
		g := &h.guests[random.IntN(len(h.guests))]
		if len(g.services) == 0 {
			continue
		}
		service := g.Name + "/" + g.services[random.IntN(len(g.services))]
		at := func(factor, vCPUs, threads float64) float64 {
			a := ask(t, h, service, factor, map[string]float64{g.Name + "/cpu_limit": vCPUs, g.Name + "/threads_limit": threads})
			if _, err := json.Marshal(a); err != nil || a.ResponseTime.Low > a.ResponseTime.Value || a.ResponseTime.High < a.ResponseTime.Value {
				t.Fatalf("%+v: %v", a, err)
			}
			return a.ResponseTime.Value
		}
		factor, vCPUs, threads := math.Exp(4*random.Float64()-2), float64(1+random.IntN(16))/2, float64(1+random.IntN(40))
		harder := at(factor, vCPUs, threads) * (1 + 1e-9)
		if at(factor*(1-random.Float64()), vCPUs, threads) > harder || at(factor, vCPUs+0.5, threads) > harder || at(factor, vCPUs, threads+1) > harder {
			t.Fatalf("%s at %vx, %v vCPUs and %v threads is faster than under easier conditions", service, factor, vCPUs, threads)
		}
	}
}

// Whatever a guest reports, every answer must encode, which needs finite numbers.
func TestAnswersSurviveAbsurdData(t *testing.T) {
	names := []series.Name{
		"app/cpu", "app/cpu_limit", "app/steal", "app/threads_limit", "app/queue_wait", "app/memory", "app/memory_limit", "db/cpu", "db/cpu_limit",
		"app/a/workload", "app/a/throughput", "app/a/response_time", "app/a/availability", "app/b/workload", "app/b/response_time",
	}
	cells, vms := []float64{0, -1, 1e-38, 1e-9, 0.01, 0.5, 1, 3, 50, 1e9, 3e38}, withObjective(1)
	vms[0].DependsOn = []string{"db"}
	for seed := range uint64(150) {
		random, w := rand.New(rand.NewPCG(seed, 0)), series.NewWindow(100)
		usual, wildness := values{}, random.Float64()*random.Float64()
		for _, name := range names {
			if random.IntN(5) > 0 {
				usual[name] = cells[random.IntN(len(cells))]
			}
		}
		for range 10 + random.IntN(70) {
			v := values{}
			for _, name := range names {
				if u, ok := usual[name]; ok && random.Float64() < wildness {
					v[name] = cells[random.IntN(len(cells))]
				} else if ok && random.IntN(10) > 0 {
					v[name] = u * (1 - wildness*random.Float64())
				}
			}
			w.Append(series.Sample{Values: v})
		}
		h, q := assess(w, vms), Question{Service: "app/a", WorkloadFactor: 2}
		answer, _ := h.WhatIf(q)
		curve, _ := h.Curve(q)
		sizes, _ := h.RecommendFor(SizeQuestion{})
		if _, err := json.Marshal([]any{answer, curve, sizes, h.Headroom()}); err != nil {
			t.Errorf("seed %d: %v", seed, err)
		}
	}
}

func TestAnswersAgreeWithAnIncidentThatIsUnderWay(t *testing.T) {
	var row int
	h := assess(mm2(func(v values) {
		if row++; row > 296 {
			v["app/web/response_time"], v["app/web/availability"] = 0.5, 0.8
		}
	}), withObjective(0.1))
	a := ask(t, h, "app/web", 1, map[string]float64{"app/cpu_limit": 8})
	near(t, "now", a.Baseline.ResponseTime.Value, 0.5, 0.01)
	near(t, "with more vCPUs", a.ResponseTime.Value, 0.5, 0.02)
	near(t, "availability", a.Baseline.Availability.Value, 0.8, 0.01)
	if r := h.Headroom()[0]; !r.Known || r.Factor != 0 || a.Verdicts[0].Met || !strings.Contains(r.Note, "do not explain") {
		t.Errorf("headroom %+v, verdicts %+v", r, a.Verdicts)
	}
}

func TestWhatIfTheNeighbourLeft(t *testing.T) {
	var row int
	h := assess(mm2(func(v values) {
		if row++; row > 250 {
			rho := 1.5 * v["app/cpu"] / 2
			v["app/steal"], v["app/web/response_time"] = v["app/cpu"]/2, 0.01+0.015/(1-rho*rho)
		}
	}), nil)
	a := ask(t, h, "app/web", 1, map[string]float64{"app/steal": 0})
	near(t, "with the neighbour", a.Baseline.ResponseTime.Value, 0.01+0.015/0.64, 0.04)
	near(t, "without", a.ResponseTime.Value, 0.01+0.01/0.84, 0.04)
}

func TestEveryObjectiveOfTheVMCounts(t *testing.T) {
	vms := []series.VM{{Name: "app", Objectives: []series.Objective{
		{Metric: series.ResponseTime, Threshold: 1}, {Service: "other", Metric: series.ResponseTimeP99, Threshold: 0.1},
	}}}
	h := assess(mm2(func(v values) {
		mean := v["app/web/response_time"]
		maps.Copy(v, values{"app/other/workload": v["app/web/workload"] / 100, "app/other/response_time": mean, "app/other/response_time_p99": 4 * mean})
	}), vms)
	if v := ask(t, h, "app/web", 2, nil).Verdicts; len(v) != 3 || v[0].Met || v[0].Service != "other" || v[0].Metric != series.ResponseTimeP99 || !v[1].Met {
		t.Errorf("verdicts %+v", v)
	}
	whole := h.Headroom()[0]
	if near(t, "headroom", whole.Factor, math.Sqrt(1.0/3)/0.4, 0.05); whole.Limit != series.ResponseTimeP99 {
		t.Errorf("headroom %+v", whole)
	}
}

func TestAnOverloadInDoubtIsNotTakenForCertain(t *testing.T) {
	// Under a steady load, idle CPU cannot be told from the cost of requests.
	h := assess(mm2(func(v values) {
		maps.Copy(v, values{"app/web/workload": 80, "app/cpu": 1, "app/web/response_time": 0.002})
	}), nil)
	if e := ask(t, h, "app/web", 2.05, nil).ResponseTime; !(e.Value < 0.05 && e.High > 1) {
		t.Errorf("got %+v", e)
	}
}
