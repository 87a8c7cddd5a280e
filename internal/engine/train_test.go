package engine

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"qosd/internal/model"
	"qosd/internal/snapshot"
	"qosd/series"
)

func TestAShortBudgetServesEveryTargetInTurnAndShowsTheLag(t *testing.T) {
	samples := shop(90, func(_ int, v values, rng *rand.Rand) {
		for k := range 11 {
			v[series.Name(fmt.Sprint("app/s", k, "/response_time"))] = v[latency] * (1 + rng.Float64())
		}
	})
	o := latencyOnly()
	o.Budget = 0.0035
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
	samples := shop(onset+70, func(i int, v values, rng *rand.Rand) {
		for k := range 11 {
			v[series.Name(fmt.Sprint("app/s", k, "/response_time"))] = v[latency] * (1 + 0.05*rng.Float64())
		}
		if i >= onset {
			v[drifting] *= 1 - 0.7*v["db/cpu"] // for the better, so that it is no incident
		}
	})
	o := latencyOnly()
	o.Budget = 0.008
	all := play(newEngine(t, o), samples)
	last := all[len(all)-1]
	for _, target := range last.Targets {
		if found := driverRank(target, "db/cpu") >= 0; found != (target.Name == drifting) {
			t.Errorf("%s has the drivers %+v", target.Name, target.Drivers)
		}
	}
	if !slices.ContainsFunc(all[onset:], func(s *snapshot.Snapshot) bool { return s.Training.Waiting > 0 }) {
		t.Error("the budget was never short")
	}
}

func TestWorkersChangeNoAnswer(t *testing.T) {
	samples := shop(60, func(_ int, v values, rng *rand.Rand) {
		for k := range 5 {
			v[series.Name(fmt.Sprint("app/s", k, "/response_time"))] = v[latency] * (1 + rng.Float64())
		}
	})
	one, many := play(newEngine(t, Options{}), samples), play(newEngine(t, Options{Workers: 4}), samples)
	if diff := cmp.Diff(one[59].Targets, many[59].Targets, cmpopts.EquateNaNs()); diff != "" {
		t.Error(diff)
	}
}

func TestComparingModelsChangesNoAnswer(t *testing.T) {
	samples, comparing := shop(200, nil), latencyOnly()
	comparing.Baselines = true
	want, got := follow(newEngine(t, latencyOnly()), samples, latency)[199], follow(newEngine(t, comparing), samples, latency)[199]
	if got.Expected.Estimate != want.Expected.Estimate || got.Forecast.Estimate != want.Forecast.Estimate {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

// brittle panics when it is fitted or else when it answers.
type brittle struct{ inFit bool }

func (b brittle) Predict(model.Row) float64 {
	if !b.inFit {
		panic("no answer")
	}
	return math.NaN()
}
func (brittle) Observe(model.Row, float64)      {}
func (brittle) Fit(*model.Set, bool) model.Work { panic("no fit") }

func TestAPanicInOneModelCostsOnlyThatTargetsModels(t *testing.T) {
	samples := shop(70, nil)
	for _, inFit := range []bool{false, true} {
		e := newEngine(t, Options{Workers: 2})
		play(e, samples[:40])
		e.targets[latency].expected.members[0].Model = brittle{inFit}
		all := play(e, samples[40:])
		for _, s := range all {
			if len(s.Targets) != 3 || math.IsNaN(s.Targets[2].Expected.Value) {
				t.Fatalf("the other targets are %+v", s.Targets)
			}
		}
		last := all[len(all)-1]
		if last.Training.Failures != 1 || !strings.HasPrefix(last.Training.LastFailure, string(latency)) || !(last.Targets[1].Expected.SMAPE < 0.1) {
			t.Errorf("afterwards: %+v, %+v", last.Training, last.Targets[1].Expected)
		}
	}
}
