package engine

import (
	"math"
	"math/rand/v2"
	"testing"

	"qosd/series"
)

func TestADependencyThatAppearsMidRunIsPickedUp(t *testing.T) {
	samples := shop(420, func(i int, v values, _ *rand.Rand) {
		if i >= 300 {
			v[latency] /= 1 + v["db/cpu"] // for the better, so that it is no fault
		}
	})
	history := follow(newEngine(t, latencyOnly()), samples, latency)
	before, after := history[299], history[419]
	if driverRank(before, "db/cpu") >= 0 || driverRank(after, "db/cpu") < 0 || !after.DriversChanged.After(samples[300].Time) {
		t.Errorf("drivers were %+v, and became %+v at %v", before.Drivers, after.Drivers, after.DriversChanged)
	}
	if got := expectedError(history[390:]); !(got < 0.05) {
		t.Errorf("SMAPE at the end is %v", got)
	}
}

func TestCandidatesFollowTheConfiguration(t *testing.T) {
	for _, c := range []struct {
		dependsOn []string
		all, want bool
	}{{}, {dependsOn: []string{"db"}, want: true}, {all: true, want: true}} {
		samples := shop(90, func(_ int, v values, rng *rand.Rand) {
			v["db/memory"], v["app/queue_wait"] = 1+rng.Float64(), v[latency]
			v[latency] *= v["db/memory"]
		})
		for i := range samples {
			samples[i].VMs = []series.VM{{Name: "app", DependsOn: c.dependsOn}}
		}
		o := latencyOnly()
		o.AllInputs = c.all
		last := follow(newEngine(t, o), samples, latency)[89]
		if got := driverRank(last, "db/memory") >= 0; got != c.want || driverRank(last, "app/queue_wait") >= 0 {
			t.Errorf("%+v: drivers are %+v", c, last.Drivers)
		}
	}
}

func TestTheNeighbourBehindStealIsNamed(t *testing.T) {
	samples := shop(200, func(i int, v values, rng *rand.Rand) {
		busy := 0.0
		if math.Mod(float64(i*i)/300, 5) > 3.5 || i == 199 {
			busy = 0.5 + rng.Float64()/2
		}
		v["batch/cpu"], v["app/steal"] = busy+rng.Float64()/20, v["app/cpu"]*(busy+rng.Float64()/20)
		v[latency] *= 1 + 3*v["app/steal"]
		v["app/threads"] = v[latency] * v["app/shop/workload"] * (1 + rng.Float64()/10)
	})
	last := follow(newEngine(t, latencyOnly()), samples, latency)[199]
	if rank := driverRank(last, "batch/cpu"); rank < 0 || rank > 2 {
		t.Errorf("drivers are %+v", last.Drivers)
	}
}

func TestAFrequentSpikeIsForecastAndSeldomFlagged(t *testing.T) {
	samples := shop(200, func(i int, v values, _ *rand.Rand) {
		if i%10 == 0 {
			v[latency] *= 3
		}
	})
	history := follow(newEngine(t, latencyOnly()), samples, latency)
	if spike := history[190]; flags(history[150:]) > 1 || !(spike.Forecast.Value > 0.7*spike.Actual) {
		t.Errorf("%d spikes are flagged, and one of %v was forecast as %v", flags(history[150:]), spike.Actual, spike.Forecast.Value)
	}
}
