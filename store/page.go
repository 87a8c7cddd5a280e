package store

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/fnv"
	"os"
	"strconv"
)

// bbolt trusts its file: damage makes it panic, overflow its stack or loop for
// ever. So before bbolt sees a file, and to salvage one, we read the pages
// ourselves. This is their layout in version 2 of bbolt's format, in the
// machine's byte order.
const (
	pageHeaderSize   = 16 // id u64, flags u16, count u16, overflow u32
	elementSize      = 16 // leaf: flags, position, key size, value size; branch: position, key size, child u64
	bucketHeaderSize = 16 // root page u64, or 0 if a leaf page follows inline; sequence u64

	branchPage   = 0x01
	leafPage     = 0x02
	metaPage     = 0x04
	freelistPage = 0x10

	boltMagic = 0xED0CDAED
)

// page is at least a page header.
type page []byte

func u32(b []byte, at int) int    { return int(binary.NativeEndian.Uint32(b[at:])) }
func u64(b []byte, at int) uint64 { return binary.NativeEndian.Uint64(b[at:]) }

func (p page) id() uint64    { return u64(p, 0) }
func (p page) flags() int    { return int(binary.NativeEndian.Uint16(p[8:])) }
func (p page) count() int    { return int(binary.NativeEndian.Uint16(p[10:])) }
func (p page) overflow() int { return u32(p, 12) }

// element is an entry of a leaf or a branch.
type element struct {
	key, value []byte
	isBucket   bool
	child      uint64
}

// elements returns the entries that lie within the page, and whether they are
// all that it has.
func (p page) elements() (found []element, sound bool) {
	if p.flags() != leafPage && p.flags() != branchPage {
		return nil, false
	}
	end := pageHeaderSize + p.count()*elementSize
	sound = p.count() > 0 || len(p) == pageHeaderSize // only a new bucket is empty, and it is inline
	for at := pageHeaderSize; at < end && at+elementSize <= len(p); at += elementSize {
		var e element
		start, keyLen, valueLen := at+u32(p, at), u32(p, at+4), 0
		if p.flags() == leafPage {
			start, keyLen, valueLen = at+u32(p, at+4), u32(p, at+8), u32(p, at+12)
			e.isBucket = u32(p, at)&1 != 0
		} else {
			e.child = u64(p, at+8)
		}
		if at == pageHeaderSize && start != end {
			sound = false // the keys follow the elements at once, so the count is wrong
		}
		if start+keyLen+valueLen <= len(p) {
			e.key, e.value = p[start:][:keyLen], p[start+keyLen:][:valueLen]
			found = append(found, e)
		}
	}
	return found, sound && len(found) == p.count()
}

// inline returns the leaf that a small bucket holds in its own value, or nil.
func (e element) inline() page {
	if !e.isBucket || len(e.value) < bucketHeaderSize+pageHeaderSize || u64(e.value, 0) != 0 {
		return nil
	}
	return e.value[bucketHeaderSize:]
}

// refuseNewer fails if the element is the bucket of a later format.
func (e element) refuseNewer() error {
	digits, ours := bytes.CutPrefix(e.key, []byte(bucketPrefix))
	if format, _ := strconv.Atoi(string(digits)); ours && format > Format {
		return fmt.Errorf("%w (format %d; this one reads up to %d): upgrade qosd or choose another directory", ErrNewer, format, Format)
	}
	return nil
}

// meta is where a transaction left the file.
type meta struct{ root, freelist, pages, txid uint64 }

func (p page) meta() (m meta, sound bool) {
	body := p[pageHeaderSize:]
	sum := fnv.New64a()
	sum.Write(body[:56])
	return meta{u64(body, 16), u64(body, 32), u64(body, 40), u64(body, 48)},
		p.flags() == metaPage && u32(body, 0) == boltMagic && u32(body, 8) == pageSize && u64(body, 56) == sum.Sum64()
}

// pageFile reads pages without mapping them.
type pageFile struct {
	*os.File
	pages uint64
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
	return pageFile{f, uint64(info.Size()) / pageSize}, nil
}

// read returns n pages as one.
func (f pageFile) read(id uint64, n int) (page, error) {
	if id >= f.pages || uint64(n) > f.pages-id {
		return nil, damagedAt(id, "lies past the end of the file")
	}
	p := make(page, n*pageSize)
	if _, err := f.ReadAt(p, int64(id)*pageSize); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return p, nil
}
