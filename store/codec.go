package store

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/compress/zstd"
)

// maxSection bounds what a damaged or forged record can make us allocate.
const maxSection = 1 << 28

var errShort = fmt.Errorf("%w: a record ends early", ErrDamaged)

// codec compresses the sections that a record is made of. Each is a length and
// a zstd frame. It is safe for concurrent use.
type codec struct {
	encoder *zstd.Encoder
	decoder *zstd.Decoder
}

func newCodec() (codec, error) {
	encoder, errEncoder := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<17),
		zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithAllLitEntropyCompression(true), zstd.WithZeroFrames(false), zstd.WithLowerEncoderMem(true))
	decoder, errDecoder := zstd.NewReader(nil, zstd.WithDecoderConcurrency(2), zstd.WithDecoderMaxMemory(maxSection))
	return codec{encoder, decoder}, errors.Join(errEncoder, errDecoder)
}

// pack appends sections to a record.
func (c codec) pack(record []byte, sections ...[]byte) []byte {
	for _, section := range sections {
		start := len(record)
		record = c.encoder.EncodeAll(section, record)
		record = slices.Insert(record, start, binary.AppendUvarint(nil, uint64(len(record)-start))...)
	}
	return record
}

// source is a record on disk or in memory. Size may overstate its length.
type source interface {
	io.ReaderAt
	Size() int64
}

// sections reads a record from any of its sections on. After the first error, every section is empty.
type sections struct {
	codec  codec
	source source
	offset int64
	frame  []byte
	err    error
}

// skip moves past a section, and returns the length of its frame.
func (s *sections) skip() int64 {
	if s.err != nil {
		return 0
	}
	s.frame = slices.Grow(s.frame[:0], binary.MaxVarintLen64)[:binary.MaxVarintLen64]
	n, err := s.source.ReadAt(s.frame, s.offset)
	length, n := binary.Uvarint(s.frame[:n])
	if n <= 0 || length > uint64(s.source.Size()) {
		s.fail(cmp.Or(err, errShort))
		return 0
	}
	s.offset += int64(n) + int64(length)
	return int64(length)
}

// next returns a section's content, in the memory of buffer if it fits.
func (s *sections) next(buffer []byte) []byte {
	length := s.skip()
	if length == 0 {
		return buffer[:0]
	}
	s.frame = slices.Grow(s.frame[:0], int(length))[:length]
	_, err := s.source.ReadAt(s.frame, s.offset-length)
	if err == nil {
		buffer, err = s.codec.decoder.DecodeAll(s.frame, buffer[:0])
	}
	if err != nil {
		s.fail(err)
		return nil
	}
	return buffer
}

// fail records the first error, if err is one.
func (s *sections) fail(err error) {
	switch {
	case s.err != nil || err == nil:
	case errors.Is(err, ErrDamaged):
		s.err = err
	default:
		s.err = fmt.Errorf("%w: %w", ErrDamaged, err)
	}
}

func appendString(out []byte, s string) []byte {
	return append(binary.AppendUvarint(out, uint64(len(s))), s...)
}

func unzigzag(u uint64) int64 { return int64(u>>1) ^ -int64(u&1) }

// scanner reads the varints and strings of a section. After its first error it returns zero values.
type scanner struct {
	data string
	err  error
}

func (s *scanner) more() bool { return s.err == nil && len(s.data) > 0 }

func (s *scanner) number() uint64 {
	v, n := binary.Uvarint([]byte(s.data[:min(len(s.data), binary.MaxVarintLen64)]))
	if s.err != nil || n <= 0 {
		s.err = errShort
		return 0
	}
	s.data = s.data[n:]
	return v
}

// field returns a string that shares the section's memory.
func (s *scanner) field() string {
	n := s.number()
	if n > uint64(len(s.data)) {
		s.err = errShort
		return ""
	}
	field := s.data[:n]
	s.data = s.data[n:]
	return field
}
