package monitor

import (
	"encoding/json"
	"io"
	"maps"
	"slices"
	"time"

	"qosd/internal/engine"
	"qosd/internal/incident"
	"qosd/internal/snapshot"
	"qosd/series"
)

// incidents hands the engine's window and verdicts to the tracker.
type incidents struct {
	engine  *engine.Engine
	options Options
	tracker incident.Tracker

	verdicts []engine.Verdict    // on the block that is being loaded
	loaded   []incident.Incident // what the latest Load found
}

func (p *incidents) host(vms []series.VM) incident.Host {
	return incident.Host{Window: p.engine.Window(), VMs: vms, Declared: p.options.Engine.Declared}
}

func (p *incidents) Load(b series.Block) {
	vms := map[string]series.VM{}
	for name := range b.Columns {
		if _, ok := vms[name.VM()]; !ok && p.options.Describe != nil {
			vms[name.VM()] = p.options.Describe(name.VM())
		}
	}
	var sorted []series.VM
	for _, name := range slices.Sorted(maps.Keys(vms)) {
		sorted = append(sorted, vms[name])
	}
	p.loaded, p.verdicts = p.tracker.Load(p.host(sorted), byTime(p.verdicts)), nil
}

func (p *incidents) Step(s *snapshot.Snapshot) {
	s.Incidents = p.tracker.Step(p.host(s.Sample.VMs), byTime(p.engine.Verdicts()), s.Sample.Sources)
}

// byTime returns a function that gives the verdicts on an interval.
func byTime(verdicts []engine.Verdict) func(time.Time) incident.Verdicts {
	all := map[int64]incident.Verdicts{}
	for _, v := range verdicts {
		at := v.Time.UnixNano()
		if all[at] == nil {
			all[at] = incident.Verdicts{}
		}
		all[at][v.Name] = incident.Verdict{Anomaly: v.Anomaly, Job: v.Job, Learning: v.Learning, Baseline: v.Baseline}
	}
	return func(t time.Time) incident.Verdicts { return all[t.UnixNano()] }
}

func (p *incidents) RenameVM(from, to string) { p.tracker.RenameVM(from, to) }

func (p *incidents) Save(w io.Writer) error { return json.NewEncoder(w).Encode(p.tracker.State()) }

func (p *incidents) Restore(r io.Reader) error {
	var s incident.State
	if err := json.NewDecoder(r).Decode(&s); err != nil {
		return err
	}
	p.tracker.Restore(s)
	return nil
}
