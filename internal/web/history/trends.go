package history

import (
	"qosd/internal/snapshot"
	"qosd/internal/web/api"
	"qosd/series"
)

// TrendLength is how many measurements a trend has.
const TrendLength = 30

// Trends hold the last few measurements of every target, so that listing the
// services reads nothing from the store. They are not safe for concurrent use.
type Trends struct {
	added   int
	targets map[series.Name]*trend
}

type trend struct {
	values        [TrendLength]float32
	length, added int
}

// Add takes the next snapshot, and forgets the targets that it does not have.
func (t *Trends) Add(s *snapshot.Snapshot) {
	t.added++
	for i := range s.Targets {
		t.add(s.Targets[i].Name, s.Targets[i].Actual)
	}
	for name, tr := range t.targets {
		if tr.added != t.added {
			delete(t.targets, name)
		}
	}
}

// Load takes stored intervals of a snapshot's targets, ahead of that snapshot.
func (t *Trends) Load(b series.Block, s *snapshot.Snapshot) {
	for i := range s.Targets {
		for _, v := range b.Column(s.Targets[i].Name) {
			t.add(s.Targets[i].Name, v)
		}
	}
}

func (t *Trends) add(name series.Name, v float64) {
	if t.targets == nil {
		t.targets = map[series.Name]*trend{}
	}
	tr := t.targets[name]
	if tr == nil {
		tr = &trend{}
		t.targets[name] = tr
	}
	copy(tr.values[:], tr.values[1:])
	tr.values[TrendLength-1], tr.length, tr.added = float32(v), min(tr.length+1, TrendLength), t.added
}

// Of returns the latest measurements of a target, oldest first.
func (t *Trends) Of(name series.Name) (values []api.Number) {
	if tr := t.targets[name]; tr != nil {
		for _, v := range tr.values[TrendLength-tr.length:] {
			values = append(values, api.Number(api.Round(float64(v), 4)))
		}
	}
	return values
}
