// Package web shows what the models say: as Prometheus metrics, as JSON under
// /api/v1/, as a page, and as a report in one file.
package web

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/alecthomas/kingpin/v2"
	"github.com/klauspost/compress/gzhttp"
	"github.com/prometheus/client_golang/prometheus"

	"qosd/internal/incident"
	"qosd/internal/snapshot"
	"qosd/internal/web/api"
	"qosd/internal/web/history"
	"qosd/internal/web/metrics"
	"qosd/series"
)

// Options configure a Server. The zero value serves everything that needs no callback.
type Options struct {
	// Registry holds the caller's own metrics, which are served after the
	// snapshot's. New adds build information and the process's metrics to it.
	Registry *prometheus.Registry
	Logger   *slog.Logger

	MetricsPath  string   // "/metrics"
	Detail       string   // "standard" or "full"
	AllowedHosts []string // further names under which a loopback listener may be reached

	// Ready says whether /-/ready succeeds. If it is nil, that is after the first Publish.
	Ready func() bool
	// Store is what charts are drawn from, and windows explained from.
	Store Store
	// Incidents returns the stored incidents that a filter picks, oldest first.
	Incidents func(context.Context, incident.Filter) ([]incident.Incident, error)
	// Export writes the history from one time to another as a trace. A zero time is an open end.
	Export func(ctx context.Context, w io.Writer, from, to time.Time) error
	// Backup writes a consistent copy of the store.
	Backup func(ctx context.Context, w io.Writer) error
	// Reload reads the configuration again. POST /-/reload calls it only with EnableLifecycle.
	Reload          func(ctx context.Context) error
	EnableLifecycle bool
}

// Flags declares the flags that set the options an operator chooses.
func (o *Options) Flags(cmd *kingpin.CmdClause) {
	cmd.Flag("web.telemetry-path", "Path under which to serve metrics.").Default("/metrics").StringVar(&o.MetricsPath)
	cmd.Flag("web.metrics-detail", "Series for each service: standard (at most 50) or full.").
		Default(string(metrics.Standard)).EnumVar(&o.Detail, string(metrics.Standard), string(metrics.Full))
	cmd.Flag("web.allowed-host", "Another host name to accept on loopback, as a reverse proxy may send. Repeatable.").
		PlaceHolder("NAME").StringsVar(&o.AllowedHosts)
	cmd.Flag("web.enable-lifecycle", "Reload the configuration on POST /-/reload.").BoolVar(&o.EnableLifecycle)
	cmd.Validate(func(*kingpin.CmdClause) error { return checkMetricsPath(o.MetricsPath) })
}

// Server serves the latest snapshot. Its methods are safe for concurrent use,
// and no request waits for a source or for training.
type Server struct {
	options  Options
	latest   atomic.Pointer[published]
	observed atomic.Pointer[series.Sample]

	mu     sync.RWMutex
	trends history.Trends
}

// published is a snapshot with its metrics, which are encoded before any scrape waits for them.
type published struct {
	*snapshot.Snapshot
	at      time.Time
	metrics []byte // compressed, since the text would be among the largest things in memory
	err     error  // from encoding them
}

// New returns a server that has no snapshot yet.
func New(o Options) *Server {
	if o.Registry == nil {
		o.Registry = prometheus.NewRegistry()
	}
	if o.Logger == nil {
		o.Logger = slog.New(slog.DiscardHandler)
	}
	if o.MetricsPath == "" {
		o.MetricsPath = "/metrics"
	}
	s := &Server{options: o}
	s.registerMetrics()
	return s
}

// Publish makes a snapshot the one that is served.
func (s *Server) Publish(snap *snapshot.Snapshot) {
	text, err := compressedMetrics(snap, metrics.Detail(s.options.Detail), len(cmp.Or(s.latest.Load(), &published{}).metrics))
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.latest.Load() == nil {
		s.loadTrends(snap)
	}
	s.trends.Add(snap)
	s.latest.Store(&published{snap, time.Now(), text, err})
}

// loadTrends reads the intervals before the first snapshot, so that a restart leaves no trend empty.
func (s *Server) loadTrends(first *snapshot.Snapshot) {
	if s.options.Store == nil {
		return
	}
	now := first.Sample.Time
	err := s.options.Store.Range(context.Background(), now.Add(-history.TrendLength*first.Interval), now.Add(-first.Interval/2), func(b series.Block) error {
		s.trends.Load(b, first)
		return nil
	})
	if err != nil {
		s.options.Logger.Warn("The overview's trends start afresh", "err", err)
	}
}

// Observe offers a sample to peers as soon as it is taken, however busy the models are.
func (s *Server) Observe(sample series.Sample) {
	s.observed.Store(&sample)
}

// stale reports whether samples have stopped coming. It counts from when the
// snapshot arrived, so a step of the clock changes nothing.
func (p *published) stale() bool {
	const missedIntervals, atLeast = 3, 15 * time.Second
	return time.Since(p.at) > max(missedIntervals*p.Interval, atLeast)
}

// Handler returns the handler of every path.
func (s *Server) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /-/healthy", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "qosd is healthy.") })
	mux.HandleFunc("GET /-/ready", s.serveReady)
	mux.Handle("POST /-/reload", limit(1, http.HandlerFunc(s.serveReload)))
	mux.Handle("GET "+s.options.MetricsPath, limit(maxScrapes, http.HandlerFunc(s.serveMetrics)))
	mux.Handle("GET "+api.Prefix, s.apiHandler())
	s.handlePage(mux)
	// CPU is scarcer than bandwidth here, and metrics compress well even at the fastest level.
	compress, _ := gzhttp.NewWrapper(gzhttp.CompressionLevel(1), gzhttp.EnableZstd(false)) // fails only on a bad option
	return guard(s.options.AllowedHosts, compress(mux))
}

func (s *Server) serveReady(w http.ResponseWriter, _ *http.Request) {
	ready := s.latest.Load() != nil
	if s.options.Ready != nil {
		ready = s.options.Ready()
	}
	if !ready {
		http.Error(w, "qosd is not ready.", http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "qosd is ready.")
}

func (s *Server) serveReload(w http.ResponseWriter, r *http.Request) {
	if s.options.Reload == nil || !s.options.EnableLifecycle {
		fail(w, http.StatusForbidden, "reloading over HTTP is off: send SIGHUP, or start qosd run with --web.enable-lifecycle")
		return
	}
	if err := s.options.Reload(r.Context()); err != nil {
		fail(w, http.StatusInternalServerError, "the old configuration stays in force: "+err.Error())
		return
	}
	fmt.Fprintln(w, "The configuration was reloaded.")
}
