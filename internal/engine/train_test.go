package engine

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"qosd/series"
)

func TestAShortBudgetServesEveryTargetInTurnAndShowsTheLag(t *testing.T) {
	samples := shop(90, func(_ int, v values, rng *rand.Rand) {
		for k := range 11 {
			v[series.Name(fmt.Sprint("app/s", k, "/response_time"))] = v[latency] * (1 + rng.Float64())
		}
	})
	o := latencyOnly()
	o.Budget = 0.005
	all := play(newEngine(t, o), samples)
	last := all[len(all)-1]
	if last.Training.Waiting == 0 || last.Training.Lag == 0 || last.Training.Updates > len(last.Targets)*len(samples)/3 {
		t.Errorf("training: %+v", last.Training)
	}
	for _, target := range last.Targets {
		if age := last.Sample.Time.Sub(target.Trained); age > 30*time.Minute || math.IsNaN(target.Expected.Value) {
			t.Errorf("%s was last trained %v ago, and expects %v", target.Name, age, target.Expected.Value)
		}
	}
}

func TestAShortBudgetServesADriftingTargetFirst(t *testing.T) {
	const drifting, onset = series.Name("app/s5/response_time"), 120
	samples := shop(onset+40, func(i int, v values, rng *rand.Rand) {
		for k := range 11 {
			v[series.Name(fmt.Sprint("app/s", k, "/response_time"))] = v[latency] * (1 + 0.05*rng.Float64())
		}
		if i >= onset {
			v[drifting] *= 1 - 0.7*v["db/cpu"] // for the better, so that it is no incident
		}
	})
	o := latencyOnly()
	o.Budget = 0.01
	fits, trained := map[series.Name]int{}, map[series.Name]time.Time{}
	for i, s := range play(newEngine(t, o), samples) {
		for _, target := range s.Targets {
			if i > onset && target.Trained.After(trained[target.Name]) {
				fits[target.Name]++
			}
			trained[target.Name] = target.Trained
		}
	}
	for name := range trained {
		if name != drifting && fits[name] >= fits[drifting] {
			t.Errorf("%s was fitted %d times, and the drifting target %d", name, fits[name], fits[drifting])
		}
	}
}
