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
	rows   [][]cell    // each ends with the last series known by then
	vms    []series.VM // of the latest sample
}

type batchSeries struct {
	name   series.Name
	place  int    // in a row
	column column // once the batch's VMs are identified
}

func (b *batch) add(s series.Sample) {
	row, found := make([]cell, len(b.series), max(len(b.series), len(s.Values))), 0
	for place, known := range b.series {
		if v, ok := s.Values[known.name]; ok {
			row[place], found = quantize(v), found+1
		}
	}
	if found < len(s.Values) {
		known := make(map[series.Name]bool, len(b.series))
		for _, one := range b.series {
			known[one.name] = true
		}
		b.series = slices.Grow(b.series, len(s.Values)-found)
		for name, v := range s.Values {
			if !known[name] {
				b.series, row = append(b.series, batchSeries{name: name, place: len(row)}), append(row, quantize(v))
			}
		}
	}
	b.times, b.rows, b.vms = append(b.times, s.Time.UnixMilli()), append(b.rows, row), s.VMs
}

// seal encodes a batch, which is then used up.
func (s *Store) seal(b *batch) Interval {
	number, h, renames := s.vms.identify(b)
	slices.SortFunc(b.series, func(a, b batchSeries) int { return a.column.compare(b.column) })
	w, cells := s.codec.newWriter(len(b.series), len(b.rows)), make([]cell, len(b.rows))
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
