// Package collector turns a host's sources into one sample an interval.
package collector

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"qosd/collector/settings"
	"qosd/series"
)

// Sampler produces samples until its context ends, and then returns nil.
type Sampler interface {
	Run(ctx context.Context, emit func(series.Sample)) error
}

// Options are the optional parts of a Host.
type Options struct {
	// Logger hears when a source fails or recovers, and when the clock steps.
	Logger *slog.Logger
	// Local receives each sample before the peers' part is added. Serve that to
	// the peers, or two hosts that depend on each other wait for each other.
	Local func(series.Sample)
	// Now reads the wall clock; time.Now if nil.
	Now func() time.Time
}

// Host samples the real host.
type Host struct {
	options  Options
	interval time.Duration
	config   atomic.Pointer[settings.Host]
}

var _ Sampler = (*Host)(nil)

// New returns a sampler. It contacts nothing until Run.
func New(c *settings.Host, o Options) *Host {
	if o.Logger == nil {
		o.Logger = slog.New(slog.DiscardHandler)
	}
	if o.Now == nil {
		o.Now = time.Now
	}
	h := &Host{options: o, interval: c.Interval}
	h.config.Store(c)
	return h
}

// Reload takes effect at the end of the current interval. The interval itself
// stays, and so do the counters of every source whose settings are the same.
func (h *Host) Reload(c *settings.Host) { h.config.Store(c) }

// Run samples until ctx ends. Sources that fail show in the samples and are
// tried again. Emit must return well within an interval.
func (h *Host) Run(ctx context.Context, emit func(series.Sample)) error {
	s := &sources{interval: h.interval}
	defer s.close()
	log := healthLog{logger: h.options.Logger}
	clock := newClock(h.interval, h.options.Now)

	s.configure(h.config.Load())
	s.local(ctx, tick{at: time.Now()}, clock.due()) // where the counters start
	for {
		t, ok := clock.wait(ctx)
		if !ok {
			return nil
		}
		s.configure(h.config.Load())
		sample := s.local(ctx, t, clock.due())
		if t.gap() {
			log.gap(t)
			continue
		}
		if h.options.Local != nil && ctx.Err() == nil {
			h.options.Local(sample)
		}
		// What was cut short by the end of ctx is no record of the sources.
		if sample = s.remote(ctx, t, sample); ctx.Err() == nil {
			log.changes(sample.Sources)
			emit(sample)
		}
	}
}
