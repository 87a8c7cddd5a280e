package collector

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"qosd/collector/source/sourcetest"
	"qosd/collector/tomcat/tomcattest"
	"qosd/internal/config"
	"qosd/series"
)

type values = map[series.Name]float64

var unknown = math.NaN()

func parse(t *testing.T, format string, args ...any) *config.Config {
	t.Helper()
	c, err := config.Parse(fmt.Appendf(nil, format, args...), "")
	if err != nil {
		t.Fatal(err)
	}
	return c
}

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

const oneTomcat = "libvirt: {disabled: true}\nvms: {web: {jolokia: '%s/jolokia'}}\n"

// With five readings an interval of 30 s, the cart has five requests a second.
var steadyCart = values{"web/shop/cart/workload": 5, "web/shop/cart/response_time": 0.1, "web/shop/idle/workload": unknown}

func TestClockStepIsAGap(t *testing.T) {
	for _, step := range []time.Duration{-time.Hour - 7*time.Second, 70 * 365 * 24 * time.Hour, 12 * time.Second} {
		c := parse(t, oneTomcat, sourcetest.Serve(t, busyCart()))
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
	c := parse(t, oneTomcat+"services: {max: 2, exclude: '*/default'}", url)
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
	c := parse(t, oneTomcat+"services: {max: 3}\ninterval: 20m\ngauge_readings: 1", url)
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
		h := New(parse(t, oneTomcat, web), Options{})
		next := start(t, h)
		next()
		h.Reload(parse(t, "libvirt: {disabled: true}\nvms: {web: {jolokia: '%s/jolokia', depends_on: new}, new: {jolokia: '%s/jolokia'}}", web, other))
		s := next()
		if sourcetest.Want(t, s.Values, steadyCart); len(s.VMs) != 2 || len(s.VMs[1].DependsOn) != 1 {
			t.Errorf("%+v", s.VMs)
		}
		sourcetest.Want(t, next().Values, values{"new/shop/cart/workload": 5})
	})
}

func TestSeveralServersInOneVM(t *testing.T) {
	serve := func() config.URL { return sourcetest.Serve(t, busyCart()) }
	noJVM := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "lag 3") })
	c := parse(t, `
libvirt: {disabled: true}
vms:
  two: {jolokia: [{url: '%s/jolokia', name: a}, {url: '%s/jolokia', name: b}]}
  half: {jolokia: [{url: '%s/jolokia', name: a}, {url: '%[3]s/missing', name: b}]}
  twice: {jolokia: '%[4]s/jolokia', jmxproxy: '%[5]s/manager/jmxproxy'}
  mixed: {jolokia: '%[6]s/jolokia', prometheus: {url: '%[7]s', name: jobs, metrics: {metric: lag, from: lag, service: mail}}}`,
		serve(), serve(), serve(), serve(), serve(), serve(), sourcetest.Serve(t, noJVM))
	synctest.Test(t, func(t *testing.T) {
		sourcetest.Want(t, start(t, New(c, Options{}))().Values, values{
			"two/threads_limit": 400, "two/a/shop/cart/workload": 5, "two/b/shop/cart/workload": 5,
			"half/threads_limit": unknown, "half/a/shop/cart/workload": 5,
			"twice/threads_limit": 200, "twice/shop/cart/workload": 5,
			"mixed/threads_limit": 200, "mixed/jobs/mail/lag": 3,
		})
	})
}

func TestStoppedApplicationIsAnOutageAndARefusalIsUnknown(t *testing.T) {
	var current atomic.Pointer[http.Handler]
	serve := func(h http.Handler) { current.Store(&h) }
	serve(busyCart())
	c := parse(t, oneTomcat, sourcetest.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { (*current.Load()).ServeHTTP(w, r) })))
	synctest.Test(t, func(t *testing.T) {
		next := start(t, New(c, Options{}))
		next()
		serve(tomcattest.Handler(func() tomcattest.State { return tomcattest.State{Stopped: []string{"shop"}} }))
		sourcetest.Want(t, next().Values, values{"web/shop/cart/availability": 0, "web/shop/cart/throughput": 0, "web/shop/cart/workload": unknown})
		serve(http.NotFoundHandler())
		if s := next(); len(s.Values) > 0 || sourceOf(s, "jolokia", "web").Up || sourceOf(s, "jolokia", "web").Advice == "" {
			t.Errorf("%+v", s)
		}
	})
}
