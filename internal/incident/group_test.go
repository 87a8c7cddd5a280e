package incident

import (
	"fmt"
	"math"
	"testing"
	"time"

	"qosd/series"
)

func TestFaultsThatBeginTogetherStayApartIfEachHasItsCause(t *testing.T) {
	bad := slowShop(6).with(values{"shop/cpu": 1.95, "blog/post/response_time": 0.4})
	unexplained, _ := follow(new(Tracker), record(1, 60, except(calm(), bad, 40, 50)), nil, 0, 60, nil)
	only(t, unexplained)
	all, _ := follow(new(Tracker), record(1, 60, except(calm(), bad.with(values{"blog/disk_latency": 0.2}), 40, 50)), nil, 0, 60, nil)
	kinds := map[string]Kind{}
	for _, in := range all {
		kinds[in.Cause().VM] = in.Cause().Kind
	}
	if len(all) != 2 || kinds["shop"] != CPU || kinds["blog"] != Disk {
		t.Errorf("got %+v", all)
	}
}

func TestAFlappingFaultIsOneIncident(t *testing.T) {
	usual, bad := calm(), calm().with(slowShop(6))
	b := record(1, 260, func(row int) values {
		if 60 <= row && row < 160 && row%20 < 5 || 220 <= row && row < 225 {
			return bad
		}
		return usual
	})
	first := new(Tracker)
	all, _ := follow(first, b, nil, 0, 75, nil)
	restarted := new(Tracker)
	restarted.Restore(first.State())
	middle, _ := follow(restarted, b, nil, 75, 119, nil)
	if in := only(t, middle); in.ID != only(t, all).ID || !in.Open() || !in.Flapping {
		t.Errorf("between two bouts: %+v", in)
	}
	all, _ = follow(restarted, b, nil, 119, 260, nil)
	if len(all) != 2 || !all[0].Start.Equal(timeOf(60)) || !all[0].End.Equal(timeOf(144)) || all[1].Flapping {
		t.Fatalf("got %+v", all)
	}
	if want := 25.0 * 30 * 30; !(all[0].Requests > 0.97*want && all[0].Requests < 1.03*want) {
		t.Errorf("%v requests, want about %v", all[0].Requests, want)
	}
}

func TestAnotherFaultSoonAfterIsAnotherIncident(t *testing.T) {
	first := except(calm(), slowShop(6).with(values{"shop/cpu": 1.95}), 60, 65)
	b := record(1, 100, func(row int) values {
		return except(first(row), slowShop(6).with(values{"shop/disk_latency": 0.2}), 80, 85)(row)
	})
	if all, _ := follow(new(Tracker), b, nil, 0, 100, nil); len(all) != 2 {
		t.Errorf("got %+v", all)
	}
}

func TestABusyVMsQueueComesAndGoesByChance(t *testing.T) {
	busy := calm().with(values{"shop/cpu": 1.4})
	for length, want := range map[int]int{3: 0, 15: 1} {
		if all, _ := follow(new(Tracker), record(1, 70, except(busy, slowShop(3), 40, 40+length)), nil, 0, 70, excused); len(all) != want {
			t.Errorf("slow for %d intervals: %+v", length, all)
		}
	}
}

func TestAMildAnomalyMustLastLongerOnAHostWithManyServices(t *testing.T) {
	many := calm()
	for i := range 500 {
		many[series.Join("blog", fmt.Sprint(i), series.Availability)] = 1
	}
	for _, c := range []struct {
		usual        values
		times        float64
		length, want int
	}{{calm(), 1.7, 2, 1}, {many, 1.7, 2, 0}, {many, 1.7, 6, 1}, {many, 4, 2, 1}} {
		all, _ := follow(new(Tracker), record(1, 30, except(c.usual, slowShop(c.times), 20, 20+c.length)), nil, 0, 30, func(row int) Live {
			return Live{Verdicts: Verdicts{"shop/cart/response_time": {Anomaly: 20 <= row && row < 20+c.length, Baseline: 0.06}}}
		})
		if len(all) != c.want {
			t.Errorf("%d series, %v times as slow for %d intervals: %+v", len(c.usual), c.times, c.length, all)
		}
	}
}

func TestANeighbourThatStarvesEveryVMIsOneIncident(t *testing.T) {
	const vms = mostRankedApart + 4
	h := hostOf(starvedHost(vms, 40, 30))
	in := only(t, new(Tracker).Load(h, func(time.Time) Verdicts { return nil }))
	if c := in.Cause(); len(in.Services) != 26*vms || c.VM != "batch" || c.Kind != Neighbour {
		t.Errorf("%d services suffer from %s (%s), want %d from batch", len(in.Services), c.VM, c.Kind, 26*vms)
	}
}

func TestRequestsAreCountedOnceAfterARename(t *testing.T) {
	in := Incident{Services: []string{"blog/post", "shop/cart"}}.Renamed(map[string]string{"blog": "wiki"})
	if !in.Affects("wiki/post") || !in.Affects("shop/cart") || in.Affects("blog/post") {
		t.Fatalf("the services are %q", in.Services)
	}
	h := hostOf(record(1, 10, func(int) values { return values{"wiki/post/workload": 10} }), nil)
	w := &watch{reading: h.read("wiki/post/response_time"), arrivals: h.arrivals("wiki/post/response_time"), since: timeOf(2), frozen: true}
	if got, want := in.withRequests(h, 9, []*watch{w}).Requests, math.Round(30*w.arrivals.At(9)); got != want {
		t.Errorf("one more interval added %v requests, want %v", got, want)
	}
}
