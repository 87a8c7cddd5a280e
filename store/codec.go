package store

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"math/bits"
	"slices"

	"github.com/klauspost/compress/zstd"
)

// A block is a row of sections, each a length and a zstd frame: the head, the
// columns, a tag for each cell, and eight planes. A tag holds the cell's kind
// and how many bytes its difference from the column's previous cell of that kind
// takes; plane i holds the i-th of those bytes. Keeping like bytes together is
// what lets a general compressor come close to the values' entropy.
const planeCount = 8

// maxSection bounds what a damaged or forged record can make us allocate.
const maxSection = 1 << 28

var errShort = fmt.Errorf("%w: a record ends early", ErrDamaged)

// codec turns records into bytes and back. It is safe for concurrent use.
type codec struct {
	encoder *zstd.Encoder
	decoder *zstd.Decoder
}

func newCodec() (codec, error) {
	encoder, errEncoder := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<17),
		zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithAllLitEntropyCompression(true), zstd.WithZeroFrames(false))
	decoder, errDecoder := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxSection))
	return codec{encoder, decoder}, errors.Join(errEncoder, errDecoder)
}

func (c codec) pack(sections ...[]byte) []byte {
	var out, frame []byte
	for _, section := range sections {
		frame = c.encoder.EncodeAll(section, frame[:0])
		out = append(binary.AppendUvarint(out, uint64(len(frame))), frame...)
	}
	return out
}

// unpack reads the next section of a record. A failure shows in both scanners.
func (c codec) unpack(record *scanner) *scanner {
	section, err := c.decoder.DecodeAll(record.field(), nil)
	if err != nil && record.err == nil {
		record.err = fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return &scanner{data: section, err: record.err}
}

func (c codec) encode(b *block) []byte {
	columns := slices.SortedFunc(maps.Keys(b.columns), func(a, b column) int {
		return cmp.Or(cmp.Compare(a.vm, b.vm), cmp.Compare(a.rest, b.rest))
	})
	var names []byte
	var planes [planeCount][]byte
	tags := make([]byte, 0, len(columns)*len(b.times))
	for _, col := range columns {
		names = appendString(binary.AppendUvarint(names, col.vm), col.rest)
		var previous [kinds]int64
		for _, cell := range b.columns[col] {
			delta := cell.code() - previous[cell.kind()]
			previous[cell.kind()] = cell.code()
			zigzag := uint64(delta<<1 ^ delta>>63)
			size := (bits.Len64(zigzag) + 7) / 8
			tags = append(tags, byte(size<<2|cell.kind()))
			for i := range size {
				planes[i] = append(planes[i], byte(zigzag>>(8*i)))
			}
		}
	}
	return c.pack(append([][]byte{encodeHead(b.head), names, tags}, planes[:]...)...)
}

func encodeHead(h head) []byte {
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

func appendString(out []byte, s string) []byte {
	return append(binary.AppendUvarint(out, uint64(len(s))), s...)
}

func (c codec) decodeHead(record *scanner) (head, error) {
	in := c.unpack(record)
	h := head{origin: string(in.field())}
	var t int64
	for rows := in.number(); rows > 0 && in.err == nil; rows-- {
		t += unzigzag(in.number())
		h.times = append(h.times, t)
	}
	for in.more() {
		h.vms = append(h.vms, identity{id: in.number(), uuid: string(in.field()), name: string(in.field())})
	}
	if len(h.times) == 0 {
		return h, cmp.Or(in.err, errShort)
	}
	return h, in.err
}

// decodeColumns reads the first two sections, which name what a block holds.
func (c codec) decodeColumns(record *scanner) (head, []column, error) {
	h, err := c.decodeHead(record)
	var columns []column
	in := c.unpack(record)
	for in.more() {
		columns = append(columns, column{in.number(), string(in.field())})
	}
	return h, columns, cmp.Or(err, in.err)
}

func (c codec) decode(data []byte) (*block, error) {
	record := &scanner{data: data}
	h, columns, err := c.decodeColumns(record)
	tags := c.unpack(record).data
	var planes [planeCount][]byte
	for i := range planes {
		planes[i] = c.unpack(record).data
	}
	if err := cmp.Or(err, record.err); err != nil {
		return nil, err
	}
	rows := len(h.times)
	if len(tags) != rows*len(columns) {
		return nil, errShort
	}
	b := &block{h, make(map[column][]cell, len(columns))}
	for i, col := range columns {
		if b.columns[col], err = decodeCells(tags[i*rows:][:rows], &planes); err != nil {
			return nil, err
		}
	}
	return b, nil
}

// decodeCells reads one column, taking its bytes off the planes.
func decodeCells(tags []byte, planes *[planeCount][]byte) ([]cell, error) {
	cells := make([]cell, len(tags))
	var previous [kinds]int64
	for row, tag := range tags {
		var zigzag uint64
		for i := range int(tag >> 2) {
			if i >= planeCount || len(planes[i]) == 0 {
				return nil, errShort
			}
			zigzag |= uint64(planes[i][0]) << (8 * i)
			planes[i] = planes[i][1:]
		}
		kind := int(tag & 3)
		previous[kind] += unzigzag(zigzag)
		cells[row] = newCell(kind, previous[kind])
	}
	return cells, nil
}

func unzigzag(u uint64) int64 { return int64(u>>1) ^ -int64(u&1) }

// scanner reads varints and length-prefixed fields. After its first error it
// returns zero values.
type scanner struct {
	data []byte
	err  error
}

func (s *scanner) more() bool { return s.err == nil && len(s.data) > 0 }

func (s *scanner) number() uint64 {
	v, n := binary.Uvarint(s.data)
	if s.err != nil || n <= 0 {
		s.err = cmp.Or(s.err, errShort)
		return 0
	}
	s.data = s.data[n:]
	return v
}

func (s *scanner) field() []byte {
	n := s.number()
	if n > uint64(len(s.data)) {
		s.err = errShort
		return nil
	}
	field := s.data[:n]
	s.data = s.data[n:]
	return field
}
