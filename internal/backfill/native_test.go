package backfill

import (
	"context"
	"fmt"
	"math"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	dto "github.com/prometheus/client_model/go"

	"qosd/series"
	"qosd/test/fleetsim"
)

func TestANativeHistogram(t *testing.T) {
	if _, err := exec.LookPath("prometheus"); err != nil {
		t.Skip("needs prometheus")
	}
	times := prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: "http_request_duration_seconds", NativeHistogramBucketFactor: 1.1}, []string{"handler", "code"})
	registry, scrapes := prometheus.NewRegistry(), make(chan struct{}, 1000)
	registry.MustRegister(times)
	app := httptest.NewServer(promhttp.HandlerFor(prometheus.GathererFunc(func() ([]*dto.MetricFamily, error) {
		for i := range 1000 {
			times.WithLabelValues("/pay", []string{"200", "200", "200", "500"}[i%4]).Observe(float64(i+1) / 1000)
		}
		scrapes <- struct{}{}
		return registry.Gather()
	}), promhttp.HandlerOpts{}))
	defer app.Close()
	dir := t.TempDir()
	settings := fmt.Sprintf("scrape_configs: [{job_name: app, scrape_interval: 1s, static_configs: [{targets: [%q], labels: {instance: shop}}]}]", app.Listener.Addr())
	if err := os.WriteFile(filepath.Join(dir, "scrape.yml"), []byte(settings), 0o600); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	server := must(fleetsim.StartPrometheus(ctx, dir, fleetsim.History{}, "--enable-feature=native-histograms", "--config.file", filepath.Join(dir, "scrape.yml")))(t)
	defer server.Stop()
	for range 6 {
		select {
		case <-scrapes:
		case <-ctx.Done():
			t.Fatal("Prometheus does not scrape")
		}
	}
	s := lastSample(t, Options{URL: server.URL, From: time.Now().Add(-time.Minute), To: time.Now(), Step: 2 * time.Second}, "")
	for metric, want := range map[string]float64{"response_time": 0.5005, "response_time_p99": 0.99, "availability": 0.75} {
		if got := s.Value("shop/pay/" + series.Name(metric)); !(math.Abs(got/want-1) < 0.05) {
			t.Errorf("%s is %v, want %v, in %v", metric, got, want, s.Values)
		}
	}
}
