package store

import (
	"maps"
	"slices"
	"time"

	"qosd/series"
)

// head describes a block of consecutive intervals without their values.
type head struct {
	origin string
	times  []int64    // Unix milliseconds, in the order of recording
	vms    []identity // of two with one name, the later has it
}

// column names a series in a way that survives the renaming of its VM.
type column struct {
	vm   uint64
	rest string // the name after its first part, with the slash
}

// block is a run of intervals by column. It needs no other record to be read.
type block struct {
	head
	columns map[column][]cell // each has one cell for each time
}

// join returns the intervals of several blocks as one.
func join(blocks []*block) *block {
	out := &block{columns: map[column][]cell{}}
	vms := map[uint64]identity{}
	var mentions uint32
	for _, b := range blocks {
		out.origin = b.origin
		out.times = append(out.times, b.times...)
		for _, vm := range b.vms {
			mentions++
			vm.seen = mentions
			vms[vm.id] = vm
		}
	}
	out.vms = slices.SortedFunc(maps.Values(vms), bySeen)
	row := 0
	for _, b := range blocks {
		for c, cells := range b.columns {
			if out.columns[c] == nil {
				out.columns[c] = make([]cell, len(out.times))
			}
			copy(out.columns[c][row:], cells)
		}
		row += len(b.times)
	}
	return out
}

// values returns the intervals from row skip on, with VMs under the given names.
func (b *block) values(names vmNames, skip int) series.Block {
	out := series.Block{Columns: make(map[series.Name][]float64, len(b.columns)), Simulated: b.origin != ""}
	for _, t := range b.times[skip:] {
		out.Times = append(out.Times, time.UnixMilli(t))
	}
	for c, cells := range b.columns {
		values := make([]float64, out.Len())
		for row, cell := range cells[skip:] {
			values[row] = cell.value()
		}
		out.Columns[names.series(c)] = values
	}
	return out
}

// batch gathers samples that will become one block. It keeps them by row, so
// that adding one writes to one stretch of memory however many series it has.
type batch struct {
	times  []int64
	places map[series.Name]int // in a row
	rows   [][]cell            // each ends with the last series known by then
	vms    []series.VM         // of the latest sample
}

func (b *batch) add(s series.Sample) {
	if b.places == nil {
		b.places = make(map[series.Name]int, len(s.Values))
	}
	row := make([]cell, len(b.places), max(len(b.places), len(s.Values)))
	for name, v := range s.Values {
		place, known := b.places[name]
		if !known {
			place, b.places[name], row = len(row), len(row), append(row, missing)
		}
		row[place] = quantize(v)
	}
	b.times, b.rows, b.vms = append(b.times, s.Time.UnixMilli()), append(b.rows, row), s.VMs
}

// columns returns the cells of each series, by its place.
func (b *batch) columns() [][]cell {
	columns := make([][]cell, len(b.places))
	for place := range columns {
		columns[place] = make([]cell, len(b.rows))
		for i, row := range b.rows {
			if place < len(row) {
				columns[place][i] = row[place]
			}
		}
	}
	return columns
}
