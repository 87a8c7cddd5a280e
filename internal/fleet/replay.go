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

// Incidents runs the daemon's loop over the host's history, without its forecasts, and returns the incidents in order of start.
func (h *Host) Incidents(ctx context.Context) (all []incident.Incident, err error) {
	options := h.engineOptions()
	options.VerdictsOnly = true
	m, err := monitor.New(monitor.Options{Engine: options})
	if err != nil {
		return nil, err
	}
	err = h.replay(ctx, m, func(s *snapshot.Snapshot) { all = incident.Update(all, s.Incidents...) })
	return all, err
}

// Latest returns what the daemon would say at the end of the history. As after
// an import, the models learn from all of it, and answer for the last part only.
func (h *Host) Latest(ctx context.Context) (last *snapshot.Snapshot, err error) {
	const answered = 300 // intervals, enough to measure each model's error
	m, err := monitor.New(monitor.Options{Engine: h.engineOptions(), Describe: h.describe})
	if err != nil {
		return nil, err
	}
	first := max(0, h.History.Len()-answered)
	// The window must hold a block for its incidents to be found.
	for row, piece := 0, 64; row < first; row += piece {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		m.Load(h.History.Slice(row, min(first, row+piece)))
	}
	err = h.Between(h.History.Times[first], time.Time{}).replay(ctx, m, func(s *snapshot.Snapshot) { last = s })
	return last, err
}

func (h *Host) replay(ctx context.Context, m *monitor.Monitor, each func(*snapshot.Snapshot)) error {
	done, progress := 0, func(int) {}
	if h.Progress != nil {
		progress = h.Progress(h.History.Len())
	}
	for sample := range h.Samples() {
		if err := ctx.Err(); err != nil {
			return err
		}
		m.Train()
		each(m.Step(sample))
		done++
		progress(done)
	}
	return nil
}

func (h *Host) describe(name string) series.VM {
	if i := slices.IndexFunc(h.VMs, func(vm series.VM) bool { return vm.Name == name }); i >= 0 {
		return h.VMs[i]
	}
	return series.VM{Name: name}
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
