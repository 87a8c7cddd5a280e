package history

import (
	"math"
	"slices"

	"qosd/internal/snapshot"
	"qosd/internal/web/api"
	"qosd/series"
)

// episode is a run of bad intervals, with the values of the worst.
type episode struct {
	start, end, worst  moment
	anomaly            bool
	calm               uint8 // good intervals since its end, up to calmToEnd
	measured, expected float64
	causes             []snapshot.Cause
}

// episodes are in order of time.
type episodes []episode

const (
	causesKept = 3
	calmToEnd  = 4 // good intervals in a row that end an episode, so that one incident is not listed as many
)

func (list *episodes) add(now moment, t *snapshot.Target, direction series.Direction, limits Limits) {
	var last *episode
	if n := len(*list); n > 0 && (*list)[n-1].calm < calmToEnd {
		last = &(*list)[n-1]
	}
	// An anomaly is an episode of its own, which milder intervals neither begin nor prolong.
	if !t.Anomaly && (len(t.Causes) == 0 || last != nil && last.anomaly) {
		if last != nil {
			last.calm++
		}
		return
	}
	if last == nil || last.anomaly != t.Anomaly {
		list.makeRoom(limits.Episodes)
		*list = appendWithin(*list, episode{start: now, anomaly: t.Anomaly}, limits.Episodes)
		last = &(*list)[len(*list)-1]
	}
	last.end, last.calm = now, 0
	worse := t.Actual > last.measured
	if direction == series.LowerIsWorse {
		worse = t.Actual < last.measured
	}
	if worse || last.start == now || math.IsNaN(last.measured) {
		last.worst, last.measured, last.expected = now, t.Actual, t.Expected.Value
		last.causes = slices.Clone(t.Causes[:min(len(t.Causes), causesKept)])
	}
}

// makeRoom drops the oldest episode that was no anomaly, or else the oldest.
func (list *episodes) makeRoom(limit int) {
	if len(*list) >= limit {
		i := max(0, slices.IndexFunc(*list, func(e episode) bool { return !e.anomaly }))
		*list = slices.Delete(*list, i, i+1)
	}
}

func (list episodes) document(origin int64) []api.Episode {
	out := make([]api.Episode, len(list))
	for i, e := range list {
		out[i] = api.Episode{
			Start: origin + int64(e.start), End: origin + int64(e.end), Worst: origin + int64(e.worst), Anomaly: e.anomaly,
			Measured: api.Number(e.measured), Expected: api.Number(e.expected), Causes: api.NewCauses(e.causes),
		}
	}
	return out
}
