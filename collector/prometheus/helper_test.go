package prometheus

import (
	"fmt"
	"io"
	"math"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.yaml.in/yaml/v3"

	"qosd/collector/convention"
	"qosd/collector/settings"
	"qosd/collector/source"
	"qosd/collector/source/sourcetest"
	"qosd/series"
)

var unknown = math.NaN()

// wanted has an objective of 300 ms for the p99 of the service "slo".
var wanted = convention.Wanted{
	Interval: 10 * time.Second, Percentiles: []string{series.ResponseTimeP50, series.ResponseTimeP99},
	Objectives: []series.Objective{{Service: "slo", Metric: series.ResponseTimeP99, Threshold: 0.3}},
}

// scrape reads replies 10 s apart, with the settings of an endpoint in YAML, and
// returns the last reading. A reply that starts with "#poll" is polled instead.
// In a reply, $port stands for the endpoint's.
func scrape(t *testing.T, config string, replies ...string) (r *source.Reading, err error) {
	t.Helper()
	var p settings.Prometheus
	if err := yaml.Unmarshal([]byte(config), &p); err != nil {
		t.Fatal(err)
	}
	var current atomic.Value
	p.URL = sourcetest.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, current.Load().(string))
	})) + "/metrics"
	synctest.Test(t, func(t *testing.T) {
		s := New(p, settings.Credentials{}, wanted)
		defer s.Close()
		for _, text := range replies {
			if current.Store(strings.ReplaceAll(text, "$port", p.URL.Parsed().Port())); strings.HasPrefix(text, "#poll") {
				s.Poll(t.Context())
				continue
			}
			time.Sleep(wanted.Interval)
			r, err = s.Read(t.Context())
		}
	})
	return r, err
}

// read is scrape for replies that must be readable.
func read(t *testing.T, config string, replies ...string) *source.Reading {
	t.Helper()
	r, err := scrape(t, config, replies...)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// steady reads two replies that differ by one interval. Reply is given the number of intervals so far.
func steady(t *testing.T, config string, reply func(n float64) string) *source.Reading {
	t.Helper()
	return read(t, config, reply(1), reply(2))
}

func summary(name, labels string, count, sum float64) string {
	return fmt.Sprintf("%s_count{%s} %g\n%[1]s_sum{%[2]s} %[4]g\n", name, labels, count, sum)
}

// buckets writes a histogram, given pairs of a bound and the share of requests up to it.
func buckets(name, labels string, count, mean float64, pairs ...float64) (text string) {
	for i := 0; i < len(pairs); i += 2 {
		text += fmt.Sprintf("%s_bucket{%s,le=\"%g\"} %.0f\n", name, labels, pairs[i], count*pairs[i+1])
	}
	return text + fmt.Sprintf("%s_bucket{%s,le=\"+Inf\"} %g\n", name, labels, count) + summary(name, labels, count, count*mean)
}

func gauge(name string, value float64) string { return fmt.Sprintf("%s %g\n", name, value) }

// requests writes Micrometer's timer.
func requests(uri string, status int, count, seconds float64) string {
	return summary("http_server_requests_seconds", fmt.Sprintf(`method="GET",status="%d",uri="%s",`, status, uri), count, seconds)
}
