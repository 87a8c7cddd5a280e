package convention

import (
	"strings"
	"testing"
)

// catalog reads entries such as "name{a,b}". A name that ends in _* is a histogram.
func catalog(text string) Catalog {
	c := Catalog{}
	for entry := range strings.FieldsSeq(text) {
		name, list, _ := strings.Cut(strings.TrimSuffix(entry, "}"), "{")
		labels := strings.FieldsFunc(list, func(r rune) bool { return r == ',' })
		if base, ok := strings.CutSuffix(name, "_*"); ok {
			c[base+"_count"], c[base+"_sum"], c[base+"_bucket"] = labels, labels, append([]string{"le"}, labels...)
		} else {
			c[name] = labels
		}
	}
	return c
}

// What nearly every endpoint has, and none of which measures its requests.
const noise = `go_gc_duration_seconds{quantile} go_gc_duration_seconds_count go_gc_duration_seconds_sum process_cpu_seconds_total
	promhttp_metric_handler_requests_total{code} promhttp_metric_handler_requests_in_flight
	http_client_request_duration_seconds_*{http_route,http_response_status_code} db_query_duration_seconds_*{operation,status}
	http_response_size_bytes_*{handler,code} wal_fsync_duration_seconds_* store_watch_requests_total `

func TestWhatIsChosen(t *testing.T) {
	for name, tc := range map[string]struct {
		metrics string
		want    []string // how each line about requests begins
	}{
		"nothing": {"", nil},
		"Micrometer, not its servlet timer nor jmx_exporter's": {
			"http_server_requests_seconds_*{uri,status,outcome} tomcat_servlet_request_seconds_*{name} tomcat_servlet_requestcount_total{module,servlet}",
			[]string{"http_server_requests_seconds (micrometer), by uri; failures by status; percentiles from its buckets"},
		},
		"OpenTelemetry while it emits both versions": {
			"http_server_duration_milliseconds_*{http_route,http_status_code} http_server_request_duration_seconds_*{http_route,http_response_status_code,error_type}",
			[]string{"http_server_request_duration_seconds (opentelemetry), by http_route; failures by http_response_status_code"},
		},
		"OpenTelemetry with dots": {
			"http.server.request.duration_*{http.route,http.response.status_code}", []string{"http.server.request.duration (opentelemetry), by http_route"},
		},
		"HTTP and gRPC in one process": {
			`http_request_duration_seconds_*{handler,code} grpc_server_handling_seconds_*{grpc_service,grpc_method}
			grpc_server_handled_total{grpc_service,grpc_method,grpc_code}`,
			[]string{"grpc_server_handling_seconds (grpc), by grpc_service and grpc_method; failures by grpc_code of grpc_server_handled_total", "http_request_duration_seconds, by handler"},
		},
		"gRPC, and a timer that may count the same": {
			"grpc_server_handled_total{grpc_service,grpc_method,grpc_code} etcd_server_request_duration_seconds_*{type,success}",
			[]string{"grpc_server_handled_total (grpc), by grpc_service and grpc_method; failures by grpc_code; no timer"},
		},
		"Traefik's three levels": {
			`traefik_entrypoint_request_duration_seconds_*{entrypoint,code} traefik_router_request_duration_seconds_*{router,service,code}
			traefik_service_request_duration_seconds_*{service,code} traefik_service_requests_total{service,code}`,
			[]string{"traefik_service_request_duration_seconds (traefik), by service; failures by code;"},
		},
		"a status only on the counter": {
			`prometheus_http_request_duration_seconds_*{handler} prometheus_http_requests_total{handler,code}
			prometheus_sd_consul_rpc_duration_seconds_*{call,endpoint} prometheus_notifications_requests_total{handler,code}`,
			[]string{"prometheus_http_request_duration_seconds, by handler; failures by code of prometheus_http_requests_total"},
		},
		"the timer that knows routes": {
			"http_request_duration_highr_seconds_* http_request_duration_seconds_*{handler,method} http_requests_total{handler,method,status}",
			[]string{"http_request_duration_seconds, by handler; failures by status of http_requests_total"},
		},
		"a counter that knows no routes": {
			"shop_request_latency_seconds_*{route} shop_http_responses_total{code}",
			[]string{"shop_request_latency_seconds, as one service; failures by code of shop_http_responses_total"},
		},
		"a counter of errors": {
			"request_latency_seconds_*{endpoint} request_errors_total{endpoint}", []string{"request_latency_seconds, by endpoint; failures from request_errors_total"},
		},
		"home-made": {"checkout_latency_ms_*{endpoint,status}", []string{"checkout_latency_ms, by endpoint; failures by status"}},
		"no status": {"request_processing_seconds_count request_processing_seconds_sum", []string{"request_processing_seconds, as one service; no status label, so no availability; no histogram"}},
		"no unit":   {"api_request_duration_*{route,code}", []string{"api_request_duration, by route; failures by code; no response time until"}},
		"no timer":  {"http_requests_total{path,code}", []string{"http_requests_total, by path; failures by code; no timer"}},
		"mixed case": {
			"Catalina_Servlet_requestCount{WebModule,name} Catalina_ThreadPool_maxThreads{name}", []string{"Catalina_Servlet_requestCount (jmx_exporter)"},
		},
	} {
		plan := Find(catalog(noise+tc.metrics), Options{})
		var got []string
		for _, line := range plan.Describe() {
			if text, ok := strings.CutPrefix(line, "requests: "); ok {
				got = append(got, text)
			}
		}
		ok := len(got) == len(tc.want)
		for i := 0; ok && i < len(got); i++ {
			ok = strings.HasPrefix(got[i], tc.want[i])
		}
		if !ok {
			t.Errorf("%s:\n got %q\nwant %q", name, got, tc.want)
		}
		for _, in := range plan.Inputs {
			if !candidates.MatchString(in.Metric) {
				t.Errorf("%s: %s is not among the candidates", name, in.Metric)
			}
		}
	}
}

func TestEveryRowIsAmongTheCandidates(t *testing.T) {
	for _, r := range table() {
		matchers(r.only)
		for _, name := range append(r.averages, r.timer, r.counter, r.errors, r.started, r.open) {
			if name != "" && !candidates.MatchString(name) {
				t.Error(name)
			}
		}
	}
}
