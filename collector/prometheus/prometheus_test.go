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

	"qosd/collector/source"
	"qosd/collector/source/sourcetest"
	"qosd/internal/config"
)

var unknown = math.NaN()

// scrape reads pages 10 s apart and returns the last reading. A page that starts
// with "#poll" is polled instead.
func scrape(t *testing.T, settings config.Prometheus, pages ...string) (r *source.Reading, err error) {
	t.Helper()
	var current atomic.Value
	settings.URL = sourcetest.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, current.Load().(string))
	})) + "/metrics"
	synctest.Test(t, func(t *testing.T) {
		s := New(settings, config.Credentials{}, 10*time.Second)
		defer s.Close()
		for _, page := range pages {
			if current.Store(page); strings.HasPrefix(page, "#poll") {
				s.Poll(t.Context())
				continue
			}
			time.Sleep(10 * time.Second)
			r, err = s.Read(t.Context())
		}
	})
	return r, err
}

func requests(uri string, status int, count, seconds float64) string {
	labels := fmt.Sprintf(`{method="GET",status="%d",uri="%s",}`, status, uri)
	return fmt.Sprintf("%s%s %g\n%s%s %g\n", requestCount, labels, count, requestSum, labels, seconds)
}

const springJVM = `# TYPE jvm_memory_used_bytes gauge
jvm_memory_used_bytes{area="heap",id="Eden"} 1.0E6
jvm_memory_used_bytes{area="heap",id="Old"} 2.0E6
jvm_memory_used_bytes{area="nonheap",id="Meta"} 9.0E6
jvm_memory_max_bytes{area="heap",id="Eden"} -1.0
jvm_memory_max_bytes{area="heap",id="Old"} 8.0E6
tomcat_threads_busy_threads{name="http-nio-8080"} 3.0
tomcat_threads_config_max_threads{name="http-nio-8080"} -1.0
not even { valid
`

func TestMicrometer(t *testing.T) {
	r, err := scrape(t, config.Prometheus{},
		springJVM+requests("/cart/{id}", 200, 100, 5)+requests("/metrics", 200, 1, 1)+requests("/idle", 200, 7, 1),
		"#poll\ntomcat_threads_busy_threads 7\n",
		springJVM+requests("/cart/{id}", 200, 180, 13)+requests("/cart/{id}", 404, 10, 1)+requests("/cart/{id}", 503, 10, 11)+
			requests("/metrics", 200, 2, 2)+requests("/idle", 200, 7, 1)+requests("/caf\xc3", 200, 10, 1))
	if err != nil || r.Warning != nil || len(r.Services) != 3 {
		t.Fatalf("%+v, %v", r, err)
	}
	sourcetest.Want(t, r.Services["cart/{id}"], source.Values{"workload": 10, "throughput": 10, "response_time": 0.2, "availability": 0.9})
	sourcetest.Want(t, r.Services["caf%C3"], source.Values{"workload": 1})
	sourcetest.Want(t, r.Services["idle"], source.Values{"throughput": 0, "response_time": unknown, "availability": unknown})
	sourcetest.Want(t, r.VM, source.Values{"heap": 3e6, "heap_limit": 8e6, "threads": 4, "threads_limit": unknown})
}

func TestRestartDropsTheInterval(t *testing.T) {
	for _, after := range []string{startTime + " 2\n" + requests("/", 200, 500, 50), startTime + " 1\n" + requests("/", 200, 5, 1)} {
		r, _ := scrape(t, config.Prometheus{}, startTime+" 1\n"+requests("/", 200, 100, 5), after)
		if values, ok := r.Services["ROOT"]; !ok || len(values) > 0 {
			t.Errorf("got %v", r.Services)
		}
	}
}

func TestCountersThatComeBackDidNotRiseFromZero(t *testing.T) {
	pages := []string{requests("/", 200, 50_000, 500), "<html>Back soon</html>", requests("/", 200, 50_200, 502), requests("/", 200, 50_300, 503)}
	r, _ := scrape(t, config.Prometheus{}, pages[:3]...)
	sourcetest.Want(t, r.Services["ROOT"], source.Values{"workload": unknown, "availability": unknown})
	r, _ = scrape(t, config.Prometheus{}, pages...)
	sourcetest.Want(t, r.Services["ROOT"], source.Values{"workload": 10})
}

func TestErrorsOfAMissedReadingAreReportedLate(t *testing.T) {
	r, _ := scrape(t, config.Prometheus{}, requests("/", 200, 100, 1), requestCount+"{broken", requests("/", 200, 250, 2)+requests("/", 503, 50, 9))
	sourcetest.Want(t, r.Services["ROOT"], source.Values{"availability": 0.75, "workload": unknown, "response_time": unknown})
}

func TestJMXExporter(t *testing.T) {
	for name, format := range map[string]string{
		"example rules": `tomcat_servlet_requestcount_total{module="localhost/shop",servlet="cart"} %d
tomcat_servlet_errorcount_total{module="localhost/shop",servlet="cart"} 0
tomcat_servlet_processingtime_total{module="localhost/shop",servlet="cart"} %d
tomcat_threadpool_currentthreadsbusy{port="8080"} %d
jvm_gc_collection_seconds_sum{gc="Copy"} %[2]de-4`,
		"no rules": `Catalina_Servlet_requestCount{WebModule="//localhost/shop",name="cart"} %d
Catalina_Servlet_errorCount{WebModule="//localhost/shop",name="cart"} 0
Catalina_Servlet_processingTime{WebModule="//localhost/shop",name="cart"} %d
Catalina_ThreadPool_currentThreadsBusy{name="\"http-nio-8080\""} %d
jvm_gc_collection_seconds_sum{gc="Copy"} %[2]de-4`,
	} {
		t.Run(name, func(t *testing.T) {
			settings := config.Prometheus{Preset: config.JMXExporter}
			pages := []string{fmt.Sprintf(format, 0, 0, 0), fmt.Sprintf(format, 100, 5000, 0), fmt.Sprintf(format, 150, 5000, 50)}
			r, _ := scrape(t, settings, pages[:2]...)
			sourcetest.Want(t, r.Services["shop/cart"], source.Values{"throughput": 10, "response_time": 0.05, "availability": 1})
			sourcetest.Want(t, r.VM, source.Values{"gc_time": 0.05, "threads": 0})
			r, _ = scrape(t, settings, pages...)
			sourcetest.Want(t, r.Services["shop/cart"], source.Values{"workload": 5, "throughput": 0, "response_time": unknown, "availability": 0})
		})
	}
}

func TestOperatorsMetrics(t *testing.T) {
	const format = `jobs_total{queue="mail",ok="yes"} %d
jobs_total{queue="mail",ok="no"} 0
job_millis_total{queue="mail"} %d
backlog{queue="mail"} 4
backlog{queue="other"} 100
`
	r, _ := scrape(t, config.Prometheus{Preset: config.NoPreset, Metrics: []config.Metric{
		{Extra: config.Extra{Metric: "throughput", Counter: true}, From: "jobs_total", ServiceLabel: "queue"},
		{Extra: config.Extra{Metric: "response_time", Scale: 0.001}, From: "job_millis_total", Per: "jobs_total", ServiceLabel: "queue"},
		{Extra: config.Extra{Metric: "backlog"}, From: "backlog", Labels: map[string]string{"queue": "mail"}},
		{Extra: config.Extra{Metric: "absent"}, From: "typo"},
	}}, fmt.Sprintf(format, 10, 100), fmt.Sprintf(format, 30, 4100)+springJVM)
	sourcetest.Want(t, r.Services["mail"], source.Values{"throughput": 2, "response_time": 0.2})
	sourcetest.Want(t, r.VM, source.Values{"backlog": 4, "heap": unknown})
	sourcetest.WantFault(t, r.Warning, "no matching line of typo")
}

func TestBadPages(t *testing.T) {
	r, _ := scrape(t, config.Prometheus{}, "<html>")
	sourcetest.WantFault(t, r.Warning, "no request metrics")
	_, err := scrape(t, config.Prometheus{}, requestCount+"{uri=} 1\n")
	sourcetest.WantFault(t, err, "cannot read the page")
	_, err = scrape(t, config.Prometheus{}, strings.Repeat(requestCount+" 1\n", maxLines+1))
	sourcetest.WantFault(t, err, "more than 20000 wanted lines")
}

func FuzzPage(f *testing.F) {
	f.Add([]byte(springJVM+requests("/a", 200, 1, 1)), []byte(requests("/a", 500, 5, 2)+`tomcat_servlet_requestcount_total{module="a/b",servlet="c"} 1`))
	f.Add([]byte(startTime+`{"a"} 1`), []byte(startTime+`{"a"="b",} NaN 5`+"\n"+startTime+"{} 1"))
	f.Fuzz(func(t *testing.T, first, second []byte) {
		s := New(config.Prometheus{}, config.Credentials{}, time.Second)
		for i, text := range [][]byte{first, second} {
			if p, err := parsePage(text, s.wanted); err == nil {
				if r, err := s.interpret(p, time.Unix(int64(i), 0)); err == nil {
					sourcetest.WantSane(t, r)
				}
			}
		}
	})
}
