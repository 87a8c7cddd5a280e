package collector

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"qosd/collector/settings"
	"qosd/collector/source"
	"qosd/series"
)

const (
	// A service without traffic leaves after forgetAfter, or after replaceAfter if
	// another wants its place.
	forgetAfter  = 24 * time.Hour
	replaceAfter = time.Hour
)

// modelledServices are those of one VM that get models. A service stays while it
// has traffic, so the set does not flap. New names are limited per day, so a
// guest that keeps renaming its servlets cannot fill the history.
type modelledServices struct {
	active   map[string]time.Time // when each last had traffic
	admitted []time.Time          // over the last forgetAfter, oldest first
}

// hasTraffic reports whether a service did anything. One that only the
// operator's own metrics describe has no workload to judge by.
func hasTraffic(v source.Values) bool {
	if _, counted := v[series.Workload]; !counted {
		return len(v) > 0
	}
	_, judged := v[series.Availability]
	return v[series.Workload] > 0 || v[series.Throughput] > 0 || judged && v[series.Threads] > 0
}

// update admits the busiest of the new services with traffic.
func (r *modelledServices) update(services map[string]source.Values, rules settings.Services, now time.Time) {
	if r.active == nil {
		r.active = map[string]time.Time{}
	}
	var waiting []string
	for name, values := range services {
		switch {
		case !hasTraffic(values):
		case r.has(name):
			r.active[name] = now
		case rules.Wants(name):
			waiting = append(waiting, name)
		}
	}
	maps.DeleteFunc(r.active, func(name string, at time.Time) bool { return now.Sub(at) > forgetAfter || !rules.Wants(name) })
	r.admitted = slices.DeleteFunc(r.admitted, func(at time.Time) bool { return now.Sub(at) > forgetAfter })
	busiest := func(a, b string) int {
		return cmp.Or(cmp.Compare(services[b][series.Workload], services[a][series.Workload]), cmp.Compare(a, b))
	}
	slices.SortFunc(waiting, busiest)
	limit := int(rules.Max)
	waiting = waiting[:min(len(waiting), max(0, 2*limit-len(r.admitted)))]
	if len(r.active)+len(waiting) > limit {
		r.makeRoom(limit, len(waiting), now, busiest)
	}
	for _, name := range waiting[:min(len(waiting), limit-len(r.active))] {
		r.active[name], r.admitted = now, append(r.admitted, now)
	}
}

// makeRoom drops services, longest idle first: any beyond the limit, which a reload
// may have lowered, and those idle for replaceAfter while others are waiting.
func (r *modelledServices) makeRoom(limit, waiting int, now time.Time, busiest func(a, b string) int) {
	for _, name := range slices.SortedFunc(maps.Keys(r.active), func(a, b string) int {
		return cmp.Or(r.active[a].Compare(r.active[b]), busiest(b, a))
	}) {
		if len(r.active) > limit || len(r.active)+waiting > limit && now.Sub(r.active[name]) > replaceAfter {
			delete(r.active, name)
		}
	}
}

func (r *modelledServices) has(name string) bool {
	_, ok := r.active[name]
	return ok
}
