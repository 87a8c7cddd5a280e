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

// samples yields the intervals from row skip on, with VMs under the given names.
func (b *block) samples(names vmNames, skip int, yield func(series.Sample) error) error {
	labels := make([]series.Name, 0, len(b.columns))
	columns := make([][]cell, 0, len(b.columns))
	for c, cells := range b.columns {
		labels, columns = append(labels, names.series(c)), append(columns, cells)
	}
	for row := skip; row < len(b.times); row++ {
		s := series.Sample{
			Time:      time.UnixMilli(b.times[row]),
			Values:    make(map[series.Name]float64, len(columns)),
			Simulated: b.origin != "",
		}
		for i, cells := range columns {
			if cells[row] != missing {
				s.Values[labels[i]] = cells[row].value()
			}
		}
		if err := yield(s); err != nil {
			return err
		}
	}
	return nil
}

// batch gathers samples that will become one block.
type batch struct {
	capacity int
	times    []int64
	columns  map[series.Name][]cell
	vms      []series.VM // of the latest sample
}

func newBatch(capacity int) *batch {
	return &batch{capacity: capacity, columns: map[series.Name][]cell{}}
}

func (b *batch) add(s series.Sample) {
	for name, v := range s.Values {
		cells := b.columns[name]
		if cells == nil {
			cells = make([]cell, b.capacity)
			b.columns[name] = cells
		}
		cells[len(b.times)] = quantize(v)
	}
	b.times, b.vms = append(b.times, s.Time.UnixMilli()), s.VMs
}
