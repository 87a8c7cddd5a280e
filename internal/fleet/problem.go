package fleet

import (
	"cmp"
	"math"
	"slices"
	"time"

	"qosd/internal/incident"
	"qosd/series"
)

// Problem is the incidents on one host that have the same likeliest cause.
type Problem struct {
	VM        string // at fault
	Kind      incident.Kind
	Incidents []incident.Incident // in order of start
	Worst     incident.Incident   // the one that affected most requests, or else the longest
	Duration  time.Duration       // of them all
	Requests  float64
	Tracks    []Track // around Worst: its worst symptom, and then its cause
}

// Track is the values of a series over some time. NaN is unknown.
type Track struct {
	Series series.Name
	Times  []time.Time
	Values []float64
}

// Length returns how long an incident has lasted. Each of its times is the end of an interval.
func Length(in incident.Incident, interval time.Duration) time.Duration {
	return in.Last.Sub(in.Start) + interval
}

// mostCharted is the number of a host's problems that get tracks.
const mostCharted = 12

// Problems groups incidents by their cause, the worst first. It draws their tracks from read.
func Problems(incidents []incident.Incident, interval time.Duration, read func(name series.Name, from, to time.Time) (Track, error)) ([]Problem, error) {
	var problems []Problem
	for _, in := range incidents {
		cause := in.Cause()
		i := slices.IndexFunc(problems, func(p Problem) bool { return p.VM == cause.VM && p.Kind == cause.Kind })
		if i < 0 {
			i, problems = len(problems), append(problems, Problem{VM: cause.VM, Kind: cause.Kind, Worst: in})
		}
		p := &problems[i]
		p.Incidents, p.Duration, p.Requests = append(p.Incidents, in), p.Duration+Length(in, interval), p.Requests+in.Requests
		if cmp.Or(cmp.Compare(in.Requests, p.Worst.Requests), cmp.Compare(Length(in, interval), Length(p.Worst, interval))) > 0 {
			p.Worst = in
		}
	}
	slices.SortStableFunc(problems, ByHarm)
	for i := range problems[:min(len(problems), mostCharted)] {
		in := problems[i].Worst
		var names []series.Name
		if len(in.Symptoms) > 0 {
			names = append(names, in.Symptoms[0].Series)
		}
		margin := max(Length(in, interval), 20*interval)
		for _, name := range slices.Compact(append(names, in.Cause().Series)) {
			track, err := read(name, in.Start.Add(-2*margin), in.Last.Add(margin))
			if err != nil {
				return nil, err
			}
			if slices.ContainsFunc(track.Values, func(v float64) bool { return !math.IsNaN(v) }) {
				problems[i].Tracks = append(problems[i].Tracks, track.downsampled())
			}
		}
	}
	return problems, nil
}

// Open reports whether the problem's last incident still lasts.
func (p Problem) Open() bool { return slices.ContainsFunc(p.Incidents, incident.Incident.Open) }

// ByHarm orders problems: those that still last, then by the requests affected, then by duration.
func ByHarm(a, b Problem) int {
	switch {
	case a.Open() && !b.Open():
		return -1
	case b.Open() && !a.Open():
		return 1
	}
	return cmp.Or(cmp.Compare(b.Requests, a.Requests), cmp.Compare(b.Duration, a.Duration))
}

// downsampled returns a copy with no more points than a small chart shows. It keeps the extremes.
func (t Track) downsampled() Track {
	const pairs = 150
	out, width := Track{Series: t.Series}, max(2, (len(t.Values)+pairs-1)/pairs)
	for first := 0; first < len(t.Values); first += width {
		low, high := first, min(first+width, len(t.Values))-1
		for row, end := first, high; width > 2 && row <= end; row++ {
			if v := t.Values[row]; v < t.Values[low] || math.IsNaN(t.Values[low]) {
				low = row
			}
			if v := t.Values[row]; v > t.Values[high] || math.IsNaN(t.Values[high]) {
				high = row
			}
		}
		for _, row := range slices.Compact([]int{min(low, high), max(low, high)}) {
			out.Times, out.Values = append(out.Times, t.Times[row]), append(out.Values, t.Values[row])
		}
	}
	return out
}
