package store

import (
	"cmp"
	"time"

	"qosd/series"
)

// blockReader goes through a block's columns in order, and decompresses only
// what is asked for. After an error, which is in err, it finds no more columns.
type blockReader struct {
	sections
	head
	column column // the present one,
	valid  bool   // if there is one

	body  int64   // where the groups begin
	index scanner // the offset and first column of each group that is still to come

	names    scanner // the present group's names that are still to come
	number   int     // of the present column within the group
	unpacked bool    // whether the group's cells have been decompressed
	decoded  int     // how many of its tags have had their bytes taken off the planes
	tags     []byte
	planes   [planeCount][]byte
	taken    [planeCount]int
	texts    *textBuffer
	width    int // of the last block whose values were read
}

// onlyGroup is the index of a block that has none: one group, at offset 0, before every column.
const onlyGroup = "\x00\x00\x00"

// open begins a block, and keeps the memory that the last one needed.
func (r *blockReader) open(c codec, record source) {
	if r.texts == nil {
		r.texts = &textBuffer{}
	}
	r.sections = sections{codec: c, source: record, frame: r.frame}
	r.valid, r.names, r.index = false, scanner{}, scanner{data: onlyGroup}
	indexed := r.skip() == 0
	if !indexed {
		r.offset = 0
	}
	if r.head = r.sections.head(); indexed {
		r.index.data = r.text()
	}
	r.body = r.offset
}

// textBuffer turns sections into strings. Blocks that are joined mostly have the
// same names, so their readers share one buffer, and with it one copy of the names.
type textBuffer struct {
	bytes []byte
	last  string
}

func (r *blockReader) text() string {
	t := r.texts
	if t.bytes = r.sections.next(t.bytes); string(t.bytes) != t.last {
		t.last = string(t.bytes)
	}
	return t.last
}

func (r *blockReader) enter(offset uint64) {
	r.offset = r.body + int64(min(offset, maxSection<<8))
	r.names, r.number, r.unpacked = scanner{data: r.text()}, -1, false
}

// next moves to the next column, and reports whether there is one.
func (r *blockReader) next() bool {
	for r.err == nil && !r.names.more() && r.index.more() {
		offset, _, _ := r.index.number(), r.index.number(), r.index.field()
		r.enter(offset)
	}
	if r.valid = r.names.more(); r.valid {
		r.column = column{r.names.number(), r.names.field()}
		r.number++
	}
	r.fail(cmp.Or(r.names.err, r.index.err))
	r.valid = r.valid && r.err == nil
	return r.valid
}

// seek moves on to the first column that is not before c, and reports whether there is one.
func (r *blockReader) seek(c column) bool {
	if r.valid && r.column.compare(c) >= 0 {
		return true
	}
	for ahead, before := r.index, r.index; ahead.more(); before = ahead {
		ahead.number()
		if (column{ahead.number(), ahead.field()}).compare(c) > 0 {
			break
		}
		r.index, r.names = before, scanner{}
	}
	for r.next() && r.column.compare(c) < 0 { //nolint:revive // the condition does the work
	}
	return r.valid
}

// decode reads the present column, once, into a cell for each time.
func (r *blockReader) decode(cells []cell) {
	if !r.unpacked {
		r.tags = r.sections.next(r.tags)
		for i := range r.planes {
			r.planes[i] = append(r.sections.next(r.planes[i]), 0) // to be read, but never taken
		}
		r.unpacked, r.decoded, r.taken = true, 0, [planeCount]int{}
	}
	start := r.number * len(cells)
	if start+len(cells) > len(r.tags) {
		r.fail(errShort)
		return
	}
	if start > r.decoded {
		r.passOver(r.tags[r.decoded:start])
	}
	r.decoded = start + len(cells)
	if !r.readCells(r.tags[start:r.decoded], cells) {
		r.fail(errShort)
	}
}

// readCells reports whether the planes had the bytes. Most differences take two at
// most, and how many is unpredictable, so those are read without a branch.
func (r *blockReader) readCells(tags []byte, cells []cell) bool {
	var previous [kinds]int64
	low, high, inLow, inHigh := r.planes[0], r.planes[1], uint(r.taken[0]), uint(r.taken[1])
	for row, tag := range tags {
		if inLow >= uint(len(low)) || inHigh >= uint(len(high)) {
			return false
		}
		size := uint(tag >> 2)
		hasLow, hasHigh := (size+63)>>6, (size+62)>>6
		zigzag := uint64(uint(low[inLow])*hasLow | uint(high[inHigh])*hasHigh<<8)
		inLow, inHigh = inLow+hasLow, inHigh+hasHigh
		for i := uint(2); i < size; i++ {
			if i >= planeCount || r.taken[i]+1 >= len(r.planes[i]) {
				return false
			}
			zigzag |= uint64(r.planes[i][r.taken[i]]) << (8 * i)
			r.taken[i]++
		}
		previous[tag&3] += unzigzag(zigzag)
		cells[row] = newCell(int(tag&3), previous[tag&3])
	}
	r.taken[0], r.taken[1] = int(inLow), int(inHigh)
	return inLow < uint(len(low)) && inHigh < uint(len(high))
}

// passOver takes the bytes of some cells off the planes.
func (r *blockReader) passOver(tags []byte) {
	var ofSize [64]int
	for _, tag := range tags {
		ofSize[tag>>2]++
	}
	for i, longer := planeCount-1, 0; i >= 0; i-- {
		longer += ofSize[i+1]
		r.taken[i] += longer
	}
}

// values returns some rows of every series, with VMs under the given names.
func (r *blockReader) values(names vmNames, rows []int) (series.Block, error) {
	out := series.Block{Columns: make(map[series.Name][]float64, r.width), Simulated: r.origin != ""}
	out.Times = make([]time.Time, 0, len(rows))
	for _, row := range rows {
		out.Times = append(out.Times, time.UnixMilli(r.times[row]))
	}
	for cells := make([]cell, len(r.times)); r.next(); {
		r.decode(cells)
		values := make([]float64, len(rows))
		for i, row := range rows {
			values[i] = cells[row].value()
		}
		out.Columns[names.series(r.column)] = values
	}
	r.width = len(out.Columns)
	return out, r.err
}

// verify reads the rest of the block, and returns what is wrong with it.
func (r *blockReader) verify() error {
	for cells := make([]cell, len(r.times)); r.next(); {
		r.decode(cells)
	}
	return r.err
}
