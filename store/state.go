package store

import (
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"time"
)

// State is what the models had learned at some point of the history.
type State struct {
	Through time.Time         // the latest interval that they had seen
	Parts   map[string][]byte // by name; format 1 saved one part, whose name is empty
}

// SaveState replaces the stored model state. After an error the old one remains.
func (s *Store) SaveState(state State) error {
	names := slices.Sorted(maps.Keys(state.Parts))
	header := binary.AppendVarint(nil, state.Through.UnixMilli())
	if len(names) == 0 {
		names = []string{""}
	}
	for _, name := range names {
		header = appendString(header, name)
	}
	// The last one's size is a good guess, and growing a large slice needs room for two.
	data := s.codec.pack(make([]byte, 0, s.contents.Load().state.size()*9/8), header)
	for _, name := range names {
		data = s.codec.pack(data, state.Parts[name])
	}
	s.writing.Lock()
	defer s.writing.Unlock()
	old, bytes := s.contents.Load().state, entry{chunks: chunksFor(data)}.size()
	if limit := s.limits.Load().MaxBytes; bytes > limit/4 {
		return fmt.Errorf("saving the models: their %d bytes are over a quarter of the size cap of %d", bytes, limit)
	}
	// History makes way first, in a transaction of its own, so that its pages are free.
	err := s.prune(max(old.size(), bytes))
	if err == nil {
		err = s.update(func(r *records, c *contents) (err error) {
			if err := r.delete(old); err != nil {
				return err
			}
			c.state, err = r.put(keyAfter(stateKind, old.last, 1), data)
			return err
		})
	}
	if err != nil {
		return fmt.Errorf("saving the models: %w", err)
	}
	return nil
}

// State returns the latest saved model state, which is zero if there is none.
func (s *Store) State() (state State, err error) {
	err = s.view(func(r *records, c *contents) error {
		if c.state.chunks == 0 {
			return nil
		}
		record := r.sections(c.state)
		state = record.state()
		return record.err
	})
	return state, err
}

func (s *sections) state() State {
	header := scanner{data: string(s.next(nil))}
	state := State{time.UnixMilli(unzigzag(header.number())), map[string][]byte{}}
	if !header.more() {
		state.Parts[""] = s.next(nil)
	}
	for header.more() && s.err == nil {
		state.Parts[header.field()] = s.next(nil)
	}
	s.fail(header.err)
	return state
}
