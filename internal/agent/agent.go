// Package agent is the daemon's loop. Each sample goes from the sampler to the
// store and to the models by separate queues, so a slow disk delays no
// prediction, training delays no sample, and a scrape waits for neither.
package agent

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"

	"qosd/collector"
	"qosd/internal/config"
	"qosd/internal/incident"
	"qosd/internal/web"
	"qosd/series"
	"qosd/store"
)

// queueLength is how many intervals the store or the models may fall behind
// before they miss one.
const queueLength = 32

// Options wire an Agent to its surroundings.
type Options struct {
	Config *config.Config
	Store  *store.Store // the caller closes it after Run
	Web    web.Options  // New adds the registry, the logger and the callbacks
	Logger *slog.Logger

	// Load reads the configuration again. If it is nil, there is nothing to reload.
	Load func() (*config.Config, error)
	// Reloads asks for that, as SIGHUP does. It may be nil.
	Reloads <-chan os.Signal
	// VMs describe the stored history's VMs where the configuration does not.
	VMs []series.VM
	// Ready, which may be nil, is called once the stored history has been taken up.
	Ready func()
}

// Agent runs one host's loop.
type Agent struct {
	options Options
	log     *slog.Logger
	web     *web.Server
	health  *health
	sampler collector.Sampler

	config    atomic.Pointer[config.Config]
	reloading sync.Mutex
	ready     atomic.Bool
	pulse     pulse

	toModels chan job
	writes   chan func()             // of samples and findings, in order
	states   chan *store.PackedState // from the models to the store
	renames  []store.Rename          // not yet handed to the models; the sampler's goroutine owns them
	unstored atomic.Pointer[[]incident.Incident]

	historyFails, findingsFail bool // the writing goroutine owns them
}

// job is one sample on its way to the models.
type job struct {
	sample   series.Sample
	interval store.Interval
}

// New returns an agent, or an error if the models do not accept the configuration.
// It first gives back any disk space that the store no longer needs.
func New(o Options) (*Agent, error) {
	if err := checkTraining(o.Config); err != nil {
		return nil, err
	}
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	if err := o.Store.Shrink(); err != nil {
		o.Logger.Warn("The store's file could not be rewritten, and stays as it is", "err", err)
	}
	registry := prometheus.NewRegistry()
	a := &Agent{
		options:  o,
		log:      o.Logger,
		health:   newHealth(registry, o.Store),
		writes:   make(chan func(), 2*queueLength),
		toModels: make(chan job, queueLength),
		states:   make(chan *store.PackedState, 1),
	}
	a.config.Store(o.Config)
	a.unstored.Store(new([]incident.Incident))
	o.Web.Registry, o.Web.Logger, o.Web.Ready = registry, a.log, a.ready.Load
	o.Web.Store, o.Web.Incidents, o.Web.Export = o.Store, a.incidents, o.Store.Export
	o.Web.Backup = func(_ context.Context, w io.Writer) error { return o.Store.Backup(w) }
	o.Web.Reload = func(context.Context) error { return a.reload() }
	a.web = web.New(o.Web)
	return a, nil
}

// Observe offers a sample to peers.
func (a *Agent) Observe(s series.Sample) { a.web.Observe(s) }

// Run samples, stores, predicts and serves until ctx ends or the sampler or the
// server fails. It then stores what is queued and saves the models. A sampler
// that has a method Reload(*settings.Host) is given each new configuration.
func (a *Agent) Run(ctx context.Context, sampler collector.Sampler, listeners *Listeners) error {
	a.sampler = sampler
	a.pulse.begin()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return listeners.serve(ctx, a.web.Handler(), a.log) })
	var writers sync.WaitGroup // the sampler and the models both queue writes
	writers.Add(2)
	group.Go(func() error {
		defer writers.Done()
		defer close(a.toModels)
		return sampler.Run(ctx, a.emit)
	})
	group.Go(func() error {
		defer writers.Done()
		return a.predict(ctx)
	})
	group.Go(func() error {
		writers.Wait()
		close(a.writes)
		return nil
	})
	group.Go(func() error {
		a.write()
		return nil
	})
	group.Go(func() error {
		a.supervise(ctx)
		return nil
	})
	return group.Wait()
}

// emit hands a sample on without ever waiting.
func (a *Agent) emit(s series.Sample) {
	a.pulse.beat(&a.pulse.sampled)
	a.health.samples.Inc()
	j := job{s, a.options.Store.Prepare(s)}
	for _, r := range j.interval.Renames {
		a.log.Info("A VM's history has a new name", "from", r.From, "to", r.To)
	}
	if in := j.interval; !a.enqueue(func() { a.append(in) }) {
		a.health.unstored.Inc()
		a.health.writable.Set(0)
	}
	// The models can miss a sample, but not a change of name.
	a.renames = append(a.renames, j.interval.Renames...)
	j.interval.Renames = a.renames
	select {
	case a.toModels <- j:
		a.renames = nil
	default:
		a.health.unmodelled.Inc()
	}
}
