package api

import (
	"cmp"
	"slices"

	"qosd/internal/snapshot"
	"qosd/series"
)

// Sources is the outcome of reading every source in the latest interval.
type Sources struct {
	Host    Host     `json:"host"`
	Sources []Source `json:"sources"` // those that are down first, then those with a problem
}

// Source is a series.Source.
type Source struct {
	Kind     string  `json:"kind"`
	VM       string  `json:"vm"`
	Name     string  `json:"name"`
	Up       bool    `json:"up"`
	Problem  string  `json:"problem"`
	Advice   string  `json:"advice"`
	Duration float64 `json:"duration_seconds"`
	LeftOut  int     `json:"services_left_out"`
}

// NewSources lists the sources of a snapshot.
func NewSources(s *snapshot.Snapshot) Sources {
	list := each(s.Sample.Sources, func(s series.Source) Source {
		return Source{s.Kind, s.VM, s.Name, s.Up, s.Problem, s.Advice, s.Duration.Seconds(), s.LeftOut}
	})
	slices.SortStableFunc(list, func(a, b Source) int {
		return cmp.Or(cmp.Compare(a.health(), b.health()), cmp.Compare(a.VM, b.VM))
	})
	return Sources{NewHost(s), list}
}

func (s Source) health() int {
	switch {
	case !s.Up:
		return 0
	case s.Problem != "":
		return 1
	}
	return 2
}
