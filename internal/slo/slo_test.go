package slo

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"qosd/series"
)

const (
	interval = 30 * time.Second
	day      = 24 * time.Hour
	start    = 1_800_000_000
)

type values = map[string]float64

// shop feeds a tracker with one service's intervals.
type shop struct {
	*Tracker
	vm      series.VM
	now     time.Time
	history []series.Sample
	budgets []Budget
}

func newShop(objectives ...series.Objective) *shop {
	s := &shop{vm: series.VM{Name: "shop", Objectives: objectives}, now: time.Unix(start, 0)}
	s.Tracker = New(Options{Interval: interval, Describe: func(string) series.VM { return s.vm }})
	return s
}

func (s *shop) sample(v values) series.Sample {
	s.now = s.now.Add(s.options.Interval)
	sample := series.Sample{Time: s.now, VMs: []series.VM{s.vm}, Values: map[series.Name]float64{}}
	for metric, value := range v {
		service := "cart"
		if metric == series.QueueWait {
			service = ""
		}
		sample.Values[series.Join(s.vm.Name, service, metric)] = value
	}
	s.history = append(s.history, sample)
	return sample
}

// run returns the first budget after so long.
func (s *shop) run(d time.Duration, v values) Budget {
	for range d / s.options.Interval {
		s.budgets = s.Step(s.sample(v))
	}
	if len(s.budgets) == 0 {
		return Budget{}
	}
	return s.budgets[0]
}

// skip is run with fewer, longer intervals.
func (s *shop) skip(d time.Duration, v values) Budget {
	defer func(usual time.Duration) { s.options.Interval = usual }(s.options.Interval)
	s.options.Interval = min(d, time.Hour)
	return s.run(d, v)
}

func serving(rate, availability float64) values {
	return values{series.Throughput: rate, series.Workload: rate, series.Availability: availability}
}

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s is %v, want %v ± %v", what, got, want, tolerance)
	}
}

var threeNines = series.Objective{Metric: series.Availability, Threshold: 0.999}

func TestBudgetIsCountedInRequests(t *testing.T) {
	s := newShop(threeNines)
	s.run(10*time.Hour, serving(100, 1))
	b := s.run(time.Hour, serving(1, 0.5)) // a bad hour, with few requests
	near(t, "requests", b.Requests, 3_603_600, 1)
	near(t, "bad requests", b.Bad, 1800, 0.01)
	near(t, "the counter", b.BadTotal, 1800, 0.01)
	near(t, "what is left", b.Remaining, 1-1800/3603.6, 1e-4)
	near(t, "the 5m burn rate", b.BurnRates[fiveMinutes], 500, 0.01)
	near(t, "the 6h burn rate", b.BurnRates[sixHours], 1800/1803.6, 0.02)
	if b.Window != 30*day || b.Since.Unix() != start || b.Burn != FastBurn {
		t.Errorf("got %+v", b)
	}
}

func TestBurns(t *testing.T) {
	for _, c := range []struct {
		errors float64
		lasts  time.Duration
		want   Burn
	}{
		{0.5, 2 * time.Minute, FastBurn},
		{0.02, 10 * time.Minute, NotBurning},
		{0.02, time.Hour, FastBurn},
		{0.01, 5 * time.Hour, MediumBurn},
		{0.003, 2 * day, SlowBurn},
		{0.0009, 3 * day, NotBurning},
	} {
		s := newShop(threeNines)
		s.skip(3*day, serving(10, 1))
		if b := s.skip(c.lasts, serving(10, 1-c.errors)); b.Burn != c.want {
			t.Errorf("%+v: got %q", c, b.Burn)
		}
		if b := s.skip(7*time.Hour, serving(10, 1)); b.Burn != NotBurning || !b.RunsOut.IsZero() {
			t.Errorf("%+v: long after it ended, got %+v", c, b)
		}
	}
}

func TestOneFailureInAQuietServiceIsNoBurn(t *testing.T) {
	s := newShop(threeNines)
	for range 10 {
		s.run(interval, serving(1.0/30, 1))
		s.run(20*time.Minute, values{series.Throughput: 0, series.Workload: 0})
	}
	if b := s.run(interval, serving(1.0/30, 0)); b.AtRisk() || !(b.BurnRates[oneHour] > 100) {
		t.Errorf("got %+v", b)
	}
}

func TestAnOutageCostsTheRequestsThatUsuallyCome(t *testing.T) {
	s := newShop(threeNines)
	s.run(time.Hour, serving(10, 1))
	near(t, "bad requests", s.run(2*time.Hour, values{series.Throughput: 0, series.Availability: 0}).Bad, 72_000, 1)
	near(t, "after a gap", s.run(time.Hour, nil).Bad, 72_000, 1)
}

func TestBadRequestsLeaveTheWindow(t *testing.T) {
	s := newShop(series.Objective{Metric: series.Availability, Threshold: 0.99, Window: day})
	s.run(time.Hour, serving(10, 0))
	if b := s.run(22*time.Hour, serving(10, 1)); !b.Spent() || !b.AtRisk() {
		t.Errorf("got %+v", b)
	}
	b := s.run(3*time.Hour, serving(10, 1))
	near(t, "what is left", b.Remaining, 1, 0)
	near(t, "requests", b.Requests, 864_000, 1)
	if s.run(day+time.Hour, nil); len(s.budgets)+len(s.accounts)+len(s.opened) > 0 {
		t.Error("a service that is gone is still kept")
	}
}

func TestRunsOutWhenItSaid(t *testing.T) {
	for _, before := range []time.Duration{10 * day, 40 * day} {
		for _, errors := range []float64{0.002, 0.008, 0.03} {
			s := newShop(threeNines)
			s.options.Interval = 5 * time.Minute
			s.skip(before, serving(10, 0.9997))
			b := s.run(time.Duration(0.012/errors*float64(time.Hour))+time.Hour, serving(10, 1-errors))
			said, from := b.RunsOut.Sub(s.now).Hours(), s.now
			for !b.Spent() {
				b = s.run(5*time.Minute, serving(10, 1-errors))
			}
			near(t, "the hours left", said, s.now.Sub(from).Hours(), 0.15*said)
		}
	}
}

func TestWhatCountsAsBad(t *testing.T) {
	p99 := series.Objective{Metric: series.ResponseTimeP99, Threshold: 0.3}
	mean := series.Objective{Metric: series.ResponseTime, Threshold: 0.3, Share: 0.95}
	for name, c := range map[string]struct {
		objective     series.Objective
		values        values
		target, share float64
	}{
		"the histogram's share":     {p99, values{"slower_than_300ms": 0.04, series.ResponseTimeP99: 9}, 0.99, 0.04},
		"another threshold's share": {p99, values{"slower_than_100ms": 0.5, series.ResponseTimeP99: 0.3}, 0.99, 0.01},
		"a wait past the threshold": {p99, values{"slower_than_300ms": 0, series.QueueWait: 0.4}, 0.99, 1},
		"a wait that pushes some over": {
			p99, values{"slower_than_300ms": 0, series.ResponseTimeP50: 0.01, series.ResponseTimeP90: 0.02, series.QueueWait: 0.28}, 0.99, 0.1,
		},
		"a mean that is met":       {mean, values{series.ResponseTime: 0.2}, 0.95, 0},
		"a mean missed by waiting": {mean, values{series.ResponseTime: 0.2, series.QueueWait: 0.2}, 0.95, 1},
		"too little throughput":    {series.Objective{Metric: series.Throughput, Threshold: 20}, values{}, 0.99, 1},
	} {
		c.values[series.Throughput] = 10
		b := newShop(c.objective).run(time.Minute, c.values)
		near(t, name, b.Bad/b.Requests, c.share, 1e-4)
		near(t, name+": the target", b.Target, c.target, 0)
	}
	if b := newShop(p99).run(time.Minute, values{series.Throughput: 10, series.ResponseTime: 1}); b.Name != "" {
		t.Errorf("a mean alone gave a percentile's budget: %+v", b)
	}
}

func TestSharesAreReadOffPercentiles(t *testing.T) {
	var r reading // of exponential times, which are not log-normal
	for i, p := range series.Percentiles() {
		r[firstPercentile+input(i)] = -math.Log(1 - p.Quantile)
	}
	for _, threshold := range []float64{0.7, 1.5, 2.5, 4, 5} {
		want := math.Exp(-threshold)
		near(t, "the share", r.estimateSlowerThan(threshold), want, 0.1*want)
	}
}

func TestRestartsCountEachIntervalOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	live := newShop(threeNines)
	state := func(s *shop) []byte {
		var out bytes.Buffer
		if err := s.Save(&out); err != nil {
			t.Fatal(err)
		}
		return out.Bytes()
	}
	var saved []byte
	for i := range 600 {
		live.run(interval, serving(1+9*random.Float64(), 1-0.01*random.Float64()))
		if i == 300 {
			saved = state(live)
		}
	}
	late := newShop(threeNines) // whose objective was set later
	late.Step(live.history[400])
	lateState := state(late)
	other := newShop(series.Objective{Metric: series.Availability, Threshold: 0.999, Window: day})
	other.Step(live.history[400])
	otherState := state(other)

	for name, state := range map[string][]byte{"no state": nil, "a state": saved, "a late objective": lateState, "another window": otherState} {
		again := newShop(threeNines)
		if err := again.Restore(bytes.NewReader(state)); (err != nil) != (state == nil) {
			t.Fatalf("%s: %v", name, err)
		}
		again.Load(series.BlockOf(live.history[:250]...))
		again.Load(series.BlockOf(live.history[250:500]...))
		for _, sample := range live.history[480:] {
			again.budgets = again.Step(sample)
		}
		if len(again.budgets) != 1 {
			t.Fatalf("%s: got %+v", name, again.budgets)
		}
		got, want := again.budgets[0], live.budgets[0]
		near(t, name+": requests", got.Requests, want.Requests, 0.1)
		near(t, name+": bad", got.Bad, want.Bad, 0.01)
		near(t, name+": the 6h burn rate", got.BurnRates[sixHours], want.BurnRates[sixHours], 1e-4)
	}
}

func TestChangedObjectivesAndNames(t *testing.T) {
	s := newShop(threeNines, series.Objective{Metric: series.ResponseTime, Threshold: 0.1})
	v := values{series.Throughput: 10, series.Availability: 0.995, series.ResponseTime: 0.2}
	s.run(time.Hour, v)
	s.RenameVM("shop", "store")
	s.vm = series.VM{Name: "store", Objectives: []series.Objective{
		{Metric: series.Availability, Threshold: 0.99}, {Metric: series.ResponseTime, Threshold: 0.5},
	}}
	s.run(time.Minute, v)
	own := Of(s.budgets, "store/cart")
	if len(own) != 2 || len(Of(s.budgets, "store")) > 0 {
		t.Fatalf("got %+v", s.budgets)
	}
	near(t, "requests under the new availability", own[0].Requests, 36_600, 0.1)
	near(t, "what is left of it", own[0].Remaining, 0.5, 1e-4)
	near(t, "requests under the new response time", own[1].Requests, 600, 0.1)
}

func BenchmarkStep(b *testing.B) {
	for _, vms := range []int{20, 200} {
		b.Run(fmt.Sprint(vms, " VMs"), func(b *testing.B) {
			sample := series.Sample{Time: time.Unix(start, 0), Values: map[series.Name]float64{}}
			objectives := []series.Objective{{Metric: series.ResponseTimeP99, Threshold: 0.3}, {Metric: series.Availability, Threshold: 0.999}}
			for i := range vms {
				sample.VMs = append(sample.VMs, series.VM{Name: fmt.Sprint("app", i), Objectives: objectives})
				for k := range 26 {
					for metric, v := range (values{series.Workload: 5, series.Throughput: 5, series.Availability: 1, series.ResponseTimeP99: 0.2}) {
						sample.Values[series.Join(sample.VMs[i].Name, fmt.Sprint("service", k), metric)] = v
					}
				}
			}
			tracker := New(Options{Interval: interval})
			tracker.Step(sample)
			for b.Loop() {
				sample.Time = sample.Time.Add(interval)
				tracker.Step(sample)
			}
		})
	}
}
