package monitor

import (
	"cmp"
	"time"

	"qosd/internal/slo"
	"qosd/internal/snapshot"
)

// budgets counts each sample's requests against the objectives.
type budgets struct{ *slo.Tracker }

func newBudgets(o Options) budgets {
	interval := cmp.Or(o.Engine.Interval, 30*time.Second)
	return budgets{slo.New(slo.Options{Interval: interval, Declared: o.Engine.Declared, Describe: o.Describe})}
}

func (p budgets) Step(s *snapshot.Snapshot) { s.Budgets = p.Tracker.Step(s.Sample) }
