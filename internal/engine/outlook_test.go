package engine

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"qosd/internal/snapshot"
	"qosd/series"
)

func withObjective(samples []series.Sample, metric string, threshold float64) []series.Sample {
	for i := range samples {
		samples[i].VMs = []series.VM{{Name: "app", Objectives: []series.Objective{{Metric: metric, Threshold: threshold}}}}
	}
	return samples
}

// incidents returns for each interval whether it lies in an incident. They come at random, and their lengths are log-normal.
func incidents(intervals, apart, length int) []bool {
	rng, during := rand.New(rand.NewPCG(uint64(apart), uint64(length))), make([]bool, intervals)
	for i := 2 * hour; i < intervals; i += 5 + int(rng.ExpFloat64()*float64(apart)) {
		for end := i + 1 + int(float64(length)*math.Exp(0.7*rng.NormFloat64())); i < min(end, intervals); i++ {
			during[i] = true
		}
	}
	return during
}

// With -v this prints what was stated and what followed.
func TestMissProbabilitiesHoldOnDaysWithIncidents(t *testing.T) {
	const intervals = 7 * day
	short, long := incidents(intervals, 2*hour, 5), incidents(intervals, 4*hour, 20)
	for name, c := range map[string]struct {
		target    series.Name
		threshold float64
		course    func(i int, s *setting)
	}{
		"short slowdowns": {latency, 1, func(i int, s *setting) {
			if s.requests = 100 * daily(i); short[i] {
				s.wait = 2
			}
		}},
		"long slowdowns and a daily peak": {latency, 1.8, func(i int, s *setting) {
			if s.requests, s.work = 180*daily(i), 1; long[i] {
				s.wait = 3
			}
		}},
		"errors": {availability, 0.99, func(i int, s *setting) {
			if s.requests, s.errors = 100*daily(i), 0.001; long[i] {
				s.errors = 0.2
			}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o := judging()
			o.Metrics = []string{c.target.Metric()}
			history := follow(newEngine(t, o), withObjective(serve(intervals, c.course), c.target.Metric(), c.threshold), c.target)
			missed := func(i int) bool { return o.Declared.Misses(c.target.Metric(), history[i].Actual, c.threshold) }
			for h, at := range history[day].Outlook {
				ahead := max(1, int((at.Horizon+step/2)/step))
				checkCalibration(t, at.Horizon.String(), ahead, history, func(i int) (float64, bool) {
					return history[i].Outlook[h].MissProbability, missed(i + ahead)
				})
			}
			checkCalibration(t, "within the hour", hour, history, func(i int) (float64, bool) {
				ever := false
				for k := 1; k <= hour; k++ {
					ever = ever || missed(i+k)
				}
				return history[i].MissWithinHour, ever
			})
		})
	}
}

// checkCalibration compares stated probabilities with the share of misses, in each fifth
// of the range. Claims whose times overlap come true together, so a fifth
// needs twenty times the horizon in claims, and at least fifty, for its share to say anything.
func checkCalibration(t *testing.T, horizon string, ahead int, history []snapshot.Target, claim func(i int) (p float64, missed bool)) {
	t.Helper()
	var fifths [5]struct{ count, stated, missed float64 }
	for i := hour; i < len(history)-hour; i++ {
		p, missed := claim(i)
		if !(p >= 0 && p <= 1) {
			t.Fatalf("%s: the probability in interval %d is %v", horizon, i, p)
		}
		f := &fifths[min(4, int(5*p))]
		if f.count, f.stated = f.count+1, f.stated+p; missed {
			f.missed++
		}
	}
	line := ""
	for _, f := range fifths {
		line += fmt.Sprintf("  %.2f/%.2f (%4.0f)", f.stated/f.count, f.missed/f.count, f.count)
		if f.count >= float64(max(50, 20*ahead)) && !(math.Abs(f.stated-f.missed) <= 0.15*f.count) {
			t.Errorf("%s: a stated %.2f came true in %.2f of %.0f intervals", horizon, f.stated/f.count, f.missed/f.count, f.count)
		}
	}
	t.Logf("%-15s stated/observed (intervals):%s", horizon, line)
}

func TestOneFailureOnAQuietServiceForebodesLittle(t *testing.T) {
	samples := withObjective(serve(130, func(_ int, s *setting) { s.requests = 3 }), series.Availability, 0.999)
	samples[120].Values[availability] = 0.5
	history := follow(newEngine(t, judging()), samples, availability)
	for _, at := range history[120:] {
		for _, o := range at.Outlook {
			if at.Anomaly || !(o.MissProbability < 0.1) || !(o.Value > 0.9) {
				t.Fatalf("flagged: %v; at %v: %+v", at.Anomaly, o.Horizon, o)
			}
		}
	}
}

func TestDuringAFaultTheRiskFallsWithTheHorizon(t *testing.T) {
	samples := withObjective(serve(204, slower(200, 4)), series.ResponseTime, 1)
	last := follow(newEngine(t, responseTimeOnly(judging())), samples, latency)[203]
	before := 1.0
	for _, o := range last.Outlook {
		if !(o.MissProbability <= before && o.MissProbability > 0.05) || (o.Horizon <= 5*time.Minute && !(o.MissProbability > 0.6)) {
			t.Errorf("at %v it is %v, after %v", o.Horizon, o.MissProbability, before)
		}
		before = o.MissProbability
	}
	if !(last.MissWithinHour > 0.9) {
		t.Errorf("within the hour it is %v", last.MissWithinHour)
	}
}

func TestAnObjectiveCountsTheWaitForAThread(t *testing.T) {
	samples := withObjective(serve(60, func(_ int, s *setting) { s.extra = values{"app/queue_wait": 2} }), series.ResponseTime, 1.5)
	if p := follow(newEngine(t, judging()), samples, latency)[59].Outlook[0].MissProbability; !(p > 0.9) {
		t.Errorf("the probability of a miss is %v", p)
	}
}
