package tomcat

import (
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"qosd/collector/settings"
	"qosd/collector/source"
	"qosd/collector/source/sourcetest"
	"qosd/collector/tomcat/tomcattest"
)

const interval = 30 * time.Second

var unknown = math.NaN()

// fake is a Tomcat with a source that reads it.
type fake struct {
	*testing.T
	source *Source
	tomcattest.State
	cart *tomcattest.Servlet

	mu       sync.Mutex
	served   tomcattest.State
	requests int
}

// eachProtocol runs a test on a simulated clock, once for each protocol.
func eachProtocol(t *testing.T, target settings.Tomcat, test func(f *fake)) {
	for path, open := range map[string]func(settings.Tomcat, settings.Credentials, time.Duration) *Source{
		tomcattest.JolokiaPath: NewJolokia, tomcattest.JMXProxyPath: NewJMXProxy,
	} {
		t.Run(path[1:], func(t *testing.T) {
			f := &fake{}
			f.Servlets = []tomcattest.Servlet{{App: "shop", Name: "cart", Requests: 1000, Millis: 50_000}}
			f.cart = &f.Servlets[0]
			target.URL = sourcetest.Serve(t, f) + settings.URL(path)
			synctest.Test(t, func(t *testing.T) {
				f.T, f.source = t, open(target, settings.Credentials{}, interval)
				defer f.source.Close()
				test(f)
			})
		})
	}
}

func (f *fake) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.requests++
	reply := httptest.NewRecorder()
	tomcattest.Handler(func() tomcattest.State { return f.served }).ServeHTTP(reply, r)
	if strings.Contains(reply.Body.String(), tomcattest.Password) {
		f.Errorf("%s fetched the pool's password", r.URL)
	}
	_, _ = reply.Body.WriteTo(w)
}

func (f *fake) publish() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.served, f.requests = f.State, 0
	f.served.Servlets = slices.Clone(f.Servlets)
}

func (f *fake) poll() {
	f.publish()
	f.source.Poll(f.Context())
}

// next lets an interval pass, in which cart serves some requests of 100 ms.
func (f *fake) next(requests int64) *source.Reading {
	f.Helper()
	f.cart.Requests, f.cart.Millis = int64(int32(f.cart.Requests+requests)), f.cart.Millis+100*requests
	time.Sleep(interval)
	f.publish()
	r, err := f.source.Read(f.Context())
	if err != nil {
		f.Fatal(err)
	}
	return r
}

func (f *fake) wantCart(r *source.Reading, want source.Values) {
	f.Helper()
	sourcetest.Want(f.T, r.Services["shop/cart"], want)
}

var (
	steady  = source.Values{"workload": 10, "throughput": 10, "response_time": 0.1, "availability": 1}
	nothing = source.Values{"workload": unknown, "throughput": unknown, "response_time": unknown, "availability": unknown}
)

func TestAnInterval(t *testing.T) {
	eachProtocol(t, settings.Tomcat{}, func(f *fake) {
		f.Servlets = append(f.Servlets, tomcattest.Servlet{App: "jolokia", Name: "agent"}, tomcattest.Servlet{App: "manager", Name: "JMXProxy"})
		f.cart, f.Heap, f.HeapMax, f.PoolSize, f.MaxThreads = &f.Servlets[0], 5e6, 9e6, 20, 50
		f.wantCart(f.next(0), nothing)
		f.Requests, f.Queue, f.Connections = slices.Repeat([]tomcattest.Request{{Path: "/shop/cart"}}, 6), 10, 4
		f.poll()
		f.Requests, f.Queue, f.Connections, f.GCMillis = nil, 0, 0, 600
		f.cart.Errors += 3
		r := f.next(300)
		f.wantCart(r, source.Values{"workload": 10, "throughput": 10, "response_time": 0.1, "availability": 0.99, "threads": 3})
		sourcetest.Want(f.T, r.VM, source.Values{
			"threads": 3, "threads_limit": 50, "queue": 5, "queue_wait": 0.5, "heap": 5e6, "heap_limit": 9e6,
			"gc_time": 0.02, "connections": 2, "connections_limit": 20,
		})
		if len(r.Services) != 1 || r.Warning != nil {
			f.Errorf("services %v, warning %v", r.Services, r.Warning)
		}
		f.wantCart(f.next(0), source.Values{"workload": 0, "response_time": unknown, "availability": unknown})
	})
}

func TestResetDropsOneInterval(t *testing.T) {
	for name, reset := range map[string]func(*fake){
		"counters fall":                  func(f *fake) { f.cart.Requests, f.cart.Millis = 0, 0 },
		"redeployed and already past it": func(f *fake) { f.Deployed++ },
		"JVM restarted":                  func(f *fake) { f.Started++ },
	} {
		t.Run(name, func(t *testing.T) {
			eachProtocol(t, settings.Tomcat{}, func(f *fake) {
				f.next(0)
				reset(f)
				f.wantCart(f.next(300), nothing)
				f.wantCart(f.next(300), steady)
			})
		})
	}
}

func TestErrorsOfMissedReadingsAreReportedLate(t *testing.T) {
	eachProtocol(t, settings.Tomcat{}, func(f *fake) {
		f.next(0)
		miss := func(readings time.Duration) {
			time.Sleep(readings * interval)
			f.cart.Errors += 75
		}
		miss(4)
		f.wantCart(f.next(300), source.Values{"availability": 0.75, "workload": unknown, "throughput": unknown, "response_time": unknown})
		f.wantCart(f.next(300), steady)
		miss(5)
		f.wantCart(f.next(300), nothing)
		miss(1)
		f.Started++
		f.wantCart(f.next(300), nothing)
	})
}

func TestWrapIsNoReset(t *testing.T) {
	eachProtocol(t, settings.Tomcat{}, func(f *fake) {
		f.cart.Requests = math.MaxInt32 - 100
		f.next(0)
		f.wantCart(f.next(300), steady)
		f.wantCart(f.next(300), steady)
		if f.cart.Requests > 0 {
			f.Error("the fake did not wrap")
		}
	})
}

func TestAnyDomainAndNone(t *testing.T) {
	for domain, service := range map[string]string{"Tomcat": "shop/cart", "Tomcat-1": "Tomcat-1/shop/cart"} {
		eachProtocol(t, settings.Tomcat{}, func(f *fake) {
			f.Domain = domain
			f.next(0)
			sourcetest.Want(f.T, f.next(300).Services[service], steady)
			f.Servlets = nil
			sourcetest.WantFault(f.T, f.next(0).Warning, "no servlet", "server.tomcat.mbeanregistry.enabled")
		})
	}
}

func TestQuotedNames(t *testing.T) {
	eachProtocol(t, settings.Tomcat{}, func(f *fake) {
		f.cart.Name = `a:b,c="d"`
		f.next(0)
		sourcetest.Want(f.T, f.next(300).Services[`shop/a:b,c="d"`], steady)
	})
}

func TestMinusOneIsNoLimit(t *testing.T) {
	eachProtocol(t, settings.Tomcat{}, func(f *fake) {
		f.MaxThreads, f.HeapMax, f.PoolSize = -1, -1, -1
		sourcetest.Want(f.T, f.next(0).VM, source.Values{
			"threads": 0, "threads_limit": unknown, "heap_limit": unknown, "connections": 0, "connections_limit": unknown,
		})
	})
}

func TestStoppedApplication(t *testing.T) {
	eachProtocol(t, settings.Tomcat{}, func(f *fake) {
		f.Servlets, f.Stopped = nil, []string{"shop"}
		if r := f.next(0); !slices.Equal(r.Stopped, []string{"shop/"}) || r.Warning != nil {
			f.Errorf("stopped %v, warning %v", r.Stopped, r.Warning)
		}
	})
}

func TestTomcat9TellsEachServletsThreads(t *testing.T) {
	eachProtocol(t, settings.Tomcat{}, func(f *fake) {
		f.Servlets = append(f.Servlets, tomcattest.Servlet{App: "shop", Name: "other", Requests: 1})
		f.cart, f.Tomcat9 = &f.Servlets[0], true
		f.next(0)
		f.cart.Open, f.cart.Requests = 2, f.cart.Requests+2
		f.Requests = slices.Repeat([]tomcattest.Request{{Path: "/shop/x", Age: 20 * time.Second}}, 2)
		f.poll()
		f.wantCart(f.next(0), source.Values{"threads": 2, "availability": 0, "response_time": 20})
	})
}

func TestExtraAttributes(t *testing.T) {
	eachProtocol(t, settings.Tomcat{MBeans: []settings.MBean{
		{Extra: settings.Extra{Metric: "evictions", Service: "shop/cart"}, Counter: true, MBean: "shop:type=Cache", Attribute: "Evictions"},
		{Extra: settings.Extra{Metric: "cache", Scale: 1024}, MBean: "shop:type=Cache", Attribute: "Usage", Key: "kib"},
		{Extra: settings.Extra{Metric: "absent"}, MBean: "shop:type=Cache", Attribute: "Nope"},
	}}, func(f *fake) {
		cache := func(evictions int) []tomcattest.Bean {
			return []tomcattest.Bean{{Name: "shop:type=Cache", Attributes: map[string]any{"Evictions": evictions, "Usage": map[string]int64{"kib": 2}}}}
		}
		f.Extra = cache(10)
		f.next(0)
		f.Extra = cache(70)
		r := f.next(0)
		f.wantCart(r, source.Values{"evictions": 2})
		sourcetest.Want(f.T, r.VM, source.Values{"cache": 2048, "absent": unknown})
		sourcetest.WantFault(f.T, r.Warning, "Nope of shop:type=Cache")
	})
}

func TestJMXProxyDoesNotListAnOperatorsPattern(t *testing.T) {
	pools := settings.MBean{Extra: settings.Extra{Metric: "active"}, MBean: dataSourcePattern, Attribute: "numActive"}
	eachProtocol(t, settings.Tomcat{MBeans: []settings.MBean{pools}}, func(f *fake) {
		f.PoolSize, f.Connections = 5, 2
		if r := f.next(0); strings.Contains(f.Name(), "jolokia") {
			sourcetest.Want(f.T, r.VM, source.Values{"active": 2})
		} else {
			sourcetest.WantFault(f.T, r.Warning, "give an exact name")
		}
	})
}

func TestAbsurdNumbersAreUnknown(t *testing.T) {
	eachProtocol(t, settings.Tomcat{}, func(f *fake) {
		f.next(0)
		f.cart.Millis, f.Heap, f.Queue, f.MaxThreads = math.MaxInt64-1e6, math.MaxInt64, -5, 1e9
		r := f.next(300)
		f.wantCart(r, nothing)
		sourcetest.Want(f.T, r.VM, source.Values{"heap": unknown, "queue": unknown, "queue_wait": unknown, "threads_limit": unknown})
	})
}

func TestTooManyServlets(t *testing.T) {
	eachProtocol(t, settings.Tomcat{}, func(f *fake) {
		for i := range source.MaxServices {
			f.Servlets = append(f.Servlets, tomcattest.Servlet{App: "shop", Name: fmt.Sprint(i)})
		}
		f.publish()
		_, err := f.source.Read(f.Context())
		sourcetest.WantFault(f.T, err, "more than 5000 MBeans")
		if f.poll(); f.requests > 0 {
			f.Error("it is still polled")
		}
	})
}
