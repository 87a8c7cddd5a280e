package agent

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"qosd/internal/config"
	"qosd/internal/engine"
	"qosd/internal/monitor"
	"qosd/internal/snapshot"
	"qosd/series"
	"qosd/store"
)

// models is a monitor with its place in the history.
type models struct {
	monitor  *monitor.Monitor
	config   *config.Config
	store    *store.Store
	log      *slog.Logger
	record   recorder
	advanced func() // is called as they get through stored history

	restored bool        // the saved state holds all that the history up to through has to teach
	through  time.Time   // the latest interval that the monitor has answered for
	vms      []series.VM // as of then
	failures int         // of single models, that have been logged
	loaded   uint32      // the number of the last interval read from the store
}

// ownPart names the agent's part of the saved state.
const ownPart = ""

// saved is that part.
type saved struct {
	VMs        []series.VM // stored intervals do not say what a VM depends on, or its objectives
	Interval   time.Duration
	Configured map[string][]series.Objective // by VM, as the configuration file had them
}

func engineOptions(c *config.Config) engine.Options {
	return engine.Options{
		Interval: c.Interval,
		History:  c.Training.History,
		Model:    c.Training.Model,
		Budget:   c.Training.Budget,
		Declared: c.Declared(),
		Compact:  true,
	}
}

func checkTraining(c *config.Config) error {
	_, err := engine.New(engineOptions(c))
	return err
}

func newModels(c *config.Config, st *store.Store, vms []series.VM, log *slog.Logger) (_ *models, err error) {
	m := &models{config: c, store: st, vms: vms, log: log, record: recorder{store: st, log: log}, advanced: func() {}}
	m.monitor, err = monitor.New(monitor.Options{Engine: engineOptions(c), Describe: m.describe, Retention: c.Storage.Retention})
	return m, err
}

// describe returns a VM as it was last seen, or else as the configuration has it.
func (m *models) describe(name string) series.VM {
	if i := slices.IndexFunc(m.vms, func(vm series.VM) bool { return vm.Name == name }); i >= 0 {
		return m.vms[i]
	}
	return m.config.Describe(name)
}

// suits reports whether the models can go on under another configuration. New
// objectives count as a change, because their error budgets need the history.
func (m *models) suits(c *config.Config) bool {
	if c == m.config {
		return true
	}
	return c.Training == m.config.Training && maps.Equal(c.QoS, m.config.QoS) &&
		maps.EqualFunc(configured(c, m.vms), configured(m.config, m.vms), slices.Equal)
}

func configured(c *config.Config, vms []series.VM) map[string][]series.Objective {
	objectives := make(map[string][]series.Objective, len(vms))
	for _, vm := range vms {
		objectives[vm.Name] = c.Describe(vm.Name).Objectives
	}
	return objectives
}

func (m *models) step(s series.Sample) *snapshot.Snapshot {
	m.through, m.vms = s.Time, s.VMs
	answers := m.monitor.Step(s)
	if t := answers.Training; t.Failures > m.failures {
		m.log.Error("A model broke down and starts afresh; please report this", "err", t.LastFailure, "failures", t.Failures)
		m.failures = t.Failures
	}
	return answers
}

func (m *models) save(add func(name string, data []byte)) error {
	var own bytes.Buffer
	err := gob.NewEncoder(&own).Encode(saved{m.vms, m.config.Interval, configured(m.config, m.vms)})
	add(ownPart, own.Bytes())
	return errors.Join(err, m.monitor.Save(add))
}

// state is for other models to take over.
func (m *models) state() (store.State, error) {
	state := store.State{Through: m.through, Parts: map[string][]byte{}}
	return state, m.save(func(name string, data []byte) { state.Parts[name] = bytes.Clone(data) })
}

// packedState is for the store.
func (m *models) packedState() (*store.PackedState, error) {
	state := m.store.PackState(m.through)
	return state, m.save(state.Add)
}

// restore takes up as much of a state as still fits, unless getting it failed.
func (m *models) restore(state store.State, err error) {
	if err == nil && len(state.Parts) == 0 {
		return
	}
	if err == nil {
		err = m.restoreParts(state)
	}
	if m.restored = err == nil; err != nil {
		m.log.Info("Rebuilding from the stored history what the saved state lacks", "reason", err)
	}
}

func (m *models) restoreParts(state store.State) error {
	s, err := decodeOwnPart(state)
	if err != nil {
		return err
	}
	m.vms = slices.Clone(s.VMs)
	if s.Interval == 0 {
		return errors.New("an earlier version saved it")
	}
	changed := m.reconfigure(s.Configured)
	if err := m.monitor.Restore(state.Parts); err != nil {
		return err
	}
	if s.Interval != m.config.Interval {
		return fmt.Errorf("the interval was %v", s.Interval)
	}
	m.through = state.Through
	return changed
}

func decodeOwnPart(state store.State) (s saved, err error) {
	err = gob.NewDecoder(bytes.NewReader(state.Parts[ownPart])).Decode(&s)
	return s, err
}

// reconfigure gives the VMs the objectives that the configuration has changed, and says if there are any.
func (m *models) reconfigure(before map[string][]series.Objective) (err error) {
	now := configured(m.config, m.vms)
	for i, vm := range m.vms {
		m.vms[i].BaselineSince = m.config.Describe(vm.Name).BaselineSince
		if !slices.Equal(now[vm.Name], before[vm.Name]) {
			m.vms[i].Objectives, err = now[vm.Name], fmt.Errorf("the objectives of %s have changed", vm.Name)
		}
	}
	return err
}
