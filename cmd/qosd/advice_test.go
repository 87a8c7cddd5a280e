package main

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"qosd/internal/capacity"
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
	return fileWith(t, text)
}

func TestWhatIfJSON(t *testing.T) {
	var got struct {
		ResponseTime            struct{ Value, Low, High float64 } `json:"response_time"`
		Throughput              struct{ Value float64 }
		Saturated, Extrapolated *bool
	}
	out := outputOf(t, "whatif", "--trace", adviceTrace(t, "web"), "--service", "app/web", "--workload-factor", "4", "--set", "app/cpu_limit=2", "--format", "json")
	if err := json.Unmarshal([]byte(out), &got); err != nil {
		t.Fatal(err)
	}
	const want = 0.01 / (1 - 0.8*0.8)
	if r := got.ResponseTime; math.Abs(r.Value/want-1) > 0.03 || r.Low >= want || r.High <= want || got.Throughput.Value != 160 || *got.Saturated || !*got.Extrapolated {
		t.Errorf("want a response time of %.4f:\n%s", want, out)
	}
}

func TestAdviceTables(t *testing.T) {
	trace, settings := adviceTrace(t, "web"), fileWith(t, "objectives:\n  response_time: 15ms\n")
	for args, want := range map[string]string{
		"whatif --service app/web --workload-factor 2 --objective 20ms": "The objective of 20 ms would be missed.",
		"whatif --service app/web --workload-factor 3":                  "Saturated.",
		"whatif --service app/web --set app/memory_limit=1e9":           "The data cannot say",
		"headroom":                            "saturation",
		"headroom --objective app/web=0.05":   "response_time",
		"recommend --config.file " + settings: "app: vCPUs 1 -> 2",
		"recommend --config.file " + settings + " --objective app=1s": "app: vCPUs 1 -> 1",
		"recommend --objective 1ms":                                   "No size of this VM meets the objective of web",
	} {
		if out := outputOf(t, append(strings.Fields(args), "--trace", trace)...); !strings.Contains(out, want) {
			t.Errorf("%s: want %q in:\n%s", args, want, out)
		}
	}
}

func TestAdviceTablesShowNoFalseOrAwkwardNumber(t *testing.T) {
	var out strings.Builder
	if err := printHeadroom(&out, []capacity.Headroom{{VM: "app", Note: "Still learning."}}); err != nil || strings.Contains(out.String(), "0/s") {
		t.Errorf("a VM without a model: %v\n%s", err, &out)
	}
	r := capacity.Recommendation{VM: "app", Feasible: true, Current: capacity.Size{VCPUs: 1.5, Threads: 10000}, Recommended: capacity.Size{VCPUs: 2, Threads: 8}}
	if err := printRecommendation(&out, r); err != nil || !strings.Contains(out.String(), "vCPUs 1.5 -> 2, threads 10000 -> 8") {
		t.Errorf("a large pool: %v\n%s", err, &out)
	}
}

func TestAdviceNamesWhatIsWrong(t *testing.T) {
	trace := adviceTrace(t, "web")
	for args, want := range map[string]string{
		"recommend --vm db":                            `VM "db" not found`,
		"headroom --objective app/cart=1s":             `no workload for "app/cart"`,
		"headroom --objective soon":                    "like 250ms",
		"whatif --service app/web --set app/cpu_limit": "is not SERIES=NUMBER",
		"whatif --service app/web --workload-factor 0": "must be above 0",
	} {
		wantRefusal(t, want, append(strings.Fields(args), "--trace", trace)...)
	}
}

func TestAdviceShowsNamesAsText(t *testing.T) {
	trace := adviceTrace(t, "a\x1b[2Jb")
	for _, command := range []string{"headroom", "recommend"} {
		if out := outputOf(t, command, "--trace", trace, "--objective", "1ms"); strings.Contains(out, "\x1b") || !strings.Contains(out, `\x1b`) {
			t.Errorf("%s printed %q", command, out)
		}
	}
}

func TestWhatIfAsksTheDaemon(t *testing.T) {
	daemon := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = json.NewEncoder(w).Encode(capacity.Answer{Notes: []string{r.URL.RequestURI()}})
	}))
	defer daemon.Close()
	out := outputOf(t, "whatif", "--url", daemon.URL, "--service", "app/a&b", "--set", "app/cpu_limit=4")
	if want := "/api/v1/whatif?service=app%2Fa%26b&set=app%2Fcpu_limit%3D4&workload_factor=1"; !strings.Contains(out, want) {
		t.Errorf("want %s in:\n%s", want, out)
	}
	wantRefusal(t, "needs --trace", "headroom", "--url", daemon.URL, "--objective", "1s")
}
