package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

func TestImportKeepsWhatIsStored(t *testing.T) {
	dir := t.TempDir()
	outputOf(t, "import", "--storage.path", dir, fileWith(t, "time,a/cpu\n60,0.5\n90,0.25\n"))
	second := fileWith(t, "time;a/cpu;b/cpu\n30;7;\n60;7;1\n900;7;7\n")
	if got := outputOf(t, "import", "--storage.path", dir, "--dry-run", second); !strings.Contains(got, "INTERVALS") {
		t.Errorf("the dry run printed %q", got)
	}
	if got := outputOf(t, "import", "--storage.path", dir, "--to=100", second); !strings.Contains(got, "Added 2 values and 1 intervals") {
		t.Errorf("the import printed %q", got)
	}
	if got, want := outputOf(t, "export", "--storage.path", dir), "time,a/cpu,b/cpu\n30,7,\n60,0.5,1\n90,0.25,\n"; got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
	wantRefusal(t, "no values in that span", "import", "--storage.path", dir, "--from=1h", second)
	wantRefusal(t, "either a trace file or", "import", "--storage.path", dir)
	wantRefusal(t, "do not apply to a trace", "import", "--storage.path", dir, "--vm", "a=web", second)
}

func TestImportRefusesRowsFromTheFuture(t *testing.T) {
	dir, now := t.TempDir(), time.Now().Unix()
	trace := fileWith(t, fmt.Sprintf("time,a/cpu\n%d,1\n%d,2\n%d,3\n", now-60, now-30, now+3600))
	wantRefusal(t, "a row from the future", "import", "--storage.path", dir, trace)
	if got := outputOf(t, "import", "--storage.path", dir, "--to", "0s", trace); !strings.Contains(got, "Added 2 values and 2 intervals") {
		t.Errorf("the import printed %q", got)
	}
}

func TestImportFollowsTheFiltersOnServices(t *testing.T) {
	dir, settings := t.TempDir(), fileWith(t, "services: {exclude: [admin], max: 1}")
	outputOf(t, "import", "--storage.path", dir, "--config.file", settings, fileWith(t, "time,a/admin/workload,a/cart/workload,a/cpu,a/pay/workload\n60,1,2,3,4\n"))
	if got, want := outputOf(t, "export", "--storage.path", dir), "time,a/cart/workload,a/cpu\n60,2,3\n"; got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestImportDropsNothingPastTheRetention(t *testing.T) {
	dir, trace := t.TempDir(), "time,a/cpu\n"
	for i := range 500 {
		trace += fmt.Sprintf("%d,1\n", 30*i)
	}
	outputOf(t, "import", "--storage.path", dir, "--config.file", fileWith(t, "storage: {retention: 10m}"), fileWith(t, trace))
	if outputOf(t, "export", "--storage.path", dir) != trace {
		t.Error("the export is not the trace")
	}
}

func TestImportFromPrometheusLeavesTheModelsWarm(t *testing.T) {
	end := time.Now().Truncate(30 * time.Second).Unix()
	var points []string
	for i := int64(59); i >= 0; i-- {
		points = append(points, fmt.Sprintf(`[%d,"0.25"]`, end-30*i))
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"status":"success","data":{"resultType":"matrix","result":[{"metric":{"domain":"web","service_name":"cart"},"values":[%s]}]}}`, strings.Join(points, ","))
	}))
	defer server.Close()
	dir := t.TempDir()
	outputOf(t, "import", "--storage.path", dir, "--prometheus.url", server.URL, "--query", `response_time=latency{job="shop"}`)
	url, _ := startDaemon(t, "run", "--storage.path", dir, "--config.file", fileWith(t, "libvirt: {disabled: true}"))
	awaitMetrics(t, url, `qosd_targets{state="ready"} 1`)
}
