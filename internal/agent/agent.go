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
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"

	"qosd/collector"
	"qosd/internal/config"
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

	toStore  chan job
	toModels chan job
	states   chan store.State // from the models to the store
	renames  []store.Rename   // not yet handed to the models; the sampler's goroutine owns them
}

// job is one sample on its way.
type job struct {
	sample   series.Sample
	interval store.Interval
	taken    time.Time
	written  chan struct{} // closed once the store is done with it
}

// New returns an agent, or an error if the models do not accept the configuration.
// It first gives back any disk space that the store no longer needs.
func New(o Options) (*Agent, error) {
	if err := checkTraining(o.Config); err != nil {
		return nil, err
	}
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	if err := o.Store.Shrink(); err != nil {
		o.Logger.Warn("The store's file could not be made smaller", "err", err)
	}
	registry := prometheus.NewRegistry()
	a := &Agent{
		options:  o,
		log:      o.Logger,
		health:   newHealth(registry, o.Store),
		toStore:  make(chan job, queueLength),
		toModels: make(chan job, queueLength),
		states:   make(chan store.State, 1),
	}
	a.config.Store(o.Config)
	o.Web.Registry, o.Web.Logger, o.Web.Ready = registry, a.log, a.ready.Load
	o.Web.Export = o.Store.Export
	o.Web.Backup = func(_ context.Context, w io.Writer) error { return o.Store.Backup(w) }
	o.Web.Reload = func(context.Context) error { return a.reload() }
	a.web = web.New(o.Web)
	return a, nil
}

// Observe offers a sample to peers.
func (a *Agent) Observe(s series.Sample) { a.web.Observe(s) }

// Run samples, stores, predicts and serves until ctx ends or the sampler or the
// server fails. It then stores what is queued and saves the models. A sampler
// that has a method Reload(*config.Config) is given each new configuration.
func (a *Agent) Run(ctx context.Context, sampler collector.Sampler, listeners *Listeners) error {
	a.sampler = sampler
	a.pulse.begin()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return listeners.serve(ctx, a.web.Handler(), a.log) })
	group.Go(func() error {
		defer close(a.toModels)
		defer close(a.toStore)
		return sampler.Run(ctx, a.emit)
	})
	group.Go(func() error {
		defer close(a.states)
		return a.predict(ctx)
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
	j := job{s, a.options.Store.Prepare(s), time.Now(), make(chan struct{})}
	for _, r := range j.interval.Renames {
		a.log.Info("A VM's history has a new name", "from", r.From, "to", r.To)
	}
	select {
	case a.toStore <- j:
	default:
		a.health.unstored.Inc()
		a.health.writable.Set(0)
		close(j.written)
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

// write is the only goroutine that waits for the disk.
func (a *Agent) write() {
	failing := false
	for jobs, states := a.toStore, a.states; jobs != nil || states != nil; {
		select {
		case j, open := <-jobs:
			if !open {
				jobs = nil
				continue
			}
			failing = a.recordWrite(a.options.Store.Append(j.interval), failing)
			close(j.written)
		case state, open := <-states:
			if !open {
				states = nil
			} else if err := a.options.Store.SaveState(state); err != nil {
				a.health.writeFailures.Inc()
				a.log.Warn("The models were not saved; a restart would relearn them", "err", err)
			}
		}
	}
}

// recordWrite logs only the first of a run of failures, and its end.
func (a *Agent) recordWrite(err error, wasFailing bool) (failing bool) {
	if err != nil {
		a.health.writeFailures.Inc()
		a.health.writable.Set(0)
		if !wasFailing {
			a.log.Error("History is not being stored; predictions go on", "err", err)
		}
		return true
	}
	a.health.writable.Set(1)
	if wasFailing {
		a.log.Info("History is being stored again")
	}
	return false
}
