package store

import (
	"encoding/binary"
	"fmt"
	"slices"
	"time"
)

// State is what the models had learned at some point of the history.
type State struct {
	Through time.Time         // the latest interval that they had seen
	Parts   map[string][]byte // by name; format 1 saved one part, whose name is empty
}

// PackedState is a State that is compressed part by part, for SaveState. Making one does no I/O.
type PackedState struct {
	codec  codec
	header []byte
	parts  [][]byte
}

// PackState begins a state, to which at least one part must be added.
func (s *Store) PackState(through time.Time) *PackedState {
	return &PackedState{codec: s.codec, header: binary.AppendVarint(nil, through.UnixMilli())}
}

// Add compresses a part, and does not keep data.
func (p *PackedState) Add(name string, data []byte) {
	p.header = appendString(p.header, name)
	p.parts = append(p.parts, p.codec.pack(make([]byte, 0, len(data)*2/3), data))
}

// SaveState replaces the stored model state, and uses the packed one up. After an error the old one remains.
func (s *Store) SaveState(state *PackedState) error {
	pieces, length := slices.Insert(state.parts, 0, s.codec.pack(nil, state.header)), 0
	for _, piece := range pieces {
		length += len(piece)
	}
	state.parts = nil
	s.writing.Lock()
	defer s.writing.Unlock()
	old, bytes := s.contents.Load().state, entry{chunks: (length + chunkSize - 1) / chunkSize}.size()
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
			c.state, err = r.put(keyAfter(stateKind, old.last, 1), pieces...)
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
