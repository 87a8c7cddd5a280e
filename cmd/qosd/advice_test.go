package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"qosd/internal/advice"
)

// adviceTrace writes the trace of one vCPU and 10 ms requests, at 40 a second in the end.
func adviceTrace(t *testing.T, service string) string {
	t.Helper()
	text := strings.ReplaceAll("time,app/cpu,app/cpu_limit,app/S/workload,app/S/response_time\n", "S", service)
	for i := range 60 {
		rate := 40.0
		if i < 50 {
			rate = float64(15 + i*7%40)
		}
		text += fmt.Sprintf("%d,%g,1,%g,%g\n", 1700000000+30*i, rate/100, rate, 1/(100-rate))
	}
	path := filepath.Join(t.TempDir(), "trace.csv")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func runAdvice(t *testing.T, wantCode int, args ...string) string {
	t.Helper()
	var out bytes.Buffer
	if code := run(t.Context(), args, &out, &out); code != wantCode {
		t.Fatalf("%q exited with %d, want %d:\n%s", args, code, wantCode, &out)
	}
	return out.String()
}

func TestWhatIfJSON(t *testing.T) {
	var got struct {
		ResponseTime            struct{ Value, Low, High float64 } `json:"response_time"`
		Throughput              struct{ Value float64 }
		Saturated, Extrapolated *bool
	}
	out := runAdvice(t, 0, "whatif", "--trace", adviceTrace(t, "web"), "--service", "app/web", "--workload-factor", "4", "--set", "app/cpu_limit=2", "--format", "json")
	if err := json.Unmarshal([]byte(out), &got); err != nil {
		t.Fatal(err)
	}
	const want = 0.01 / (1 - 0.8*0.8)
	if r := got.ResponseTime; math.Abs(r.Value/want-1) > 0.03 || r.Low >= want || r.High <= want || got.Throughput.Value != 160 || *got.Saturated || !*got.Extrapolated {
		t.Errorf("want a response time of %.4f:\n%s", want, out)
	}
}

func TestAdviceTables(t *testing.T) {
	trace, settings := adviceTrace(t, "web"), filepath.Join(t.TempDir(), "qosd.yml")
	if err := os.WriteFile(settings, []byte("objectives:\n  response_time: 15ms\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		args string
		code int
		want string
	}{
		{"whatif --service app/web --workload-factor 2 --objective 20ms", 0, "The objective of 20 ms would be missed."},
		{"whatif --service app/web --workload-factor 3", 0, "Saturated."},
		{"whatif --service app/web --set app/memory_limit=1e9", 0, "The data cannot say"},
		{"headroom", 0, "saturation"},
		{"headroom --objective app/web=0.05", 0, "response_time"},
		{"recommend --config.file " + settings, 0, "app: vCPUs 1 -> 2"},
		{"recommend --config.file " + settings + " --objective app=1s", 0, "app: vCPUs 1 -> 1"},
		{"recommend --objective 1ms", 0, "No size of this VM meets the objective of web"},
		{"recommend --vm db", 1, `VM "db" not found`},
		{"headroom --objective app/cart=1s", 1, `no workload for "app/cart"`},
		{"headroom --objective soon", 1, "like 250ms"},
		{"whatif --service app/web --set app/cpu_limit", 1, "is not SERIES=NUMBER"},
		{"whatif --service app/web --workload-factor 0", 1, "must be above 0"},
	} {
		if out := runAdvice(t, c.code, append(strings.Fields(c.args), "--trace", trace)...); !strings.Contains(out, c.want) {
			t.Errorf("%s: want %q in:\n%s", c.args, c.want, out)
		}
	}
}

func TestAdviceShowsNamesAsText(t *testing.T) {
	trace := adviceTrace(t, "a\x1b[2Jb")
	for _, command := range []string{"headroom", "recommend"} {
		if out := runAdvice(t, 0, command, "--trace", trace, "--objective", "1ms"); strings.Contains(out, "\x1b") || !strings.Contains(out, `\x1b`) {
			t.Errorf("%s printed %q", command, out)
		}
	}
}

func TestWhatIfAsksTheDaemon(t *testing.T) {
	daemon := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = json.NewEncoder(w).Encode(advice.Answer{Notes: []string{r.URL.RequestURI()}})
	}))
	defer daemon.Close()
	out := runAdvice(t, 0, "whatif", "--url", daemon.URL, "--service", "app/a&b", "--set", "app/cpu_limit=4")
	if want := "/api/v1/whatif?service=app%2Fa%26b&set=app%2Fcpu_limit%3D4&workload_factor=1"; !strings.Contains(out, want) {
		t.Errorf("want %s in:\n%s", want, out)
	}
	if out := runAdvice(t, 1, "headroom", "--url", daemon.URL, "--objective", "1s"); !strings.Contains(out, "need --trace") {
		t.Errorf("an objective without a trace: %s", out)
	}
}
