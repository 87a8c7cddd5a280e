package store

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"slices"
	"time"
)

// Salvage tells what Open did about a damaged file.
type Salvage struct {
	Cause     error
	MovedTo   string // the damaged file, unchanged
	Intervals int    // recovered from it
}

// Salvaged returns nil unless Open found the file damaged.
func (s *Store) Salvaged() *Salvage { return s.salvage }

// salvageFile builds a new store from every whole record on any page of the old
// one, following no pointer from page to page.
func (s *Store) salvageFile(cause error) error {
	file, err := openPages(s.Path())
	if err != nil {
		return err
	}
	defer file.Close()
	remains, err := findRemains(file)
	if err != nil {
		return err
	}
	s.salvage = &Salvage{Cause: cause, MovedTo: s.Path() + ".damaged-" + time.Now().UTC().Format("20060102T150405.000000Z")}
	// The old file keeps its name until the new one is on disk, so that a start
	// that is killed meanwhile is followed by another salvage.
	errBuild := s.build(func(put putFunc) error { return remains.copyTo(put, s.codec) })
	if errBuild != nil && !isFull(errBuild) {
		return errBuild
	}
	if err := os.Rename(s.Path(), s.salvage.MovedTo); err != nil {
		return err
	}
	if errBuild != nil {
		// The daemon starts empty. Putting the file back later has it salvaged again.
		s.salvage.Cause = errors.Join(cause, errBuild)
		return nil
	}
	err = s.install()
	s.salvage.Intervals = rows(s.blocks)
	return err
}

// remains knows on which page each sound chunk of a damaged file lies.
type remains struct {
	file   pageFile
	chunks map[key]map[int]uint64
}

func findRemains(file pageFile) (remains, error) {
	r := remains{file, map[key]map[int]uint64{}}
	for id := range file.pages {
		for _, e := range r.elements(id) {
			if err := e.refuseNewer(); err != nil {
				return r, err
			}
			if _, ok := openChunk(e.key, e.value); ok {
				k, n := parseKey(e.key)
				if r.chunks[k] == nil {
					r.chunks[k] = map[int]uint64{}
				}
				r.chunks[k][n] = id
			}
		}
	}
	return r, nil
}

// elements returns whatever can be read of a page.
func (r remains) elements(id uint64) []element {
	p, err := r.file.read(id, 1)
	if err != nil {
		return nil
	}
	elements, _ := p.elements()
	if len(elements) == 1 && elements[0].inline() != nil {
		inner, _ := elements[0].inline().elements()
		return append(elements, inner...)
	}
	return elements
}

// record joins the chunks of a record up to the first that is lost.
func (r remains) record(k key) []byte {
	var record []byte
	for n := 0; ; n++ {
		id, found := r.chunks[k][n]
		if !found {
			return record
		}
		for _, e := range r.elements(id) {
			if string(e.key) == string(k.chunk(n)) {
				data, _ := openChunk(e.key, e.value)
				record = append(record, data...)
			}
		}
	}
}

// copyTo passes on the latest whole state and every whole block. Free pages
// still hold small blocks that were joined since; one of these counts only if
// the block that replaced it is lost.
func (r remains) copyTo(put putFunc, c codec) error {
	keys := slices.SortedFunc(maps.Keys(r.chunks), func(a, b key) int {
		if a.kind == stateKind && b.kind == stateKind {
			return cmp.Compare(b.first, a.first)
		}
		return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.first, b.first), cmp.Compare(b.last, a.last))
	})
	haveState, covered := false, uint32(0)
	for _, k := range keys {
		var data []byte
		switch {
		case k.kind == stateKind && !haveState:
			data = r.record(k)
			if _, err := c.decodeState(data); err != nil {
				continue
			}
			haveState = true
		case k.kind == historyKind && k.first > covered:
			data = r.record(k)
			if _, err := c.decode(data); err != nil {
				continue
			}
			covered = k.last
		default:
			continue
		}
		if err := put(k, data); err != nil {
			return err
		}
	}
	return nil
}
