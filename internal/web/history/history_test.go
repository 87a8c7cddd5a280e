package history

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"qosd/internal/snapshot"
	"qosd/internal/web/api"
	"qosd/internal/web/webtest"
)

const name = "vm/shop/response_time"

func newHistory() *History {
	return &History{Limits: Limits{Span: 24 * time.Hour, Recent: 32, Older: 40, Episodes: 3, Drivers: 4}}
}

// record adds the given steps, after letting edit change each, and returns the past of response time.
func record(h *History, from, to int, edit func(step int, t *snapshot.Target)) api.Track {
	var s *snapshot.Snapshot
	for step := from; step < to; step++ {
		if s = webtest.Named(step, "vm/shop"); edit != nil {
			edit(step, webtest.Target(s, name))
		}
		h.Add(s)
	}
	return h.Service(api.Groups(s)[0]).QoS[0]
}

func unix(step int) int64 { return webtest.Named(step).Sample.Time.Unix() }

func TestCompactKeepsThreeDigits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		v := math.Pow(10, rapid.Float64Range(-6, 13).Draw(t, "exponent")) * rapid.SampledFrom([]float64{-1, 1}).Draw(t, "sign")
		if got := pack(v).unpack(); math.Abs(got/v-1) > 0.0013 {
			t.Fatalf("%v came back as %v", v, got)
		}
	})
	if pack(0).unpack() != 0 || !math.IsNaN(pack(math.NaN()).unpack()) || pack(math.Inf(1)).unpack() < 1e13 {
		t.Error("zero, NaN or infinity changed its meaning")
	}
}

func TestAvailabilityKeepsItsNines(t *testing.T) {
	h, s := newHistory(), webtest.Named(0, "vm/shop")
	webtest.Target(s, "vm/shop/availability").Actual = 0.99995
	h.Add(s)
	if got := float64(h.Service(api.Groups(s)[0]).QoS[2].Measured[0]); math.Abs(got-0.99995) > 1e-7 {
		t.Errorf("got %v", got)
	}
}

func TestThinningKeepsTheSpanTheLatestAndAnomalies(t *testing.T) {
	const steps, odd = 4000, 2001
	track := record(newHistory(), 0, steps, func(step int, t *snapshot.Target) { t.Anomaly = step == odd })
	n := len(track.Time)
	if age := unix(steps) - track.Time[0]; n > 72 || !slices.IsSorted(track.Time) || age > 25*3600 || age < 23*3600 {
		t.Errorf("got %d points over %d s, want at most 72 in order over a day", n, age)
	}
	if track.Time[n-30] != unix(steps-30) {
		t.Error("the latest intervals are not all there")
	}
	if i := slices.Index(track.Anomaly, true); i < 0 || track.Time[i] != unix(odd) {
		t.Error("the anomaly is lost")
	}
}

func TestTimeStillRisesAfterTheClockStepsBack(t *testing.T) {
	h := newHistory()
	record(h, 0, 100, nil)
	track := record(h, 10, 12, nil)
	if n := len(track.Time); !slices.IsSorted(track.Time) || track.Time[n-1] != unix(11) || track.Time[0] != unix(0) {
		t.Errorf("got %v", track.Time)
	}
}

func TestAnEpisodeKeepsItsWorstIntervalAndOutlastsMildOnes(t *testing.T) {
	track := record(newHistory(), 0, 40, func(step int, t *snapshot.Target) {
		if t.Anomaly = step >= 2 && step <= 4; t.Anomaly || step%6 == 0 && step > 6 {
			t.Actual = 5 - math.Abs(float64(step-3))
			t.Causes = []snapshot.Cause{{Primitive: "noisy/cpu", Value: float64(step), Usual: 1, Factor: 2}}
		}
	})
	got := track.Episodes[0]
	want := api.Episode{
		Start: unix(2), End: unix(4), Worst: unix(3), Anomaly: true, Measured: 5, Expected: got.Expected,
		Causes: []api.Cause{{Primitive: "noisy/cpu", Value: 3, Usual: 1, Factor: 2}},
	}
	if diff := cmp.Diff(want, got); diff != "" || len(track.Episodes) != 3 {
		t.Errorf("%d episodes; the first (-want +got):\n%s", len(track.Episodes), diff)
	}
}

func TestDriversAreRecordedWhenTheyChange(t *testing.T) {
	got := record(newHistory(), 0, 20, func(step int, t *snapshot.Target) {
		t.Drivers = []snapshot.Driver{{Primitive: "vm/cpu", Share: 0.7}, {Primitive: "vm/cpu", Lag: 1, Share: 0.3}}
		if step >= 12 {
			t.Drivers[1].Primitive = "noisy/cpu"
		}
	}).Drivers
	if !slices.Equal(got.Time, []int64{unix(0), unix(12)}) ||
		!slices.Equal(got.Shares["vm/cpu"], []api.Number{1, 0.7}) || !slices.Equal(got.Shares["noisy/cpu"], []api.Number{0, 0.3}) {
		t.Errorf("got %+v", got)
	}
}

func TestThePastFollowsARenameAndEndsWithItsService(t *testing.T) {
	h := newHistory()
	record(h, 0, 5, nil)
	renamed := webtest.Named(5, "new/shop")
	h.Add(renamed)
	if track := h.Service(api.Groups(renamed)[0]).QoS[0]; len(track.Time) != 6 || !track.Workload[5].Known() {
		t.Errorf("got %+v", track)
	}
	for step := range forgetAfter + 1 {
		h.Add(webtest.Named(6 + step))
	}
	if len(h.tracks) != 0 {
		t.Errorf("%d tracks are left", len(h.tracks))
	}
}
