package history

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"qosd/internal/snapshot"
	"qosd/internal/web/api"
	"qosd/internal/web/webtest"
	"qosd/series"
	"qosd/store"
)

const name = "vm/shop/response_time"

func newLine(limit int) *Line { return &Line{Name: name, Limit: limit, Interval: webtest.Interval} }

func add(l *Line, step int, v float64, anomaly bool) {
	l.Add(store.Point{Time: webtest.Time(step), Measured: v, Anomaly: anomaly}, 1)
}

func stepOf(unix int64) int { return int(time.Unix(unix, 0).Sub(webtest.Time(0)) / webtest.Interval) }

func TestThinningKeepsRealIntervalsAndTheExtremesOfEachStep(t *testing.T) {
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 1))
		values, l := make([]float64, 1+random.IntN(5000)), newLine(20+random.IntN(300))
		odd := random.IntN(len(values))
		for i := range values {
			if values[i] = random.ExpFloat64(); i != odd && random.IntN(5) == 0 {
				values[i] = math.NaN()
			}
			add(l, i, values[i], i == odd)
		}
		track := l.Track(nil)
		if len(track.Time) > l.Limit || !slices.IsSorted(track.Time) || (track.Step == 0) != (len(values) <= l.Limit) {
			t.Fatalf("seed %d: %d of %d points at a step of %d, with a limit of %d", seed, len(track.Time), len(values), track.Step, l.Limit)
		}
		if i := slices.Index(track.Anomaly, true); i < 0 || stepOf(track.Time[i]) != odd {
			t.Fatalf("seed %d: the anomaly is lost", seed)
		}
		for step, v := range values {
			above, below := math.IsNaN(v), math.IsNaN(v)
			for i, at := range track.Time {
				if at/max(1, track.Step) == webtest.Time(step).Unix()/max(1, track.Step) {
					kept := values[stepOf(at)]
					if track.Measured[i].Known() && float64(track.Measured[i]) != kept {
						t.Fatalf("seed %d: %v was never measured at that time", seed, track.Measured[i])
					}
					above, below = above || kept >= v, below || kept <= v
				}
			}
			if !above || !below {
				t.Fatalf("seed %d: %v lies outside what is kept of its step", seed, v)
			}
		}
	}
}

func TestTheLatestIntervalsAreAllKept(t *testing.T) {
	l := newLine(50)
	l.Exact = webtest.Time(759)
	for step := range 1000 {
		add(l, step, float64(step%7), false)
	}
	if times := l.Track(nil).Time; len(times) > 50+240 || stepOf(times[len(times)-240]) != 760 {
		t.Errorf("got %d points", len(times))
	}
}

func TestAGapInSamplingBreaksTheLineAndASlowerPaceDoesNot(t *testing.T) {
	l := newLine(100)
	for _, step := range []int{0, 10, 20, 21, 22, 60, 61} {
		add(l, step, 1, false)
	}
	got := l.Track(nil).Measured
	if len(got) != 8 || slices.IndexFunc(got, func(n api.Number) bool { return !n.Known() }) != 5 {
		t.Errorf("got %v", got)
	}
}

func TestTimeStillRisesAfterTheClockStepsBack(t *testing.T) {
	l := newLine(100)
	for _, step := range []int{0, 1, 2, 3, 2, 3} {
		add(l, step, float64(len(l.points)+10*step), false)
	}
	if got := l.Track(nil); !slices.IsSorted(got.Time) || !slices.Equal(got.Measured, []api.Number{0, 11, 24, 33}) {
		t.Errorf("got %v at %v", got.Measured, got.Time)
	}
}

func TestReadJoinsWorkloadAndDriversAcrossBlocks(t *testing.T) {
	archive := webtest.NewArchive(t)
	var all []*snapshot.Snapshot
	for step := range 400 {
		s := webtest.Named(step, "vm/shop")
		s.Sample.Values["vm/shop/workload"], s.Sample.Values["noisy/cpu"] = float64(step), 1
		target := webtest.Target(s, name)
		switch target.Drivers = nil; step {
		case 80:
			target.Drivers = []snapshot.Driver{{Primitive: "vm/cpu", Share: 1}}
		case 300:
			target.Drivers = []snapshot.Driver{{Primitive: "vm/cpu", Share: 0.7}, {Primitive: "noisy/cpu", Share: 0.3}}
		}
		all = append(all, s)
	}
	archive.Add(all...)
	qos, cpu := newLine(1000), &Line{Name: "vm/cpu", Limit: 1000}
	if err := Read(t.Context(), archive, []*Line{cpu, qos}, webtest.Time(100), webtest.Time(350)); err != nil {
		t.Fatal(err)
	}
	track := qos.Track(nil)
	if len(track.Time) != 251 || cpu.Track(nil).Answers != nil || len(cpu.Track(nil).Time) != 251 {
		t.Fatalf("got %d points, and of the CPU %+v", len(track.Time), cpu.Track(nil))
	}
	for i, at := range track.Time {
		if int(track.Workload[i]) != stepOf(at) || !(math.Abs(float64(track.Expected[i]/track.Measured[i])-0.98) < 0.02) {
			t.Fatalf("step %d has the workload %v, and %v expected", stepOf(at), track.Workload[i], track.Expected[i])
		}
	}
	if got := track.Drivers.Shares; !slices.Equal(got["vm/cpu"], []api.Number{1, 0.7}) || !slices.Equal(got["noisy/cpu"], []api.Number{0, 0.3}) {
		t.Errorf("got %+v", track.Drivers)
	}
}

func TestDriversStayFewAndKeepTheLongestHeld(t *testing.T) {
	l := newLine(40)
	for i, step := range []int{0, 100, 101, 102, 103, 200, 201, 300} {
		l.AddDrivers(store.Drivers{Time: webtest.Time(step), Shares: map[series.Name]float64{"vm/cpu": float64(i) / 10}})
	}
	if got := l.Track(nil).Drivers.Shares["vm/cpu"]; !slices.Equal(got, []api.Number{0, 0.4, 0.6, 0.7}) {
		t.Errorf("got %v", got)
	}
}
