package store

import (
	"slices"

	"qosd/series"
)

// batch gathers samples that will become one block. It keeps them by row, so
// that adding one writes to one stretch of memory however many series it has.
type batch struct {
	times  []int64
	series []batchSeries
	places map[series.Name]int // of each series in a row; a batch of one row does without
	rows   [][]cell            // each ends with the last series known by then
	vms    []series.VM         // of the latest sample
}

type batchSeries struct {
	name   series.Name
	place  int
	column column // once the batch's VMs are identified
}

func (b *batch) add(s series.Sample) {
	switch len(b.rows) {
	case 0:
		b.series = make([]batchSeries, 0, len(s.Values))
	case 1:
		b.places = make(map[series.Name]int, len(b.series))
		for _, known := range b.series {
			b.places[known.name] = known.place
		}
	}
	row := make([]cell, len(b.series), max(len(b.series), len(s.Values)))
	for name, v := range s.Values {
		place, known := b.places[name]
		if !known {
			place, row = len(row), append(row, missing)
			if b.series = append(b.series, batchSeries{name: name, place: place}); b.places != nil {
				b.places[name] = place
			}
		}
		row[place] = quantize(v)
	}
	b.times, b.rows, b.vms = append(b.times, s.Time.UnixMilli()), append(b.rows, row), s.VMs
}

// seal encodes a batch, which is then used up.
func (s *Store) seal(b *batch) Interval {
	number, h, renames := s.vms.identify(b)
	slices.SortFunc(b.series, func(a, b batchSeries) int { return a.column.compare(b.column) })
	w, cells := blockWriter{codec: s.codec}, make([]cell, len(b.rows))
	for _, one := range b.series {
		for i, row := range b.rows {
			if cells[i] = missing; one.place < len(row) {
				cells[i] = row[one.place]
			}
		}
		w.add(one.column, "", cells...)
	}
	return Interval{number, renames, w.finish(h)}
}
