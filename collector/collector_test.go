package collector

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"qosd/collector/settings"
	"qosd/collector/source/sourcetest"
	"qosd/collector/tomcat/tomcattest"
	"qosd/series"
)

type values = map[series.Name]float64

var unknown = math.NaN()

// guests are the settings of VMs by name.
type guests map[string]settings.Guest

// host returns the default settings, without libvirt.
func (vms guests) host() *settings.Host {
	h := &settings.Host{
		Interval: 30 * time.Second, Timeout: 5 * time.Second, GaugeReadings: 5, Libvirt: settings.Libvirt{Disabled: true}, VMs: map[string]bool{},
		Guest: func(name, uuid, _ string) (settings.Guest, error) {
			g := vms[name]
			g.VM.Name, g.VM.UUID, g.Services.Max = name, uuid, cmp.Or(g.Services.Max, 100)
			return g, nil
		},
	}
	for name := range vms {
		h.VMs[name] = false
	}
	return h
}

// quickHost has an interval of a second, for tests on the real clock. An empty URI disables libvirt.
func (vms guests) quickHost(libvirtURI string, peers ...settings.URL) *settings.Host {
	h := vms.host()
	h.Interval, h.Timeout, h.Libvirt = time.Second, 700*time.Millisecond, settings.Libvirt{URI: libvirtURI, Disabled: libvirtURI == ""}
	for _, url := range peers {
		h.Peers = append(h.Peers, settings.Peer{URL: url})
	}
	return h
}

func tomcatAt(url settings.URL, name string) settings.Tomcat {
	return settings.Tomcat{Endpoint: settings.Endpoint{URL: url, Name: name}}
}

func jolokiaAt(server settings.URL) []settings.Tomcat {
	return []settings.Tomcat{tomcatAt(server+tomcattest.JolokiaPath, "")}
}

func jmxProxyAt(server settings.URL) []settings.Tomcat {
	return []settings.Tomcat{tomcatAt(server+tomcattest.JMXProxyPath, "")}
}

func metricsAt(url settings.URL, name string) []settings.Prometheus {
	return []settings.Prometheus{{Endpoint: settings.Endpoint{URL: url, Name: name}}}
}

func calling(vms ...string) settings.Guest { return settings.Guest{VM: series.VM{DependsOn: vms}} }

// start runs a sampler until the test ends, and returns what gives its next sample.
func start(t *testing.T, h *Host) (next func() series.Sample) {
	ctx, cancel := context.WithCancel(context.Background())
	samples := make(chan series.Sample, 1000)
	var wg sync.WaitGroup
	wg.Go(func() {
		if err := h.Run(ctx, func(s series.Sample) { samples <- s }); err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(func() { cancel(); wg.Wait() })
	return func() series.Sample { return <-samples }
}

func sourceOf(s series.Sample, kind, vm string) series.Source {
	if i := slices.IndexFunc(s.Sources, func(s series.Source) bool { return s.Kind == kind && s.VM == vm }); i >= 0 {
		return s.Sources[i]
	}
	return series.Source{}
}

// busy serves a Tomcat whose servlets each take 30 requests of 100 ms, times
// their position, between any two requests of ours. Names gives them by request.
func busy(names func(request int64) []string) http.Handler {
	var requests atomic.Int64
	return tomcattest.Handler(func() (s tomcattest.State) {
		n := requests.Add(1)
		for i, name := range names(n) {
			count := 30 * n * int64(i)
			s.Servlets = append(s.Servlets, tomcattest.Servlet{App: "shop", Name: name, Requests: count, Millis: 100 * count})
		}
		return s
	})
}

func busyCart() http.Handler { return busy(func(int64) []string { return []string{"idle", "cart"} }) }

// With five readings an interval of 30 s, the cart has five requests a second.
var steadyCart = values{"web/shop/cart/workload": 5, "web/shop/cart/response_time": 0.1, "web/shop/idle/workload": unknown}

func TestClockStepIsAGap(t *testing.T) {
	for _, step := range []time.Duration{-time.Hour - 7*time.Second, 70 * 365 * 24 * time.Hour, 12 * time.Second} {
		c := guests{"web": {Jolokia: jolokiaAt(sourcetest.Serve(t, busyCart()))}}.host()
		synctest.Test(t, func(t *testing.T) {
			var offset atomic.Int64
			next := start(t, New(c, Options{Now: func() time.Time { return time.Now().Add(time.Duration(offset.Load())) }}))
			before := next()
			sourcetest.Want(t, before.Values, steadyCart)
			stepped := time.Now()
			offset.Store(int64(step))
			after := next()
			if !after.Time.Equal(time.Now().Add(step)) || after.Time.Unix()%30 != 0 || time.Since(stepped) <= 30*time.Second {
				t.Errorf("step %v: a sample of %v follows that of %v after %v", step, after.Time, before.Time, time.Since(stepped))
			}
			sourcetest.Want(t, after.Values, values{"web/shop/cart/response_time": 0.1})
			sourcetest.Want(t, next().Values, steadyCart)
		})
	}
}

func TestBeingHeldUpIsAGap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newClock(30*time.Second, time.Now)
		time.Sleep(100 * time.Second)
		first, _ := c.wait(t.Context())
		second, _ := c.wait(t.Context())
		if !first.gap() || second.gap() || !second.time.Equal(time.Now()) {
			t.Errorf("%+v, then %+v", first, second)
		}
	})
}

func TestOnlyServicesWithTrafficUpToTheCap(t *testing.T) {
	url := sourcetest.Serve(t, busy(func(int64) []string { return []string{"idle", "quiet", "cart", "caf\xc3", "default"} }))
	c := guests{"web": {Jolokia: jolokiaAt(url), Services: settings.Services{Max: 2, Exclude: []settings.Glob{"*/default"}}}}.host()
	synctest.Test(t, func(t *testing.T) {
		s := start(t, New(c, Options{}))()
		sourcetest.Want(t, s.Values, values{
			"web/shop/cart/workload": 10, "web/shop/caf%EF%BF%BD/workload": 15, // as the fake's JSON spells it
			"web/shop/idle/workload": unknown, "web/shop/quiet/workload": unknown, "web/shop/default/workload": unknown,
		})
		if got := sourceOf(s, "jolokia", "web"); !got.Up || got.LeftOut != 2 {
			t.Errorf("%+v", got)
		}
	})
}

func TestEverChangingNamesAreRationed(t *testing.T) {
	url := sourcetest.Serve(t, busy(func(n int64) []string { return []string{"idle", "cart", fmt.Sprint("a", n/2), fmt.Sprint("b", n/2)} }))
	c := guests{"web": {Jolokia: jolokiaAt(url), Services: settings.Services{Max: 3}}}.host()
	c.Interval, c.GaugeReadings = 20*time.Minute, 1
	synctest.Test(t, func(t *testing.T) {
		next, seen := start(t, New(c, Options{})), map[string]bool{}
		for range 70 {
			s := next()
			for name := range s.Values {
				seen[name.Service()] = true
			}
			sourcetest.Want(t, s.Values, values{"web/shop/cart/response_time": 0.1})
		}
		if delete(seen, ""); len(seen) != 6 {
			t.Errorf("a day brought %v, want twice the cap", seen)
		}
	})
}

func TestReloadKeepsWhatDidNotChange(t *testing.T) {
	web, other := sourcetest.Serve(t, busyCart()), sourcetest.Serve(t, busyCart())
	synctest.Test(t, func(t *testing.T) {
		h := New(guests{"web": {Jolokia: jolokiaAt(web)}}.host(), Options{})
		next := start(t, h)
		next()
		h.Reload(guests{"web": {Jolokia: jolokiaAt(web), VM: series.VM{DependsOn: []string{"new"}}}, "new": {Jolokia: jolokiaAt(other)}}.host())
		s := next()
		if sourcetest.Want(t, s.Values, steadyCart); len(s.VMs) != 2 || len(s.VMs[1].DependsOn) != 1 {
			t.Errorf("%+v", s.VMs)
		}
		sourcetest.Want(t, next().Values, values{"new/shop/cart/workload": 5})
	})
}

func TestSeveralServersInOneVM(t *testing.T) {
	serve := func() settings.URL { return sourcetest.Serve(t, busyCart()) }
	noJVM := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "lag 3") })
	jobs := metricsAt(sourcetest.Serve(t, noJVM), "jobs")
	jobs[0].Metrics = []settings.Metric{{Extra: settings.Extra{Metric: "lag", Service: "mail"}, From: settings.Selector{Metric: "lag"}}}
	c := guests{
		"two":   {Jolokia: []settings.Tomcat{tomcatAt(serve()+"/jolokia", "a"), tomcatAt(serve()+"/jolokia", "b")}},
		"half":  {Jolokia: []settings.Tomcat{tomcatAt(serve()+"/jolokia", "a"), tomcatAt(serve()+"/missing", "b")}},
		"twice": {Jolokia: jolokiaAt(serve()), JMXProxy: jmxProxyAt(serve())},
		"mixed": {Jolokia: jolokiaAt(serve()), Prometheus: jobs},
	}.host()
	synctest.Test(t, func(t *testing.T) {
		sourcetest.Want(t, start(t, New(c, Options{}))().Values, values{
			"two/threads_limit": 400, "two/a/shop/cart/workload": 5, "two/b/shop/cart/workload": 5,
			"half/threads_limit": unknown, "half/a/shop/cart/workload": 5,
			"twice/threads_limit": 200, "twice/shop/cart/workload": 5,
			"mixed/threads_limit": 200, "mixed/jobs/mail/lag": 3,
		})
	})
}

func TestStoppedApplicationIsAnOutageAndAnErrorIsUnknown(t *testing.T) {
	var current atomic.Pointer[http.Handler]
	serve := func(h http.Handler) { current.Store(&h) }
	serve(busyCart())
	url := sourcetest.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { (*current.Load()).ServeHTTP(w, r) }))
	c := guests{"web": {Jolokia: jolokiaAt(url)}}.host()
	synctest.Test(t, func(t *testing.T) {
		next := start(t, New(c, Options{}))
		next()
		serve(tomcattest.Handler(func() tomcattest.State { return tomcattest.State{Stopped: []string{"shop"}} }))
		sourcetest.Want(t, next().Values, values{"web/shop/cart/availability": 0, "web/shop/cart/throughput": 0, "web/shop/cart/workload": unknown})
		serve(http.NotFoundHandler())
		if s := next(); len(s.Values) > 0 || sourceOf(s, "jolokia", "web").Up || sourceOf(s, "jolokia", "web").Advice == "" ||
			!slices.Equal(sourceOf(s, "jolokia", "web").Services, []string{"shop/cart"}) {
			t.Errorf("%+v", s)
		}
	})
}

func TestRefusedConnectionIsAnOutage(t *testing.T) {
	t.Parallel()
	alone, doubled := httptest.NewServer(busyCart()), httptest.NewServer(busyCart())
	next := start(t, New(guests{
		"web":   {Jolokia: jolokiaAt(settings.URL(alone.URL))},
		"twice": {Jolokia: jolokiaAt(settings.URL(doubled.URL)), JMXProxy: jmxProxyAt(sourcetest.Serve(t, busyCart()))},
	}.quickHost(""), Options{}))
	until(t, next, "the service", has("web/shop/cart/availability", 1))
	doubled.Close()
	alone.Close()
	s := until(t, next, "an outage", has("web/shop/cart/availability", 0))
	sourcetest.Want(t, s.Values, values{"web/shop/cart/throughput": 0, "web/shop/idle/availability": unknown, "twice/shop/cart/availability": 1})
	if got := sourceOf(s, "jolokia", "twice"); got.Up || got.Services != nil {
		t.Errorf("another endpoint describes its services, but it is %+v", got)
	}
}

func TestUnnamedEndpointsAndPercentileObjectives(t *testing.T) {
	serve := func(route string) settings.URL {
		var scrapes atomic.Int64
		return sourcetest.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			n := 300 * scrapes.Add(1)
			fmt.Fprintf(w, `request_seconds_bucket{route=%[1]q,le="0.1"} %[2]d
request_seconds_bucket{route=%[1]q,le="0.2"} %[3]d
request_seconds_bucket{route=%[1]q,le="+Inf"} %[3]d
request_seconds_count{route=%[1]q} %[3]d
request_seconds_sum{route=%[1]q} %[4]d
`, route, n/2, n, n/10)
		}))
	}
	c := guests{
		"web": {Prometheus: slices.Concat(metricsAt(serve("a"), ""), metricsAt(serve("b"), "")), Percentiles: []string{series.ResponseTimeP50}},
		"named": {Prometheus: metricsAt(serve("c"), "app"), VM: series.VM{Objectives: []series.Objective{
			{Service: "app/c", Metric: series.ResponseTimeP90, Threshold: 0.1}, {Service: "other/c", Metric: series.ResponseTimeP95, Threshold: 1},
		}}},
	}.host()
	synctest.Test(t, func(t *testing.T) {
		s := start(t, New(c, Options{}))()
		sourcetest.Want(t, s.Values, values{
			"web/a/throughput": 10, "web/b/response_time_p50": 0.1, "web/b/response_time_p99": unknown,
			"named/app/c/response_time_p90": 0.18, "named/app/c/slower_than_100ms": 0.5,
			"named/app/c/response_time_p99": 0.198, "named/app/c/response_time_p95": unknown,
		})
		if s.Sources[1].Name == s.Sources[2].Name {
			t.Errorf("two sources cannot be told apart: %+v", s.Sources)
		}
	})
}
