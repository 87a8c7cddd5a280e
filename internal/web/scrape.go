package web

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"

	"github.com/klauspost/compress/s2"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/collectors/version"
	"github.com/prometheus/common/expfmt"

	"qosd/internal/snapshot"
	"qosd/internal/web/metrics"
)

func checkMetricsPath(path string) error {
	valid := regexp.MustCompile(`^(/\w[\w.-]*)+$`).MatchString(path)
	if !valid || regexp.MustCompile(`^/(api|static)(/|$)`).MatchString(path) {
		return fmt.Errorf("--web.telemetry-path %q must be a plain path such as /metrics, outside /api and /static", path)
	}
	return nil
}

// registerMetrics adds the metrics that outlast a stale snapshot.
func (s *Server) registerMetrics() {
	gauge := func(name, help string, value func(*published) float64) prometheus.Collector {
		return prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 {
			if p := s.latest.Load(); p != nil {
				return value(p)
			}
			return 0
		})
	}
	for _, c := range []prometheus.Collector{
		version.NewCollector("qosd"),
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		gauge("qosd_sample_timestamp_seconds", "End of the interval that measurements and answers come from; 0 before the first.",
			func(p *published) float64 { return float64(p.Sample.Time.Unix()) }),
		gauge("qosd_sample_interval_seconds", "Time between samples; 0 before the first.",
			func(p *published) float64 { return p.Interval.Seconds() }),
		gauge("qosd_sample_fresh", "1 while samples keep coming. At 0, measurements and answers are not exported.",
			func(p *published) float64 { return metrics.OneIf(!p.stale()) }),
		gauge("qosd_simulated", "1 if the samples come from a simulated host.",
			func(p *published) float64 { return metrics.OneIf(p.Sample.Simulated) }),
	} {
		if err := s.options.Registry.Register(c); err != nil && !errors.As(err, &prometheus.AlreadyRegisteredError{}) {
			s.options.Logger.Error("Cannot register a metric", "err", err)
		}
	}
}

const metricsBlock = 64 << 10

func compressedMetrics(snap *snapshot.Snapshot, detail metrics.Detail, lastSize int) ([]byte, error) {
	var out bytes.Buffer
	out.Grow(lastSize + lastSize/16)
	w := s2.NewWriter(&out, s2.WriterConcurrency(1), s2.WriterBlockSize(metricsBlock))
	err := errors.Join(metrics.Write(w, snap, detail), w.Close())
	return out.Bytes(), err
}

func (s *Server) serveMetrics(w http.ResponseWriter, _ *http.Request) {
	var text []byte
	if p := s.latest.Load(); p != nil && !p.stale() {
		if p.err != nil {
			fail(w, http.StatusInternalServerError, p.err.Error())
			return
		}
		text = p.metrics
	}
	// Gather returns what it could gather, and one failing collector must not hide the rest.
	own, err := s.options.Registry.Gather()
	if err != nil {
		s.options.Logger.Warn("Some of the daemon's own metrics are missing", "err", err)
	}
	w.Header().Set("Content-Type", string(expfmt.NewFormat(expfmt.TypeTextPlain)))
	_, err = io.Copy(w, s2.NewReader(bytes.NewReader(text), s2.ReaderMaxBlockSize(metricsBlock)))
	for i := 0; i < len(own) && err == nil; i++ {
		_, err = expfmt.MetricFamilyToText(w, own[i])
	}
	if err != nil {
		s.options.Logger.Debug("A scrape was cut short", "err", err)
	}
}
