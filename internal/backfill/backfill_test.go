package backfill

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"qosd/series"
)

const step = 30 * time.Second

func collect(t *testing.T, o Options) (samples []series.Sample, err error) {
	o.VMLabel, o.Window, o.Step = "instance", 2*time.Minute, step
	r, err := New(o)
	if err != nil {
		return nil, err
	}
	for s, err := range r.Samples(t.Context()) {
		if err != nil {
			return nil, err
		}
		samples = append(samples, s)
	}
	return samples, nil
}

// startPrometheus serves three hours in which each line's value is its start plus its rate a second.
func startPrometheus(t *testing.T, start time.Time, lines map[string][2]float64) string {
	if _, err := exec.LookPath("prometheus"); err != nil {
		t.Skip("needs prometheus and promtool")
	}
	var text strings.Builder
	for line, v := range lines {
		for s := int64(0); s < 3*3600; s += 15 {
			fmt.Fprintf(&text, "%s %v %d\n", line, v[0]+v[1]*float64(s), start.Unix()+s)
		}
	}
	dir := t.TempDir()
	input, data := filepath.Join(dir, "input"), filepath.Join(dir, "data")
	if err := os.WriteFile(input, []byte(text.String()+"# EOF\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if out, err := exec.Command("promtool", "tsdb", "create-blocks-from", "openmetrics", input, data).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	socket, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	socket.Close()
	server := exec.CommandContext(t.Context(), "prometheus", "--config.file", os.DevNull, "--storage.tsdb.path", data, "--web.listen-address", socket.Addr().String())
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() })
	url := "http://" + socket.Addr().String()
	for range 600 {
		if reply, err := http.Get(url + "/-/ready"); err == nil {
			if reply.Body.Close(); reply.StatusCode == http.StatusOK {
				return url
			}
		}
		time.Sleep(50 * time.Millisecond)
	}
	t.Fatal("Prometheus did not start")
	return ""
}

func TestPresetsOnARealPrometheus(t *testing.T) {
	start := time.Now().Add(-24 * time.Hour).Truncate(time.Hour)
	const hv, boot, tomcat = `job="a",instance="hv:9177",domain="web"`, `job="a",instance="192.0.2.1:8080"`, `job="a",instance="old:9404"`
	url := startPrometheus(t, start, map[string][2]float64{
		`libvirt_domain_info_cpu_time_seconds_total{` + hv + `}`:                      {0, 1.5},
		`libvirt_domain_info_cpu_time_seconds_total{job="b",domain="elsewhere"}`:      {0, 1},
		`libvirt_domain_info_virtual_cpus{` + hv + `}`:                                {4, 0},
		`libvirt_domain_memory_stats_available_bytes{` + hv + `}`:                     {900, 0},
		`libvirt_domain_memory_stats_usable_bytes{` + hv + `}`:                        {300, 0},
		`libvirt_domain_memory_stats_rss_bytes{` + hv + `}`:                           {0, 0},
		`libvirt_domain_block_stats_read_bytes_total{` + hv + `,target_device="vda"}`: {0, 100},
		`libvirt_domain_block_stats_read_bytes_total{` + hv + `,target_device="vdb"}`: {0, 20},

		`http_server_requests_seconds_count{` + boot + `,uri="/cart",status="200"}`:            {0, 9},
		`http_server_requests_seconds_count{` + boot + `,uri="/cart",status="503"}`:            {0, 1},
		`http_server_requests_seconds_sum{` + boot + `,uri="/cart",status="200"}`:              {0, 2},
		`http_server_requests_seconds_count{` + boot + `,uri="/",status="200"}`:                {0, 2},
		`http_server_requests_seconds_count{` + boot + `,uri="/idle",status="200"}`:            {7, 0},
		`http_server_requests_seconds_sum{` + boot + `,uri="/idle",status="200"}`:              {7, 0},
		`http_server_requests_seconds_count{` + boot + `,uri="/actuator/health",status="200"}`: {0, 1},
		`jvm_memory_max_bytes{` + boot + `,area="heap",id="old"}`:                              {500, 0},
		`jvm_memory_max_bytes{` + boot + `,area="heap",id="eden"}`:                             {-1, 0},
		`tomcat_threads_busy_threads{` + boot + `}`:                                            {4, 0},

		`tomcat_threadpool_currentthreadsbusy{` + tomcat + `}`:                                      {4, 0},
		`tomcat_servlet_requestcount_total{` + tomcat + `,module="localhost/shop",servlet="Buy"}`:   {0, 4},
		`tomcat_servlet_processingtime_total{` + tomcat + `,module="localhost/shop",servlet="Buy"}`: {0, 200},
		`tomcat_servlet_errorcount_total{` + tomcat + `,module="localhost/shop",servlet="Buy"}`:     {0, 1},

		`jvm_memory_used_bytes{job="a",instance="192.0.2.2:8080",domain="api",area="heap"}`:         {7, 0},
		`jvm_memory_used_bytes{job="a",instance="192.0.2.3:8080",domain="example.org",area="heap"}`: {8, 0},
	})
	samples, err := collect(t, Options{
		URL: url, Presets: Presets(), Match: `job="a"`, VMs: map[string]string{"192.0.2.1": "web", "192.0.2.3": "cms"},
		Queries: map[string]string{"licences": `label_replace(vector(3), "domain", "web", "", "")`},
		From:    start.Add(50 * time.Second), To: start.Add(150 * time.Minute),
	})
	if err != nil || len(samples) != 299 {
		t.Fatalf("%d samples, %v", len(samples), err)
	}
	want := map[series.Name]float64{
		"web/cpu": 1.5, "web/cpu_limit": 4, "web/memory": 600, "web/disk_read": 120, "web/heap_limit": 500, "web/licences": 3,
		"web/cart/workload": 10, "web/cart/throughput": 10, "web/cart/response_time": 0.2, "web/cart/availability": 0.9,
		"web/ROOT/workload": 2, "web/ROOT/throughput": 2, "web/ROOT/availability": 1,
		"web/threads": 3, "old/threads": 4, "api/heap": 7, "cms/heap": 8,
		"web/idle/workload": 0, "web/idle/throughput": 0,
		"old/shop/Buy/workload": 4, "old/shop/Buy/throughput": 4, "old/shop/Buy/response_time": 0.05, "old/shop/Buy/availability": 0.75,
	}
	for i, s := range samples {
		if diff := cmp.Diff(want, s.Values, cmpopts.EquateApprox(1e-9, 0)); diff != "" || !s.Time.Equal(start.Add(time.Duration(i+2)*step)) {
			t.Fatalf("sample %d at %v:\n%s", i, s.Time, diff)
		}
	}
}

func TestBadRepliesAreExplained(t *testing.T) {
	result := func(streams string) string {
		return `{"status":"success","data":{"resultType":"matrix","result":[` + streams + `]}}`
	}
	for want, reply := range map[string]string{
		"several results are a/cpu": result(`{"metric":{"instance":"a:1"},"values":[[0,"1"]]},{"metric":{"instance":"a:2"},"values":[[0,"2"]]}`),
		"to name its VM":            result(`{"metric":{},"values":[[0,"1"]]}`),
		"cpu: bad_data: unclosed":   `{"status":"error","errorType":"bad_data","error":"unclosed parenthesis"}`,
		"bad_response":              "<html>",
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, reply) }))
		_, err := collect(t, Options{URL: server.URL, Queries: map[string]string{"cpu": "x"}, From: time.Unix(0, 0), To: time.Unix(60, 0)})
		if server.Close(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAQuerysMetricIsNamedAsInAConfiguration(t *testing.T) {
	// A trace is read in lower case, so this series would not survive an export.
	_, err := New(Options{URL: "http://prometheus", Queries: map[string]string{"CPU": "x"}, Step: time.Second})
	if err == nil || !strings.Contains(err.Error(), "lower-case") {
		t.Errorf("got %v", err)
	}
}
