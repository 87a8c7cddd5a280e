package agent

import (
	"context"
	"errors"
	"runtime/debug"
	"time"

	"qosd/internal/snapshot"
	"qosd/series"
)

const (
	// saveEvery is how many intervals of learning a crash can cost.
	saveEvery = 60
	// commitWait is how long an interval's answers wait for it to be on disk, so
	// that with a healthy disk nothing is served that a crash could lose.
	commitWait = time.Second
	// freshIntervals is how old the end of the stored history may be for its
	// answers to be served after a restart.
	freshIntervals = 10
)

// predict owns the models.
func (a *Agent) predict(ctx context.Context) error {
	m, err := a.startModels(ctx)
	if err != nil {
		return ignoreCancelled(err)
	}
	a.becomeReady()
	unsaved := saveEvery // so that a second crash need not repeat this start's learning
	for j := range a.toModels {
		if c := a.config.Load(); !sameTraining(c, m.config) {
			if m, err = a.rebuild(ctx, m); err != nil {
				return ignoreCancelled(err)
			}
		}
		if j.interval.Number <= m.loaded {
			continue // it came with the history
		}
		a.answer(m, j)
		if unsaved++; unsaved >= saveEvery || len(j.interval.Renames) > 0 {
			unsaved = 0
			a.offerState(m)
		}
	}
	a.offerState(m)
	return nil
}

func ignoreCancelled(err error) error {
	if errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}

func (a *Agent) startModels(ctx context.Context) (*models, error) {
	c := a.config.Load()
	m, err := a.newModels()
	if err != nil {
		return nil, err
	}
	m.restoreFrom(a.options.Store)
	declared := c.Declared()
	chart := func(b series.Block) { a.web.Load(b, declared) }
	latest := m.load(ctx, a.options.Store, chart)
	publish := a.web.Publish
	if age := time.Since(a.options.Store.Stats().Newest); age > freshIntervals*c.Interval {
		publish = func(s *snapshot.Snapshot) { chart(series.BlockOf(s.Sample)) }
	}
	err = m.warm(ctx, latest, publish)
	debug.FreeOSMemory() // reading the history leaves far more garbage than any interval will
	return m, err
}

func (a *Agent) newModels() (*models, error) {
	return newModels(a.config.Load(), a.options.VMs, a.log)
}

// rebuild carries what the models have learned over to new training settings.
func (a *Agent) rebuild(ctx context.Context, old *models) (*models, error) {
	m, err := a.newModels()
	if err != nil {
		return nil, err
	}
	m.restore(old.state())
	return m, m.warm(ctx, m.load(ctx, a.options.Store, func(series.Block) {}), func(s *snapshot.Snapshot) {
		if !s.Sample.Time.Equal(old.through) {
			a.web.Publish(s)
		}
	})
}

func (a *Agent) answer(m *models, j job) {
	defer a.pulse.beat(&a.pulse.answered)
	for _, r := range j.interval.Renames {
		m.monitor.RenameVM(r.From, r.To)
	}
	start := time.Now()
	answers := m.step(j.sample)
	a.health.stepSeconds.Add(time.Since(start).Seconds())
	select {
	case <-j.written:
	case <-time.After(commitWait - time.Since(j.taken)):
	}
	a.web.Publish(answers)
	if len(a.toModels) == 0 { // catching up comes before learning
		start = time.Now()
		m.monitor.Train()
		a.health.trainSeconds.Add(time.Since(start).Seconds())
	}
}

// offerState replaces any state that the store has not got round to.
func (a *Agent) offerState(m *models) {
	state, err := m.state()
	if err != nil {
		a.log.Warn("The models could not be encoded; a restart would relearn them", "err", err)
		return
	}
	select {
	case <-a.states:
	default:
	}
	a.states <- state
}
