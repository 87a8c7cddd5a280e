// Package monitor is the one loop behind run, demo, a trace and a Prometheus
// server. Each sample goes through the engine, and then through the parts that
// build on its answers. Like the engine, it reads no clock and does no I/O.
package monitor

import (
	"io"
	"slices"
	"time"

	"qosd/internal/engine"
	"qosd/internal/incident"
	"qosd/internal/snapshot"
	"qosd/series"
)

// Options configure a Monitor.
type Options struct {
	Engine engine.Options
	// Describe gives the objectives of a VM whose history is loaded. It may be nil.
	Describe func(vm string) series.VM
	// Retention is how far back sizing looks. Zero is all the history that it is given.
	Retention time.Duration
}

// part adds to each snapshot, and keeps what it must remember for that.
type part interface {
	// Load takes history that gets no answers. After Restore, it may have seen some of it.
	Load(series.Block)
	// Step fills in its fields of a snapshot that is not published yet. After
	// Restore, it may be given intervals that it has seen, and must not count them twice.
	Step(*snapshot.Snapshot)
	RenameVM(from, to string)
	saver
}

// saver keeps a state across restarts.
type saver interface {
	Save(io.Writer) error
	// Restore comes before any history. After an error the saver is as new.
	Restore(io.Reader) error
}

// namedPart is a part with the name that its state is saved under.
type namedPart struct {
	name string
	part
}

// Monitor turns samples into snapshots. It is not safe for concurrent use.
type Monitor struct {
	engine    *engine.Engine
	incidents *incidents
	parts     []namedPart // in the order in which they see a snapshot
}

// New returns a monitor that has seen nothing.
func New(o Options) (*Monitor, error) {
	o.Engine.Describe = o.Describe
	e, err := engine.New(o.Engine)
	if err != nil {
		return nil, err
	}
	m := &Monitor{engine: e, incidents: &incidents{engine: e, options: o}}
	m.parts = []namedPart{
		{"incidents", m.incidents},
		{"budgets", newBudgets(o)},
		{"capacity", newPlanning(o)},
	}
	return m, nil
}

// Load adds past history, oldest first, without answering for it. It is far cheaper than Step.
// It returns the incidents that ended in that history, and those that are open at its end.
func (m *Monitor) Load(b series.Block) []incident.Incident {
	m.incidents.verdicts = m.engine.Load(b)
	for _, p := range m.parts {
		p.Load(b)
	}
	return m.incidents.loaded
}

// Skim is a quicker Load for the older part of a long history, from which the engine learns only
// the seasons. Error budgets and capacity take all of it. It is not searched for new incidents.
func (m *Monitor) Skim(b series.Block) []incident.Incident {
	end := slices.MaxFunc(b.Times, time.Time.Compare)
	if s := m.incidents.tracker.State(); len(s.Open) == 0 && end.After(s.Through) {
		m.incidents.tracker.Restore(incident.State{Through: end})
	}
	m.engine.JudgeFrom(end.Add(time.Second))
	defer m.engine.JudgeFrom(time.Unix(0, 0))
	return m.Load(b)
}

// Step answers for a new sample. It is quick: publish its result, then call Train.
func (m *Monitor) Step(s series.Sample) *snapshot.Snapshot {
	out := m.engine.Step(s)
	for _, p := range m.parts {
		p.Step(out)
	}
	return out
}

// Train spends one interval's training budget.
func (m *Monitor) Train() { m.engine.Train() }

// RenameVM carries all that is known of a VM over to its new name.
func (m *Monitor) RenameVM(from, to string) {
	m.engine.RenameVM(from, to)
	for _, p := range m.parts {
		p.RenameVM(from, to)
	}
}

// Resume takes up the latest stored incidents, which may be newer than a saved
// State. Call it after Restore and before the first Step. An open incident then
// goes on under its id, and intervals that are stepped again open no second one.
func (m *Monitor) Resume(stored []incident.Incident) { m.incidents.tracker.Resume(stored) }
