package store

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"maps"
	"math/bits"
	"slices"
	"strings"
)

// A block is a run of intervals by column, and needs no other record to be read.
// Its columns are sorted and cut into groups, so that a chart reads only the
// group that it needs. A group has a section of names, one with a tag for each
// cell, and eight planes. A tag holds the cell's kind and how many bytes its
// difference from the column's previous cell of that kind takes; plane i holds
// the i-th of those bytes. Keeping like bytes together is what lets a general
// compressor come close to the values' entropy.
const (
	planeCount   = 8
	groupCells   = 1 << 14
	groupColumns = 1 << 11
)

// head describes a block without its values.
type head struct {
	origin string
	times  []int64    // Unix milliseconds, in the order of recording
	vms    []identity // of two with one name, the later has it
}

// shareVMs makes a head use another's list of VMs if the two are the same, as
// they mostly are. Every stored block's head stays in memory.
func (h *head) shareVMs(other head) {
	same := func(a, b identity) bool { return a.id == b.id && a.uuid == b.uuid && a.name == b.name }
	if h.origin == other.origin && slices.EqualFunc(h.vms, other.vms, same) {
		h.origin, h.vms = other.origin, other.vms
	}
}

func (h head) encode() []byte {
	out := binary.AppendUvarint(appendString(nil, h.origin), uint64(len(h.times)))
	var previous int64
	for _, t := range h.times {
		out, previous = binary.AppendVarint(out, t-previous), t
	}
	for _, vm := range h.vms {
		out = appendString(appendString(binary.AppendUvarint(out, vm.id), vm.uuid), vm.name)
	}
	return out
}

func (s *sections) head() head {
	in := scanner{data: string(s.next(nil))}
	h, rows := head{origin: in.field()}, in.number()
	h.times = make([]int64, min(rows, uint64(len(in.data))))
	var t int64
	for row := range h.times {
		t += unzigzag(in.number())
		h.times[row] = t
	}
	for in.more() {
		h.vms = append(h.vms, identity{id: in.number(), uuid: in.field(), name: in.field()})
	}
	if len(h.times) == 0 || uint64(len(h.times)) < rows {
		s.fail(errShort)
	}
	s.fail(in.err)
	return h
}

// column names a series in a way that survives the renaming of its VM.
type column struct {
	vm   uint64
	rest string // the name after its first part, with the slash
}

func (c column) compare(other column) int {
	if c.vm != other.vm {
		return cmp.Compare(c.vm, other.vm)
	}
	return strings.Compare(c.rest, other.rest)
}

// block is an encoded block with its head.
type block struct {
	head
	data []byte
}

// blockWriter encodes columns, which must come in order.
type blockWriter struct {
	codec       codec
	index, body []byte
	groups      int

	columns     int // of the group that is being filled, as are the next
	names, tags []byte
	planes      [planeCount][]byte
}

// newWriter returns a writer with room for the first group of about so many columns and rows.
func (c codec) newWriter(columns, rows int) *blockWriter {
	const usualName = 40 // bytes
	columns = min(columns, groupColumns, groupCells/rows+1)
	cells := func() []byte { return make([]byte, 0, columns*rows) }
	return &blockWriter{codec: c, names: make([]byte, 0, columns*usualName), tags: cells(), planes: [planeCount][]byte{cells(), cells()}}
}

// add writes the column whose name is that of c and a suffix.
func (w *blockWriter) add(c column, suffix string, cells ...cell) {
	if w.columns >= groupColumns || len(w.tags) >= groupCells {
		w.flush()
	}
	w.names = binary.AppendUvarint(binary.AppendUvarint(w.names, c.vm), uint64(len(c.rest)+len(suffix)))
	w.names = append(append(w.names, c.rest...), suffix...)
	if w.columns++; w.columns == 1 {
		w.index = append(binary.AppendUvarint(w.index, uint64(len(w.body))), w.names...)
	}
	var previous [kinds]int64
	for _, cell := range cells {
		delta := cell.code() - previous[cell.kind()]
		previous[cell.kind()] = cell.code()
		zigzag := uint64(delta<<1 ^ delta>>63)
		size := (bits.Len64(zigzag) + 7) / 8
		w.tags = append(w.tags, byte(size<<2|cell.kind()))
		for i := range size {
			w.planes[i] = append(w.planes[i], byte(zigzag>>(8*i)))
		}
	}
}

func (w *blockWriter) flush() {
	w.body = w.codec.pack(w.codec.pack(w.body, w.names, w.tags), w.planes[:]...)
	w.groups, w.columns, w.names, w.tags = w.groups+1, 0, w.names[:0], w.tags[:0]
	for i := range w.planes {
		w.planes[i] = w.planes[i][:0]
	}
}

// finish returns the block. One of several groups begins with an empty section, and has an index after its head.
func (w *blockWriter) finish(h head) block {
	if w.flush(); w.groups == 1 {
		return block{h, append(w.codec.pack(nil, h.encode()), w.body...)}
	}
	return block{h, append(w.codec.pack(nil, nil, h.encode(), w.index), w.body...)}
}

// join returns the intervals of several blocks as one. It holds one group of each at a time.
func (c codec) join(parts ...*blockReader) (block, error) {
	h := joinHeads(parts)
	w, cells := c.newWriter(groupColumns, max(1, len(h.times))), make([]cell, len(h.times))
	for _, p := range parts {
		p.texts = parts[0].texts
		p.next()
	}
	for {
		var least *blockReader
		for _, p := range parts {
			if p.err != nil {
				return block{}, p.err
			}
			if p.valid && (least == nil || p.column.compare(least.column) < 0) {
				least = p
			}
		}
		if least == nil {
			return w.finish(h), nil
		}
		name, rest := least.column, cells
		clear(cells)
		for _, p := range parts {
			if p.valid && p.column == name {
				p.decode(rest[:len(p.times)])
				p.next()
			}
			rest = rest[len(p.times):]
		}
		w.add(name, "", cells...)
	}
}

func joinHeads(parts []*blockReader) (h head) {
	vms := map[uint64]identity{}
	var mentions uint32
	for _, p := range parts {
		h.origin, h.times = p.origin, append(h.times, p.times...)
		for _, vm := range p.vms {
			mentions++
			vm.seen = mentions
			vms[vm.id] = vm
		}
	}
	h.vms = slices.SortedFunc(maps.Values(vms), byLastSeen)
	return h
}

func (c codec) reader(data []byte) *blockReader {
	r := &blockReader{}
	r.open(c, bytes.NewReader(data))
	return r
}
