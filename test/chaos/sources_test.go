//go:build chaos

package chaos

import (
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"qosd/collector/libvirt/libvirttest"
	"qosd/collector/tomcat/tomcattest"
	"qosd/series"
)

// What every guest really does.
const (
	cores        = 0.5
	rate         = 200
	responseTime = 0.02
)

// host is a fake hypervisor with the guests "steady" and "troubled".
type host struct {
	started      time.Time
	hung, frozen atomic.Bool
	deployed     atomic.Int64                 // when troubled's application was, in Unix milliseconds
	misbehaviour atomic.Pointer[http.Handler] // answers in the place of troubled's Tomcat
}

func (h *host) libvirt() libvirttest.State {
	used := time.Duration(cores * float64(time.Since(h.started)))
	return libvirttest.State{Hung: h.hung.Load(), Busy: 2 * used, Domains: []libvirttest.Domain{
		{Name: "steady", ID: 1, CPU: used},
		{Name: "troubled", ID: 2, CPU: used, Frozen: h.frozen.Load()},
	}}
}

func tomcat(deployed func() int64) http.Handler {
	return tomcattest.Handler(func() tomcattest.State {
		since := deployed()
		n := (time.Now().UnixMilli() - since) * rate / 1000
		return tomcattest.State{Started: 1, Deployed: since, Servlets: []tomcattest.Servlet{
			{App: "shop", Name: "Cart", Requests: n, Millis: n * (responseTime * 1000)},
		}}
	})
}

func (h *host) troubled(w http.ResponseWriter, r *http.Request) {
	if other := h.misbehaviour.Load(); other != nil {
		(*other).ServeHTTP(w, r)
		return
	}
	tomcat(h.deployed.Load).ServeHTTP(w, r)
}

func misbehaviours(t *testing.T) []http.Handler {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") }))
	t.Cleanup(elsewhere.Close)
	var absurd atomic.Int64
	return []http.Handler{
		http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { // never answers
			_, _ = io.Copy(io.Discard, r.Body)
			<-r.Context().Done()
		}),
		http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { // never ends
			for blanks, err := strings.Repeat(" ", 1<<16), error(nil); err == nil; {
				_, err = io.WriteString(w, blanks)
			}
		}),
		http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect),
		http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { // a million servlets
			_, err := io.WriteString(w, `[{"status":200,"value":{`)
			for i := 0; i < 1e6 && err == nil; i++ {
				_, err = fmt.Fprintf(w, `"Catalina:j2eeType=Servlet,WebModule=//localhost/shop,name=s%d":{"requestCount":%d},`, i, i)
			}
			fmt.Fprint(w, `"":{}}}]`)
		}),
		tomcattest.Handler(func() tomcattest.State {
			n := absurd.Add(1 << 55)
			return tomcattest.State{Started: 2, Servlets: []tomcattest.Servlet{{App: "shop", Name: "Cart", Requests: n, Errors: -5, Millis: -n}}}
		}),
	}
}

func TestFaultsOfOneSourceCostNoOtherItsSamples(t *testing.T) {
	h := &host{started: time.Now()}
	h.deployed.Store(h.started.UnixMilli())
	libvirt := must(libvirttest.Start(h.libvirt))
	t.Cleanup(libvirt.Close)
	steady, troubled := httptest.NewServer(tomcat(h.started.UnixMilli)), httptest.NewServer(http.HandlerFunc(h.troubled))
	t.Cleanup(steady.Close)
	t.Cleanup(troubled.Close)
	dir := t.TempDir()
	d := start(t, "run", "--storage.path", dir, "--config.file", configFile(t, fmt.Sprintf(
		"interval: 2s\nlibvirt: {uri: %q}\nvms: {steady: {jolokia: %q}, troubled: {jolokia: %q}}",
		libvirt.URI(), steady.URL+tomcattest.JolokiaPath, troubled.URL+tomcattest.JolokiaPath))).serving()

	healthy := func() {
		t.Helper()
		d.has(`qosd_workload_requests_per_second{domain="troubled"`)
		d.has(`qosd_domain_cpu_cores{domain="troubled"`)
	}
	during := func(begin, end func()) {
		t.Helper()
		begin()
		d.rises("qosd_store_intervals", 3)
		if math.IsNaN(d.metric(`qosd_response_time_forecast_seconds{domain="steady"`)) {
			t.Error("the steady guest has no forecast")
		}
		end()
		healthy()
	}
	healthy()
	during(func() { h.frozen.Store(true) }, func() { h.frozen.Store(false) })
	during(func() { h.deployed.Store(time.Now().UnixMilli()) }, func() {})
	for _, handler := range misbehaviours(t) {
		during(func() { h.misbehaviour.Store(&handler) }, func() { h.misbehaviour.Store(nil) })
	}
	libvirtFails := time.Now()
	during(func() { h.hung.Store(true) }, func() { h.hung.Store(false) })
	during(libvirt.Stop, func() { check(t, libvirt.Resume()) })
	if rss := d.metric("process_resident_memory_bytes"); rss > 256<<20 {
		t.Errorf("the daemon holds %.0f MiB", rss/(1<<20))
	}
	d.stop()
	checkRecord(t, must(series.ReadTrace(strings.NewReader(command(t, "export", "--storage.path", dir)))), libvirtFails)
}

// checkRecord wants every interval on time, the steady guest in each, and nothing false of either guest.
func checkRecord(t *testing.T, trace *series.Trace, libvirtFails time.Time) {
	for i := 1; i < trace.Len(); i++ {
		s := trace.Sample(i)
		if step := s.Time.Sub(trace.Time(i - 1)); step != 2*time.Second {
			t.Errorf("interval %d comes after %v", i, step)
		}
		for name, truth := range map[series.Name]float64{
			"/cpu": cores, "/shop/Cart/workload": rate, "/shop/Cart/response_time": responseTime, "/shop/Cart/availability": 1,
		} {
			for _, vm := range []string{"steady", "troubled"} {
				got := s.Value(name.WithVM(vm))
				due := vm == "steady" && i > 1 && (name != "/cpu" || s.Time.Add(2*time.Second).Before(libvirtFails))
				if math.Abs(got/truth-1) > 0.25 || due && math.IsNaN(got) {
					t.Errorf("interval %d: %s is %v, want %v", i, name.WithVM(vm), got, truth)
				}
			}
		}
	}
}
