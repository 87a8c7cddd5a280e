package tomcat

import (
	"slices"
	"testing"
	"time"

	"qosd/collector/settings"
	"qosd/collector/source"
	"qosd/collector/source/sourcetest"
	"qosd/collector/tomcat/tomcattest"
)

func TestRequestsThatHangOverHTTP2(t *testing.T) {
	for _, virtual := range []bool{false, true} {
		eachProtocol(t, settings.Tomcat{}, func(f *fake) {
			f.Virtual, f.Finished = virtual, 1000
			f.next(0)
			f.Finished += 300
			f.wantCart(f.next(300), steady)

			// Requests so quick that the timer stands still are no hang.
			f.cart.Requests, f.Finished = f.cart.Requests+30, f.Finished+30
			f.wantCart(f.next(0), source.Values{"throughput": 1, "availability": 1})

			for range 2 {
				f.cart.Requests, f.Streams = f.cart.Requests+60, f.Streams+60
				f.wantCart(f.next(0), source.Values{"workload": 2, "throughput": 0, "availability": 0, "threads": unknown})
			}
			f.Streams, f.Finished = 0, f.Finished+420
			f.wantCart(f.next(300), source.Values{"throughput": 14, "availability": 1})
		})
	}
}

func TestVirtualThreadsHaveNoLimit(t *testing.T) {
	eachProtocol(t, settings.Tomcat{}, func(f *fake) {
		f.Servlets = append(f.Servlets, tomcattest.Servlet{App: "shop", Name: "export", Requests: 250})
		f.cart, f.Virtual = &f.Servlets[0], true
		f.Requests = slices.Repeat([]tomcattest.Request{{Path: "/shop/export", Age: time.Minute}}, 250)
		f.next(0)
		r := f.next(0)
		f.wantCart(r, source.Values{"availability": unknown})
		sourcetest.Want(f.T, r.VM, source.Values{"threads": 250, "threads_limit": unknown})
	})
}

func TestConcurrentCyclesAreNoPauses(t *testing.T) {
	eachProtocol(t, settings.Tomcat{}, func(f *fake) {
		f.next(0)
		f.GCMillis = 30
		f.Extra = []tomcattest.Bean{{Name: "java.lang:type=GarbageCollector,name=ZGC Major Cycles", Attributes: map[string]any{"CollectionTime": 36_000}}}
		sourcetest.Want(f.T, f.next(0).VM, source.Values{"gc_time": 0.001})
	})
}
