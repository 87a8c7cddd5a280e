package incident

import (
	"slices"
	"time"
)

// Tracker opens, extends and ends a host's incidents. Its zero value is ready.
// It is not safe for concurrent use.
type Tracker struct {
	open    []Incident // in order of start
	through time.Time  // the latest interval that is accounted for
}

// Open returns the incidents that still last, oldest first.
func (t *Tracker) Open() []Incident { return slices.Clone(t.open) }

// Resume takes up incidents from before a restart, ended ones too. Those that
// are open go on, and intervals that any of them covers are not counted again.
func (t *Tracker) Resume(incidents []Incident) {
	for _, in := range incidents {
		if i := slices.IndexFunc(t.open, func(o Incident) bool { return o.ID == in.ID }); i < 0 || !t.open[i].Last.After(in.Last) {
			t.open = Update(t.open, in)
		}
		if in.Last.After(t.through) {
			t.through = in.Last
		}
	}
	t.open = slices.DeleteFunc(t.open, func(in Incident) bool { return !in.Open() })
}
