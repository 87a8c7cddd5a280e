package collector

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"qosd/collector/settings"
	"qosd/collector/source/sourcetest"
	"qosd/collector/tomcat/tomcattest"
	"qosd/series"
)

// javaServer is a Tomcat with two applications, and the metrics of its routes. Each
// application has had as many requests as the test says.
type javaServer struct {
	requests                 atomic.Int64
	hung, metricsDown, noJVM atomic.Bool
	routes                   []string
}

func (j *javaServer) tomcat() (s tomcattest.State) {
	n := j.requests.Load()
	s.Servlets = []tomcattest.Servlet{
		{App: "shop", Name: "dispatcher", Requests: n, Millis: 100 * n}, {App: "blog", Name: "posts", Requests: n, Millis: 100 * n},
	}
	if j.hung.Load() {
		s.Servlets[0].Requests++
		s.Requests = []tomcattest.Request{{Path: "/shop/dispatcher", Age: 20 * time.Second}}
	}
	return s
}

func (j *javaServer) metrics(w http.ResponseWriter, _ *http.Request) {
	if j.metricsDown.Load() {
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	if !j.noJVM.Load() {
		fmt.Fprintln(w, `jvm_memory_used_bytes{jvm_memory_type="heap"} 1000`)
	}
	for _, route := range j.routes {
		fmt.Fprintf(w, "http_server_request_duration_seconds_count{http_route=%[1]q} %[2]d\nhttp_server_request_duration_seconds_sum{http_route=%[1]q} %[3]d\n",
			route, j.requests.Load(), j.requests.Load()/10)
	}
}

func (j *javaServer) guest(t *testing.T, metricsPath settings.URL) settings.Guest {
	return settings.Guest{
		Jolokia:    jolokiaAt(sourcetest.Serve(t, tomcattest.Handler(j.tomcat))),
		Prometheus: metricsAt(sourcetest.Serve(t, http.HandlerFunc(j.metrics))+metricsPath, ""),
	}
}

// run returns what gives the sample of an interval in which each application has so many requests.
func (j *javaServer) run(t *testing.T, g settings.Guest) (interval func(requests int64) series.Sample) {
	next := start(t, New(guests{"web": g}.host(), Options{}))
	next()
	return func(requests int64) series.Sample {
		j.requests.Add(requests)
		return next()
	}
}

func servicesWithLoad(s series.Sample) string {
	var services []string
	for name := range s.Values {
		if name.Metric() == series.Workload {
			services = append(services, name.Service())
		}
	}
	slices.Sort(services)
	return strings.Join(services, " ")
}

func TestRequestsOfOneServerCountOnce(t *testing.T) {
	both := []string{"/shop/cart", "/blog/latest"}
	for name, c := range map[string]struct {
		path   settings.URL
		routes []string
		change func(*javaServer, *settings.Guest)
		want   string
	}{
		"an agent":                  {"/metrics", append(both, "/jolokia/*"), nil, "blog/latest shop/cart"},
		"one application's metrics": {"/shop/actuator/prometheus", []string{"/cart"}, nil, "blog/posts cart"},
		"a route like its servlet":  {"/metrics", []string{"/shop/cart", "/blog/posts"}, nil, "blog/posts shop/cart"},
		"no requests yet":           {"/metrics", nil, nil, "blog/posts shop/dispatcher"},
		"routes excluded": {"/metrics", []string{"/cart"}, func(_ *javaServer, g *settings.Guest) {
			g.Services.Exclude = []settings.Glob{"cart"}
		}, "blog/posts shop/dispatcher"},
		"a servlet with an objective": {"/metrics", []string{"/cart"}, func(_ *javaServer, g *settings.Guest) {
			g.VM.Objectives = []series.Objective{{Service: "blog/posts", Metric: series.ResponseTime, Threshold: 1}}
		}, "blog/posts cart"},
		"another server": {"/metrics", []string{"/cart"}, func(_ *javaServer, g *settings.Guest) {
			g.Prometheus[0].Name = "api"
		}, "api/cart blog/posts shop/dispatcher"},
		"a program without a JVM": {"/metrics", []string{"/cart"}, func(j *javaServer, _ *settings.Guest) {
			j.noJVM.Store(true)
		}, "blog/posts cart shop/dispatcher"},
	} {
		t.Run(name, func(t *testing.T) {
			server := &javaServer{routes: c.routes}
			g := server.guest(t, c.path)
			if c.change != nil {
				c.change(server, &g)
			}
			synctest.Test(t, func(t *testing.T) {
				s := server.run(t, g)(300)
				if got := servicesWithLoad(s); got != c.want {
					t.Errorf("the services are %q, want %q", got, c.want)
				}
				sourcetest.Want(t, s.Values, values{"web/threads_limit": 200})
				if got := sourceOf(s, "jolokia", "web"); got.Problem != "" {
					t.Errorf("%+v", got)
				}
			})
		})
	}
}

func TestServletsGiveWayToRoutesForGood(t *testing.T) {
	server := &javaServer{routes: []string{"/cart", "/latest"}}
	server.metricsDown.Store(true)
	g := server.guest(t, "/metrics")
	synctest.Test(t, func(t *testing.T) {
		interval := server.run(t, g)
		interval(300)
		server.metricsDown.Store(false)
		interval(300)
		if got := servicesWithLoad(interval(300)); got != "cart latest" {
			t.Errorf("the services are %q", got)
		}
		server.hung.Store(true)
		sourcetest.Want(t, interval(0).Values, values{"web/cart/availability": 0, "web/shop/dispatcher/availability": unknown})
		server.metricsDown.Store(true)
		if got := servicesWithLoad(interval(300)); got != "" {
			t.Errorf("a failed scrape brings back %q", got)
		}
	})
}

func TestRoutesThatMissMostRequestsAreReported(t *testing.T) {
	server := &javaServer{routes: []string{"/cart"}}
	g := server.guest(t, "/metrics")
	g.Prometheus[0].URL = sourcetest.Serve(t, http.HandlerFunc((&javaServer{routes: []string{"/idle"}}).metrics))
	synctest.Test(t, func(t *testing.T) {
		if got := sourceOf(server.run(t, g)(300), "jolokia", "web"); !got.Up || !strings.Contains(got.Problem, "under half of their requests") {
			t.Errorf("%+v", got)
		}
	})
}

func TestCheckSaysThatServletsAreLeftOut(t *testing.T) {
	g := (&javaServer{routes: []string{"/cart"}}).guest(t, "/metrics")
	findings := Check(t.Context(), guests{"web": g}.host())
	if f := findings[0]; f.Kind != "jolokia" || !slices.Contains(f.Notes, "left out: 2 servlets, whose requests are read by route") {
		t.Errorf("%+v", findings)
	}
}
