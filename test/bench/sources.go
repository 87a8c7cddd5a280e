package main

import (
	"fmt"
	"maps"
	"net/http/httptest"
	"os"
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

// sources serves a simulated host as libvirt and as a Tomcat for each VM, by adding up the simulator's rates into counters.
type sources struct {
	host     *sim.Host
	libvirt  *libvirttest.Daemon
	tomcats  map[string]*httptest.Server
	servlets map[string][]string // of each VM

	mu      sync.Mutex
	current series.Sample
	since   time.Time
	totals  map[series.Name]float64 // up to since

	interval time.Duration // of the samples that are timed; zero until they are
	tick     time.Time     // of the last one
	late     time.Duration // the longest that a sample's first call came after its tick
}

// writeHistory records the simulator's past as a trace that ends now, with the services named as Tomcat names them.
func (s *sources) writeHistory(path string, rows int, interval time.Duration) (values int, err error) {
	file, err := os.Create(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	var out *series.TraceWriter
	start := time.Now().Add(-time.Duration(rows) * interval)
	for i := range rows {
		s.current = s.step()
		s.current.Time = start.Add(time.Duration(i) * interval)
		if out == nil {
			out = series.NewTraceWriter(file, slices.Sorted(maps.Keys(s.current.Values)))
		}
		if err := out.Write(s.current); err != nil {
			return 0, err
		}
		values += len(s.current.Values)
	}
	return values, out.Flush()
}

func (s *sources) step() series.Sample {
	values := map[series.Name]float64{}
	for name, v := range s.host.Step().Values {
		if name.Service() != "" {
			name = series.Join(name.VM(), app+"/"+name.Service(), name.Metric())
		}
		values[name] = v
	}
	return series.Sample{Values: values}
}

// serve starts the servers, and returns the part of a configuration that names them.
func (s *sources) serve() (config string, err error) {
	s.since, s.totals, s.servlets, s.tomcats = time.Now(), map[series.Name]float64{}, map[string][]string{}, map[string]*httptest.Server{}
	for _, name := range slices.Sorted(maps.Keys(s.current.Values)) {
		if name.Metric() == series.Availability {
			s.servlets[name.VM()] = append(s.servlets[name.VM()], strings.TrimPrefix(name.Service(), app+"/"))
		}
	}
	if s.libvirt, err = libvirttest.Start(s.domains); err != nil {
		return "", err
	}
	config = fmt.Sprintf("libvirt: {uri: %q}\nobjectives: {response_time: 500ms}\nvms:\n", s.libvirt.URI())
	for _, vm := range s.host.VMs() {
		if len(s.servlets[vm.Name]) > 0 {
			s.tomcats[vm.Name] = httptest.NewServer(tomcattest.Handler(func() tomcattest.State { return s.tomcat(vm.Name) }))
			config += fmt.Sprintf("  %s: {jolokia: %q, depends_on: [%s]}\n", vm.Name, s.tomcats[vm.Name].URL+tomcattest.JolokiaPath, strings.Join(vm.DependsOn, ", "))
		}
	}
	return config, nil
}

func (s *sources) close() {
	s.libvirt.Close()
	for _, t := range s.tomcats {
		t.Close()
	}
}

// advance moves on to the simulator's next interval.
func (s *sources) advance() {
	next := s.step()
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	for name := range s.current.Values {
		s.totals[name] += s.rate(name) * now.Sub(s.since).Seconds()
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
