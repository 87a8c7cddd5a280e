package store

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math"
	"slices"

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
	stateKind   = 'a'
	historyKind = 'h'
)

// key identifies a record. Blocks are numbered by their intervals in the order
// of recording, not by time, so that no clock can make one replace another.
// For model state, both numbers count the saves.
type key struct {
	kind        byte
	first, last uint32
}

// keyAfter returns the key of a block that follows an interval.
func keyAfter(interval uint32, rows int) key {
	return key{historyKind, interval + 1, interval + uint32(rows)}
}

func (k key) prefix() []byte {
	return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32([]byte{k.kind}, k.first), k.last)
}

func (k key) chunk(n int) []byte { return binary.BigEndian.AppendUint32(k.prefix(), uint32(n)) }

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

// records is the store's bucket within one transaction.
type records struct{ bucket *bolt.Bucket }

func (r records) put(k key, data []byte) error {
	n := 0
	for part := range slices.Chunk(data, chunkSize) {
		name := k.chunk(n)
		value := binary.BigEndian.AppendUint32(make([]byte, 0, crc32.Size+len(part)), checksum(name, part))
		if err := r.bucket.Put(name, append(value, part...)); err != nil {
			return err
		}
		n++
	}
	return nil
}

func (r records) delete(e entry) error {
	for n := range e.chunks {
		if err := r.bucket.Delete(e.chunk(n)); err != nil {
			return err
		}
	}
	return nil
}

// get returns a copy of a record.
func (r records) get(k key) ([]byte, error) { return r.getUntil(k, func([]byte) bool { return false }) }

// getSections returns enough of a record to hold its first sections.
func (r records) getSections(k key, sections int) (*scanner, error) {
	data, err := r.getUntil(k, func(data []byte) bool {
		in := scanner{data: data}
		for range sections {
			in.field()
		}
		return in.err == nil
	})
	return &scanner{data: data}, err
}

func (r records) getUntil(k key, enough func([]byte) bool) ([]byte, error) {
	defer r.release()
	var out bytes.Buffer // it doubles, where append would copy a large record five times over
	cursor, prefix := r.bucket.Cursor(), k.prefix()
	for name, value := cursor.Seek(prefix); bytes.HasPrefix(name, prefix) && !enough(out.Bytes()); name, value = cursor.Next() {
		data, ok := openChunk(name, value)
		if !ok {
			return nil, fmt.Errorf("%w: wrong checksum in record %x", ErrDamaged, prefix)
		}
		out.Write(data)
	}
	return out.Bytes(), nil
}

// entry is what stays in memory of a record.
type entry struct {
	key
	chunks int
	head   // of a block
}

func chunksFor(data []byte) int { return (len(data) + chunkSize - 1) / chunkSize }

// size returns the bytes of full pages that the record takes, at most.
func (e entry) size() int64 { return int64(e.chunks) * pageSize / 4 }

// list returns the records of one kind in order, without their heads.
func (r records) list(kind byte) []entry {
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
		r.release()
	}
	return entries
}

// history returns the blocks in order, with their heads.
func (r records) history(c codec) ([]entry, error) {
	entries := r.list(historyKind)
	for i := range entries {
		record, errGet := r.getSections(entries[i].key, 1)
		h, errDecode := c.decodeHead(record)
		if err := cmp.Or(errGet, errDecode); err != nil {
			return nil, err
		}
		entries[i].head = h
	}
	return entries, nil
}

func (r records) block(c codec, k key) (*block, error) {
	data, err := r.get(k)
	if err != nil {
		return nil, err
	}
	return c.decode(data)
}
