//go:build e2e

package e2e

import (
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"qosd/series"
	"qosd/test/rig"
)

// backend takes 30 ms, and 300 ms over every 20th request. At /flaky it answers
// a tenth with status 503, and hangs up on another tenth.
func backend(t *testing.T) (address string) {
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		n, wait := requests.Add(1), 30*time.Millisecond
		if n%20 == 0 {
			wait *= 10
		}
		switch time.Sleep(wait); {
		case r.URL.Path != "/flaky":
		case n%10 == 1:
			w.WriteHeader(http.StatusServiceUnavailable)
		case n%10 == 2:
			panic(http.ErrAbortHandler)
		}
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

// TestServersByURL gives qosd nothing but the URL of each server's metrics.
func TestServersByURL(t *testing.T) {
	l := startLocal(t)
	caddy, caddyAdmin := l.address(), l.address()
	l.serve("caddy", "http://"+caddyAdmin+"/metrics", "env", "XDG_DATA_HOME=.", "XDG_CONFIG_HOME=.", "caddy", "run", "--config", l.file("Caddyfile", fmt.Sprintf(`{
	admin %s
	servers {
		metrics
	}
}
http://:%s {
	bind 127.0.0.1
	header X-Frame-Options DENY
	encode gzip
	reverse_proxy %s
}`, caddyAdmin, caddy[len("127.0.0.1:"):], backend(t))))

	haproxy, haproxyStats := l.address(), l.address()
	l.serve("haproxy", "http://"+haproxyStats+"/metrics", "haproxy", "-f", l.file("haproxy.cfg", fmt.Sprintf(`defaults
	mode http
	timeout connect 5s
	timeout client 30s
	timeout server 30s
frontend stats
	bind %s
	http-request use-service prometheus-exporter
frontend web
	bind %s
	default_backend app
backend app
	server one %s
`, haproxyStats, haproxy, backend(t))))

	etcd := "http://" + l.address()
	l.serve("etcd", etcd+"/health", "etcd", "--metrics", "extensive",
		"--listen-client-urls", etcd, "--advertise-client-urls", etcd, "--listen-peer-urls", "http://"+l.address())

	// Each query waits for the backend, as for a slow store.
	prometheus := l.address()
	l.serve("prometheus-read", "http://"+prometheus+"/-/ready", "prometheus", "--web.listen-address", prometheus,
		"--config.file", l.file("prometheus.yml", fmt.Sprintf("remote_read: [{url: 'http://%s', read_recent: true}]", backend(t))))

	const posted = "so that no proxy repeats it"
	load := rig.StartLoad(l.ctx,
		rig.Stream{Name: "caddy", URL: "http://" + caddy + "/flaky", Body: posted, Rate: rig.Steady(60)},
		rig.Stream{Name: "haproxy", URL: "http://" + haproxy + "/flaky", Body: posted, Rate: rig.Steady(40)},
		rig.Stream{Name: "etcd", URL: etcd + "/v3/kv/put", Body: `{"key":"YQ==","value":"Yg=="}`, Rate: rig.Steady(50)},
		rig.Stream{Name: "election", URL: etcd + "/v3/election/leader", Body: `{"name":"Yw=="}`, Rate: rig.Steady(10)}, // has none: status Unknown
		rig.Stream{Name: "prometheus", URL: "http://" + prometheus + "/api/v1/query?query=up", Rate: rig.Steady(45)},
		rig.Stream{Name: "prometheus", URL: "http://" + prometheus + "/api/v1/query?query=up&timeout=0.000000001", Rate: rig.Steady(15)},
	)
	t.Cleanup(load.Stop)
	check(t, rig.Sleep(l.ctx, time.Second))
	checked := l.startAgent(fmt.Sprintf(`vms:
  caddy: {prometheus: "http://%s/metrics"}
  haproxy: {prometheus: "http://%s/metrics"}
  etcd: {prometheus: "%s/metrics"}
  prometheus: {prometheus: "http://%s/metrics"}`, caddyAdmin, haproxyStats, etcd, prometheus))
	if t.Log(checked); strings.Contains(checked, "warn") {
		t.Error("check warns")
	}

	s := l.watch(1, 6)
	for _, tc := range []struct {
		stream, service string
		share           float64    // the least part of the client's mean time that the server's timer covers
		bucket          [2]float64 // of the p99; with no lower bound it is only held to be below the client's
	}{
		{"caddy", "caddy/srv0/reverse_proxy", 0.8, [2]float64{0.25, 0.5}},
		{"haproxy", "haproxy/app", 0.8, [2]float64{math.NaN(), math.NaN()}},
		{"prometheus", "prometheus/api/v1/query", 0.8, [2]float64{0.2, 0.4}},
		{"etcd", "etcd/etcdserverpb.KV/Put", 0.1, [2]float64{}}, // its timer leaves out the JSON gateway
		{"election", "etcd/v3electionpb.Election/Leader", 0.01, [2]float64{math.NaN(), math.NaN()}},
	} {
		t.Run(tc.stream, func(t *testing.T) {
			seen, name := load.Seen(tc.stream, s.from, s.to), series.Name(tc.service+"/")
			t.Logf("the client saw %+v", seen)
			wantBetween(t, "throughput", s.mean(name+series.Throughput), 0.97*seen.Rate, 1.03*seen.Rate)
			wantBetween(t, "availability", s.mean(name+series.Availability), seen.Availability-0.02, seen.Availability+0.02)
			wantBetween(t, "mean", s.mean(name+series.ResponseTime), tc.share*seen.ResponseTime, 1.15*seen.ResponseTime)
			switch p99 := s.median(name + series.ResponseTimeP99); {
			case tc.bucket[0] > 0:
				wantBetween(t, "the client's p99", seen.P99, tc.bucket[0], tc.bucket[1])
				wantBetween(t, "p99", p99, tc.bucket[0], tc.bucket[1])
			case tc.bucket[0] == 0:
				wantBetween(t, "p99", p99, s.median(name+series.ResponseTime), 2.5*seen.P99) // its buckets are up to 2.5 times apart
			case !math.IsNaN(p99):
				t.Errorf("p99 is %v, without a histogram or with too few requests", p99)
			}
		})
	}
	t.Run("each request is counted once", func(t *testing.T) {
		sent, counted := 0.0, 0.0
		for _, stream := range []string{"caddy", "haproxy", "prometheus", "etcd", "election"} {
			sent += load.Seen(stream, s.from, s.to).Rate
		}
		for name := range s.samples[0].Values {
			if name.Metric() == series.Throughput {
				counted += s.mean(name)
			}
		}
		wantBetween(t, "all throughput", counted, 0.97*sent, 1.03*sent)
	})
}
