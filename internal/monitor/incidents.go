package monitor

import (
	"encoding/json"
	"maps"
	"slices"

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
	loaded  []incident.Incident // what the latest Load found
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
	p.loaded = p.tracker.Load(p.host(sorted))
}

func (p *incidents) Step(s *snapshot.Snapshot) {
	live := incident.Live{Sources: s.Sample.Sources, Verdicts: map[series.Name]incident.Verdict{}}
	for i := range s.Targets {
		if t := &s.Targets[i]; t.Anomaly || t.State == snapshot.Learning {
			live.Verdicts[t.Name] = incident.Verdict{Learning: !t.Anomaly, Expected: t.Expected.Value}
		}
	}
	s.Incidents = p.tracker.Step(p.host(s.Sample.VMs), live)
}

func (p *incidents) RenameVM(from, to string) { p.tracker.RenameVM(from, to) }

func (p *incidents) State() ([]byte, error) { return json.Marshal(p.tracker.State()) }

func (p *incidents) Restore(data []byte) error {
	var s incident.State
	if err := json.Unmarshal(data, &s); err != nil {
		return err
	}
	p.tracker.Restore(s)
	return nil
}
