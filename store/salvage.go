package store

import (
	"bytes"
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
	chunks, err := findChunks(file)
	if err != nil {
		return err
	}
	s.salvage = &Salvage{Cause: cause, MovedTo: s.Path() + ".damaged-" + time.Now().UTC().Format("20060102T150405.000000Z")}
	// The old file keeps its name until the new one is on disk, so that a start
	// that is killed meanwhile is followed by another salvage.
	errBuild := s.build(func(put putFunc) error { return chunks.copyTo(put, s.codec) })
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
	s.salvage.Intervals = s.Stats().Intervals
	return err
}

// survivingChunks knows on which page each sound chunk of a damaged file lies.
type survivingChunks struct {
	file   pageFile
	chunks map[key]map[int]int
}

func findChunks(file pageFile) (survivingChunks, error) {
	r := survivingChunks{file, map[key]map[int]int{}}
	for id := range file.pages {
		elements, _ := file.elements(id)
		for _, e := range elements {
			if err := e.refuseNewer(); err != nil {
				return r, err
			}
			if _, ok := openChunk(e.key, e.value); ok {
				k, n := parseKey(e.key)
				if r.chunks[k] == nil {
					r.chunks[k] = map[int]int{}
				}
				r.chunks[k][n] = id
			}
		}
	}
	return r, nil
}

// record joins the chunks of a record up to the first that is lost.
func (r survivingChunks) record(k key) []byte {
	var record []byte
	for n := 0; ; n++ {
		id, found := r.chunks[k][n]
		if !found {
			return record
		}
		elements, _ := r.file.elements(id)
		for _, e := range elements {
			if string(e.key) == string(k.chunk(n)) {
				data, _ := openChunk(e.key, e.value)
				record = append(record, data...)
			}
		}
	}
}

// copyTo passes on every whole block, and the latest whole version of the state
// and of each incident. Free pages still hold small blocks that were joined
// since; one of these counts only if the block that replaced it is lost.
func (r survivingChunks) copyTo(put putFunc, c codec) error {
	keys := slices.SortedFunc(maps.Keys(r.chunks), func(a, b key) int { return cmp.Or(byKey(a, b), cmp.Compare(b.last, a.last)) })
	covered, latest := map[byte]uint32{}, map[string]key{}
	for _, k := range keys {
		if k.first <= covered[k.kind] {
			continue
		}
		data := r.record(k)
		record := &sections{codec: c, source: bytes.NewReader(data)}
		switch k.kind {
		case stateKind:
			if record.state(); record.err == nil {
				latest[""] = k
			}
		case incidentKind:
			if in := record.incident(); record.err == nil {
				latest["incident "+in.ID] = k
			}
		case historyKind, answersKind:
			if c.reader(data).verify() != nil {
				continue
			}
			if err := put(k, data); err != nil {
				return err
			}
			covered[k.kind] = k.last
		}
	}
	for _, k := range slices.SortedFunc(maps.Values(latest), byKey) {
		if err := put(k, r.record(k)); err != nil {
			return err
		}
	}
	return nil
}
