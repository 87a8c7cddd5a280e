package engine

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"qosd/internal/snapshot"
	"qosd/series"
)

func flags(history []snapshot.Target) (n int) {
	for _, t := range history {
		if t.Anomaly {
			n++
		}
	}
	return n
}

func TestAnIncidentIsFlaggedAndNotLearnedWhileItLasts(t *testing.T) {
	samples := shop(220, func(i int, v values, _ *rand.Rand) {
		if i >= 100 && i < 190 {
			v[latency] *= 2
		}
	})
	history := follow(newEngine(t, latencyOnly()), samples, latency)
	if before, during, after := flags(history[:100]), flags(history[100:190]), flags(history[190:]); before+after > 0 || during != 90 {
		t.Errorf("flagged %d before, %d of 90 during and %d after", before, during, after)
	}
	if end := history[189]; end.Expected.High > 0.7*end.Actual || end.Forecast.Value < 0.8*end.Actual {
		t.Errorf("at its end: measured %v, expected up to %v, forecast %v", end.Actual, end.Expected.High, end.Forecast.Value)
	}
	if got := expectedError(history[190:]); got > 0.05 {
		t.Errorf("SMAPE after it is %v", got)
	}
}

func TestALastingChangeBecomesNormal(t *testing.T) {
	samples := shop(60+longestIncident+50, func(i int, v values, _ *rand.Rand) {
		if i >= 60 {
			v[latency] *= 2
		}
	})
	end := follow(newEngine(t, latencyOnly()), samples, latency)[60+longestIncident+20:]
	if flags(end) > 0 || expectedError(end) > 0.06 {
		t.Errorf("%d intervals are still flagged, and SMAPE is %v", flags(end), expectedError(end))
	}
}

func TestWhatIsNoAnomaly(t *testing.T) {
	at := func(when int, change func(values)) func(int, values, *rand.Rand) {
		return func(i int, v values, _ *rand.Rand) {
			if i >= when && i < when+3 {
				change(v)
			}
		}
	}
	for name, change := range map[string]func(int, values, *rand.Rand){
		"faster":        at(50, func(v values) { v[latency] /= 5 }),
		"a young model": at(8, func(v values) { v[latency] *= 5 }),
		"a lull":        at(50, func(v values) { v["app/shop/workload"], v["app/shop/throughput"] = 1, 1 }),
		"a new peak":    at(50, func(v values) { v["app/shop/workload"], v["app/cpu"], v[latency] = 95, 0.95, 0.4 }),
		"a flat series that barely moves": func(i int, v values, _ *rand.Rand) {
			if v[latency] = 0.05; i == 50 {
				v[latency], v["app/shop/availability"] = 0.055, 0.995
			}
		},
	} {
		for i, s := range play(newEngine(t, Options{}), shop(55, change)) {
			for _, target := range s.Targets {
				if target.Anomaly {
					t.Errorf("%s: %s is flagged at %d", name, target.Name, i)
				}
			}
		}
	}
}

func TestAnOutageOfAFlatServiceIsFlagged(t *testing.T) {
	samples := shop(60, func(i int, v values, _ *rand.Rand) {
		if i >= 40 {
			v["app/shop/availability"], v["app/shop/throughput"] = 0, 0
		}
	})
	for _, metric := range []string{series.Availability, series.Throughput} {
		history := follow(newEngine(t, Options{Metrics: []string{metric}}), samples, latency.WithMetric(metric))
		if got := flags(history[40:]); got != 20 {
			t.Errorf("%s: %d of 20 intervals are flagged", metric, got)
		}
	}
}

func TestAnIncidentLongerThanTheHistory(t *testing.T) {
	samples := shop(140, func(i int, v values, _ *rand.Rand) {
		if i >= 50 {
			v[latency] *= 5
		}
	})
	o := latencyOnly()
	o.History = 30 * time.Minute
	if got := flags(follow(newEngine(t, o), samples, latency)); got != 90 {
		t.Errorf("%d of 90 intervals are flagged", got)
	}
}

func TestTheLastValueStaysTheLastValueInAnIncident(t *testing.T) {
	samples := shop(70, func(i int, v values, _ *rand.Rand) {
		if i >= 50 && i < 60 {
			v[latency] *= 5
		}
	})
	for _, name := range []string{Auto, "last-value"} {
		o := latencyOnly()
		o.Model = name
		history := follow(newEngine(t, o), samples, latency)
		for i := 1; i < len(history); i++ {
			got := history[i].Expected.Models[0].Value
			if name != Auto {
				got = history[i].Expected.Value
			}
			if want := history[i-1].Actual; math.Abs(got/want-1) > 1e-9 {
				t.Fatalf("%s, interval %d: got %v, want %v", name, i, got, want)
			}
		}
	}
}
