package forecast

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"
)

// errorsAhead returns the mean absolute log error, an hour ahead and over the last
// week, of the forecast, the last value and the same time yesterday.
func errorsAhead(days int, rate func(hours float64) float64) (model, last, yesterday float64) {
	const interval, perHour, perDay = 5 * time.Minute, 12, 288
	r, rng := NewRate(interval, []time.Duration{interval, time.Hour}), rand.New(rand.NewPCG(1, 1))
	var values, forecasts []float64
	for i := range days * perDay {
		values = append(values, rate(float64(i)/perHour)*math.Exp(0.05*rng.NormFloat64()))
		r.Observe(time.Unix(1704067200, 0).Add(time.Duration(i)*interval), values[i])
		forecasts = append(forecasts, r.At(1))
	}
	for i := len(values) - 7*perDay; i < len(values); i++ {
		miss := func(guess float64) float64 { return math.Abs(math.Log(guess/values[i])) / (7 * perDay) }
		model, last, yesterday = model+miss(forecasts[i-perHour]), last+miss(values[i-perHour]), yesterday+miss(values[i-perDay])
	}
	return model, last, yesterday
}

func TestBeatsNaiveForecasts(t *testing.T) {
	officeHours := func(h float64) float64 { return 100 + 300/(1+math.Pow((math.Mod(h, 24)-13)/4, 8)) }
	for name, rate := range map[string]func(float64) float64{
		"steady":          func(float64) float64 { return 100 },
		"daily":           officeHours,
		"daily and trend": func(h float64) float64 { return officeHours(h) * math.Exp(h/200) },
		"quiet weekends": func(h float64) float64 {
			if int(h/24)%7 >= 5 {
				return 100
			}
			return officeHours(h)
		},
	} {
		model, last, yesterday := errorsAhead(28, rate)
		t.Logf("%s: %.3f, last value %.3f, yesterday %.3f", name, model, last, yesterday)
		if !(model < min(last, yesterday)) {
			t.Errorf("%s: no better than a naive forecast", name)
		}
	}
}

func TestStaysFiniteThroughOutagesAndClockSteps(t *testing.T) {
	r, rng, now := NewRate(time.Second, []time.Duration{time.Second, time.Minute}), rand.New(rand.NewPCG(2, 2)), time.Unix(1e9, 0)
	if !math.IsNaN(r.At(0)) {
		t.Error("a forecast before any value")
	}
	for i := range 5000 {
		if now = now.Add(time.Second); i%700 == 0 {
			now = now.Add(time.Duration(rng.NormFloat64() * 1e16))
		}
		r.Observe(now, []float64{0, 0, 1, 1e30}[rng.IntN(4)])
		if v := r.At(i % 2); !(v >= 0) || math.IsInf(v, 0) {
			t.Fatalf("value %d: forecast %v", i, v)
		}
	}
}

func TestPendingMatchesOnlyItsOwnInterval(t *testing.T) {
	var p Pending[string]
	at := func(s int64) time.Time { return time.Unix(s, 0) }
	p.Add(at(0), time.Minute, "first")
	p.Add(at(30), time.Minute, "missed")
	for _, c := range []struct {
		now  int64
		want string
	}{{30, ""}, {61, "first"}, {150, ""}} {
		if got, ok := p.Take(at(c.now), 30*time.Second); ok != (c.want != "") || (ok && got != c.want) {
			t.Errorf("at %d: got %q, %v, want %q", c.now, got, ok, c.want)
		}
	}
}

func TestForecastsWithoutOutcomesDoNotPileUp(t *testing.T) {
	const interval, horizon = 30 * time.Second, 5 * time.Minute
	var p Pending[int]
	now := time.Unix(0, 0)
	for i := range 1000 {
		p.Add(now, horizon, i)
		now = now.Add(interval)
	}
	if p.Len() != 10 {
		t.Errorf("%d forecasts are waiting, want those of the last five minutes", p.Len())
	}
	if note, ok := p.Take(now, interval); !ok || note != 990 {
		t.Errorf("got the forecast %d (%v), want that of five minutes ago", note, ok)
	}
}
