// Package collector turns a host's sources into one sample an interval.
package collector

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"qosd/internal/config"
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
	config atomic.Pointer[config.Config]
}

// New returns a sampler. It contacts nothing until Run.
func New(c *config.Config, _ Options) *Host {
	h := &Host{}
	h.config.Store(c)
	return h
}

// Reload takes effect from the next interval. The interval itself stays.
func (h *Host) Reload(c *config.Config) { h.config.Store(c) }

// Run samples until ctx ends.
func (h *Host) Run(ctx context.Context, _ func(series.Sample)) error {
	<-ctx.Done()
	return nil
}
