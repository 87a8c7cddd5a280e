package anomaly

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"qosd/series"
)

func metric(name string) *Metric {
	m := series.Describe(name)
	return &Metric{&m, m.Transform(30*time.Second, 1)}
}

// trained returns a judge that has seen response times of a second with some noise, and their baseline.
func trained(m *Metric, sigma, requests float64) (*Judge, Baseline) {
	j, b, rng := &Judge{}, Baseline{m.To(1), m.To(1)}, rand.New(rand.NewPCG(1, 1))
	for range 300 {
		j.Observe(m, b, Outcome{Value: b.Usual + sigma*rng.NormFloat64(), Requests: requests})
	}
	j.Forgive()
	return j, b
}

func TestHowManyIntervalsItTakes(t *testing.T) {
	m := metric(series.ResponseTime)
	for _, c := range []struct {
		name                      string
		sigma, requests, slowdown float64
		want                      int // zero for never
	}{
		{"tenfold", 0.05, 500, 10, 1},
		{"half again", 0.05, 500, 1.6, 2},
		{"a fifth, however clear", 0.01, 500, 1.2, 0},
		{"double, in one request's noise", 0.7, 1, 2, 0},
		{"fortyfold, in one request's noise", 0.7, 1, 40, 2},
		{"faster", 0.05, 500, 0.1, 0},
	} {
		j, b := trained(m, c.sigma, c.requests)
		got := 0
		for i := 1; i <= 20 && got == 0; i++ {
			if j.Observe(m, b, Outcome{Value: m.To(c.slowdown), Requests: c.requests}) {
				got = i
			}
		}
		if got != c.want {
			t.Errorf("%s: flagged after %d intervals, want %d", c.name, got, c.want)
		}
	}
}

func TestNoFaultBeginsInsideTheBand(t *testing.T) {
	m := metric(series.ResponseTime)
	j, b := trained(m, 0.05, 500)
	for range 5 {
		if j.Observe(m, b, Outcome{Value: m.To(10), Requests: 500, InBand: true}) {
			t.Fatal("a value that the band held is flagged")
		}
	}
}

func TestFailuresAreJudgedByTheirNumber(t *testing.T) {
	m := metric(series.Availability)
	for requests, want := range map[float64]bool{10: false, 1000: true} {
		j, b := &Judge{}, Baseline{1, 1}
		for range 50 {
			j.Observe(m, b, Outcome{Value: 1, Requests: requests})
		}
		if got := j.Observe(m, b, Outcome{Value: 0.9, Requests: requests}); got != want {
			t.Errorf("a tenth of %v requests fail: flagged is %v", requests, got)
		}
	}
}

func TestWhichStepsAreAccepted(t *testing.T) {
	const hours = 120 // intervals
	step := func(factor float64) func(int) float64 {
		return func(i int) float64 { return math.Pow(factor, min(1, float64(i/(30*hours)))) }
	}
	for _, c := range []struct {
		name, metric string
		course       func(i int) float64
		missed       bool
		want         float64 // the factor that is accepted; 1 for none
	}{
		{"double", series.ResponseTime, step(2), false, 2},
		{"half", series.ResponseTime, step(0.5), false, 0.5},
		{"threefold", series.ResponseTime, step(3), false, 1},
		{"double, past the objective", series.ResponseTime, step(2), true, 1},
		{"a leak", series.ResponseTime, func(i int) float64 { return 1 + float64(i)/(60*hours) }, false, 1},
		{"a faster night", series.ResponseTime, func(i int) float64 { return step(0.5)(i) * step(2)(max(0, i-10*hours)) }, false, 1},
		{"errors", series.Availability, step(0.9), false, 1},
	} {
		var s Steps
		m := metric(c.metric)
		usual := m.To(1)
		for i := range 80 * hours {
			if step, ok := s.Observe(m, Baseline{usual, usual}, time.Unix(1e9+30*int64(i), 0), m.To(c.course(i)), c.missed); ok {
				usual += step.Size
			}
		}
		if got := m.From(usual); !(math.Abs(got/c.want-1) < 0.05) {
			t.Errorf("%s: the baseline moved by %.2f, want %v", c.name, got, c.want)
		}
	}
}
