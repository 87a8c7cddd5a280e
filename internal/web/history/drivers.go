package history

import (
	"math"
	"slices"

	"qosd/internal/web/api"
	"qosd/series"
	"qosd/store"
)

// drivers are the inputs' shares, each set from its time until the next.
type drivers []store.Drivers

// AddDrivers takes the shares that hold from a later time on. It keeps the map.
func (l *Line) AddDrivers(d store.Drivers) {
	for len(l.drivers) > 0 && l.drivers[len(l.drivers)-1].Time.Unix() >= d.Time.Unix() {
		l.drivers = l.drivers[:len(l.drivers)-1]
	}
	if n := len(l.drivers); n > 0 && alike(l.drivers[n-1].Shares, d.Shares) {
		return
	}
	const pointsForEach = 10
	if l.drivers = append(l.drivers, d); len(l.drivers) > max(2, l.Limit/pointsForEach) {
		l.drivers.dropBriefest()
	}
}

func alike(a, b map[series.Name]float64) bool {
	const leastChange = 0.05
	for name, share := range a {
		if other, ok := b[name]; !ok || math.Abs(share-other) >= leastChange {
			return false
		}
	}
	return len(a) == len(b)
}

// dropBriefest drops the set that held for the shortest time, but never the first or the latest.
func (list *drivers) dropBriefest() {
	sets, drop := *list, 1
	for i := 2; i < len(sets)-1; i++ {
		if sets[i+1].Time.Sub(sets[i].Time) < sets[drop+1].Time.Sub(sets[drop].Time) {
			drop = i
		}
	}
	*list = slices.Delete(sets, drop, drop+1)
}

func (list drivers) document() api.DriverShares {
	out := api.DriverShares{Time: make([]int64, len(list)), Shares: map[series.Name][]api.Number{}}
	for row, set := range list {
		out.Time[row] = set.Time.Unix()
		for name, share := range set.Shares {
			if out.Shares[name] == nil {
				out.Shares[name] = make([]api.Number, len(list))
			}
			out.Shares[name][row] = api.Number(api.Round(share, 3))
		}
	}
	return out
}
