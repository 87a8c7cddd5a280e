// Package convention knows how exporters name their metrics, and turns those
// metrics into qosd's series. Reading an endpoint and reading a Prometheus
// server both go through it, so they agree.
//
// [Find] chooses what to read from the names of metrics and labels alone. A
// [Meter] is then given each interval's numbers, and does the arithmetic.
package convention

import (
	"regexp"
	"slices"

	"qosd/collector/settings"
)

// Presets with a meaning of their own. The others are the names of rows in the table.
const (
	JMXExporter = "jmx_exporter"
	NoPreset    = "none"
)

// protocol says which of a server's requests a family of metrics counts.
type protocol string

const (
	httpRequests protocol = "http"
	grpcRequests protocol = "grpc"
	allRequests  protocol = "requests" // as a proxy's, or of a protocol that cannot be told
)

// row describes one exporter's family of request metrics. What it leaves unset
// is found by shape.
type row struct {
	preset   string
	protocol protocol
	timer    string   // a histogram or summary, without its suffixes
	unit     float64  // seconds, if the timer's name does not say
	counter  string   // of requests that ended, where the timer lacks their status or misses some
	errors   string   // counter of requests that failed
	started  string   // counter of requests that began
	open     string   // gauge of requests in progress
	averages []string // gauges of recent mean seconds that add up to the response time
	service  []string // labels that together name a service
	only     string   // label matchers for the lines that count
}

// table lists the families that are known by name. Where several count the
// same requests, the first is used.
func table() []row {
	const (
		// Every handler that a request passes through counts it, so only those that answer are read.
		caddyAnswers = `handler!~"headers|encode|rewrite|vars|map|templates|authentication|request_body|tracing|push|log_append|intercept|metrics"`
		traefikUsers = `service!~".*@internal",router!~".*@internal",entrypoint!~"traefik|metrics"`
	)
	haproxy := func(label, infix string) row {
		return row{
			preset: "haproxy", protocol: allRequests, service: []string{label},
			counter: "haproxy_backend_http_responses_total", started: "haproxy_backend_sessions_total", open: "haproxy_backend_current_sessions",
			averages: []string{
				"haproxy_backend_" + infix + "queue_time_average_seconds", "haproxy_backend_" + infix + "connect_time_average_seconds",
				"haproxy_backend_" + infix + "response_time_average_seconds",
			},
		}
	}
	traefik := func(level string) row {
		return row{
			preset: "traefik", protocol: allRequests, service: []string{level}, only: traefikUsers,
			timer: "traefik_" + level + "_request_duration_seconds", counter: "traefik_" + level + "_requests_total",
		}
	}
	return []row{
		{preset: "micrometer", protocol: httpRequests, timer: "http_server_requests_seconds"},
		{preset: "opentelemetry", protocol: httpRequests, timer: "http_server_request_duration_seconds"},
		{preset: "opentelemetry", protocol: httpRequests, timer: "http_server_request_duration", unit: 1},
		{preset: "opentelemetry", protocol: httpRequests, timer: "http_server_duration_milliseconds"},
		{preset: "opentelemetry", protocol: httpRequests, timer: "http_server_duration", unit: 1e-3},
		{
			preset: "django", protocol: httpRequests,
			timer: "django_http_requests_latency_seconds_by_view_method", counter: "django_http_responses_total_by_status_view_method_total",
			only: `view!="prometheus-django-metrics"`,
		},
		{
			preset: "caddy", protocol: allRequests, service: []string{"server", "handler"}, only: caddyAnswers,
			timer: "caddy_http_request_duration_seconds", counter: "caddy_http_requests_total",
			errors: "caddy_http_request_errors_total", open: "caddy_http_requests_in_flight",
		},
		traefik("service"), traefik("router"), traefik("entrypoint"),
		{
			preset: "envoy", protocol: allRequests, service: []string{"destination_service_name"}, only: `reporter!="source"`,
			timer: "istio_request_duration_milliseconds",
		},
		{
			preset: "envoy", protocol: allRequests, service: []string{"envoy_http_conn_manager_prefix"},
			only:  `envoy_http_conn_manager_prefix!~"admin|async-client"`,
			timer: "envoy_http_downstream_rq_time", unit: 1e-3, counter: "envoy_http_downstream_rq_xx", open: "envoy_http_downstream_rq_active",
		},
		{
			preset: "envoy", protocol: allRequests, service: []string{"envoy_cluster_name"},
			timer: "envoy_cluster_upstream_rq_time", unit: 1e-3, counter: "envoy_cluster_upstream_rq_xx", open: "envoy_cluster_upstream_rq_active",
		},
		haproxy("proxy", ""), haproxy("backend", "http_"), // built in, and haproxy_exporter
		{preset: "haproxy", protocol: allRequests, service: []string{"proxy"}, counter: "haproxy_frontend_http_responses_total"},
		{preset: "grpc", protocol: grpcRequests, timer: "grpc_server_handling_seconds", counter: "grpc_server_handled_total", started: "grpc_server_started_total"},
		{preset: "grpc", protocol: grpcRequests, timer: "grpc_server_handled_latency_seconds", counter: "grpc_server_handled_total", started: "grpc_server_started_total"},
		{preset: "grpc", protocol: grpcRequests, timer: "grpc_server_call_duration_seconds"},
		{preset: "opentelemetry", protocol: grpcRequests, timer: "rpc_server_call_duration_seconds"},
		{preset: "opentelemetry", protocol: grpcRequests, timer: "rpc_server_duration_milliseconds"},
		{preset: "opentelemetry", protocol: grpcRequests, timer: "rpc_server_duration", unit: 1e-3},
	}
}

// Presets returns the names that [Options.Preset] takes.
func Presets() []string {
	names := []string{JMXExporter, NoPreset}
	for _, r := range table() {
		names = append(names, r.preset)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// IsCandidate reports whether Find might choose a metric without being told to.
func IsCandidate(name string) bool { return candidates.MatchString(name) }

var candidates = regexp.MustCompile(`(?i)(req|rq_|respon|http|rpc|api|handl|latency|duration|flight|second|milli|[_.](ms|us|ns|secs?|s)([_.]|$)|jvm|servlet|thread|connections|haproxy_backend)`)

// Labels, and sets of labels, that may name a service, the best first.
var (
	routeLabels = [][]string{
		{"http_route"}, {"route"}, {"uri"}, {"url_rule"}, {"handler"}, {"endpoint"}, {"path"}, {"path_template"}, {"http_path"},
		{"url_path"}, {"request_path"}, {"route_name"}, {"pattern"}, {"view"}, {"controller", "action"}, {"http_target"}, {"url"},
	}
	methodLabels = [][]string{
		{"grpc_service", "grpc_method"}, {"rpc_service", "rpc_method"}, {"grpc_method"}, {"rpc_method"},
		{"service", "method"}, {"operation"}, {"op"}, {"procedure"}, {"rpc"}, {"api"}, {"service"}, {"method"},
	}
)

// statusLabels may tell how a request ended, the best first.
var statusLabels = []string{
	"grpc_code", "grpc_status", "grpc_status_code", "rpc_grpc_status_code", "rpc_response_status_code",
	"http_response_status_code", "http_status_code", "status_code", "statuscode", "response_code", "http_status", "http_code", "code", "status",
	"envoy_response_code_class", "status_class", "status_code_class", "code_class", "response_class", "response_status", "resp_code",
	"outcome", "result", "success", "error_type",
}

// A failure is the server's fault. Like HTTP's 4xx, gRPC's codes for a bad request are none.
var (
	failedStatus = regexp.MustCompile(`(?i)^(5|5(\d\d|xx)\b.*|err|fail(ed|ure)?|false|exception|timeout|(server_?|internal_?(server_?)?)?error|` +
		`internal|unavailable|unimplemented|deadline_?exceeded|data_?loss)$`)
	failedGRPCStatus = regexp.MustCompile(`(?i)^(2|4|12|13|14|15|unknown)$`)
	httpMethod       = regexp.MustCompile(`(?i)^(get|head|post|put|patch|delete|options|connect|trace|_?other)$`)
)

// notStreams leaves out connections that stay open, whose duration is no response time.
var notStreams = matchers(`grpc_type!~"(?i)bidi.*",methodtype!~"(?i)bidi.*",protocol!~"websocket|sse",code!="101",status!="101"`)

// matchers reads label matchers that are part of this package.
func matchers(text string) (ms settings.Matchers) {
	if err := ms.UnmarshalText([]byte(text)); err != nil {
		panic(err)
	}
	return ms
}
