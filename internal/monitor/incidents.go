package monitor

import (
	"encoding/json"

	"qosd/internal/engine"
	"qosd/internal/incident"
	"qosd/internal/snapshot"
	"qosd/series"
)

// incidents hands the engine's verdicts to the tracker.
type incidents struct {
	engine  *engine.Engine
	tracker incident.Tracker
}

func (*incidents) Load(series.Block) {}

func (p *incidents) Step(s *snapshot.Snapshot) { s.Incidents = p.tracker.Open() }

func (*incidents) RenameVM(_, _ string) {}

func (p *incidents) State() ([]byte, error) { return json.Marshal(p.tracker.Open()) }

func (p *incidents) Restore(data []byte) error {
	var open []incident.Incident
	if err := json.Unmarshal(data, &open); err != nil {
		return err
	}
	p.tracker.Resume(open)
	return nil
}
