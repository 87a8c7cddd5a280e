package engine

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"qosd/ensemble"
	"qosd/internal/snapshot"
	"qosd/series"
)

const latency series.Name = "app/shop/response_time"

type values = map[series.Name]float64

// shop returns samples of one service on one core, near half load. Change may alter each interval's values.
func shop(intervals int, change func(i int, v values, rng *rand.Rand)) []series.Sample {
	rng := rand.New(rand.NewPCG(1, 2))
	samples := make([]series.Sample, intervals)
	for i := range samples {
		rate := 45 + 15*math.Sin(float64(i)/9) + 3*rng.NormFloat64()
		v := values{
			"app/shop/workload": rate, "app/shop/throughput": rate, "app/shop/availability": 1,
			"app/cpu": rate / 100, "app/cpu_limit": 1, "app/memory": 1e9 + 1e7*rng.NormFloat64(),
			"db/cpu": rng.Float64(), latency: 0.02 / (1 - rate/100) * math.Exp(0.04*rng.NormFloat64()),
		}
		if change != nil {
			change(i, v, rng)
		}
		samples[i] = series.Sample{Time: time.Unix(1704067200+30*int64(i), 0), Values: v}
	}
	return samples
}

func newEngine(t *testing.T, o Options) *Engine {
	t.Helper()
	e, err := New(o)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func latencyOnly() Options { return Options{Metrics: []string{series.ResponseTime}} }

func play(e *Engine, samples []series.Sample) (out []*snapshot.Snapshot) {
	for _, s := range samples {
		out = append(out, e.Step(s))
		e.Train()
	}
	return out
}

// follow plays the samples, and returns one target as it stood in each interval.
func follow(e *Engine, samples []series.Sample, name series.Name) (out []snapshot.Target) {
	for _, s := range play(e, samples) {
		var found snapshot.Target
		if i := slices.IndexFunc(s.Targets, func(t snapshot.Target) bool { return t.Name == name }); i >= 0 {
			found = s.Targets[i]
		}
		out = append(out, found)
	}
	return out
}

func expectedError(history []snapshot.Target) (sum float64) {
	for _, t := range history {
		sum += ensemble.SMAPE(t.Actual, t.Expected.Value) / float64(len(history))
	}
	return sum
}

func driverRank(t snapshot.Target, name series.Name) int {
	return slices.IndexFunc(t.Drivers, func(d snapshot.Driver) bool { return d.Primitive == name })
}

func TestNoAnswerDependsOnItsOutcomeOrOnAnythingLater(t *testing.T) {
	options := Options{AllInputs: true, Baselines: true}
	original := shop(70, func(i int, v values, rng *rand.Rand) {
		v["app/shop/availability"], v["app/queue_wait"] = 1-rng.Float64()/50, v[latency]/2
		v["db/cpu"], v["db/cpu_limit"] = v["app/shop/workload"]/80+rng.Float64()/50, 1
		if i >= 50 {
			v[latency] *= 4
		}
		v[latency+"_p90"], v[latency+"_p99"] = v[latency]*(2+rng.Float64()), v[latency]*(4+rng.Float64())
	})
	for i := range original {
		original[i].VMs = []series.VM{{Name: "app", DependsOn: []string{"db"}}}
	}
	want := play(newEngine(t, options), original)
	for _, at := range []int{9, 30, 50, 52} {
		altered := slices.Clone(original[:at+2])
		for i := at; i < len(altered); i++ {
			altered[i].Values = maps.Clone(altered[i].Values)
			for name := range altered[i].Values {
				if role := series.Declared(nil).Role(name.Metric()); i > at || (role != series.Control && role != series.Limit) {
					altered[i].Values[name] *= 0.3
				}
			}
		}
		for i, got := range play(newEngine(t, options), altered)[:at+1] {
			for k, a := range got.Targets {
				b := want[i].Targets[k]
				if diff := cmp.Diff([]snapshot.Answer{b.Expected, b.Forecast}, []snapshot.Answer{a.Expected, a.Forecast}, cmpopts.EquateNaNs()); diff != "" {
					t.Fatalf("a change at %d altered %s at %d:\n%s", at, a.Name, i, diff)
				}
			}
		}
	}
}

func TestForecastReadsNothingOfItsInterval(t *testing.T) {
	samples := shop(40, nil)
	history := follow(newEngine(t, latencyOnly()), samples, latency)
	for i := 1; i < len(history); i++ {
		if made, shown := history[i-1].Outlook[0].Estimate, history[i].Forecast.Estimate; made != shown {
			t.Fatalf("interval %d shows the forecast %v, but %v was made before it", i, shown, made)
		}
	}
}

func TestEveryModelAnswersOnItsOwn(t *testing.T) {
	samples := shop(80, nil)
	for _, name := range Models() {
		o := latencyOnly()
		o.Model = name
		history := follow(newEngine(t, o), samples, latency)
		if last := history[len(history)-1]; name != Auto && (last.Expected.Model != name || last.Forecast.Model != name) {
			t.Errorf("%s: answers came from %s and %s", name, last.Expected.Model, last.Forecast.Model)
		}
		if got := expectedError(history[40:]); !(got < 0.15) {
			t.Errorf("%s: SMAPE is %v", name, got)
		}
	}
	if _, err := New(Options{Model: "oracle"}); err == nil {
		t.Error("an unknown model was accepted")
	}
}

func TestAutoBeatsTheLastValueFromTheTenthInterval(t *testing.T) {
	history := follow(newEngine(t, latencyOnly()), shop(150, nil), latency)
	if tenth := history[9]; !(tenth.Expected.Low < tenth.Expected.High) || len(tenth.Outlook) != 4 || tenth.State != snapshot.Learning {
		t.Errorf("in the tenth interval: %+v", tenth)
	}
	last := history[len(history)-1]
	if last.State != snapshot.Ready || last.Expected.SMAPE > 0.7*last.Expected.LastValueSMAPE || last.Forecast.SMAPE > last.Forecast.LastValueSMAPE {
		t.Errorf("%s, expected %.3f, forecast %.3f, last value %.3f", last.State, last.Expected.SMAPE, last.Forecast.SMAPE, last.Forecast.LastValueSMAPE)
	}
}

func TestLosingAnInputSilencesNothing(t *testing.T) {
	samples := shop(120, func(i int, v values, _ *rand.Rand) {
		if i >= 80 {
			delete(v, "app/cpu")
		}
	})
	if got := expectedError(follow(newEngine(t, latencyOnly()), samples, latency)[80:]); !(got < 0.1) {
		t.Errorf("SMAPE without the input is %v", got)
	}
}

func TestAServiceWithoutArrivalsIsSolvedAtItsThroughput(t *testing.T) {
	o := latencyOnly()
	o.Model = "analytical"
	samples := shop(80, func(_ int, v values, _ *rand.Rand) { delete(v, "app/shop/workload") })
	for _, at := range follow(newEngine(t, o), samples, latency)[60:] {
		if !(ensemble.SMAPE(at.Actual, at.Forecast.Value) < 0.15) {
			t.Errorf("%v was forecast as %v", at.Actual, at.Forecast.Value)
		}
	}
}

func TestVerdictsOnlyFlagsTheSameFaults(t *testing.T) {
	samples := serve(150, func(i int, s *setting) {
		if within(i, 100, 20) {
			s.wait, s.errors = 3, 0.3
		}
	})
	o := judging()
	o.VerdictsOnly = true
	for _, name := range []series.Name{latency, availability} {
		full, brief := follow(newEngine(t, judging()), samples, name), follow(newEngine(t, o), samples, name)
		if flags(brief) != flags(full) || flags(brief) < 19 || !(ensemble.SMAPE(brief[110].Expected.Value, full[110].Expected.Value) < 0.01) {
			t.Errorf("%s: %d and %d flags; %+v", name, flags(full), flags(brief), brief[110])
		}
	}
}

func TestIdleAndDepartedServices(t *testing.T) {
	samples := shop(120, func(i int, v values, _ *rand.Rand) {
		if i >= 20 {
			delete(v, latency)
			v["app/shop/workload"] = 0
		}
		if i >= 40 {
			clear(v)
		}
	})
	e := newEngine(t, Options{History: 32 * time.Minute})
	history := follow(e, samples, latency)
	if idle := history[39]; idle.State != snapshot.Idle || !math.IsNaN(idle.Actual) || math.IsNaN(idle.Outlook[0].Value) {
		t.Errorf("without traffic: %+v", idle)
	}
	if history[60].Name != "" || len(e.targets)+len(e.loads) != 0 {
		t.Errorf("a service that left is still shown as %q, with %d targets kept", history[60].Name, len(e.targets))
	}
}

func TestAbsurdValuesGiveFiniteAnswers(t *testing.T) {
	samples := shop(120, func(i int, v values, rng *rand.Rand) {
		for _, name := range slices.Sorted(maps.Keys(v)) {
			if i > 0 && rng.IntN(6) == 0 {
				v[name] = []float64{0, -1, 1e-300, 1e30, 1e300}[rng.IntN(5)]
			}
		}
	})
	for i, s := range play(newEngine(t, Options{Baselines: true}), samples)[1:] {
		for _, target := range s.Targets {
			for _, e := range []snapshot.Estimate{target.Expected.Estimate, target.Outlook[0].Estimate, target.Outlook[3].Estimate} {
				if !(e.Low <= e.Value && e.Value <= e.High) || math.IsInf(e.High-e.Low, 0) {
					t.Fatalf("%s at %d: %+v", target.Name, i+1, e)
				}
			}
		}
	}
}

func TestMissProbabilityFollowsTheObjective(t *testing.T) {
	for _, c := range []struct {
		metric          string
		threshold, want float64
	}{{series.ResponseTime, 1, 0}, {series.ResponseTime, 0.001, 1}, {series.Availability, 0.999, 0}, {series.Throughput, 1000, 1}} {
		samples := shop(60, nil)
		samples[59].VMs = []series.VM{{Name: "app", Objectives: []series.Objective{{Metric: c.metric, Threshold: c.threshold}}}}
		last := follow(newEngine(t, Options{Metrics: []string{c.metric}}), samples, latency.WithMetric(c.metric))[59]
		for _, o := range last.Outlook {
			if !(math.Abs(o.MissProbability-c.want) < 0.1) {
				t.Errorf("%s against %v at %v: got %v, want %v", c.metric, c.threshold, o.Horizon, o.MissProbability, c.want)
			}
		}
	}
}
