package prometheus

import (
	"fmt"
	"testing"

	"qosd/collector/source"
	"qosd/collector/source/sourcetest"
)

// In every case one service has 100 requests a second of 70 ms, of which a fifth fail.
func TestExporters(t *testing.T) {
	// timer writes a histogram whose p99 is 0.75 s, in a unit of so many to the second.
	timer := func(name, labels string, count, unit float64) string {
		return buckets(name, labels, count, 0.07*unit, 0.1*unit, 0.9, 0.5*unit, 0.98, unit, 1)
	}
	byStatus := func(name, labels, good, bad string, unit float64) func(float64) string {
		return func(n float64) string {
			return timer(name, fmt.Sprintf(labels, good), 800*n, unit) + timer(name, fmt.Sprintf(labels, bad), 200*n, unit)
		}
	}
	counter := func(name, labels, good, bad string, n float64) string {
		return gauge(name+"{"+fmt.Sprintf(labels, good)+"}", 800*n) + gauge(name+"{"+fmt.Sprintf(labels, bad)+"}", 200*n)
	}
	const kv = `grpc_service="etcd.KV",grpc_method="Put",grpc_type="unary"`
	for name, tc := range map[string]struct {
		service string
		reply   func(n float64) string
		differs source.Values
	}{
		"Go client":     {service: "cart", reply: byStatus("http_request_duration_seconds", `handler="/cart",code="%s"`, "404", "503", 1)},
		"classes":       {service: "cart", reply: byStatus("shop_latency_ms", `route="/cart",status="%s"`, "2xx", "5xx", 1000)},
		"words":         {service: "Pay", reply: byStatus("api_call_duration_microseconds", `method="Pay",result="%s"`, "success", "error", 1e6)},
		"verbs":         {service: "http", reply: byStatus("http_request_seconds", `method="GET",code="%s"`, "200", "500", 1)},
		"OpenTelemetry": {service: "a/{id}", reply: byStatus("http_server_duration_milliseconds", `http_route="/a/{id}",http_status_code="%s"`, "200", "500", 1000)},
		"OpenTelemetry's gRPC": {
			service: "Cart/Add", reply: byStatus("rpc_server_duration_milliseconds", `rpc_service="Cart",rpc_method="Add",rpc_grpc_status_code="%s"`, "5", "14", 1000),
		},
		"gRPC": {service: "etcd.KV/Put", differs: source.Values{"workload": 101}, reply: func(n float64) string {
			return timer("grpc_server_handling_seconds", kv, 1000*n, 1) + gauge("grpc_server_started_total{"+kv+"}", 1010*n) +
				counter("grpc_server_handled_total", kv+`,grpc_code="%s"`, "NotFound", "Unknown", n) +
				gauge(`grpc_server_handled_total{grpc_service="etcd.Watch",grpc_method="Watch",grpc_type="bidi_stream",grpc_code="Unavailable"}`, n)
		}},
		"Prometheus": {service: "api", reply: func(n float64) string {
			return timer("prometheus_http_request_duration_seconds", `handler="/api"`, 1000*n, 1) +
				timer("prometheus_http_request_duration_seconds", `handler="/metrics"`, n, 1) +
				counter("prometheus_http_requests_total", `handler="/api",code="%s"`, "400", "503", n)
		}},
		"Traefik": {service: "shop@file", reply: func(n float64) string {
			return byStatus("traefik_entrypoint_request_duration_seconds", `entrypoint="web",code="%s"`, "200", "502", 1)(n) +
				byStatus("traefik_service_request_duration_seconds", `service="shop@file",protocol="http",code="%s"`, "200", "502", 1)(n) +
				buckets("traefik_service_request_duration_seconds", `service="shop@file",protocol="websocket",code="0"`, 50*n, 600, 1, 0)
		}},
		"Envoy": {service: "ingress", reply: func(n float64) string {
			return timer("envoy_http_downstream_rq_time", `envoy_http_conn_manager_prefix="ingress"`, 1000*n, 1000) +
				timer("envoy_http_downstream_rq_time", `envoy_http_conn_manager_prefix="admin"`, n, 1000) +
				timer("envoy_cluster_upstream_rq_time", `envoy_cluster_name="shop"`, 1000*n, 1000) +
				counter("envoy_http_downstream_rq_xx", `envoy_http_conn_manager_prefix="ingress",envoy_response_code_class="%s"`, "4", "5", n)
		}},
		"Caddy 2.6, which does not time errors": {service: "srv0/reverse_proxy", reply: func(n float64) (text string) {
			for _, labels := range []string{`server="srv0",handler="encode"`, `server="srv0",handler="reverse_proxy"`} {
				text += timer("caddy_http_request_duration_seconds", labels+`,code="200"`, 800*n, 1) +
					gauge("caddy_http_requests_total{"+labels+"}", 1000*n) + gauge("caddy_http_request_errors_total{"+labels+"}", 200*n)
			}
			return text
		}},
		"later Caddy, which counts them twice": {service: "srv0/subroute", reply: func(n float64) string {
			const labels = `server="srv0",handler="subroute"`
			return byStatus("caddy_http_request_duration_seconds", labels+`,code="%s"`, "404", "502", 1)(n) +
				gauge("caddy_http_requests_total{"+labels+"}", 1000*n) + gauge("caddy_http_request_errors_total{"+labels+"}", 1000*n)
		}},
		"HAProxy": {service: "app", differs: source.Values{"response_time_p99": unknown}, reply: func(n float64) string {
			return counter("haproxy_frontend_http_responses_total", `proxy="web",code="%s"`, "2xx", "5xx", n) +
				counter("haproxy_backend_http_responses_total", `proxy="app",code="%s"`, "4xx", "5xx", n) +
				gauge(`haproxy_backend_queue_time_average_seconds{proxy="app"}`, 0.02) + gauge(`haproxy_backend_response_time_average_seconds{proxy="app"}`, 0.05)
		}},
		"HAProxy, which counts no response when it passes a hang-up on": {
			service: "app", differs: source.Values{"response_time": unknown, "response_time_p99": unknown, "workload": 100.5},
			reply: func(n float64) string {
				return gauge(`haproxy_backend_http_responses_total{proxy="app",code="2xx"}`, 800*n) +
					gauge(`haproxy_backend_sessions_total{proxy="app"}`, 1005*n) + gauge(`haproxy_backend_current_sessions{proxy="app"}`, 5*n)
			},
		},
		"errors counted apart": {service: "pay", reply: func(n float64) string {
			return timer("request_latency_seconds", `endpoint="pay"`, 1000*n, 1) + gauge(`request_errors_total{endpoint="pay",kind="io"}`, 200*n)
		}},
		"no status": {service: "pay", differs: source.Values{"availability": unknown}, reply: func(n float64) string {
			return timer("request_latency_seconds", `endpoint="pay"`, 1000*n, 1)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			want := source.Values{"workload": 100, "throughput": 100, "response_time": 0.07, "availability": 0.8, "response_time_p99": 0.75}
			for metric, v := range tc.differs {
				want[metric] = v
			}
			r := steady(t, "", tc.reply)
			if sourcetest.Want(t, r.Services[tc.service], want); len(r.Services) != 1 || r.Warning != nil {
				t.Errorf("%+v", r)
			}
		})
	}
}

func TestMicrometer(t *testing.T) {
	const jvm = `# TYPE jvm_memory_used_bytes gauge
jvm_memory_used_bytes{area="heap",id="Eden"} 1.0E6
jvm_memory_used_bytes{area="heap",id="Old"} 2.0E6
jvm_memory_used_bytes{area="nonheap",id="Meta"} 9.0E6
tomcat_threads_busy_threads{name="http-nio-$port"} 3.0
`
	r := read(t, "",
		jvm+requests("/cart/{id}", 200, 100, 5)+requests("/metrics", 200, 1, 1)+requests("/idle", 200, 7, 1),
		"#poll\ntomcat_threads_busy_threads{name=\"http-nio-$port\"} 7\n",
		jvm+requests("/cart/{id}", 200, 180, 13)+requests("/cart/{id}", 404, 10, 1)+requests("/cart/{id}", 503, 10, 11)+
			requests("/metrics", 200, 2, 2)+requests("/idle", 200, 7, 1)+requests("/caf\xc3", 200, 10, 1))
	if r.Warning != nil || len(r.Services) != 3 {
		t.Fatalf("%+v", r)
	}
	sourcetest.Want(t, r.Services["cart/{id}"], source.Values{"workload": 10, "throughput": 10, "response_time": 0.2, "availability": 0.9})
	sourcetest.Want(t, r.Services["caf%C3"], source.Values{"workload": 1})
	sourcetest.Want(t, r.Services["idle"], source.Values{"throughput": 0, "response_time": unknown, "availability": unknown})
	sourcetest.Want(t, r.VM, source.Values{"heap": 3e6, "threads": 4})
}

func pool(name string, busy, limit float64) string {
	return gauge(`tomcat_threads_busy_threads{name="`+name+`"}`, busy) + gauge(`tomcat_threads_config_max_threads{name="`+name+`"}`, limit)
}

func TestThreads(t *testing.T) {
	for name, tc := range map[string]struct {
		reply       string
		busy, limit float64
	}{
		"the scrape holds one":  {pool("http-nio-$port", 5, 200) + pool("https-jsse-nio-1", 2, 100), 6, 300},
		"a management port":     {pool("http-nio-1", 5, 200), 5, 200},
		"a forwarded port":      {pool("http-nio-1", 5, 200) + requests("/metrics", 200, 1, 1), 4, 200},
		"virtual threads":       {pool("http-nio-$port", -1, 200), unknown, unknown},
		"one executor for both": {pool("http-nio-1", 5, -1) + pool("ajp-nio-2", 5, -1), 5, unknown},
	} {
		t.Run(name, func(t *testing.T) {
			sourcetest.Want(t, read(t, "", tc.reply, tc.reply).VM, source.Values{"threads": tc.busy, "threads_limit": tc.limit})
		})
	}
}

func TestHeapAndCollectorsThatOverlap(t *testing.T) {
	limit := func(pool string, size float64) string {
		return gauge(`jvm_memory_max_bytes{area="heap",id="`+pool+`"}`, size)
	}
	for _, pools := range []string{
		limit("ZGC Young Generation", 4e9) + limit("ZGC Old Generation", 4e9), limit("Shenandoah Young Gen", 4e9) + limit("Shenandoah Old Gen", 4e9),
		limit("G1 Eden Space", -1) + limit("G1 Old Gen", 4e9), limit("PS Eden Space", 1e9) + limit("PS Old Gen", 3e9),
	} {
		r := steady(t, "", func(n float64) string {
			return pools + gauge(`jvm_gc_collection_seconds_sum{gc="ZGC Major Cycles"}`, 12*n) + gauge(`jvm_gc_collection_seconds_sum{gc="ZGC Major Pauses"}`, n/100)
		})
		sourcetest.Want(t, r.VM, source.Values{"heap_limit": 4e9, "gc_time": 0.001})
	}
}

func TestHangIsNoLull(t *testing.T) {
	active := func(n float64) string { return gauge(`http_server_requests_active_seconds_gcount{uri="UNKNOWN"}`, n) }
	for name, tc := range map[string]struct {
		before, after string
		seconds, want float64
	}{
		"every thread is busy":           {pool("http-nio-$port", 3, 200), pool("http-nio-$port", 200, 200), 0.05, 0},
		"requests pile up":               {pool("http-nio-1", 3, 200), pool("http-nio-1", 40, 200), 0.05, 0},
		"on virtual threads":             {active(3), active(900), 0.05, 0},
		"a lull":                         {pool("http-nio-$port", 3, 200), pool("http-nio-$port", 1, 200), 0.05, unknown},
		"long polls that were there":     {active(50), active(55), 0.05, unknown},
		"requests that always take long": {pool("http-nio-1", 2, 2), pool("http-nio-1", 2, 2), 60, unknown},
		"the scrape has the only thread": {pool("http-nio-$port", 1, 1), pool("http-nio-$port", 1, 1), 0.05, unknown},
	} {
		t.Run(name, func(t *testing.T) {
			served := requests("/pay", 200, 500, 500*tc.seconds)
			r := read(t, "", requests("/pay", 200, 0, 0)+tc.before, served+tc.before, served+tc.after)
			sourcetest.Want(t, r.Services["pay"], source.Values{"availability": tc.want, "throughput": 0})
		})
	}
}

func TestOneMethodHangs(t *testing.T) {
	reply := func(started, handled float64) string {
		return gauge(`grpc_server_started_total{grpc_method="Put"}`, started) + gauge(`grpc_server_handled_total{grpc_method="Put",grpc_code="OK"}`, handled) +
			gauge(`grpc_server_started_total{grpc_method="Get"}`, started) + gauge(`grpc_server_handled_total{grpc_method="Get",grpc_code="OK"}`, started)
	}
	r := read(t, "", reply(0, 0), reply(100, 100), reply(200, 100))
	sourcetest.Want(t, r.Services["Put"], source.Values{"workload": 10, "throughput": 0, "availability": 0})
	sourcetest.Want(t, r.Services["Get"], source.Values{"availability": 1})
}

const exampleRules = `tomcat_servlet_requestcount_total{module="localhost/shop",servlet="cart"} %d
tomcat_servlet_errorcount_total{module="localhost/shop",servlet="cart"} 0
tomcat_servlet_processingtime_total{module="localhost/shop",servlet="cart"} %d
tomcat_threadpool_currentthreadsbusy{port="8080"} %d
jvm_gc_collection_seconds_sum{gc="Copy"} %[2]de-4
`

func TestJMXExporter(t *testing.T) {
	for name, format := range map[string]string{
		"example rules": exampleRules,
		"no rules": `Catalina_Servlet_requestCount{WebModule="//localhost/shop",name="cart"} %d
Catalina_Servlet_errorCount{WebModule="//localhost/shop",name="cart"} 0
Catalina_Servlet_processingTime{WebModule="//localhost/shop",name="cart"} %d
Catalina_ThreadPool_currentThreadsBusy{name="\"https-jsse-nio-8443\""} %d
jvm_gc_collection_seconds_sum{gc="Copy"} %[2]de-4`,
	} {
		t.Run(name, func(t *testing.T) {
			const first = 1<<31 - 40 // so that the count wraps
			replies := []string{fmt.Sprintf(format, first, 0, 0), fmt.Sprintf(format, first+100-1<<32, 5000, 0), fmt.Sprintf(format, first+150-1<<32, 5000, 50)}
			r := read(t, "preset: jmx_exporter", replies[:2]...)
			sourcetest.Want(t, r.Services["shop/cart"], source.Values{"throughput": 10, "response_time": 0.05, "availability": 1})
			sourcetest.Want(t, r.VM, source.Values{"gc_time": 0.05, "threads": 0})
			r = read(t, "", replies...)
			sourcetest.Want(t, r.Services["shop/cart"], source.Values{"workload": 5, "throughput": 0, "response_time": unknown, "availability": 0})
		})
	}
}

func TestIdleConnectorDoesNotPassForTheOneThatServes(t *testing.T) {
	r := steady(t, "", func(n float64) string {
		return fmt.Sprintf(exampleRules, 100*int(n), 5000*int(n), 0) + gauge(`tomcat_threadpool_maxthreads{port="8080"}`, 200) + gauge(`tomcat_requestcount_total{port="8080"}`, n)
	})
	sourcetest.Want(t, r.VM, source.Values{"threads": unknown, "threads_limit": unknown})
	sourcetest.WantFault(t, r.Warning, "jmx_exporter.yml")
}
