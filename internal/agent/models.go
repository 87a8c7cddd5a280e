package agent

import (
	"bytes"
	"context"
	"encoding/gob"
	"log/slog"
	"maps"
	"runtime/debug"
	"slices"
	"time"

	"qosd/internal/config"
	"qosd/internal/engine"
	"qosd/internal/monitor"
	"qosd/internal/snapshot"
	"qosd/series"
	"qosd/store"
)

// Warming up answers and trains for the latest stored intervals that the models
// have not seen, as many as hold this many values. Earlier ones are only loaded.
const (
	startValues  = 18_000 // within the seconds that a start may take
	importValues = 45_000 // an import can take longer
	leastValues  = 150    // for which even the smallest interval counts
)

// models is a monitor with its place in the history.
type models struct {
	monitor *monitor.Monitor
	config  *config.Config
	log     *slog.Logger
	budget  int // of values to warm up on

	through time.Time   // the latest interval that the engine has answered for
	vms     []series.VM // as of then
	loaded  uint32      // the number of the last interval read from the store
}

// saved is the encoding of the models' state. The VMs are there because stored
// intervals do not say what a VM depends on.
type saved struct {
	VMs   []series.VM
	Parts monitor.State
}

func engineOptions(c *config.Config) engine.Options {
	return engine.Options{
		Interval: c.Interval,
		History:  c.Training.History,
		Model:    c.Training.Model,
		Budget:   c.Training.Budget,
		Declared: c.Declared(),
	}
}

func checkTraining(c *config.Config) error {
	_, err := engine.New(engineOptions(c))
	return err
}

func sameTraining(a, b *config.Config) bool {
	return a.Training == b.Training && maps.Equal(a.QoS, b.QoS)
}

func newModels(c *config.Config, vms []series.VM, log *slog.Logger) (*models, error) {
	m, err := monitor.New(monitor.Options{Engine: engineOptions(c)})
	return &models{monitor: m, config: c, vms: vms, log: log, budget: startValues}, err
}

// Warm trains the models on a store's history and saves them there, so that a
// daemon started on it has a record from its first interval.
func Warm(ctx context.Context, c *config.Config, st *store.Store, log *slog.Logger) error {
	m, err := newModels(c, nil, log)
	if err != nil {
		return err
	}
	m.budget = importValues
	m.restoreFrom(st)
	if err := m.warm(ctx, m.load(ctx, st, func(series.Block) {}), func(*snapshot.Snapshot) {}); err != nil {
		return err
	}
	state, err := m.state()
	if err != nil {
		return err
	}
	return st.SaveState(state)
}

func (m *models) step(s series.Sample) *snapshot.Snapshot {
	m.through, m.vms = s.Time, s.VMs
	return m.monitor.Step(s)
}

func (m *models) state() (store.State, error) {
	debug.FreeOSMemory() // encoding needs a few large buffers, which would come on top of the garbage of training
	learned, err := m.monitor.State()
	if err != nil {
		return store.State{}, err
	}
	var data bytes.Buffer
	err = gob.NewEncoder(&data).Encode(saved{m.vms, learned})
	return store.State{Through: m.through, Parts: map[string][]byte{"": data.Bytes()}}, err
}

func (m *models) restoreFrom(st *store.Store) { m.restore(st.State()) }

// restore takes up a state, unless getting it failed or it cannot be read.
func (m *models) restore(state store.State, err error) {
	if err == nil && len(state.Parts) == 0 {
		return
	}
	var s saved
	if err == nil {
		err = gob.NewDecoder(bytes.NewReader(state.Parts[""])).Decode(&s)
	}
	if err == nil {
		err = m.monitor.Restore(s.Parts)
	}
	if err != nil {
		m.log.Warn("The saved models cannot be used, so they are relearned from the history", "err", err)
		return
	}
	m.through, m.vms = state.Through, s.VMs
}

// load reads the history into the engine, and passes it to also, all but the
// latest intervals, which it returns for warm.
func (m *models) load(ctx context.Context, st *store.Store, also func(series.Block)) []series.Block {
	read := func(each func(series.Block)) {
		var err error
		m.loaded, err = st.Recent(int(m.config.Training.History/m.config.Interval), func(b series.Block) error {
			each(b)
			return ctx.Err()
		})
		if err != nil && ctx.Err() == nil {
			m.log.Error("Part of the history cannot be read; the models do without it", "err", err)
		}
	}
	return m.divide(read, func(b series.Block) {
		m.monitor.Load(b)
		also(b)
	})
}

// divide returns the intervals to warm up on, and passes on the earlier ones as they are read.
// It cuts one block at most, since each piece costs a lookup of every series.
func (m *models) divide(read func(each func(series.Block)), earlier func(series.Block)) (latest []series.Block) {
	var block, row int
	read(func(b series.Block) {
		latest = append(latest, b)
		block, row = m.firstToWarm(latest)
		for _, b := range latest[:block] {
			earlier(b)
		}
		latest = slices.Delete(latest, 0, block)
	})
	if row > 0 {
		earlier(latest[0].Slice(0, row))
		latest[0] = latest[0].Slice(row, latest[0].Len())
	}
	return latest
}

// firstToWarm finds where the latest intervals begin that the models have not seen and the budget allows.
// The last is among those even if they have seen it, since answering for it gives the forecasts.
func (m *models) firstToWarm(blocks []series.Block) (block, row int) {
	values := 0
	for i, b := range slices.Backward(blocks) {
		for row, t := range slices.Backward(b.Times) {
			last := values == 0
			values += max(len(b.Columns), leastValues)
			if values <= m.budget && !t.Equal(m.through) {
				continue
			}
			if last {
				return i, row
			}
			return i, row + 1
		}
	}
	return 0, 0
}

// warm answers for stored intervals, and trains between them.
func (m *models) warm(ctx context.Context, blocks []series.Block, answered func(*snapshot.Snapshot)) error {
	var stored []series.Sample
	for _, b := range blocks {
		stored = slices.AppendSeq(stored, b.Samples())
	}
	known := m.vms
	for i, s := range stored {
		if ctx.Err() != nil {
			break
		}
		if i > 0 {
			m.monitor.Train()
		}
		s.VMs = m.vmsOf(s, known)
		answered(m.step(s))
	}
	return ctx.Err()
}

// vmsOf describes the VMs of a stored sample, from the configuration unless they are known.
func (m *models) vmsOf(s series.Sample, known []series.VM) []series.VM {
	names := map[string]bool{}
	for name := range s.Values {
		names[name.VM()] = true
	}
	delete(names, series.Host)
	var vms []series.VM
	for _, name := range slices.Sorted(maps.Keys(names)) {
		if i := slices.IndexFunc(known, func(vm series.VM) bool { return vm.Name == name }); i >= 0 {
			vms = append(vms, known[i])
		} else {
			vms = append(vms, m.config.Describe(name))
		}
	}
	return vms
}
