package fleet

import (
	"context"
	"slices"
	"time"

	"qosd/internal/engine"
	"qosd/internal/incident"
	"qosd/internal/monitor"
	"qosd/internal/snapshot"
	"qosd/series"
)

// Replayed is what the daemon would have known at the end of a host's history.
type Replayed struct {
	Last      *snapshot.Snapshot
	Incidents []incident.Incident // all of them, in order of start
}

// Replay runs the daemon's loop over the host's history.
func (h *Host) Replay(ctx context.Context) (Replayed, error) {
	m, err := monitor.New(monitor.Options{Engine: h.engineOptions()})
	if err != nil {
		return Replayed{}, err
	}
	var r Replayed
	done, progress := 0, func(int) {}
	if h.Progress != nil {
		progress = h.Progress(h.History.Len())
	}
	for sample := range h.Samples() {
		if err := ctx.Err(); err != nil {
			return Replayed{}, err
		}
		if r.Last != nil {
			m.Train()
		}
		r.Last = m.Step(sample)
		r.Incidents = incident.Update(r.Incidents, r.Last.Incidents...)
		done++
		progress(done)
	}
	return r, nil
}

// engineOptions give the models as many intervals as the daemon's have, and no more work for each.
func (h *Host) engineOptions() engine.Options {
	c := h.Config
	return engine.Options{
		Interval: h.Interval,
		History:  h.Interval * (c.Training.History / c.Interval),
		Model:    c.Training.Model,
		Budget:   c.Training.Budget * float64(min(c.Interval, h.Interval)) / float64(h.Interval),
		Declared: c.Declared(),
		// A trace may hold any machines. Unless their dependencies are given, any series may explain any other.
		AllInputs: h.Name == "" && !slices.ContainsFunc(h.VMs, func(vm series.VM) bool { return len(vm.DependsOn) > 0 }),
	}
}

// End returns the time of the last interval.
func (h *Host) End() time.Time { return h.History.Times[h.History.Len()-1] }
