package monitor

import (
	"cmp"
	"time"

	"qosd/internal/capacity"
	"qosd/internal/snapshot"
	"qosd/series"
)

// planning keeps the long history, and joins it to the engine's queueing models.
type planning struct{ *capacity.History }

func newPlanning(o Options) planning {
	return planning{capacity.NewHistory(cmp.Or(o.Engine.Interval, 30*time.Second), o.Retention)}
}

func (p planning) Load(b series.Block) { p.AddBlock(b) }

func (p planning) Step(s *snapshot.Snapshot) {
	p.Add(s.Sample)
	s.Advice = p.Advise(s.Advice, s.Sample.VMs, s.Declared)
}
