package engine

import (
	"math"
	"slices"
	"testing"
	"time"

	"qosd/internal/snapshot"
	"qosd/series"
)

const availability series.Name = "app/shop/availability"

// judging trains little, since these tests are about verdicts.
func judging() Options {
	return Options{Interval: step, History: 24 * time.Hour, Budget: 0.002, Declared: series.Declared{"hit_rate": series.LowerIsWorse, "lag": series.HigherIsWorse}}
}

func flags(history []snapshot.Target) (n int) {
	for _, t := range history {
		if t.Anomaly {
			n++
		}
	}
	return n
}

func within(i, from, length int) bool { return i >= from && i < from+length }

// ramp rises from 0 at one interval to 1 at another.
func ramp(i, from, to int) float64 { return max(0, min(float64(i-from)/float64(to-from), 1)) }

func backup(s *setting, running bool) {
	if s.extra = (values{"app/disk_read": 1e5}); running {
		s.extra["app/disk_read"], s.wait = 9e7, 1.5
	}
}

func TestFaultsAreFlaggedAndNeverExpected(t *testing.T) {
	for name, c := range map[string]struct {
		target   series.Name
		from, to int // the intervals to be flagged; the course ends with them
		course   func(i int, s *setting)
	}{
		"a retry storm": {latency, 200, 230, func(i int, s *setting) {
			if i >= 200 {
				s.requests, s.wait = 240, 5
			}
		}},
		"a slowdown that creeps in": {latency, 225, 300, func(i int, s *setting) { s.wait *= math.Pow(80, ramp(i, 200, 260)) }},
		"a slowdown that creeps in with the first morning's load": {latency, 190, 260, func(i int, s *setting) {
			s.requests, s.wait = 300*daily(i), s.wait*math.Pow(80, ramp(i, 160, 220))
		}},
		"a slowdown that creeps in all through the first morning": {latency, 270, 360, func(i int, s *setting) {
			s.requests, s.wait = 300*daily(i), s.wait*math.Pow(30, ramp(i, 170, 350))
		}},
		"a leak over days": {latency, 3 * day, 3*day + day/2, func(i int, s *setting) {
			s.requests, s.wait = 200*daily(i), s.wait*(1+3*ramp(i, day, 4*day))
			s.extra = values{"app/heap": 1e9 * (1 + ramp(i, day, 4*day))}
		}},
		"a fourfold slowdown that lasts a day": {latency, 100, 100 + day, func(i int, s *setting) {
			if i >= 100 {
				s.wait = 2
			}
		}},
		"two steps that add up to fourfold": {latency, 500, 800, func(i int, s *setting) {
			s.wait = map[int]float64{0: 0.25, 1: 0.8, 2: 2}[min(2, (i+300)/400)]
		}},
		"a release that fills the CPU": {latency, 101, 300, func(i int, s *setting) {
			if i >= 100 {
				s.work = 1.8
			}
		}},
		"a slowdown that comes with a harmless resize": {latency, 101, 130, func(i int, s *setting) {
			if i >= 100 {
				s.wait, s.extra = 2, values{"app/threads_limit": 100}
			}
		}},
		"a first neighbour": {latency, 101, 130, func(i int, s *setting) {
			if s.extra = (values{"app/steal": 0}); i >= 100 {
				s.wait, s.extra = 2, values{"app/steal": 0.8}
			}
		}},
		"a slow hour on a nearly idle service": {latency, 305, 335, func(i int, s *setting) {
			if s.requests = 0.7; i >= 300 {
				s.wait = 20
			}
		}},
		"the backup's slowdown without the backup": {latency, 501, 520, func(i int, s *setting) {
			if backup(s, i%100 >= 80 && i < 500); i >= 500 {
				s.wait = 1.5
			}
		}},
		"a far worse slowdown during the backup": {latency, 481, 500, func(i int, s *setting) {
			if backup(s, i%100 >= 80); i >= 480 {
				s.wait = 12
			}
		}},
		"a slowdown that recurs without a cause": {latency, 481, 500, func(i int, s *setting) {
			if i%100 >= 80 {
				s.wait = 2
			}
		}},
		"slowdowns that happen to come as the load rises": {latency, 3*day + 201, 3*day + 210, func(i int, s *setting) {
			if s.requests = 200 * daily(i); within(i%day, 200, 10) {
				s.wait = 2
			}
		}},
		"errors for a day":          {availability, 100, 100 + day, func(i int, s *setting) { s.errors = 0.5 * ramp(i, 99, 100) }},
		"errors that creep in":      {availability, 260, 400, func(i int, s *setting) { s.errors = 0.4 * ramp(i, 200, 400) }},
		"errors on a quiet service": {availability, 210, 300, func(i int, s *setting) { s.requests, s.errors = 3, 0.5*ramp(i, 199, 200) }},
		"lost requests": {"app/shop/throughput", 101, 400, func(i int, s *setting) {
			if i >= 100 {
				s.extra = values{"app/shop/throughput": 0.2}
			}
		}},
		"a declared ratio that falls": {"app/shop/hit_rate", 101, 400, func(i int, s *setting) {
			s.extra = values{"app/shop/hit_rate": 0.99 - 0.19*ramp(i, 99, 100) + 0.003*math.Sin(float64(i*i))}
		}},
		"a declared time that creeps up": {"app/shop/lag", 220, 300, func(i int, s *setting) {
			s.extra = values{"app/shop/lag": math.Pow(30, ramp(i, 200, 260)) * (5 + math.Sin(float64(i*i))/4)}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o := judging()
			o.Metrics = []string{c.target.Metric()}
			history := follow(newEngine(t, o), serve(c.to, c.course), c.target)
			if got := flags(history[c.from:]); !(float64(got) >= 0.93*float64(c.to-c.from)) {
				t.Errorf("%d of %d intervals are flagged", got, c.to-c.from)
			}
			if got := flags(history[:80]); got > 0 {
				t.Errorf("%d healthy intervals are flagged", got)
			}
			m, inBand := o.Declared.Describe(c.target.Metric()), 0
			for _, at := range history[c.from:] {
				if at.Anomaly && !math.IsNaN(at.Actual) && !m.Matters(at.Actual, at.Expected.Value) {
					inBand++
				}
			}
			if inBand > (c.to-c.from)/5 {
				t.Errorf("in %d flagged intervals, the measurement is close to what was expected", inBand)
			}
		})
	}
}

func TestWhatIsExplainedIsNotFlagged(t *testing.T) {
	for name, c := range map[string]struct {
		from, to int
		course   func(i int, s *setting)
	}{
		"an ordinary day":          {0, day, func(i int, s *setting) { s.requests = 550 * daily(i) }},
		"a quiet service":          {0, day, func(_ int, s *setting) { s.requests = 2 }},
		"a quiet night":            {0, day, func(i int, s *setting) { s.requests = 1 + 300*math.Pow(daily(i+day/2), 6) }},
		"errors as usual":          {hour, day, func(_ int, s *setting) { s.requests, s.errors = 15, 0.02 }},
		"a failure now and then":   {0, day, func(_ int, s *setting) { s.requests, s.errors = 3, 0.002 }},
		"a load never seen":        {0, 160, func(i int, s *setting) { s.requests += 520 * ramp(i, 99, 100) }},
		"an overload":              {0, 160, func(i int, s *setting) { s.requests += 900 * (ramp(i, 99, 100) - ramp(i, 119, 120)) }},
		"a lull":                   {0, 160, func(i int, s *setting) { s.requests -= 119 * ramp(i, 99, 100) }},
		"fewer vCPUs":              {0, 200, func(i int, s *setting) { s.requests, s.vCPUs = 300, 4-3*int(ramp(i, 99, 100)) }},
		"the end of a faster hour": {0, 300, func(i int, s *setting) { s.work, s.wait = 0.05, 1-0.9*(ramp(i, 199, 200)-ramp(i, 229, 230)) }},
		"less memory than was in use": {0, 130, func(i int, s *setting) {
			if s.extra = (values{"app/memory": 6e9, "app/memory_limit": 8e9}); i >= 100 {
				s.wait, s.extra = 3, values{"app/memory": 3.9e9, "app/memory_limit": 4e9}
			}
		}},
		"a daily peak that fills something unmeasured, after some days": {4 * day, 5 * day, func(i int, s *setting) {
			s.requests, s.work, s.wait = 600*daily(i), 0.03, 0.05/(1.3-daily(i))
		}},
		"steal whose effect has been seen": {400, 750, func(i int, s *setting) {
			steal := max(0, math.Sin(float64(i)/9)*math.Sin(float64(i)/23))
			s.wait, s.extra = 0.25+2.5*steal, values{"app/steal": 0.6 * steal}
		}},
		"the fourth nightly backup": {3 * day, 3*day + 100, func(i int, s *setting) {
			s.requests = 120 * daily(i)
			backup(s, within(i%day, 60, 10))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			flagged := map[series.Name][]int{}
			for i, s := range play(newEngine(t, judging()), serve(c.to, c.course))[c.from:] {
				for _, target := range s.Targets {
					if target.Anomaly {
						flagged[target.Name] = append(flagged[target.Name], c.from+i)
					}
				}
			}
			for name, intervals := range flagged {
				if len(intervals) > (c.to-c.from)/300 {
					t.Errorf("%s is flagged at %v", name, intervals)
				}
			}
		})
	}
}

func slower(from int, wait float64) func(int, *setting) {
	return func(i int, s *setting) {
		if i >= from {
			s.wait = wait
		}
	}
}

func responseTimeOnly(o Options) Options {
	o.Metrics = []string{series.ResponseTime}
	return o
}

func TestASmallLastingStepIsAcceptedAndRecorded(t *testing.T) {
	samples := serve(300, slower(100, 0.8))
	history := follow(newEngine(t, responseTimeOnly(judging())), samples, latency)
	if first, last := flags(history[102:102+hour]), flags(history[100+5*hour:]); first != hour || last > 0 {
		t.Errorf("flagged %d intervals of the first hour, and %d after five", first, last)
	}
	change := history[299].Changed
	if ratio := change.To / change.From; !(math.Abs(ratio-1.9) < 0.2) || change.Time.Sub(samples[100].Time).Abs() > time.Hour {
		t.Errorf("the change is %+v", change)
	}
	if got := expectedError(history[270:]); !(got < 0.04) {
		t.Errorf("SMAPE at the end is %v", got)
	}
}

func TestAStepThatMissesAnObjectiveIsNotAccepted(t *testing.T) {
	samples := withObjective(serve(400, slower(100, 0.8)), series.ResponseTime, 0.9)
	if got := flags(follow(newEngine(t, responseTimeOnly(judging())), samples, latency)[102:]); got != 298 {
		t.Errorf("%d of 298 intervals are flagged", got)
	}
}

func TestAFaultTeachesTheExpectationNothing(t *testing.T) {
	samples := serve(260, func(i int, s *setting) {
		if within(i, 120, 100) {
			s.wait = 4
		}
	})
	for i := 125; i < 220; i += 3 {
		delete(samples[i].Values, latency)
	}
	o := responseTimeOnly(judging())
	o.Budget = 1
	history := follow(newEngine(t, o), samples, latency)
	if end := history[219]; !end.Anomaly || !(end.Expected.High < 0.9) || !(end.Forecast.Value > 3) || end.Expected.Model != "baseline" {
		t.Errorf("at its end: %+v", end)
	}
	after := history[222:]
	if got := expectedError(after); !(got < 0.04) || flags(after) > 0 {
		t.Errorf("after it SMAPE is %v, with %d flags", got, flags(after))
	}
	for _, m := range after[len(after)-1].Expected.Models {
		if !(m.Value < 1) {
			t.Errorf("%s expects %v", m.Model, m.Value)
		}
	}
}

func TestAPercentilePastTheTopBucketIsAFault(t *testing.T) {
	const p99 series.Name = "app/shop/response_time_p99"
	samples := serve(120, func(i int, s *setting) {
		if s.extra = (values{p99: 2 + math.Sin(float64(i*i))/5}); i >= 100 {
			s.extra = values{p99.WithMetric(series.AtLeast(p99.Metric())): 10}
		}
	})
	history := follow(newEngine(t, judging()), samples, p99)
	if got := flags(history[101:]); got != 19 || slices.ContainsFunc(history[100:], func(t snapshot.Target) bool { return !math.IsNaN(t.Actual) }) {
		t.Errorf("%d of 19 intervals are flagged, and the last is %+v", got, history[119])
	}
}

func TestTheOperatorCanAcceptAnyChange(t *testing.T) {
	samples := serve(220, slower(100, 4))
	for i := 150; i < len(samples); i++ {
		samples[i].VMs = []series.VM{{Name: "app", BaselineSince: samples[100].Time}}
	}
	samples[210].Values[latency] *= 5
	history := follow(newEngine(t, responseTimeOnly(judging())), samples, latency)
	if before, after := flags(history[101:150]), flags(history[150:210]); before != 49 || after > 0 || !history[210].Anomaly {
		t.Errorf("%d of 49 intervals are flagged before, and %d after; a new fault: %v", before, after, history[210].Anomaly)
	}
	if change := history[219].Changed; change.Time != samples[100].Time || !(change.To > 5*change.From) {
		t.Errorf("the change is %+v", change)
	}
}

func TestASlowFaultIsNotExpectedEvenBeforeItIsFlagged(t *testing.T) {
	samples := serve(260, func(i int, s *setting) { s.wait *= math.Pow(40, ramp(i, 200, 260)) })
	o := responseTimeOnly(judging())
	o.Model = "last-value"
	history := follow(newEngine(t, o), samples, latency)
	for i, at := range history[200:] {
		if !(at.Expected.Value < 1.4*0.6) {
			t.Errorf("interval %d: %v is expected of a service that takes 0.6 s", 200+i, at.Expected.Value)
		}
	}
}
