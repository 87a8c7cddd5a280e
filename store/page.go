package store

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"strconv"
)

// bbolt has no way to read the nodes of a file whose tree is broken, which
// checking and salvaging need. This is their layout in version 2 of its format,
// in the machine's byte order.
const (
	pageHeaderSize   = 16 // id u64, flags u16, count u16, overflow u32
	elementSize      = 16 // leaf: flags, position, key size, value size; branch: position, key size, child u64
	bucketHeaderSize = 16 // root page u64, or 0 if a leaf page follows inline; sequence u64

	branchPage = 0x01
	leafPage   = 0x02
)

func u16(b []byte, at int) int    { return int(binary.NativeEndian.Uint16(b[at:])) }
func u32(b []byte, at int) int    { return int(binary.NativeEndian.Uint32(b[at:])) }
func u64(b []byte, at int) uint64 { return binary.NativeEndian.Uint64(b[at:]) }

// element is an entry of a leaf or a branch.
type element struct {
	key, value []byte
	isBucket   bool
	child      uint64
}

// elementsOf returns the entries that lie within a node, with those of its inline buckets, and whether they are all that it has.
func elementsOf(p []byte) (found []element, sound bool) {
	if len(p) < pageHeaderSize {
		return nil, false
	}
	flags, end := u16(p, 8), pageHeaderSize+u16(p, 10)*elementSize
	if flags != leafPage && flags != branchPage {
		return nil, false
	}
	sound = end <= len(p) && (end > pageHeaderSize || len(p) == pageHeaderSize)
	for at := pageHeaderSize; at < end && at+elementSize <= len(p); at += elementSize {
		e := element{child: u64(p, at+8)}
		start, keyLen, valueLen := at+u32(p, at), u32(p, at+4), 0
		if flags == leafPage {
			e, start, keyLen, valueLen = element{isBucket: u32(p, at)&1 != 0}, at+u32(p, at+4), u32(p, at+8), u32(p, at+12)
		}
		// The keys follow the elements at once, which shows a wrong count.
		inside := start+keyLen+valueLen <= len(p)
		if sound = sound && inside && (at > pageHeaderSize || start == end); !inside {
			continue
		}
		e.key, e.value = p[start:][:keyLen], p[start+keyLen:][:valueLen]
		if found = append(found, e); e.isBucket && len(p) == pageSize && len(e.value) > bucketHeaderSize {
			inline, whole := elementsOf(e.value[bucketHeaderSize:])
			found, sound = append(found, inline...), sound && whole && u64(e.value, 0) == 0
		}
	}
	return found, sound
}

// format returns the format whose bucket the element is, or 0.
func (e element) format() (format int) {
	if digits, ours := bytes.CutPrefix(e.key, []byte(bucketPrefix)); ours && e.isBucket {
		format, _ = strconv.Atoi(string(digits))
	}
	return format
}

func (e element) refuseNewer() error {
	if format := e.format(); format > Format {
		return fmt.Errorf("%w (format %d; this one reads up to %d): upgrade qosd or choose another directory", ErrNewer, format, Format)
	}
	return nil
}

// pageFile reads pages without mapping them.
type pageFile struct {
	*os.File
	pages  int
	buffer []byte
}

func openPages(path string) (pageFile, error) {
	f, err := os.Open(path)
	if err != nil {
		return pageFile{}, err
	}
	info, err := f.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = fmt.Errorf("%s is not a file", path)
	}
	if err != nil {
		f.Close()
		return pageFile{}, err
	}
	return pageFile{f, int(info.Size() / pageSize), make([]byte, pageSize)}, nil
}

// elements returns whatever can be read of a page, which is valid until the next call.
func (f pageFile) elements(id int) (found []element, sound bool) {
	if _, err := f.ReadAt(f.buffer, int64(id)*pageSize); err != nil {
		return nil, false
	}
	return elementsOf(f.buffer)
}
