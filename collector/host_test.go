package collector

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"qosd/collector/libvirt/libvirttest"
	"qosd/collector/peer"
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

func metadata(children string) string {
	return `<metadata><qosd xmlns="urn:qosd:1">` + children + `</qosd></metadata>`
}

func TestVMsComeAndGoWithTheirMetadata(t *testing.T) {
	t.Parallel()
	allowed := sourcetest.Serve(t, busyCart())
	forbidden := sourcetest.Serve(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("an address that is not allowed was contacted") }))
	web := libvirttest.Domain{Name: "web\xff/1", XML: metadata(fmt.Sprintf(
		`<jolokia url="%s/jolokia"/><prometheus url="%s/metrics"/><objective metric="response_time" value="1s"/>`, allowed, forbidden))}
	uri, set := hypervisor(t)
	next := start(t, New(parse(t, "interval: 1s\nlibvirt: {uri: '%s'}\ndiscovery: {allow: '%s'}\nvms: {absent: {jolokia: '%s'}}",
		uri, allowed.Parsed().Host, allowed), Options{}))
	const availability = "web%FF%2F1/shop/cart/availability"

	set(web)
	s := until(t, next, "the new VM's service", has(availability, 1))
	refused := slices.ContainsFunc(s.Sources, func(s series.Source) bool { return !s.Up && strings.Contains(s.Problem, "discovery.allow") })
	if !refused || len(s.VMs) != 1 || len(s.VMs[0].Objectives) != 1 || s.VMs[0].UUID == "" || s.Value("@host/cpu_limit") != 8 {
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
	text := fmt.Sprintf("interval: 1s\nlibvirt: {disabled: true}\nvms:\n  web: {jolokia: '%s/jolokia'}\n", sourcetest.Serve(t, busyCart()))
	for name, h := range hostile {
		text += fmt.Sprintf("  %s: {jolokia: '%s'}\n", name, sourcetest.Serve(t, h))
	}
	next := start(t, New(parse(t, "%s", text), Options{}))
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
	web := libvirttest.Domain{Name: "web", XML: metadata(`<depends_on vm="db"/>`)}
	batch := libvirttest.Domain{Name: "batch", XML: metadata(`<depends_on vm="web"/>`)}
	db := libvirttest.Domain{Name: "db", VCPUs: 3}
	hereURI, setHere := hypervisor(t, web, db)
	thereURI, setThere := hypervisor(t, batch)
	var here, there agent
	const format = "interval: 1s\nlibvirt: {uri: '%s'}\npeers: ['%s', '%s']\nvms: {db: {jolokia: '%s/jolokia'}}"
	broken, tomcat := sourcetest.Serve(t, http.NotFoundHandler()), sourcetest.Serve(t, busyCart())
	next := start(t, New(parse(t, format, hereURI, broken, sourcetest.Serve(t, &there), tomcat), Options{Local: here.observe}))
	nextThere := start(t, New(parse(t, format, thereURI, broken, sourcetest.Serve(t, &here), tomcat), Options{Local: there.observe}))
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
