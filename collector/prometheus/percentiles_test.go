package prometheus

import (
	"testing"
	"testing/synctest"
	"time"

	client "github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"qosd/collector/settings"
	"qosd/collector/source"
	"qosd/collector/source/sourcetest"
)

const (
	p50, p99, atLeast = "response_time_p50", "response_time_p99", "response_time_p99_at_least"
	slow              = "slower_than_300ms"
	duration          = "http_request_duration_seconds"
)

func TestPercentiles(t *testing.T) {
	for name, tc := range map[string]struct {
		count, mean float64
		pairs       []float64
		want        source.Values
	}{
		"between bounds":      {1000, 0.2, []float64{0.1, 0.25, 0.2, 0.75, 0.4, 0.95, 1, 1}, source.Values{p50: 0.15, p99: 0.88, slow: 0.15, atLeast: unknown}},
		"on a bound":          {1000, 0.2, []float64{0.1, 0.5, 0.3, 0.99}, source.Values{p50: 0.1, p99: 0.3, slow: 0.01}},
		"too few for p99":     {50, 0.2, []float64{0.1, 0, 0.3, 0.9, 1, 1}, source.Values{p50: 0.211, p99: unknown, atLeast: unknown, slow: 0.1}},
		"too few for any":     {2, 0.4, []float64{0.3, 0.5, 1, 1}, source.Values{p50: unknown, p99: unknown, slow: 0.5}},
		"none":                {0, 0, []float64{0.3, 1}, source.Values{p50: unknown, slow: unknown, "throughput": 0}},
		"past the top":        {1000, 1, []float64{0.3, 0.5, 1, 0.9}, source.Values{p99: unknown, atLeast: 1, slow: 0.5}},
		"and the SLO too":     {1000, 1, []float64{0.1, 0.9}, source.Values{p99: unknown, atLeast: 0.1, slow: unknown}},
		"far below the first": {1000, 0.001, []float64{1, 1}, source.Values{p50: 0.000693, p99: 0.0046}},
	} {
		t.Run(name, func(t *testing.T) {
			r := steady(t, "", func(n float64) string { return buckets(duration, `route="slo"`, tc.count*n, tc.mean, tc.pairs...) })
			sourcetest.Want(t, r.Services["slo"], tc.want)
			if _, past := r.Services["slo"][atLeast]; past != (r.Warning != nil) {
				t.Errorf("the warning is %v", r.Warning)
			}
		})
	}
}

func TestPercentilesAreOfTheIntervalAlone(t *testing.T) {
	r := read(t, "", buckets(duration, `route="a"`, 1e6, 0.05, 0.1, 1, 1, 1), buckets(duration, `route="a"`, 1e6+1000, 0.0505, 0.1, 1e6/(1e6+1000), 1, 1))
	sourcetest.Want(t, r.Services["a"], source.Values{p50: 0.55, p99: 0.991})
}

func TestLinesWithDifferentBuckets(t *testing.T) {
	r := steady(t, "", func(n float64) string {
		return buckets(duration, `route="a",code="200"`, 500*n, 0.3, 0.2, 0, 0.3, 0.5, 0.4, 1) + buckets(duration, `route="a",code="201"`, 500*n, 0.3, 0.2, 0, 0.4, 1)
	})
	sourcetest.Want(t, r.Services["a"], source.Values{p50: 0.3, p99: 0.398})
}

func TestQuantilesOfASummaryAreNeverAdded(t *testing.T) {
	line := func(labels string, count, tail float64) string {
		return gauge(duration+"{"+labels+`,quantile="0.99"}`, tail) + summary(duration, labels, count, count/10)
	}
	r := steady(t, "", func(n float64) string {
		return line(`route="one",code="200"`, 500*n, 0.4) + line(`route="one",code="500"`, 3, unknown) +
			line(`route="two",code="200"`, 500*n, 0.4) + line(`route="two",code="500"`, 500*n, 3)
	})
	sourcetest.Want(t, r.Services["one"], source.Values{p99: 0.4, p50: unknown})
	sourcetest.Want(t, r.Services["two"], source.Values{p99: unknown, "response_time": 0.1, "availability": 0.5})
}

func TestNativeHistogram(t *testing.T) {
	// So few buckets make the client lower its resolution as it goes.
	h := client.NewHistogramVec(client.HistogramOpts{Name: duration, NativeHistogramBucketFactor: 1.01, NativeHistogramMaxBucketNumber: 200}, []string{"route", "code"})
	registry := client.NewRegistry()
	registry.MustRegister(h)
	url := sourcetest.Serve(t, promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	for range 500 {
		h.WithLabelValues("slo", "200").Observe(0.9)
	}
	synctest.Test(t, func(t *testing.T) {
		s := New(settings.Prometheus{Endpoint: settings.Endpoint{URL: url}}, settings.Credentials{}, wanted)
		defer s.Close()
		if _, err := s.Read(t.Context()); err != nil {
			t.Fatal(err)
		}
		for i := range 1000 {
			h.WithLabelValues("slo", []string{"200", "200", "200", "503"}[i%4]).Observe(float64(i+1) / 1000)
		}
		time.Sleep(wanted.Interval)
		r, err := s.Read(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		sourcetest.Want(t, r.Services["slo"], source.Values{"throughput": 100, "availability": 0.75, "response_time": 0.5, p50: 0.5, p99: 0.99, slow: 0.7})
	})
}
