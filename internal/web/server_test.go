package web

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"qosd/collector/peer"
	"qosd/internal/capacity"
	"qosd/internal/snapshot"
	"qosd/internal/web/api"
	"qosd/internal/web/webtest"
)

// request calls the handler. Headers are given as name, value, name, value.
func request(s *Server, method, target string, headers ...string) *httptest.ResponseRecorder {
	r, w := httptest.NewRequest(method, target, nil), httptest.NewRecorder()
	for ; len(headers) > 0; headers = headers[2:] {
		r.Header.Set(headers[0], headers[1])
	}
	s.Handler().ServeHTTP(w, r)
	return w
}

func get[T any](t *testing.T, s *Server, endpoint string) (document T) {
	t.Helper()
	w := request(s, "GET", api.Prefix+endpoint)
	if err := json.Unmarshal(w.Body.Bytes(), &document); err != nil || w.Code != http.StatusOK {
		t.Fatalf("%s: status %d, %v: %s", endpoint, w.Code, err, w.Body)
	}
	return document
}

// serving returns a server that has stored some snapshots, and published the last.
func serving(t testing.TB, snapshots ...*snapshot.Snapshot) *Server {
	archive := webtest.NewArchive(t)
	archive.Add(snapshots...)
	s := New(Options{Store: archive, Incidents: archive.Incidents})
	s.Publish(snapshots[len(snapshots)-1])
	return s
}

func TestBeforeTheFirstSample(t *testing.T) {
	s := New(Options{})
	for path, want := range map[string]int{
		"/": 200, "/static/main.js": 200, "/metrics": 200, "/-/healthy": 200, "/-/ready": 503,
		"/api/v1/status": 503, peer.Path: 503, "/api/v1/export": 501, "/static/": 404,
	} {
		if got := request(s, "GET", path).Code; got != want {
			t.Errorf("%s: got status %d, want %d", path, got, want)
		}
	}
}

func TestBadRequestsNameTheirCause(t *testing.T) {
	snap := webtest.Advised(nil)
	s := serving(t, snap)
	s.options.Export = func(context.Context, io.Writer, time.Time, time.Time) error { return errors.New("disk on fire") }
	whatIf := "whatif?service=" + url.QueryEscape(snap.Targets[0].Name.Owner())
	for _, c := range []struct {
		endpoint string
		status   int
		message  string
	}{
		{"nothing", 404, "no such endpoint"},
		{"service", 400, "name a service"},
		{"history?service=a/b", 404, `\"a/b\" not found`},
		{"service?service=%zz", 400, "invalid URL escape"},
		{"whatif?service=a/b", 404, "not found"},
		{whatIf + "&workload_factor=0", 400, "workload_factor must be a number above zero"},
		{whatIf + "&workload_factor=NaN", 400, "workload_factor must be a number above zero"},
		{whatIf + "&set=4", 400, "set must look like"},
		{whatIf + "&set=a/cpu_limit=many", 400, "a/cpu_limit must be a number"},
		{"export?from=yesterday", 400, `from: \"yesterday\" is not an age`},
		{"incidents?from=1h&to=2h", 400, "to is before from"},
		{"incidents?limit=0", 400, "limit must be a whole number"},
		{"incident", 400, "name an incident"},
		{"incident?id=none", 404, `\"none\" not found`},
		{"explain", 400, "name a window"},
		{"explain?from=1h", 400, "no sample in the window"},
		{"series", 400, "name from 1 to 32 series"},
		{"recommend?workload_factor=1,5", 400, "workload_factor must be a number"},
		{"recommend?date=soon", 400, "date: "},
		{"export", 500, "disk on fire"},
		{"status?" + strings.Repeat("x", maxURL), 414, "longer than"},
	} {
		if w := request(s, "GET", api.Prefix+c.endpoint); w.Code != c.status || !strings.Contains(w.Body.String(), c.message) {
			t.Errorf("%.60s: got %d %s, want %d with %q", c.endpoint, w.Code, w.Body, c.status, c.message)
		}
	}
}

func TestDetailHistoryAndPrimitives(t *testing.T) {
	const id = "a b/shop/<i>&"
	imported, snap := webtest.Named(0, id), webtest.Named(1, id)
	imported.Targets = nil
	webtest.Target(snap, id+"/response_time").Actual = math.NaN()
	s := serving(t, imported, snap)
	s.Observe(snap.Sample)

	d := get[api.Detail](t, s, "service?service="+url.QueryEscape(id))
	if d.VM != "a b" || d.Service.Service != "shop/<i>&" || d.QoS[0].Measured.Known() || d.QoS[0].Outlook[3].Horizon != "1h" || d.Primitives["a b/cpu"] != 1.25 {
		t.Errorf("detail: %+v", d)
	}
	track := get[api.History](t, s, "history?service="+url.QueryEscape(id)).QoS[0]
	if len(track.Time) != 2 || !track.Measured[0].Known() || track.Expected[0].Known() || !track.Expected[1].Known() {
		t.Errorf("history: %+v", track)
	}
	if p := get[peer.Primitives](t, s, "primitives"); len(p.VMs) != 1 || p.VMs[0].Values["cpu"] != 1.25 {
		t.Errorf("primitives: %+v", p)
	}
}

func TestBudgetsOfAllServicesComeAtOnce(t *testing.T) {
	s := everything()
	got := get[[]api.ServiceBudget](t, serving(t, s), "budgets")
	if len(got) == 0 || len(got) != len(s.Budgets) || got[0].Service != s.Budgets[0].Name.Owner() {
		t.Errorf("got %+v for the budgets %+v", got, s.Budgets)
	}
}

func TestQuestionsReachTheQueueingModel(t *testing.T) {
	snap, s := webtest.Advised(nil), New(Options{})
	s.Publish(snap)
	name := snap.Targets[0].Name
	query := url.Values{"service": {name.Owner()}, "workload_factor": {"2"}}
	busy := get[capacity.Answer](t, s, "whatif?"+query.Encode())
	query.Set("set", name.VM()+"/cpu_limit=1")
	small := get[capacity.Answer](t, s, "whatif?"+query.Encode())
	if math.Abs(busy.Workload/busy.Baseline.Workload-2) > 1e-6 || small.ResponseTime.Value <= busy.ResponseTime.Value {
		t.Errorf("twice the load: %+v\nand one vCPU: %+v", busy, small)
	}
	query.Set("set", name.Owner()+"/workload=0")
	if idle := get[capacity.Answer](t, s, "whatif?"+query.Encode()); idle.Throughput.Value != 0 {
		t.Errorf("without load: %+v", idle)
	}
	if len(get[capacity.Curve](t, s, "curve?"+query.Encode()).Points) == 0 ||
		len(get[[]capacity.Headroom](t, s, "headroom")) == 0 ||
		len(get[[]capacity.Recommendation](t, s, "recommend?vm="+name.VM())) != 1 {
		t.Error("the curve, the headroom or the sizing is empty")
	}
}

func TestReload(t *testing.T) {
	for _, c := range []struct {
		name, method, site string
		enabled            bool
		err                error
		status, calls      int
	}{
		{"off by default", "POST", "", false, nil, 403, 0},
		{"enabled", "POST", "", true, nil, 200, 1},
		{"bad file", "POST", "", true, errors.New("line 3"), 500, 1},
		{"not by GET", "GET", "", true, nil, 405, 0},
		{"not from another site", "POST", "cross-site", true, nil, 403, 0},
	} {
		calls := 0
		s := New(Options{EnableLifecycle: c.enabled, Reload: func(context.Context) error { calls++; return c.err }})
		if got := request(s, c.method, "/-/reload", "Sec-Fetch-Site", c.site).Code; got != c.status || calls != c.calls {
			t.Errorf("%s: got status %d and %d calls, want %d and %d", c.name, got, calls, c.status, c.calls)
		}
	}
}

func TestAnotherSiteMayLinkToThePageButNotCallTheAPI(t *testing.T) {
	for path, want := range map[string]int{"/": 200, "/api/v1/backup": 403} {
		w := request(New(Options{}), "GET", path, "Sec-Fetch-Site", "cross-site")
		if w.Code != want || w.Header().Get("Content-Security-Policy") != contentPolicy {
			t.Errorf("%s: got status %d, want %d; headers %v", path, w.Code, want, w.Header())
		}
	}
}

func TestLoopbackAnswersOnlyToItsOwnNames(t *testing.T) {
	server := httptest.NewServer(New(Options{AllowedHosts: []string{"qosd.example"}}).Handler())
	defer server.Close()
	for host, want := range map[string]int{"127.0.0.1:1": 200, "[::1]:1": 200, "LOCALHOST": 200, "qosd.example:443": 200, "other.example": 421} {
		r, _ := http.NewRequest(http.MethodGet, server.URL+"/metrics", nil)
		r.Host = host // only the header: the connection goes to the test's server
		response, err := server.Client().Do(r)
		if err != nil {
			t.Fatal(err)
		}
		if response.Body.Close(); response.StatusCode != want {
			t.Errorf("%s: got status %d, want %d", host, response.StatusCode, want)
		}
	}
}

func TestDownloadsAreLimitedWithoutHoldingUpScrapes(t *testing.T) {
	started, release := make(chan struct{}), make(chan struct{})
	handler := New(Options{Backup: func(context.Context, io.Writer) error {
		started <- struct{}{}
		<-release
		return nil
	}}).Handler()
	status := func(path string) int {
		w := httptest.NewRecorder()
		handler.ServeHTTP(w, httptest.NewRequest(http.MethodGet, path, nil))
		return w.Code
	}
	var running sync.WaitGroup
	for range maxDownloads {
		running.Go(func() { status("/api/v1/backup") })
		<-started
	}
	if got := fmt.Sprint(status("/api/v1/export"), status("/metrics")); got != "429 200" {
		t.Errorf("got statuses %s, want 429 200", got)
	}
	close(release)
	running.Wait()
}

func TestReportHoldsItsDataAsText(t *testing.T) {
	var out strings.Builder
	report := NewReport()
	if report.Write(&out) == nil {
		t.Error("an empty report was written")
	}
	report.Add(webtest.Named(0, "vm/</script><script>alert(1)</script>"))
	if err := report.Write(&out); err != nil {
		t.Fatal(err)
	}
	if html := out.String(); strings.Contains(html, "<script>alert") || strings.Contains(html, `"static/`) || !strings.Contains(html, "alert(1)") {
		t.Error("the report lacks the name, holds it as markup, or links to a file")
	}
}

func FuzzQuery(f *testing.F) {
	snap := webtest.Advised(nil)
	handler, name := serving(f, snap).Handler(), snap.Targets[0].Name
	f.Add("from=-1e11&to=1e11&name=/&limit=1&id=x&date=1e11&service=" + name.Owner())
	f.Add("service=" + name.Owner() + "&workload_factor=1e300&set=" + name.VM() + "/cpu_limit=1e-300")
	f.Add("service=" + name.Owner() + "&set=" + name.VM() + "/threads_limit=1e18&vm=" + name.VM())
	f.Fuzz(func(t *testing.T, query string) {
		for _, endpoint := range []string{"service", "history", "series", "incidents", "incident", "explain", "whatif", "curve", "recommend"} {
			r, w := httptest.NewRequest(http.MethodGet, api.Prefix+endpoint, nil), httptest.NewRecorder()
			r.URL.RawQuery = query
			if handler.ServeHTTP(w, r); w.Code >= 500 || !json.Valid(w.Body.Bytes()) {
				t.Errorf("%s: status %d: %s", endpoint, w.Code, w.Body)
			}
		}
	})
}
