package main

import (
	"fmt"
	"maps"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"time"

	"qosd/collector/libvirt/libvirttest"
	"qosd/collector/tomcat/tomcattest"
	"qosd/internal/sim"
	"qosd/series"
)

const (
	services = 26
	app      = "app"
)

// sources serves a simulated host by adding up the simulator's rates into counters: as
// libvirt, as a Tomcat for half of the VMs, and as Micrometer's histograms for the others.
type sources struct {
	host     *sim.Host
	apps     []string            // the VMs that have services
	servlets map[string][]string // of each VM
	// haste is how many times shorter and more frequent requests are where there are
	// histograms, so that even a shortened interval has enough for a percentile.
	haste float64

	libvirt   *libvirttest.Daemon
	endpoints []*httptest.Server

	mu      sync.Mutex
	current series.Sample
	since   time.Time
	totals  map[series.Name]float64 // up to since
	buckets map[bucket]float64      // likewise

	interval time.Duration // of the samples that are timed; zero until they are
	tick     time.Time     // of the last one
	late     time.Duration // the longest that a sample's first call came after its tick
}

type bucket struct {
	workload series.Name
	bound    float64
}

func newSources(vms int, speedup float64) *sources {
	s := &sources{host: sim.New(sim.Options{Seed: 11, VMs: vms, Services: services}), haste: 50 * speedup, servlets: map[string][]string{}}
	for _, name := range slices.Sorted(maps.Keys(s.host.Step().Values)) {
		if name.Metric() == series.Workload {
			s.servlets[name.VM()] = append(s.servlets[name.VM()], name.Service())
		}
	}
	s.apps = slices.Sorted(maps.Keys(s.servlets))
	return s
}

// step returns the simulator's next interval as the daemon would name and measure it.
func (s *sources) step() series.Sample {
	simulated := s.host.Step().Values
	values := make(map[series.Name]float64, len(simulated))
	for name, v := range simulated {
		metric := name.Metric()
		if name.Service() != "" {
			name = series.Join(name.VM(), app+"/"+name.Service(), metric)
		}
		switch {
		case series.Describe(metric).Quantile > 0:
			continue
		case name.Service() == "" || !s.hasHistograms(name.VM()):
		case metric == series.Workload || metric == series.Throughput:
			v *= s.haste
		case metric == series.ResponseTime:
			v /= s.haste
			values[name.WithMetric(series.ResponseTimeP99)] = tailRatio * v
		}
		values[name] = v
	}
	return series.Sample{Values: values}
}

// serve starts the servers, and returns the part of a configuration that names them.
func (s *sources) serve() (config string, err error) {
	s.since, s.totals, s.buckets = time.Now(), map[series.Name]float64{}, map[bucket]float64{}
	if s.libvirt, err = libvirttest.Start(s.domains); err != nil {
		return "", err
	}
	config = fmt.Sprintf("libvirt: {uri: %q}\nobjectives: {response_time: 500ms}\nvms:\n", s.libvirt.URI())
	for _, vm := range s.host.VMs() {
		if len(s.servlets[vm.Name]) == 0 {
			continue
		}
		kind, path, handler := "jolokia", tomcattest.JolokiaPath, tomcattest.Handler(func() tomcattest.State { return s.tomcat(vm.Name) })
		if s.hasHistograms(vm.Name) {
			kind, path, handler = "prometheus", "/actuator/prometheus", s.micrometer(vm.Name)
		}
		endpoint := httptest.NewServer(handler)
		s.endpoints = append(s.endpoints, endpoint)
		config += fmt.Sprintf("  %s: {%s: %q, depends_on: [%s]}\n", vm.Name, kind, endpoint.URL+path, strings.Join(vm.DependsOn, ", "))
	}
	return config, nil
}

func (s *sources) close() {
	s.libvirt.Close()
	for _, endpoint := range s.endpoints {
		endpoint.Close()
	}
}

// advance moves on to the simulator's next interval.
func (s *sources) advance() {
	next := s.step()
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	elapsed := now.Sub(s.since).Seconds()
	for name := range s.current.Values {
		s.totals[name] += s.rate(name) * elapsed
		if name.Metric() == series.Workload && s.hasHistograms(name.VM()) {
			for _, bound := range bounds() {
				s.buckets[bucket{name, bound}] += s.bucketRate(name, bound) * elapsed
			}
		}
	}
	s.current, s.since = next, now
}

// rate is how fast the counter behind a series rises. That of a response time counts seconds of processing.
func (s *sources) rate(name series.Name) float64 {
	if name.Metric() == series.ResponseTime {
		return s.current.Values[name] * s.current.Values[name.WithMetric(series.Workload)]
	}
	return s.current.Values[name]
}

func (s *sources) total(name series.Name) float64 {
	return s.totals[name] + s.rate(name)*time.Since(s.since).Seconds()
}

// timeSamples starts to note how late each sample first calls libvirt. Samples are due on the clock's multiples of the interval.
func (s *sources) timeSamples(interval time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.interval, s.tick = interval, time.Now().Truncate(interval)
}

func (s *sources) latest() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.late
}

func (s *sources) domains() (state libvirttest.State) {
	called := time.Now()
	s.mu.Lock()
	defer s.mu.Unlock()
	if tick := called.Truncate(s.interval); s.interval > 0 && tick.After(s.tick) {
		s.tick, s.late = tick, max(s.late, called.Sub(tick))
	}
	state.Busy = time.Duration(1e9 * s.total(series.Join(series.Host, "", series.CPU)))
	for i, vm := range s.host.VMs() {
		total := func(metric string) float64 { return s.total(series.Join(vm.Name, "", metric)) }
		now := func(metric string) float64 { return s.rate(series.Join(vm.Name, "", metric)) }
		state.Domains = append(state.Domains, libvirttest.Domain{
			Name: vm.Name, ID: int32(i + 1), VCPUs: int(now(series.CPULimit)),
			CPU: time.Duration(1e9 * total(series.CPU)), Steal: time.Duration(1e9 * total(series.Steal)),
			Memory: int64(now(series.MemoryLimit)), Used: int64(now(series.Memory)),
			DiskRead: int64(total(series.DiskRead)), DiskWrite: int64(total(series.DiskWrite)),
			NetRx: int64(total(series.NetRx)), NetTx: int64(total(series.NetTx)),
		})
	}
	return state
}

func (s *sources) tomcat(vm string) tomcattest.State {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := func(metric string) float64 { return s.rate(series.Join(vm, "", metric)) }
	state := tomcattest.State{
		Started: 1, Deployed: 1, MaxThreads: int(now(series.ThreadsLimit)), Queue: int(now(series.Queue)),
		Heap: int64(now(series.Heap)), HeapMax: int64(now(series.HeapLimit)), GCMillis: int64(1e3 * s.total(series.Join(vm, "", series.GCTime))),
		Connections: int(now(series.Connections)), PoolSize: int(now(series.ConnectionsLimit)),
	}
	busy := 0.0
	for _, servlet := range s.servlets[vm] {
		name := series.Join(vm, app+"/"+servlet, series.Workload)
		state.Servlets = append(state.Servlets, tomcattest.Servlet{
			App: app, Name: servlet, Requests: int64(s.total(name)), Millis: int64(1e3 * s.total(name.WithMetric(series.ResponseTime))),
		})
		for busy += s.rate(name.WithMetric(series.Threads)); busy >= 1; busy-- {
			state.Requests = append(state.Requests, tomcattest.Request{Path: "/" + app + "/" + servlet})
		}
	}
	return state
}
