package agent

import (
	"context"
	"errors"
	"slices"
	"time"

	"qosd/internal/incident"
	"qosd/internal/snapshot"
	"qosd/store"
)

const (
	// saveEvery is how many intervals a start after a crash has to answer for again.
	saveEvery = 60
	// commitWait is how long an interval's answers wait to be on disk with it, so
	// that with a healthy disk nothing is served that a crash could lose.
	commitWait = time.Second
	// freshIntervals is how old the end of the stored history may be for its
	// answers to be served after a restart.
	freshIntervals = 10
	// maxUnstored is how many incidents are kept for a disk that takes none.
	maxUnstored = 256
)

// predict owns the models.
func (a *Agent) predict(ctx context.Context) error {
	m, err := a.startModels(ctx, a.options.Store.State)
	if err != nil {
		return ignoreCancelled(err)
	}
	a.becomeReady()
	unsaved := saveEvery // so that a second crash need not repeat this start's learning
	for j := range a.toModels {
		if c := a.config.Load(); !m.suits(c) {
			if m, err = a.startModels(ctx, m.state); err != nil {
				return ignoreCancelled(err)
			}
		} else {
			m.config = c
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

// startModels builds models for the present configuration from a state and the stored history.
func (a *Agent) startModels(ctx context.Context, state func() (store.State, error)) (*models, error) {
	m, err := newModels(a.config.Load(), a.options.Store, a.options.VMs, a.log)
	if err != nil {
		return nil, err
	}
	var last time.Time
	m.advanced = func() {
		if time.Since(last) > time.Minute {
			last = time.Now()
			a.catchingUp()
		}
	}
	m.restore(state())
	m.resume(ctx)
	effort := startEffort()
	if a.options.Store.Origin() != "" {
		effort = demoEffort()
	}
	latest, found, err := m.catchUp(ctx, effort)
	if err != nil || latest == nil {
		return m, err
	}
	a.commit(found...)
	if time.Since(latest.Sample.Time) <= freshIntervals*m.config.Interval {
		m.record.logChanges(latest.Incidents)
		a.web.Publish(latest)
	}
	return m, nil
}

func (a *Agent) answer(m *models, j job) {
	defer a.pulse.beat(&a.pulse.answered)
	for _, r := range j.interval.Renames {
		m.monitor.RenameVM(r.From, r.To)
	}
	start := time.Now()
	answers := m.step(j.sample)
	a.health.stepSeconds.Add(time.Since(start).Seconds())
	a.record(m, j, answers)
	a.web.Publish(answers)
	if len(a.toModels) == 0 { // catching up comes before learning
		start = time.Now()
		m.monitor.Train()
		a.health.trainSeconds.Add(time.Since(start).Seconds())
	}
}

// record logs and stores what a snapshot found. Incidents that the disk does not take are tried again with the next.
func (a *Agent) record(m *models, j job, s *snapshot.Snapshot) {
	m.record.logChanges(s.Incidents)
	incidents := incident.Update(slices.Clone(*a.unstored.Load()), s.Incidents...)
	incidents = incidents[max(0, len(incidents)-maxUnstored):]
	a.unstored.Store(&incidents)
	if a.commit(m.record.findings(j.interval, s, incidents)) {
		a.unstored.Store(new([]incident.Incident))
	}
}

// commit reports whether the store took some findings, and all that was queued before them, in good time.
func (a *Agent) commit(found ...store.Findings) bool {
	done := make(chan error, 1)
	queued := a.enqueue(func() {
		err := a.options.Store.Record(found...)
		a.noteWrite(&a.findingsFail, "Answers and incidents are", err)
		done <- err
	})
	if !queued || len(a.writes) > 4 { // a stuck disk must not slow every interval
		return false
	}
	select {
	case err := <-done:
		return err == nil
	case <-time.After(commitWait):
		return false
	}
}

// incidents returns those that a filter picks, whether or not the disk has taken them.
func (a *Agent) incidents(ctx context.Context, f incident.Filter) ([]incident.Incident, error) {
	unstored := *a.unstored.Load()
	list, err := storedIncidents(ctx, a.options.Store, f)
	return f.Apply(incident.Update(list, unstored...)), err
}

// offerState replaces any state that the store has not got round to.
func (a *Agent) offerState(m *models) {
	state, err := m.packedState()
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
