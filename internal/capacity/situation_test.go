package capacity

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"qosd/series"
)

// ending is mm2 with a change to its last rows.
func ending(rows int, change func(v values)) *series.Window {
	var row int
	return mm2(func(v values) {
		v["app/steal"], v["app/web/availability"], v["app/web/response_time_p99"] = 0.002, 1, 3*v["app/web/response_time"]
		if row++; row > 300-rows {
			change(v)
		}
	})
}

func TestAnswersFollowAnIncidentFromItsSecondInterval(t *testing.T) {
	for rows := leastRows; rows <= recentRows; rows++ {
		h := assess(ending(rows, func(v values) {
			v["app/steal"], v["app/web/response_time"] = v["app/cpu"], 0.01+0.02/(1-0.8*0.8)
		}), withObjective(0.05))
		a := ask(t, h, "app/web", 1, map[string]float64{"app/steal": 0})
		near(t, "with the neighbour", a.Baseline.ResponseTime.Value, 0.01+0.02/0.36, 0.03)
		near(t, "without", a.ResponseTime.Value, 0.01+0.01/0.84, 0.05)
		if r := h.Headroom()[0]; !r.Known || !(r.Factor < 1) {
			t.Errorf("after %d intervals: %+v", rows, r)
		}
	}
}

func TestAnObjectiveThatIsNarrowlyMissedLeavesNoHeadroom(t *testing.T) {
	for metric, threshold := range map[string]float64{series.ResponseTime: 0.026, series.ResponseTimeP99: 0.078} {
		vms := []series.VM{{Name: "app", Objectives: []series.Objective{{Metric: metric, Threshold: threshold}}}}
		for rows, missed := range map[int]bool{1: false, 2: true, 10: true} {
			h := assess(ending(rows, func(v values) { v[series.Join("app", "web", metric)] = 1.05 * threshold }), vms)
			if r := h.Headroom()[0]; !r.Known || r.Factor < 1 != missed || ask(t, h, "app/web", 1, nil).Verdicts[0].Met == missed {
				t.Errorf("%s, for %d intervals: %+v", metric, rows, r)
			}
		}
	}
}

func TestAServiceThatIsDownHasNoHeadroom(t *testing.T) {
	h := assess(ending(15, func(v values) {
		clear(v)
		v["app/web/availability"], v["app/web/throughput"] = 0, 0
	}), nil)
	if r := h.Headroom()[0]; !r.Known || r.Factor != 0 || r.Limit != series.Availability {
		t.Errorf("headroom %+v", r)
	}
	if a := ask(t, h, "app/web", 1, nil); a.Baseline.Availability.Value != 0 {
		t.Errorf("availability %+v", a.Baseline.Availability)
	}
}

func TestAFullCPUIsNotTakenForAnUnmeasuredLimit(t *testing.T) {
	// Few users barely vary the load, so its cost is known only roughly. Then many fill the CPU.
	random := rand.New(rand.NewPCG(1, 1))
	b := recording(0.25, 30*time.Second, func(day float64) values {
		rate := 2.5 + 0.3*random.NormFloat64()
		if day > 0.1 && day < 0.15 {
			return values{"app/cpu": 2, "app/cpu_limit": 2, "app/web/workload": 7.5 + rate, "app/web/response_time": 3}
		}
		return values{"app/cpu": 0.05 + 0.175*rate, "app/cpu_limit": 2, "app/web/workload": rate, "app/web/response_time": 0.23 * (1 + 0.05*random.NormFloat64())}
	})
	a := ask(t, Assess(b, 30*time.Second, nil, nil), "app/web", 4, map[string]float64{"app/cpu_limit": 8})
	if near(t, "with ample vCPUs", a.ResponseTime.Value, 0.23, 0.1); a.Bottleneck == Unmeasured {
		t.Errorf("got %+v", a)
	}
}

func TestSaysThatADeclaredObjectiveIsNotPredicted(t *testing.T) {
	b := recording(0.1, 30*time.Second, func(day float64) values {
		v := serving(20+10*math.Sin(200*day), 2)
		v["app/web/lag"] = 3
		return v
	})
	vms := []series.VM{{Name: "app", Objectives: []series.Objective{{Metric: "lag", Threshold: 4}}}}
	h := Assess(b, 30*time.Second, vms, series.Declared{"lag": series.HigherIsWorse})
	for _, notes := range []string{h.Headroom()[0].Note, strings.Join(ask(t, h, "app/web", 2, nil).Notes, " ")} {
		if !strings.Contains(notes, `"lag" are left out`) {
			t.Errorf("notes %q", notes)
		}
	}
}
