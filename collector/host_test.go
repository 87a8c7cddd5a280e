package collector

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"qosd/collector/libvirt/libvirttest"
	"qosd/collector/peer"
	"qosd/collector/settings"
	"qosd/collector/source/sourcetest"
	"qosd/series"
)

// These tests keep connections open, so they run on the real clock.

// hypervisor returns a libvirt URI, and a function that replaces its domains.
func hypervisor(t *testing.T, domains ...libvirttest.Domain) (string, func(...libvirttest.Domain)) {
	t.Helper()
	var current atomic.Value
	current.Store(domains)
	d, err := libvirttest.Start(func() libvirttest.State { return libvirttest.State{Domains: current.Load().([]libvirttest.Domain)} })
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(d.Close)
	return d.URI(), func(domains ...libvirttest.Domain) { current.Store(domains) }
}

// until returns the first sample of which something is true.
func until(t *testing.T, next func() series.Sample, what string, ok func(series.Sample) bool) series.Sample {
	t.Helper()
	var s series.Sample
	for range 20 {
		if s = next(); ok(s) {
			return s
		}
	}
	t.Fatalf("never saw %s; the last sample was %+v", what, s)
	return s
}

func has(name series.Name, v float64) func(series.Sample) bool {
	return func(s series.Sample) bool { return s.Value(name) == v }
}

func TestVMsComeAndGoWithTheirMetadata(t *testing.T) {
	t.Parallel()
	const children = `<depends_on vm="db"/>`
	tomcat := sourcetest.Serve(t, busyCart())
	web := libvirttest.Domain{Name: "web\xff/1", XML: `<metadata><qosd xmlns="urn:qosd:1">` + children + `</qosd></metadata>`}
	uri, set := hypervisor(t)
	c := guests{"absent": {}}.quickHost(uri)
	c.Guest = func(name, uuid, metadata string) (settings.Guest, error) {
		if metadata != children {
			t.Errorf("the metadata of %s is %q", name, metadata)
		}
		g := settings.Guest{VM: series.VM{Name: name, UUID: uuid, DependsOn: []string{"db"}}, Jolokia: jolokiaAt(tomcat), Services: settings.Services{Max: 10}}
		return g, errors.New("another endpoint is outside discovery.allow")
	}
	next := start(t, New(c, Options{}))
	const availability = "web%FF%2F1/shop/cart/availability"

	set(web)
	s := until(t, next, "the new VM's service", has(availability, 1))
	refused := slices.ContainsFunc(s.Sources, func(s series.Source) bool { return !s.Up && strings.Contains(s.Problem, "discovery.allow") })
	if !refused || len(s.VMs) != 1 || len(s.VMs[0].DependsOn) != 1 || s.VMs[0].UUID == "" || s.Value("@host/cpu_limit") != 8 {
		t.Errorf("%+v", s)
	}
	web.State = libvirttest.ShutOff
	set(web)
	until(t, next, "an outage", has(availability, 0))
	set()
	until(t, next, "the VM gone", func(s series.Sample) bool { return len(s.VMs) == 0 && len(s.Sources) == 1 })
}

func TestHostileGuestsHarmNoOther(t *testing.T) {
	t.Parallel()
	var waiting, most atomic.Int32
	hostile := map[string]http.HandlerFunc{
		"slow": func(_ http.ResponseWriter, r *http.Request) {
			most.Store(max(most.Load(), waiting.Add(1)))
			defer waiting.Add(-1)
			_ = r.Body.Close()
			<-r.Context().Done()
		},
		"redirect": func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/again", http.StatusFound) },
		"million": func(w http.ResponseWriter, _ *http.Request) {
			for range 1000 {
				if _, err := fmt.Fprint(w, strings.Repeat(`"C:j2eeType=Servlet,name=s":{"requestCount":1},`, 1000)); err != nil {
					return
				}
			}
		},
	}
	vms := guests{"web": {Jolokia: jolokiaAt(sourcetest.Serve(t, busyCart()))}}
	for name, h := range hostile {
		vms[name] = settings.Guest{Jolokia: jolokiaAt(sourcetest.Serve(t, h))}
	}
	next := start(t, New(vms.quickHost(""), Options{}))
	for range 3 {
		s := until(t, next, "the sound VM", has("web/shop/cart/availability", 1))
		for name := range hostile {
			if got := sourceOf(s, "jolokia", name); got.Up || got.Problem == "" {
				t.Errorf("%s: %+v", name, got)
			}
		}
	}
	if most.Load() != 1 {
		t.Errorf("the slow guest had %d requests at once", most.Load())
	}
}

// agent serves what its sampler gives to Options.Local.
type agent struct{ latest atomic.Pointer[series.Sample] }

func (a *agent) observe(s series.Sample) { a.latest.Store(&s) }

func (a *agent) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	if s := a.latest.Load(); s != nil {
		_ = json.NewEncoder(w).Encode(peer.NewPrimitives(*s, time.Now()))
	} else {
		w.WriteHeader(http.StatusServiceUnavailable)
	}
}

func TestDependencyKeepsItsSeriesWhenItMoves(t *testing.T) {
	t.Parallel()
	web := libvirttest.Domain{Name: "web"}
	batch := libvirttest.Domain{Name: "batch"}
	db := libvirttest.Domain{Name: "db", VCPUs: 3}
	hereURI, setHere := hypervisor(t, web, db)
	thereURI, setThere := hypervisor(t, batch)
	var here, there agent
	broken := sourcetest.Serve(t, http.NotFoundHandler())
	vms := guests{"web": calling("db"), "batch": calling("web"), "db": {Jolokia: jolokiaAt(sourcetest.Serve(t, busyCart()))}}
	next := start(t, New(vms.quickHost(hereURI, broken, sourcetest.Serve(t, &there)), Options{Local: here.observe}))
	nextThere := start(t, New(vms.quickHost(thereURI, broken, sourcetest.Serve(t, &here)), Options{Local: there.observe}))
	until(t, next, "db here", has("db/shop/cart/availability", 1))

	setThere(batch, db)
	db.State = libvirttest.ShutOff
	setHere(web, db)
	s := until(t, next, "db on the peer", func(s series.Sample) bool {
		return slices.ContainsFunc(s.VMs, func(vm series.VM) bool { return vm.Name == "db" && vm.Remote })
	})
	sourcetest.Want(t, s.Values, values{"db/cpu_limit": 3, "web/cpu_limit": 1, "db/shop/cart/availability": unknown, "batch/cpu_limit": unknown})
	if len(s.VMs) != 2 {
		t.Errorf("%+v", s.VMs)
	}
	until(t, nextThere, "the dependency the other way", has("web/cpu_limit", 1))
}
