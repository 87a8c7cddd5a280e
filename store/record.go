package store

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"net"

	bolt "go.etcd.io/bbolt"
)

// A record is stored in chunks, four of which fill a page. So bbolt never needs
// adjacent free pages, every freed page is used again, and each page can be
// checked and salvaged without the tree above it.
const (
	pageSize  = 4096
	keySize   = 13 // kind, first, last, chunk number
	chunkSize = (pageSize-pageHeaderSize)/4 - elementSize - keySize - crc32.Size
)

// The kinds of record.
const (
	stateKind    = 'a'
	answersKind  = 'e'
	historyKind  = 'h'
	incidentKind = 'i'
)

// key identifies a record. Blocks are numbered by their intervals in the order
// of recording, not by time, so that no clock can make one replace another.
// For model state and incidents, both numbers count the saves.
type key struct {
	kind        byte
	first, last uint32
}

// keyAfter returns the key of a record that follows the one that ends with a number.
func keyAfter(kind byte, last uint32, rows int) key { return key{kind, last + 1, last + uint32(rows)} }

func (k key) chunk(n int) []byte {
	name := append(make([]byte, 0, keySize), k.kind)
	return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(name, k.first), k.last), uint32(n))
}

func parseKey(b []byte) (k key, chunk int) {
	return key{b[0], binary.BigEndian.Uint32(b[1:]), binary.BigEndian.Uint32(b[5:])}, int(binary.BigEndian.Uint32(b[9:]))
}

func checksum(key, data []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE(key), crc32.IEEETable, data)
}

// openChunk returns the data of a chunk if its checksum is right.
func openChunk(key, value []byte) (data []byte, ok bool) {
	if len(key) != keySize || len(value) < crc32.Size {
		return nil, false
	}
	data = value[crc32.Size:]
	return data, binary.BigEndian.Uint32(value) == checksum(key, data)
}

// entry is what stays in memory of a record.
type entry struct {
	key
	chunks int
	head   // of a block or an incident

	id   string // of an incident,
	open bool   // and whether it still lasts
}

// size returns the bytes of full pages that the record takes, at most.
func (e entry) size() int64 { return int64(e.chunks) * pageSize / 4 }

// records is the store's bucket within one transaction.
type records struct {
	bucket *bolt.Bucket
	codec  codec
	mapped int // about how many bytes reading has added to the resident size
}

// The kernel maps the neighbours of each page that is read.
const mappedAround, maxMapped = 128 << 10, 4 << 20

func (r *records) touch(bytes int) {
	if r.mapped += bytes; r.mapped > maxMapped {
		r.release()
		r.mapped = 0
	}
}

func (r *records) put(k key, data []byte) (entry, error) {
	e := entry{key: k}
	err := r.putChunks(&e, &net.Buffers{data}, math.MaxInt)
	return e, err
}

// putChunks adds up to so many chunks to a record. It takes them off the data, which lets go of each piece that is used up.
func (r *records) putChunks(e *entry, data *net.Buffers, chunks int) error {
	for range chunks {
		name, value := e.chunk(e.chunks), make([]byte, crc32.Size+chunkSize)
		length, _ := data.Read(value[crc32.Size:]) // which fails only at the end
		if length == 0 {
			break
		}
		value = value[:crc32.Size+length]
		binary.BigEndian.PutUint32(value, checksum(name, value[crc32.Size:]))
		if err := r.bucket.Put(name, value); err != nil {
			return err
		}
		e.chunks++
	}
	return nil
}

func (r *records) delete(entries ...entry) error {
	for _, e := range entries {
		for n := range e.chunks {
			if err := r.bucket.Delete(e.chunk(n)); err != nil {
				return err
			}
		}
		r.touch(int(e.size()))
	}
	return nil
}

// list returns the records of one kind in order, without their heads.
func (r *records) list(kind byte) []entry {
	var entries []entry
	cursor := r.bucket.Cursor()
	for name, _ := cursor.Seek([]byte{kind}); len(name) == keySize && name[0] == kind; {
		k, _ := parseKey(name)
		last, _ := cursor.Last()
		if name, _ = cursor.Seek(k.chunk(math.MaxInt32)); name != nil {
			last, _ = cursor.Prev()
		}
		_, n := parseKey(last)
		entries = append(entries, entry{key: k, chunks: n + 1})
		r.touch(mappedAround)
	}
	return entries
}

// get returns a copy of a record.
func (r *records) get(e entry) ([]byte, error) {
	record := r.source(e)
	data := make([]byte, record.Size())
	n, err := record.ReadAt(data, 0)
	if err != nil && err != io.EOF { //nolint:errorlint // as io.ReaderAt returns it
		return nil, err
	}
	return data[:n], nil
}

func (r *records) sections(e entry) *sections { return &sections{codec: r.codec, source: r.source(e)} }

// open has a reader begin a block.
func (r *records) open(reader *blockReader, e entry) *blockReader {
	reader.open(r.codec, r.source(e))
	return reader
}

func (r *records) source(e entry) source {
	r.touch(mappedAround)
	return &storedRecord{r, r.bucket.Cursor(), e.key, e.chunks}
}

// storedRecord reads a record in place, and checks each chunk that it touches.
type storedRecord struct {
	records *records
	cursor  *bolt.Cursor
	key     key
	chunks  int
}

func (s *storedRecord) Size() int64 { return int64(s.chunks) * chunkSize }

func (s *storedRecord) ReadAt(p []byte, offset int64) (n int, err error) {
	first := s.key.chunk(int(offset / chunkSize))
	skip := int(offset % chunkSize)
	for name, value := s.cursor.Seek(first); bytes.HasPrefix(name, first[:keySize-4]); name, value = s.cursor.Next() {
		data, ok := openChunk(name, value)
		if !ok {
			return n, fmt.Errorf("%w: wrong checksum in chunk %x", ErrDamaged, name)
		}
		copied := copy(p[n:], data[min(skip, len(data)):])
		s.records.touch(copied)
		if n, skip = n+copied, 0; n == len(p) {
			return n, nil
		}
	}
	return n, io.EOF
}
