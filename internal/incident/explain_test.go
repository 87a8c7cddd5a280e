package incident

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"qosd/series"
)

func explain(t *testing.T, h Host, from, to int, service string) Explanation {
	t.Helper()
	e, err := Explain(h, Query{timeOf(from), timeOf(to), service})
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func checkCause(t *testing.T, causes []Cause, vm string, kind Kind, says string) {
	t.Helper()
	if len(causes) == 0 || causes[0].VM != vm || causes[0].Kind != kind || !strings.Contains(causes[0].Text, says) {
		var got strings.Builder
		for _, c := range causes {
			fmt.Fprintf(&got, "\n%.2f %s %s: %s", c.Score, c.VM, c.Kind, c.Text)
		}
		t.Fatalf("want %s, %s, saying %q; got%s", vm, kind, says, &got)
	}
	if c := causes[0]; c.NextStep == "" || !strings.HasSuffix(c.Text, c.NextStep) || c.Series != c.Evidence[0].Series || strings.Contains(c.Text, " - ") {
		t.Errorf("the cause is incomplete: %+v", c)
	}
}

func TestEachKindOfFaultIsNamed(t *testing.T) {
	for i, f := range faults() {
		t.Run(f.name, func(t *testing.T) {
			h := hostOf(f.history(uint64(i), 190, 130, 140), f.vms)
			for _, window := range [][2]int{{130, 139}, {130, 131}, {100, 189}} {
				e := explain(t, h, window[0], window[1], "")
				checkCause(t, e.Causes, f.vm, f.kind, f.says)
				t.Log(e.Summary, e.Causes[0].Text)
			}
		})
	}
}

func TestAQuietWindowHasNoTrouble(t *testing.T) {
	h := hostOf(record(1, 300, except(calm(), nil, 0, 0)), callers())
	for from := 0; from < 290; from += 20 {
		if e := explain(t, h, from, from+9, ""); e.Trouble != 0 || len(e.Causes) > 0 {
			t.Errorf("from row %d: %+v", from, e)
		}
	}
}

func TestTroubleThatBeganLongBeforeTheWindow(t *testing.T) {
	h := hostOf(record(1, 400, except(calm(), slowShop(6).with(values{"shop/cpu": 1.95}), 150, 400)), nil)
	checkCause(t, explain(t, h, 390, 399, "").Causes, "shop", CPU, "(usually 0.6")
}

func TestTroubleThatHasLastedForHalfADay(t *testing.T) {
	few := values{"shop/cart/workload": 20, "shop/cart/response_time": 0.06, "shop/cpu": 0.3, "shop/cpu_limit": 2}
	slow := values{"shop/cart/response_time": 0.3}
	b := record(1, 1600, except(few, slow, 150, 1600))
	checkCause(t, explain(t, hostOf(b, nil), 1590, 1599, "").Causes, "shop", Service, "usually")

	recent := explain(t, hostOf(b.Slice(1590-Baseline, 1600), nil), 1590, 1599, "")
	open := new(Tracker).Load(hostOf(b, nil), learning(hostOf(b, nil)))
	checkCause(t, recent.During(open, "shop").Causes, "shop", Service, "usually")
	if e := recent.During(open, "blog/post"); e.Trouble != 0 {
		t.Errorf("another service: %+v", e)
	}

	daytime := record(1, 1600, except(few, slow.with(values{"shop/cart/workload": 120, "shop/cpu": 1.8}), 150, 1600))
	if e := explain(t, hostOf(daytime, nil), 1590, 1599, ""); e.Trouble != 0 {
		t.Errorf("the day's load: %+v", e)
	}
}

func TestANeighbourThatIsOftenBusy(t *testing.T) {
	usual, bad := calm(), calm().with(slowShop(5), values{"batch/cpu": 3.1, "@host/cpu": 5.2})
	h := hostOf(record(1, 140, func(row int) values {
		switch {
		case row >= 130 || row%10 < 4:
			return bad.with(values{"shop/steal": 0.5})
		case row%10 < 6: // shop is idle at these times
			return usual.with(values{"batch/cpu": 3.1})
		}
		return usual
	}), nil)
	checkCause(t, explain(t, h, 130, 139, "").Causes, "batch", Neighbour, "")
}

func TestAChainIsFollowedToItsEnd(t *testing.T) {
	chain := values{"db/sql/workload": 30, "db/sql/response_time": 0.02, "store/get/workload": 30, "store/get/response_time": 0.01}
	slow := slowShop(8).with(values{"db/sql/response_time": 0.3, "store/get/response_time": 0.29})
	// The last also calls the first, which must not trap the search.
	vms := []series.VM{callers()[0], {Name: "db", DependsOn: []string{"store", "unknown"}}, {Name: "store", DependsOn: []string{"shop"}}}
	h := hostOf(record(1, 60, except(calm().with(chain), slow, 50, 60)), vms)
	checkCause(t, explain(t, h, 50, 59, "shop/cart").Causes, "store", Dependency, "")
	vms[2].DependsOn = nil
	checkCause(t, explain(t, h, 50, 59, "").Causes, "store", Dependency, "")
}

func TestAFewRequestsDoNotCountForManyByPassingThroughALongChain(t *testing.T) {
	usual, bad, vms := calm(), slowShop(3), []series.VM{}
	for i := range 8 {
		vm := fmt.Sprint("proxy", i)
		usual[series.Join(vm, "pass", series.Workload)], usual[series.Join(vm, "pass", series.ResponseTime)] = 0.5, 0.1
		bad[series.Join(vm, "pass", series.ResponseTime)] = 0.4
		vms = append(vms, series.VM{Name: vm, DependsOn: []string{fmt.Sprint("proxy", i+1)}})
	}
	causes := explain(t, hostOf(record(1, 60, except(usual, bad, 50, 60)), vms), 50, 59, "").Causes
	checkCause(t, causes, "shop", Service, "")
	checkCause(t, causes[1:], "proxy7", Dependency, "")
}

func TestTroubleCountsByTheRequestsThatMetIt(t *testing.T) {
	bad := slowShop(5).with(values{"shop/cart/workload": 0.4, "shop/cart/throughput": 0.4, "shop/home/workload": 0.2, "shop/home/throughput": 0.2, "blog/post/response_time": 0.2})
	checkCause(t, explain(t, hostOf(record(1, 60, except(calm(), bad, 50, 60)), nil), 50, 59, "").Causes, "blog", Service, "")
}

func TestOnlyLongIncidentsSpoilABaseline(t *testing.T) {
	for stretch, want := range map[rows]bool{{0, 600}: true, {400, 440}: true, {490, 600}: false, {0, 390}: false} {
		if got := SpoilBaseline([]Incident{{Start: timeOf(stretch.from), Last: timeOf(stretch.to)}}, timeOf(500), interval); got != want {
			t.Errorf("%v: got %v", stretch, got)
		}
	}
}

func TestAVMThatIsGone(t *testing.T) {
	h := hostOf(record(1, 60, except(calm(), without(func(name series.Name) bool { return name.VM() == "blog" }), 50, 60)), callers())
	checkCause(t, explain(t, h, 50, 59, "").Causes, "blog", Outage, "stopped running on this host")
}

func TestOneServiceIsExplainedApart(t *testing.T) {
	bad := slowShop(9).with(values{"shop/cpu": 1.95, "blog/post/response_time": 0.2, "blog/disk_latency": 0.1})
	h := hostOf(record(1, 60, except(calm(), bad, 50, 60)), nil)
	checkCause(t, explain(t, h, 50, 59, "").Causes, "shop", CPU, "")
	checkCause(t, explain(t, h, 50, 59, "blog/post").Causes, "blog", Disk, "")
	checkCause(t, explain(t, h, 50, 59, "blog").Causes, "blog", Disk, "")
}

func TestAQueryThatDoesNotFit(t *testing.T) {
	h := hostOf(record(1, 20, except(calm(), nil, 0, 0)), nil)
	for want, q := range map[error]Query{
		ErrNoSamples:  {From: timeOf(30), To: timeOf(40)},
		ErrNoBaseline: {From: timeOf(0), To: timeOf(1)},
		ErrNoService:  {From: timeOf(10), Service: "shop/car"},
	} {
		if _, err := Explain(h, q); !errors.Is(err, want) {
			t.Errorf("%+v: got %v, want %v", q, err, want)
		}
	}
}

// Guests report what they like, so no values may cause a panic or an answer that JSON cannot hold.
func TestAnyValuesGiveAnAnswer(t *testing.T) {
	odd := []float64{0, 1, -1, 1e-30, 3e38, -3e38, math.NaN()}
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		b := record(seed, 40, except(calm(), nil, 0, 0))
		for _, name := range hostOf(b, nil).Window.Names() {
			if from, v := random.IntN(120), odd[random.IntN(len(odd))]; from < b.Len() {
				for row := from; row < b.Len(); row++ {
					b.Columns[name][row] = v
				}
			}
		}
		h := hostOf(b, callers())
		if _, err := json.Marshal(explain(t, h, 30, 39, "")); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		for _, in := range new(Tracker).Load(h, learning(h)) {
			if _, err := in.Encode(); err != nil || len(in.Causes) == 0 {
				t.Fatalf("seed %d: %v in %+v", seed, err, in)
			}
		}
	}
}

func TestFewFailuresAreNotRoundedToNone(t *testing.T) {
	c := change{name: "shop/cart/availability", metric: series.Describe(series.Availability), value: 0.9996, usual: 1}
	const want = "shop/cart failed 0.04% of its requests (usually 0%), where its objective allows 0.001%"
	if got := c.sentence() + c.against(0.99999); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestEvidenceHasTheValuesOfTheSeriesThatItNames(t *testing.T) {
	burst := faults()[0] // cart's load goes from 20/s to 62/s, and the VM's from 30/s to 93/s
	e, err := Explain(hostOf(burst.history(1, 140, 120, 140), burst.vms), Query{From: timeOf(120)})
	if err != nil {
		t.Fatal(err)
	}
	if got := e.Causes[0].Evidence[0]; got.Series != "shop/cart/workload" || math.Abs(*got.Value-62) > 4 || math.Abs(*got.Usual-20) > 2 {
		t.Errorf("%s was %v (usually %v), want cart's 62 (20)", got.Series, *got.Value, *got.Usual)
	}
}
