package main

import (
	"bufio"
	"fmt"
	"math"
	"net/http"
	"slices"
	"time"

	"qosd/series"
)

// tailRatio is the 99th percentile of an exponential distribution over its mean.
const tailRatio = 4.6

// bounds are the buckets that OpenTelemetry advises for HTTP, in seconds.
func bounds() []float64 {
	return []float64{0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.25, 0.5, 0.75, 1, 2.5, 5, 7.5, 10}
}

// hasHistograms is true of every second VM that has services.
func (s *sources) hasHistograms(vm string) bool {
	i := slices.Index(s.apps, vm)
	return i >= 0 && i%2 == 1
}

// bucketRate is how many of a service's requests a second end within a bound, if their times are exponential.
func (s *sources) bucketRate(workload series.Name, bound float64) float64 {
	mean := s.current.Values[workload.WithMetric(series.ResponseTime)]
	return s.rate(workload) * -math.Expm1(-bound/s.haste/mean)
}

// micrometer serves a VM's metrics as Spring Boot does.
func (s *sources) micrometer(vm string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; version=0.0.4")
		out := bufio.NewWriterSize(w, 1<<17)
		defer out.Flush()
		s.mu.Lock()
		defer s.mu.Unlock()
		const family = "http_server_requests_seconds"
		fmt.Fprintf(out, "# TYPE %s histogram\n", family)
		elapsed, busy := time.Since(s.since).Seconds(), 1.0
		for _, servlet := range s.servlets[vm] {
			name := series.Join(vm, app+"/"+servlet, series.Workload)
			labels := fmt.Sprintf(`exception="none",method="GET",outcome="SUCCESS",status="200",uri="/%s"`, name.Service())
			count := math.Floor(s.totals[name] + s.rate(name)*elapsed)
			for _, bound := range bounds() {
				within := math.Floor(s.buckets[bucket{name, bound}] + s.bucketRate(name, bound)*elapsed)
				fmt.Fprintf(out, "%s_bucket{%s,le=\"%.4g\"} %.0f\n", family, labels, bound/s.haste, min(within, count))
			}
			fmt.Fprintf(out, "%[1]s_bucket{%[2]s,le=\"+Inf\"} %.0[3]f\n%[1]s_count{%[2]s} %.0[3]f\n", family, labels, count)
			fmt.Fprintf(out, "%s_sum{%s} %g\n", family, labels, s.total(name.WithMetric(series.ResponseTime)))
			busy += s.rate(name.WithMetric(series.Threads))
		}
		now := func(metric string) float64 { return s.rate(series.Join(vm, "", metric)) }
		gauge := func(name, labels string, v float64) {
			fmt.Fprintf(out, "# TYPE %[1]s gauge\n%[1]s{%s} %.0f\n", name, labels, v)
		}
		gauge("tomcat_threads_busy_threads", `name="http-nio-8080"`, busy)
		gauge("tomcat_threads_config_max_threads", `name="http-nio-8080"`, now(series.ThreadsLimit))
		gauge("jvm_memory_used_bytes", `area="heap",id="G1 Old Gen"`, now(series.Heap))
		gauge("jvm_memory_max_bytes", `area="heap",id="G1 Old Gen"`, now(series.HeapLimit))
		fmt.Fprintf(out, "# TYPE jvm_gc_pause_seconds summary\njvm_gc_pause_seconds_count 1\njvm_gc_pause_seconds_sum %g\n", s.total(series.Join(vm, "", series.GCTime)))
		if limit := now(series.ConnectionsLimit); limit > 0 {
			gauge("hikaricp_connections_active", `pool="main"`, now(series.Connections))
			gauge("hikaricp_connections_max", `pool="main"`, limit)
		}
	}
}
