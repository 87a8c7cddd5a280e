package queueing

import (
	"cmp"
	"math"
	"slices"
)

// levelCount is about how many levels the intervals under one set of limits are grouped into.
const levelCount = 40

// group sorts the intervals into levels of like limits, steal and load, and
// returns the members of each. The rest of calibration then costs the same for any history.
func (h *history) group(m *VM) [][]int {
	type key struct {
		kind  int32
		index int32
		work  float64
	}
	keys := make([]key, len(h.intervals))
	var last interval
	var limits int32
	for i, t := range h.intervals {
		if t.cpuLimit != last.cpuLimit || t.threads != last.threads {
			limits, last = int32(math.Log1p(8*t.cpuLimit)*10)<<10+int32(math.Log1p(t.threads)*6), t
		}
		keys[i] = key{limits<<6 + int32(20*t.steal/(1+t.steal))/2, int32(i), m.Work(t.workload)}
	}
	slices.SortFunc(keys, func(a, b key) int {
		if a.kind != b.kind {
			return cmp.Compare(a.kind, b.kind)
		}
		return cmp.Compare(a.work, b.work)
	})
	size, width := (len(keys)+levelCount-1)/levelCount, (m.Fit.MaxWork-m.Fit.MinWork)/10
	var groups [][]int
	members, start := make([]int, len(keys)), 0
	for i, k := range keys {
		members[i], h.intervals[k.index].level = int(k.index), len(groups)
		if n := i + 1; n == len(keys) || n-start == size || keys[n].kind != k.kind || keys[n].work-keys[start].work > width {
			groups, start = append(groups, members[start:n]), n
		}
	}
	return groups
}

// level averages a group of intervals, leaving out those that were far slower than the rest.
func (h *history) level(members []int) Level {
	slowness := make([]float64, 0, len(members))
	for _, i := range members {
		if s := h.intervals[i].slowness; s > 0 {
			slowness = append(slowness, s)
		}
	}
	l := Level{Felt: make([]float64, len(h.times)), Rows: make([]float64, len(h.times))}
	slowest := math.Inf(1)
	if len(slowness) >= 3 {
		slices.Sort(slowness)
		median := slowness[len(slowness)/2]
		l.scatter = math.Log(slowness[len(slowness)*3/4]/slowness[len(slowness)/4]) / 1.35
		slowest = median * min(max(math.Exp(4*l.scatter), 2), 6)
	}
	requests, rows := make([]float64, len(h.times)), make([]int, 0, len(members))
	for _, i := range members {
		t := &h.intervals[i]
		if t.slowness > slowest {
			continue
		}
		rows = append(rows, t.row)
		wait := h.threadWait(t.row)
		for s, rate := range t.workload {
			if v := h.times[s].At(t.row); v >= 0 && rate > 0 {
				l.Felt[s] += rate * (v + wait)
				l.Rows[s]++
				requests[s] += rate
			}
		}
	}
	for s := range l.Felt {
		if l.Felt[s] /= requests[s]; !(l.Felt[s] > 0) {
			l.Felt[s], l.Rows[s] = math.NaN(), 0
		}
	}
	h.reader.read(rows, &l.Conditions)
	// A series that is far above its limit is not in cores.
	l.full = l.CPU*(1+l.Steal) >= SteadyLimit*l.CPULimit && l.CPU < 1.5*l.CPULimit
	l.cpu, l.CPU, h.levelRows = l.CPU, 0, append(h.levelRows, rows)
	return l
}
