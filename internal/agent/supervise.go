package agent

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"

	"qosd/collector/settings"
	"qosd/internal/config"
	"qosd/store"
)

// supervise handles reloads and systemd's watchdog.
func (a *Agent) supervise(ctx context.Context) {
	var ticks <-chan time.Time
	if limit, _ := daemon.SdWatchdogEnabled(false); limit > 0 {
		ticks = time.Tick(limit / 3)
	}
	for {
		select {
		case <-ctx.Done():
			a.notify(daemon.SdNotifyStopping)
			return
		case <-a.options.Reloads:
			_ = a.reload() // which logs the outcome
		case <-ticks:
			if a.pulse.alive(a.config.Load().Interval) {
				a.notify(daemon.SdNotifyWatchdog)
			}
		}
	}
}

func (a *Agent) becomeReady() {
	a.ready.Store(true)
	a.notify(daemon.SdNotifyReady)
	stats := a.options.Store.Stats()
	a.log.Info("Ready", "store", a.options.Store.Path(), "intervals", stats.Intervals)
	if a.options.Ready != nil {
		a.options.Ready()
	}
}

// catchingUp keeps systemd from ending a start or a reload that has much history to get through.
func (a *Agent) catchingUp() {
	a.pulse.beat(&a.pulse.answered)
	if !a.ready.Load() {
		a.notify(fmt.Sprint("EXTEND_TIMEOUT_USEC=", (10 * time.Minute).Microseconds()))
	}
}

// notify tells systemd, if that is what started the process.
func (a *Agent) notify(state string) {
	if _, err := daemon.SdNotify(false, state); err != nil {
		a.log.Warn("Cannot notify systemd", "err", err)
	}
}

// reload applies the configuration file anew, or nothing of it.
func (a *Agent) reload() error {
	a.reloading.Lock()
	defer a.reloading.Unlock()
	c, err := a.loadConfig()
	if err != nil {
		a.health.reloaded.Set(0)
		a.log.Error("The configuration was not reloaded; the old one stays", "err", err)
		return err
	}
	a.config.Store(c)
	a.options.Store.SetLimits(Limits(c))
	if sampler, ok := a.sampler.(interface{ Reload(*settings.Host) }); ok {
		sampler.Reload(c.Collector())
	}
	a.health.reloadSucceeded()
	a.log.Info("Reloaded the configuration")
	return nil
}

func (a *Agent) loadConfig() (*config.Config, error) {
	if a.options.Load == nil {
		return a.config.Load(), nil
	}
	c, err := a.options.Load()
	if err != nil {
		return nil, err
	}
	if c.Interval != a.config.Load().Interval {
		return nil, errors.New("a change of interval needs a restart")
	}
	return c, checkTraining(c)
}

// Limits returns what a configuration asks of the store.
func Limits(c *config.Config) store.Limits {
	return store.Limits{Retention: c.Storage.Retention, MaxBytes: int64(c.Storage.MaxSize)}
}

// pulse records when the sampler and the models last did their work, on the
// monotonic clock. The store has none: a restart would not mend a stuck disk.
type pulse struct {
	start             time.Time
	sampled, answered atomic.Int64
}

func (p *pulse) begin() { p.start = time.Now() }

func (p *pulse) beat(last *atomic.Int64) { last.Store(int64(time.Since(p.start))) }

// alive leaves room for a host so busy that a daemon of low priority hardly runs.
func (p *pulse) alive(interval time.Duration) bool {
	return time.Since(p.start)-time.Duration(min(p.sampled.Load(), p.answered.Load())) < max(10*interval, 10*time.Minute)
}
