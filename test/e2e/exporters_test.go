//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"qosd/internal/capacity"
	"qosd/internal/web/api"
	"qosd/series"
	"qosd/test/fleetsim"
	"qosd/test/rig"
)

// webGuest runs Caddy, and node_exporter behind it, since a guest has one port for metrics.
const webGuest = `cat >Caddyfile <<END
{
	admin off
	servers :8080 {
		metrics
	}
}
:8080 {
	root * /tmp
	encode gzip
	file_server
}
:8778 {
	metrics /metrics
	handle_path /node/* {
		reverse_proxy 127.0.0.1:9100
	}
}
END
cp /usr/share/common-licenses/GPL-3 /tmp/text.txt
/usr/bin/prometheus-node-exporter --web.listen-address 127.0.0.1:9100 --web.disable-exporter-metrics \
	--collector.disable-defaults --collector.cpu --collector.meminfo --collector.uname &
exec /usr/bin/caddy run
`

// TestFleetOfRealExporters has each server scrape Debian's exporters and a daemon, and compares what qosd reads there with what the daemon measured.
func TestFleetOfRealExporters(t *testing.T) {
	const step, rows = 4 * time.Second, 6
	c := buildBinary(t)
	r, err := rig.New(c.ctx)
	check(t, err)
	t.Cleanup(func() { check(t, r.Close()) })
	host, err := r.StartHost(c.ctx, "hv")
	check(t, err)
	// It is named as it calls itself, and scraped under an address.
	guest, err := host.StartServer(c.ctx, rig.Domain{Name: "guest"}, webGuest, "/text.txt")
	check(t, err)
	check(t, rig.Await(c.ctx, func(ctx context.Context) error {
		_, err := rig.Get(ctx, "http://"+rig.Address(guest.MonitorPort)+"/node/metrics")
		return err
	}))
	load := rig.StartLoad(c.ctx, rig.Stream{Name: "text", URL: guest.URL("/text.txt"), Rate: rig.Steady(5)})
	t.Cleanup(load.Stop)
	port, err := r.Port()
	check(t, err)
	agent := rig.Agent{Name: "hv", Binary: c.binary, Address: rig.Address(port), Interval: step, Host: host, VM: guest.Source()}
	_, err = r.StartAgent(c.ctx, agent)
	check(t, err)
	servers := startScraping(c.ctx, t, host, guest, agent)

	from := time.Now().Add(3 * step).Truncate(step)
	to := from.Add((rows - 1) * step)
	check(t, rig.Sleep(c.ctx, time.Until(to.Add(2*time.Second))))
	check(t, servers["VictoriaMetrics"].Flush(c.ctx))
	measured, err := agent.History(c.ctx)
	check(t, err)
	period := []string{"--from", fmt.Sprint(from.Unix()), "--to", fmt.Sprint(to.Unix()), "--config.file", writeFile(t, "qosd.yml", fmt.Sprint("interval: ", step))}
	daemon := answerOf[api.Status](t, c, "status", []string{"--url", agent.URL()})
	if len(daemon.Services) != 1 {
		t.Fatalf("the daemon's services are %+v", daemon.Services)
	}
	service := daemon.Services[0].ID
	for name, server := range servers {
		for way, match := range map[string]string{"Exporters": `job!="qosd"`, "OwnMetrics": `job="qosd"`} {
			t.Run(name+"/"+way, func(t *testing.T) {
				source, dir := append([]string{"--prometheus.url", server.URL, "--match", match}, period...), t.TempDir()
				c.output(t, append([]string{"import", "--storage.path", dir}, source...)...)
				read, err := series.ReadTrace(strings.NewReader(c.output(t, "export", "--storage.path", dir) + "\n"))
				check(t, err)
				for metric, tolerance := range map[string]float64{
					"guest/cpu": 0.2, "guest/cpu_limit": 0, "guest/memory_limit": 0, "@host/cpu": 0.25, "@host/cpu_limit": 0, "@host/memory_limit": 0.01,
					service + "/throughput": 0.2, service + "/response_time": 0.3, service + "/availability": 0,
				} {
					wantClose(t, metric, meanBetween(read, metric, from, to), meanBetween(measured, metric, from, to), tolerance)
				}
				if used := meanBetween(read, "guest/memory", from, to); way == "Exporters" && !(used > 20<<20 && used < 768<<20) {
					t.Errorf("node_exporter has the guest use %v bytes", used)
				}
				if status := answerOf[api.Status](t, c, "status", source); len(status.Services) != 1 || status.Services[0].ID != service {
					t.Errorf("the services are %+v, and the daemon has %s", status.Services, service)
				}
				if sizes := answerOf[[]capacity.Recommendation](t, c, "recommend", source); len(sizes) != 1 || sizes[0].Host != "hv" || sizes[0].VM != "guest" {
					t.Errorf("the sizes are %+v", sizes)
				}
			})
		}
	}
}

func startScraping(ctx context.Context, t *testing.T, host *rig.Host, guest rig.Server, agent rig.Agent) map[string]*fleetsim.Server {
	started := func(s *fleetsim.Server, err error) *fleetsim.Server {
		check(t, err)
		t.Cleanup(s.Stop)
		return s
	}
	libvirt := started(fleetsim.Start(ctx, t.TempDir(), "/metrics", "prometheus-libvirt-exporter", "--libvirt.uri", "qemu+unix:///system?socket="+strings.TrimSuffix(host.Socket(), "-ro"), "--web.listen-address"))
	node := started(fleetsim.Start(ctx, t.TempDir(), "/metrics", "prometheus-node-exporter",
		"--collector.disable-defaults", "--collector.cpu", "--collector.meminfo", "--collector.uname", "--web.listen-address"))
	text := "global: {scrape_interval: 2s}\nscrape_configs:\n"
	for _, job := range [][4]string{
		{"qosd", agent.Address, "/metrics", "hv:19477"},
		{"libvirt", libvirt.URL, "/metrics", "hv:9177"},
		{"node", node.URL, "/metrics", "hv:9100"},
		{"guests", rig.Address(guest.MonitorPort), "/node/metrics", "192.0.2.5:9100"},
		{"caddy", rig.Address(guest.MonitorPort), "/metrics", "192.0.2.5:8778"},
	} {
		text += fmt.Sprintf("  - {job_name: %s, metrics_path: %s, static_configs: [{targets: [%q], labels: {instance: %q}}]}\n", job[0], job[2], strings.TrimPrefix(job[1], "http://"), job[3])
	}
	file := writeFile(t, "scrape.yml", text)
	return map[string]*fleetsim.Server{
		"Prometheus":      started(fleetsim.StartPrometheus(ctx, t.TempDir(), fleetsim.History{}, "--config.file", file)),
		"VictoriaMetrics": started(fleetsim.StartVictoriaMetrics(ctx, t.TempDir(), fleetsim.History{}, "-promscrape.config", file, "-search.latencyOffset=1s")),
	}
}

// meanBetween is NaN if the series has no value in that time.
func meanBetween(trace *series.Trace, name string, from, to time.Time) float64 {
	var sum, n float64
	for _, s := range slices.Collect(trace.Samples()) {
		if v := s.Value(series.Name(name)); !math.IsNaN(v) && !s.Time.Before(from) && !s.Time.After(to) {
			sum, n = sum+v, n+1
		}
	}
	return sum / n
}
