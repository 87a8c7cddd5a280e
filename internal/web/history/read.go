package history

import (
	"context"
	"math"
	"slices"
	"time"

	"qosd/series"
	"qosd/store"
)

// Tracker is the part of a store that charts are drawn from.
type Tracker interface {
	Tracks(ctx context.Context, names []series.Name, from, to time.Time, each func(store.Track) error) error
}

// Read fills lines with what is stored from one time to another. A zero time is an open end.
func Read(ctx context.Context, source Tracker, lines []*Line, from, to time.Time) error {
	// The store repeats the drivers in force at least this often, so reading starts that much earlier.
	const driversEvery = 72 // intervals
	r, start := reader{lines: map[series.Name]*Line{}, from: from}, from
	var names []series.Name
	for _, l := range lines {
		r.lines[l.Name], names = l, append(names, l.Name, l.Name.WithMetric(series.Workload))
		if !from.IsZero() {
			start = from.Add(-driversEvery * l.Interval)
		}
	}
	slices.Sort(names)
	err := source.Tracks(ctx, slices.Compact(names), start, to, func(t store.Track) error {
		r.add(t)
		return nil
	})
	r.flush()
	return err
}

// reader gathers the tracks of one block, which share their times, so that each QoS meets its workload.
type reader struct {
	lines map[series.Name]*Line
	from  time.Time
	block []store.Track
}

func (r *reader) add(t store.Track) {
	if len(t.Points) == 0 {
		return
	}
	if slices.ContainsFunc(r.block, func(o store.Track) bool {
		return o.Name == t.Name || len(o.Points) != len(t.Points) || !o.Points[0].Time.Equal(t.Points[0].Time)
	}) {
		r.flush()
	}
	t.Points = slices.Clone(t.Points)
	r.block = append(r.block, t)
}

func (r *reader) flush() {
	for _, t := range r.block {
		l, load := r.lines[t.Name], t.Name.WithMetric(series.Workload)
		if l == nil {
			continue
		}
		loadAt := slices.IndexFunc(r.block, func(o store.Track) bool { return o.Name == load })
		for i, p := range t.Points {
			workload := math.NaN()
			if loadAt >= 0 {
				workload = r.block[loadAt].Points[i].Measured
			}
			if !p.Time.Before(r.from) {
				l.Add(p, workload)
			}
		}
		for _, d := range t.Drivers {
			l.AddDrivers(d)
		}
	}
	r.block = r.block[:0]
}
