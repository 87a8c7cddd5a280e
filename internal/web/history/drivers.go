package history

import (
	"math"
	"slices"
	"unique"

	"qosd/internal/snapshot"
	"qosd/internal/web/api"
	"qosd/series"
)

const (
	driversKept = 6
	leastChange = 5 // percentage points of a share that are worth recording
)

// driverSet is the leading drivers from one time on, each input once, whatever its lags.
type driverSet struct {
	names   [driversKept]unique.Handle[series.Name]
	at      moment
	percent [driversKept]uint8
	count   uint8
}

// drivers are in order of time.
type drivers []driverSet

func (list *drivers) add(now moment, current []snapshot.Driver, limits Limits) {
	set := driverSet{at: now}
	for _, d := range current {
		i := set.index(d.Primitive)
		if i < 0 && set.count < driversKept {
			i = int(set.count)
			set.names[i] = unique.Make(d.Primitive)
			set.count++
		}
		if i >= 0 && d.Share > 0 {
			set.percent[i] = uint8(min(100, float64(set.percent[i])+math.Round(100*d.Share)))
		}
	}
	if n := len(*list); n == 0 && set.count == 0 || n > 0 && set.resembles(&(*list)[n-1]) {
		return
	}
	if len(*list) >= limits.Drivers {
		list.dropBriefest(now, limits)
	}
	*list = appendWithin(*list, set, limits.Drivers)
}

func (s *driverSet) index(name series.Name) int {
	return slices.IndexFunc(s.names[:s.count], func(h unique.Handle[series.Name]) bool { return h.Value() == name })
}

func (s *driverSet) resembles(other *driverSet) bool {
	for i, name := range s.names[:s.count] {
		j := other.index(name.Value())
		if j < 0 || max(s.percent[i], other.percent[j])-min(s.percent[i], other.percent[j]) >= leastChange {
			return false
		}
	}
	return s.count == other.count
}

// dropBriefest drops a set that has expired, or else the one that held for the shortest time.
func (list *drivers) dropBriefest(now moment, limits Limits) {
	sets, drop := *list, 0
	if limits.Span == 0 || float64(now-sets[1].at) < limits.Span.Seconds() {
		for i := range len(sets) - 1 {
			if sets[i+1].at-sets[i].at < sets[drop+1].at-sets[drop].at {
				drop = i
			}
		}
	}
	*list = slices.Delete(sets, drop, drop+1)
}

func (list drivers) document(origin int64) api.DriverShares {
	out := api.DriverShares{Time: make([]int64, len(list)), Shares: map[series.Name][]api.Number{}}
	for row, set := range list {
		out.Time[row] = origin + int64(set.at)
		for i, name := range set.names[:set.count] {
			if out.Shares[name.Value()] == nil {
				out.Shares[name.Value()] = make([]api.Number, len(list))
			}
			out.Shares[name.Value()][row] = api.Number(set.percent[i]) / 100
		}
	}
	return out
}
