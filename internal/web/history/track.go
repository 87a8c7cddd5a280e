package history

import (
	"slices"
	"time"

	"qosd/internal/web/api"
	"qosd/series"
)

// point is one interval of one target, in 24 bytes.
type point struct {
	at       moment
	values   [7]compact // measured; expected, low, high; forecast, low, high
	workload compact
	anomaly  bool
}

// track is the past of one target.
type track struct {
	workload series.Name
	nearOne  bool // values are kept as their distance from 1, where the digits that matter are
	seen     int  // History.added when it last grew

	older    []point // at most one for each step
	step     moment
	recent   []point
	episodes episodes
	drivers  drivers
}

func (t *track) add(now moment, anomaly bool, workload float64, limits Limits, values ...float64) {
	p := point{at: now, workload: pack(workload), anomaly: anomaly}
	for i, v := range values {
		if t.nearOne {
			v = 1 - v
		}
		p.values[i] = pack(v)
	}
	if n := len(t.recent); n > 0 && t.recent[n-1].at >= now {
		t.rewind(now)
	}
	if len(t.recent) >= limits.Recent {
		// Moving several at once spares most calls the shifting.
		n := len(t.recent) - limits.Recent*15/16
		t.expire(now, limits.Span)
		for _, old := range t.recent[:n] {
			t.archive(old, limits.Older)
		}
		t.recent = slices.Delete(t.recent, 0, n)
	}
	t.recent = appendWithin(t.recent, p, limits.Recent)
}

// rewind forgets what lies at or after a time, to which the clock has stepped back.
func (t *track) rewind(to moment) {
	later := func(p point) bool { return p.at >= to }
	t.older, t.recent = slices.DeleteFunc(t.older, later), slices.DeleteFunc(t.recent, later)
	t.episodes = slices.DeleteFunc(t.episodes, func(e episode) bool { return e.end >= to })
	t.drivers = slices.DeleteFunc(t.drivers, func(d driverSet) bool { return d.at >= to })
}

func (t *track) expire(now moment, span time.Duration) {
	if span == 0 {
		return
	}
	start := now - moment(span/time.Second)
	if n := slices.IndexFunc(t.older, func(p point) bool { return p.at >= start }); n >= 0 {
		t.older = slices.Delete(t.older, 0, n)
	} else {
		t.older = t.older[:0]
	}
	t.episodes = slices.DeleteFunc(t.episodes, func(e episode) bool { return e.end < start })
}

// archive adds a point to the older ones, and doubles their step until there is room for another.
func (t *track) archive(p point, limit int) {
	if n := len(t.older); n > 0 && t.merge(&t.older[n-1], p) {
		return
	}
	t.older = appendWithin(t.older, p, limit)
	for len(t.older) >= limit {
		t.step = max(5, 2*t.step) // this leads to 320 s, at which a day is 270 points
		kept := t.older[:1]
		for _, p := range t.older[1:] {
			if !t.merge(&kept[len(kept)-1], p) {
				kept = append(kept, p)
			}
		}
		t.older = kept
	}
}

// merge reports whether two points share a step, and if so leaves one to stand
// for it: the first anomaly, or else the first with a measurement.
func (t *track) merge(kept *point, p point) bool {
	if kept.at/t.step != p.at/t.step {
		return false
	}
	if p.anomaly && !kept.anomaly || kept.values[0] == unknown {
		*kept = p
	}
	return true
}

// appendWithin is append that never reserves room for more than limit items.
func appendWithin[T any](list []T, item T, limit int) []T {
	if n := len(list); n == cap(list) {
		list = append(make([]T, 0, max(n+1, min(2*n, limit))), list...)
	}
	return append(list, item)
}

func (t *track) value(c compact) api.Number {
	if t.nearOne {
		return api.Number(1 - c.unpack())
	}
	return api.Number(c.unpack())
}

func (t *track) document(metric string, origin int64) api.Track {
	out := api.Track{Metric: metric, Episodes: t.episodes.document(origin), Drivers: t.drivers.document(origin)}
	columns := [...]*[]api.Number{
		&out.Measured, &out.Expected, &out.ExpectedLow, &out.ExpectedHigh, &out.Forecast, &out.ForecastLow, &out.ForecastHigh,
	}
	for _, p := range slices.Concat(t.older, t.recent) {
		out.Time = append(out.Time, origin+int64(p.at))
		out.Workload = append(out.Workload, api.Number(p.workload.unpack()))
		out.Anomaly = append(out.Anomaly, p.anomaly)
		for i, column := range columns {
			*column = append(*column, t.value(p.values[i]))
		}
	}
	return out
}
