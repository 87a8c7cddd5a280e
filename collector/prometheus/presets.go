package prometheus

import (
	"cmp"
	"math"
	"strings"

	"qosd/collector/servlet"
	"qosd/collector/source"
	"qosd/series"
)

const (
	startTime    = "process_start_time_seconds"
	requestCount = "http_server_requests_seconds_count"
	requestSum   = "http_server_requests_seconds_sum"
	// Spring Boot's gauge counts the thread that serves the scrape.
	springThreads = "tomcat_threads_busy_threads"
)

// jvmRules read the series of the VM. Each lists the spellings of Micrometer
// and of jmx_exporter, with its example rules for Tomcat and with none.
func jvmRules() []*rule {
	heap := map[string]string{"area": "heap"}
	vm := func(metric string, labels map[string]string, from ...string) *rule {
		r := &rule{from: from, builtIn: true}
		r.Metric.Metric, r.Labels, r.Counter = metric, labels, metric == series.GCTime
		return r
	}
	return []*rule{
		vm(series.Threads, nil, springThreads, "tomcat_threadpool_currentthreadsbusy", "catalina_threadpool_currentthreadsbusy"),
		vm(series.ThreadsLimit, nil, "tomcat_threads_config_max_threads", "tomcat_threadpool_maxthreads", "catalina_threadpool_maxthreads"),
		vm(series.Heap, heap, "jvm_memory_used_bytes", "jvm_memory_bytes_used"),
		vm(series.HeapLimit, heap, "jvm_memory_max_bytes", "jvm_memory_bytes_max"),
		vm(series.GCTime, nil, "jvm_gc_pause_seconds_sum", "jvm_gc_collection_seconds_sum"),
		vm(series.Connections, nil, "hikaricp_connections_active", "jdbc_connections_active"),
		vm(series.ConnectionsLimit, nil, "hikaricp_connections_max", "jdbc_connections_max"),
	}
}

// micrometer makes a service of each URI template. Requests are counted and
// timed when they end, so a stall shows as no requests, never as fast ones.
func micrometer(r *source.Reading, p page, span float64, ownPath string) {
	type totals struct{ count, failed, seconds float64 }
	byURI := map[string]totals{}
	for _, l := range p[requestCount] {
		t := byURI[l.labels["uri"]]
		if t.count += l.rise; strings.HasPrefix(l.labels["status"], "5") || l.labels["outcome"] == "SERVER_ERROR" {
			t.failed += l.rise
		}
		byURI[l.labels["uri"]] = t
	}
	for _, l := range p[requestSum] {
		if t, ok := byURI[l.labels["uri"]]; ok {
			t.seconds += l.rise
			byURI[l.labels["uri"]] = t
		}
	}
	for uri, t := range byURI {
		if uri == ownPath || strings.HasPrefix(uri, "/actuator") {
			continue
		}
		values, rate := r.Of(source.PathName(uri)), t.count/span
		if rate <= source.MaxRequestRate {
			values.Set(series.Workload, rate)
			values.Set(series.Throughput, rate)
			values.Set(series.ResponseTime, source.Within(t.seconds/t.count, math.SmallestNonzeroFloat64, source.MaxResponseTime))
			values.Set(series.Availability, 1-t.failed/t.count)
		}
	}
}

// servletMetric lists the spellings of one of jmx_exporter's servlet counters.
func servletMetric(attribute string) []string {
	return []string{"tomcat_servlet_" + attribute + "_total", "tomcat_servlet_" + attribute, "catalina_servlet_" + attribute}
}

// jmxExporter returns Tomcat's own counters, which need the same care as over JMX.
func jmxExporter(p page) []servlet.Counters {
	type key struct{ module, name string }
	read := func(attribute string) map[key]float64 {
		values := map[key]float64{}
		for _, l := range p.first(servletMetric(attribute)...) {
			values[key{cmp.Or(l.labels["module"], l.labels["webmodule"]), cmp.Or(l.labels["servlet"], l.labels["name"])}] = l.value
		}
		return values
	}
	get := func(values map[key]float64, k key) float64 {
		if v, ok := values[k]; ok {
			return v
		}
		return math.NaN()
	}
	errors, millis := read("errorcount"), read("processingtime")
	var servlets []servlet.Counters
	for k, requests := range read("requestcount") {
		c := servlet.Counters{
			App: servlet.NewApp("Catalina", k.module), Name: k.name,
			Requests: requests, Errors: get(errors, k), Millis: get(millis, k), Open: math.NaN(),
		}
		if c.Name != "" && !c.Monitoring() {
			servlets = append(servlets, c)
		}
	}
	return servlets
}
