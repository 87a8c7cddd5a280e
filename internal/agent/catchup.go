package agent

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"math"
	"slices"

	"qosd/internal/config"
	"qosd/internal/incident"
	"qosd/internal/snapshot"
	"qosd/series"
	"qosd/store"
)

// effort bounds the work of catching up, as counts of stored values. The models answer
// for the latest intervals that they have not seen, judge earlier ones, and skim the rest.
type effort struct {
	answering, training, judging int
}

// leastWidth is how many values even the smallest interval counts for.
const leastWidth = 150

func startEffort() effort { return effort{answering: 18_000, training: 18_000, judging: 40_000_000} }

// demoEffort is less, because someone is waiting to look.
func demoEffort() effort { return effort{answering: 18_000, training: 18_000, judging: 1_500_000} }

// importEffort judges all of the history, so that all of its incidents are found.
func importEffort() effort {
	return effort{answering: 450_000, training: 45_000, judging: math.MaxInt}
}

// Warm rebuilds the models, error budgets and incidents from all of a store's
// history, and saves them there, so that a daemon has them from its first interval.
func Warm(ctx context.Context, c *config.Config, st *store.Store, log *slog.Logger) error {
	m, err := newModels(c, st, nil, log)
	if err != nil {
		return err
	}
	// Saved models have passed the time of what was imported, and would skip it.
	if state, err := st.State(); err == nil {
		if s, err := decodeOwnPart(state); err == nil {
			m.vms = s.VMs
			_ = m.reconfigure(s.Configured) // all is rebuilt anyway
		}
	}
	_, found, err := m.catchUp(ctx, importEffort())
	if err != nil {
		return err
	}
	state, err := m.packedState()
	if err != nil {
		return err
	}
	return cmp.Or(st.Record(found...), st.SaveState(state))
}

// plan says what to do with the stored intervals, counted from the last.
type plan struct{ read, judge, answer, trainEvery int }

func (m *models) plan(e effort) plan {
	stats, width := m.store.Stats(), leastWidth
	_, _ = m.store.Recent(1, func(b series.Block, _ int) error { // a failure shows again in the full reading
		width = max(width, len(b.Columns))
		return nil
	})
	p := plan{read: stats.Intervals + queueLength, judge: e.judging / width, answer: e.answering / width}
	unseen := m.store.After(m.through)
	if m.restored {
		history := m.config.Training.History
		p.read = max(int(history/m.config.Interval), m.store.After(stats.Newest.Add(-history)), unseen+1)
	}
	if !m.through.IsZero() && unseen <= 2*saveEvery {
		p.answer = unseen // what a crash left unsaved, which must be judged and not learned as usual
	}
	// The last interval that the models saw is answered for again, since that gives the forecasts.
	p.answer = min(p.answer, unseen) + 1
	p.trainEvery = (p.answer*width + e.training - 1) / e.training
	return p
}

// catchUp takes the models through the stored history. It returns their answers for
// the last interval, if there is one, and the answers and incidents that the store lacks.
func (m *models) catchUp(ctx context.Context, e effort) (latest *snapshot.Snapshot, found []store.Findings, err error) {
	p, known, answered := m.plan(e), m.vms, m.store.Stats().Answered
	var incidents []incident.Incident
	m.loaded, err = m.store.Recent(p.read, func(b series.Block, later int) error {
		m.advanced()
		toLoad := min(b.Len(), max(0, b.Len()+later-p.answer))
		if later >= max(p.judge, p.answer) {
			incidents = incident.Update(incidents, m.monitor.Skim(b)...)
		} else if toLoad > 0 {
			incidents = incident.Update(incidents, m.monitor.Load(b.Slice(0, toLoad))...)
		}
		if toLoad == b.Len() {
			return ctx.Err()
		}
		later += b.Len() - toLoad
		for s := range b.Slice(toLoad, b.Len()).Samples() {
			if later--; latest != nil && later%p.trainEvery == 0 {
				m.monitor.Train()
			}
			m.vms = known
			s.VMs = m.vmsOf(s)
			latest = m.step(s)
			incidents = incident.Update(incidents, latest.Incidents...)
			if s.Time.After(answered) {
				found = append(found, m.record.findings(store.Interval{}, latest, nil))
			}
			if ctx.Err() != nil {
				break
			}
		}
		return ctx.Err()
	})
	if err != nil && ctx.Err() == nil {
		m.log.Error("Part of the history cannot be read; the models do without it", "err", err)
	}
	return latest, append(found, m.record.missing(ctx, incidents)), ctx.Err()
}

// vmsOf describes the VMs of a stored sample.
func (m *models) vmsOf(s series.Sample) (vms []series.VM) {
	names := map[string]bool{}
	for name := range s.Values {
		names[name.VM()] = true
	}
	delete(names, series.Host)
	for _, name := range slices.Sorted(maps.Keys(names)) {
		vms = append(vms, m.describe(name))
	}
	return vms
}

// resume hands the monitor the incidents that may be newer than its state, so that an open one goes on under its ID.
func (m *models) resume(ctx context.Context) {
	stored, err := storedIncidents(ctx, m.store, incident.Filter{From: m.through})
	if err != nil && ctx.Err() == nil {
		m.log.Error("The stored incidents cannot be read; one that still lasts will open anew", "err", err)
	}
	m.monitor.Resume(stored)
	m.record.resume(stored)
}
