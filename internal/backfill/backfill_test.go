package backfill

import (
	"cmp"
	"context"
	"math"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"qosd/internal/config"
	"qosd/internal/fleet"
	"qosd/series"
	"qosd/test/fleetsim"
)

const (
	scrape  = 15 * time.Second
	scrapes = 480 // two hours
)

// exported builds the series that a test's server holds.
type exported struct {
	start time.Time
	all   []fleetsim.Series
}

// add takes labels as "name=value name=value", and the value at so many seconds from the start.
func (e *exported) add(name, labelText string, value func(seconds float64) float64) {
	s := fleetsim.Series{Name: name, Labels: map[string]string{}}
	for pair := range strings.FieldsSeq(labelText) {
		label, v, _ := strings.Cut(pair, "=")
		s.Labels[label] = v
	}
	for i := range scrapes {
		s.Values = append(s.Values, value(float64(i)*scrape.Seconds()))
	}
	e.all = append(e.all, s)
}

func level(v float64) func(float64) float64 { return func(float64) float64 { return v } }

func rising(rate float64) func(float64) float64 {
	return func(seconds float64) float64 { return 1000 + rate*seconds }
}

func between(from, to float64, value func(float64) float64) func(float64) float64 {
	return func(seconds float64) float64 {
		if seconds < from || seconds > to {
			return math.NaN()
		}
		return value(seconds)
	}
}

// oddName needs escaping in a regular expression, in a string and in a series' name.
const oddName = `a"b\c.*|/}`

func testFleet() *exported {
	e := &exported{start: time.Now().Add(-24 * time.Hour).Truncate(time.Hour).Add(7 * time.Second)}
	const hv1, hv2, memory = "job=libvirt instance=hv1:9177 domain=", "job=libvirt instance=hv2:9177 domain=", "libvirt_domain_memory_stats_"
	now := func(seconds float64) float64 { return float64(e.start.Unix()) + seconds }

	e.add(libvirtCPU, hv1+"web", rising(1.5))
	e.add(libvirtCPU, "job=again instance=hv1:9177 domain=web", rising(1.5))
	e.add("libvirt_domain_info_virtual_cpus", hv1+"web", level(4))
	e.add(memory+"available_bytes", hv1+"web", level(900))
	e.add(memory+"usable_bytes", hv1+"web", level(300))
	e.add(memory+"last_update_timestamp_seconds", hv1+"web", now)
	e.add(memory+"rss_bytes", hv1+"web", level(0))
	e.add("libvirt_domain_block_stats_read_bytes_total", hv1+"web target_device=vda", rising(100))
	e.add("libvirt_domain_block_stats_read_bytes_total", hv1+"web target_device=vdb", rising(20))
	e.add("libvirt_domain_block_stats_read_requests_total", hv1+"web target_device=vda", rising(10))
	e.add("libvirt_domain_block_stats_write_requests_total", hv1+"web target_device=vda", rising(30))
	e.add("libvirt_domain_block_stats_write_time_seconds_total", hv1+"web target_device=vda", rising(0.2))

	e.add(libvirtCPU, hv1+"db", rising(3))
	e.add(memory+"available_bytes", hv1+"db", level(900))
	e.add(memory+"usable_bytes", hv1+"db", level(800))
	e.add(memory+"last_update_timestamp_seconds", hv1+"db", level(now(-86400)))
	e.add(libvirtCPU, hv2+"db", rising(4))
	e.add("libvirt_domain_interface_stats_info", hv2+"db mac_address=52:54:00:00:00:02", level(1))
	e.add(libvirtCPU, hv1+"off", level(0))
	e.add(libvirtCPU, hv1+oddName, between(0, 3720, rising(0.5)))
	e.add(libvirtCPU, hv2+oddName, between(3600, 7200, rising(0.5)))
	e.add(libvirtCPU, hv2+"capped", rising(0.5))
	e.add("libvirt_domain_info_virtual_cpus", hv2+"capped", level(2))
	e.add("libvirt_domain_vcpu_delay_seconds_total", hv2+"capped vcpu=0", rising(0.7))

	for _, node := range []string{"job=node instance=hv1.example.org:9100", "job=node instance=192.0.2.2:9100"} {
		for _, cpu := range []string{" cpu=0", " cpu=1"} {
			for mode, rate := range map[string]float64{"user": 0.5, "system": 0.1, "idle": 0.3, "steal": 0.1} {
				e.add("node_cpu_seconds_total", node+cpu+" mode="+mode, rising(rate))
			}
		}
		e.add("node_memory_MemTotal_bytes", node, level(1000))
		e.add("node_memory_MemAvailable_bytes", node, level(250))
	}
	e.add("node_network_info", "job=node instance=192.0.2.2:9100 device=eth0 address=52:54:00:00:00:02", level(1))

	requests := func(target, uri string, rate, failing float64) {
		e.add("http_server_requests_seconds_count", target+" status=200 uri="+uri, rising(rate-failing))
		e.add("http_server_requests_seconds_count", target+" status=503 uri="+uri, rising(failing))
		e.add("http_server_requests_seconds_sum", target+" status=200 uri="+uri, rising(rate/5))
	}
	requests("job=apps instance=web.example.org:8080", "/cart", 10, 1)
	requests("job=apps instance=web.example.org:8080", "/admin", 2, 0)
	requests("job=apps instance=web.example.org:8080", "/idle", 0, 0)
	requests("job=apps instance=web.example.org:8080", "/actuator/health", 1, 0)
	e.add("jvm_memory_max_bytes", "job=apps instance=web.example.org:8080 area=heap id=old", level(500))
	requests("job=apps instance=192.0.2.2:8080", "/sql", 4, 0)
	requests("job=apps instance=db:8080", "/which", 4, 0)
	requests("job=apps instance=192.0.2.9:8080", "/lost", 4, 0)
	const tomcat = "job=jmx instance=192.0.2.3:9404 vm=capped module=localhost/shop servlet=Buy"
	e.add("tomcat_servlet_requestcount_total", tomcat, rising(4))
	e.add("tomcat_servlet_processingtime_total", tomcat, rising(200))
	e.add("tomcat_servlet_errorcount_total", tomcat, rising(1))

	// The daemon on hv3 saw 1 request a second take 1 s in odd minutes, and 9 take 0.1 s in even ones.
	const own = "job=qosd instance=hv3:19477 domain=a%2Fb"
	byMinute := func(even, odd float64) func(float64) float64 {
		return func(seconds float64) float64 { return []float64{even, odd}[int(seconds/60)%2] }
	}
	e.add("qosd_domain_info", own+" uuid=1", level(1))
	e.add("qosd_domain_cpu_cores", own, level(0.25))
	e.add("qosd_domain_cpu_limit_cores", own, level(1.5))
	e.add("qosd_host_cpu_limit_cores", "job=qosd instance=hv3:19477", level(16))
	e.add("qosd_throughput_requests_per_second", own+" service_name=pay", byMinute(9, 1))
	e.add("qosd_response_time_seconds", own+" service_name=pay", byMinute(0.1, 1))
	e.add("qosd_response_time_objective_seconds", own+" service_name=pay", level(0.3))
	e.add(libvirtCPU, "job=libvirt instance=hv3:9177 domain=a/b", rising(0.3))
	e.add("libvirt_domain_info_virtual_cpus", "job=libvirt instance=hv3:9177 domain=a/b", level(4))
	return e
}

func TestARealServer(t *testing.T) {
	e := testFleet()
	for program, start := range map[string]func(context.Context, string, fleetsim.History, ...string) (*fleetsim.Server, error){
		"prometheus": fleetsim.StartPrometheus, "victoria-metrics": fleetsim.StartVictoriaMetrics,
	} {
		t.Run(program, func(t *testing.T) {
			if _, err := exec.LookPath(program); err != nil {
				t.Skip("needs " + program)
			}
			server, err := start(t.Context(), t.TempDir(), fleetsim.History{Start: e.start, Step: scrape, Series: slices.Values(e.all)})
			if err != nil {
				t.Fatal(err)
			}
			defer server.Stop()
			o := Options{URL: server.URL, From: e.start.Add(10 * time.Minute), To: e.start.Add(110 * time.Minute), Step: 2 * time.Minute}
			t.Run("hosts", func(t *testing.T) { testHosts(t, o) })
			t.Run("import", func(t *testing.T) { testImport(t, o) })
			t.Run("period", func(t *testing.T) { testPeriod(t, o, e.start) })
		})
	}
}

func discover(t *testing.T, o Options) (*Fleet, error) {
	o.Client, o.Config = &http.Client{Transport: http.DefaultTransport}, cmp.Or(o.Config, config.Default())
	return Discover(t.Context(), o)
}

func must[T any](v T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}

func wantValues(t *testing.T, what string, s series.Sample, want map[series.Name]float64) {
	t.Helper()
	if diff := gocmp.Diff(want, s.Values, cmpopts.EquateApprox(1e-3, 0)); diff != "" {
		t.Fatalf("%s at %v:\n%s", what, s.Time, diff)
	}
}

const escapedOddName = `a"b\c.*|%2F}`

func testHosts(t *testing.T, o Options) {
	o.Config = must(config.Parse([]byte("services: {exclude: [admin]}"), ""))(t)
	f := must(discover(t, o))(t)
	hosts := must(fleet.Each(t.Context(), must(f.Hosts("", ""))(t), func(_ context.Context, h *fleet.Host) (*fleet.Host, error) { return h, nil }, func(int) {}))(t)
	want := map[string]map[series.Name]float64{
		"hv1": {
			"@host/cpu": 1.2, "@host/cpu_limit": 2, "@host/memory": 750, "@host/memory_limit": 1000,
			"web/cpu": 1.5, "web/cpu_limit": 4, "web/memory": 600, "web/disk_read": 120, "web/disk_requests": 40, "web/disk_latency": 0.005, "web/heap_limit": 500,
			"web/cart/workload": 10, "web/cart/throughput": 10, "web/cart/response_time": 0.2, "web/cart/availability": 0.9,
			"db/cpu": 3,
		},
		"hv2": {
			"db/cpu": 4, "db/cpu_limit": 2, "db/steal": 0.2, "db/memory": 750, "db/memory_limit": 1000,
			"db/sql/workload": 4, "db/sql/throughput": 4, "db/sql/response_time": 0.2, "db/sql/availability": 1,
			escapedOddName + "/cpu": 0.5,
			"capped/cpu":            0.5, "capped/cpu_limit": 0.5, "capped/steal": 0, "capped/throttled": 0.7,
			"capped/shop/Buy/workload": 4, "capped/shop/Buy/throughput": 4, "capped/shop/Buy/response_time": 0.05, "capped/shop/Buy/availability": 0.75,
		},
		"hv3": {"@host/cpu_limit": 16, "a%2Fb/cpu": 0.25, "a%2Fb/cpu_limit": 1.5, "a%2Fb/pay/throughput": 5, "a%2Fb/pay/response_time": 0.19},
	}
	if len(hosts) != len(want) {
		t.Fatalf("%d hosts", len(hosts))
	}
	for _, h := range hosts {
		for row, s := range slices.Collect(h.Current().Samples())[1:] {
			if h.Name != "hv2" || row < 23 || row > 26 { // a handover's intervals are partly on each host
				wantValues(t, h.Name, s, want[h.Name])
			}
		}
	}
	for row := range hosts[0].History.Len() {
		before, after := hosts[0].History.Column(escapedOddName + "/cpu")[row], hosts[1].History.Column(escapedOddName + "/cpu")[row]
		if known(before) == known(after) {
			t.Errorf("in row %d the VM that migrates used %v and %v cores", row, before, after)
		}
	}
	if hosts[0].LeftOut != 1 {
		t.Errorf("%d services are said to be left out", hosts[0].LeftOut)
	}
	if threshold, _ := hosts[2].VMs[0].Objective("pay", series.ResponseTime); threshold != 0.3 {
		t.Errorf("the daemon's objective is read as %v", threshold)
	}
	var out strings.Builder
	f.Findings.Write(&out)
	for _, line := range []string{
		"Found 3 hosts and 7 VMs", "Followed 1 VM", "192.0.2.2:8080 is db on hv2, by its MAC address", "web.example.org:8080 is web on hv1, by its name",
		"192.0.2.3:9404 is capped on hv2, by the label vm", "2 VMs are named db, on hv1, hv2. Add --join db:8080=HOST/db", "Add --join 192.0.2.9:8080=VM",
	} {
		if !strings.Contains(out.String(), line) {
			t.Errorf("want %q in:\n%s", line, &out)
		}
	}
	o.Joins = map[string]string{"db:8080": "hv1/db", "192.0.2.9": "web"}
	if f := must(discover(t, o))(t); len(f.Findings.Unjoined) > 0 || !slices.Contains(f.Findings.Joined, Join{Instance: "db:8080", Job: "apps", Host: "hv1", VM: "db", By: "a flag"}) {
		t.Errorf("with the flags that it asks for: %+v", f.Findings)
	}
}

func lastSample(t *testing.T, o Options, host string) (last series.Sample) {
	t.Helper()
	for s, err := range must(must(discover(t, o))(t).Samples(t.Context(), host))(t) {
		last = must(s, err)(t)
	}
	return last
}

func testImport(t *testing.T, o Options) {
	o.Presets, o.KeepUnjoined, o.Match = []string{"libvirt"}, true, `domain=~"db|a.b.c.*"`
	wantValues(t, "two hosts", lastSample(t, o, ""), map[series.Name]float64{"db@hv1/cpu": 3, "db@hv2/cpu": 4, escapedOddName + "/cpu": 0.5})
	wantValues(t, "one host", lastSample(t, o, "hv1"), map[series.Name]float64{"db/cpu": 3})

	o.Presets, o.Match = []string{"node", "libvirt"}, `instance=~"hv1.*",domain=~"db|"`
	wantValues(t, "the host's own series", lastSample(t, o, ""), map[series.Name]float64{
		"db/cpu": 3, "@host/cpu": 1.2, "@host/cpu_limit": 2, "@host/memory": 750, "@host/memory_limit": 1000,
	})

	o.Presets, o.Match, o.Joins = []string{"micrometer"}, `instance=~"web.*"`, map[string]string{"web.example.org": "shop"}
	o.Queries = map[string]string{"licences": `label_replace(vector(3), "domain", "shop", "", "")`}
	o.Config = must(config.Parse([]byte("services: {max: 1}"), ""))(t)
	wantValues(t, "a guest alone", lastSample(t, o, ""), map[series.Name]float64{
		"shop/heap_limit": 500, "shop/licences": 3,
		"shop/cart/workload": 10, "shop/cart/throughput": 10, "shop/cart/response_time": 0.2, "shop/cart/availability": 0.9,
	})
}

func testPeriod(t *testing.T, o Options, start time.Time) {
	o.From, o.To, o.Step = time.Now().Add(-14*24*time.Hour), time.Now(), 0
	found := must(discover(t, o))(t).Findings
	if found.Step != 30*time.Second || found.From.After(start) || found.To.Sub(found.From) > 4*time.Hour {
		t.Errorf("two hours of data are read from %v to %v every %v", found.From, found.To, found.Step)
	}
}
