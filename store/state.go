package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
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
	buffer []byte
}

// PackState begins a state, to which at least one part must be added.
func (s *Store) PackState(through time.Time) *PackedState {
	return &PackedState{codec: s.codec, header: binary.AppendVarint(nil, through.UnixMilli())}
}

// Add compresses a part, and does not keep data.
func (p *PackedState) Add(name string, data []byte) {
	p.header = appendString(p.header, name)
	p.buffer = p.codec.pack(p.buffer[:0], data)
	p.parts = append(p.parts, bytes.Clone(p.buffer))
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
	old, needed := s.contents.Load().state, entry{chunks: (length + chunkSize - 1) / chunkSize}.size()
	if limit := s.limits.Load().MaxBytes; needed > limit/4 {
		return fmt.Errorf("saving the models: their %d bytes are over a quarter of the size cap of %d", needed, limit)
	}
	// History makes way first, in a transaction of its own, so that its pages are free.
	err := s.prune(max(old.size(), needed))
	if err == nil {
		err = s.replaceState(old, pieces)
	}
	if err != nil {
		return fmt.Errorf("saving the models: %w", err)
	}
	return nil
}

// replaceState writes a state over several transactions, since bbolt holds each one's data in memory twice.
// The last of them deletes the old state, and until then that is the one that counts.
func (s *Store) replaceState(old entry, data net.Buffers) error {
	const chunksPerCommit = 1024
	dropUnfinished := func(r *records, _ *contents) error {
		return r.delete(slices.DeleteFunc(r.list(stateKind), func(e entry) bool { return e.key == old.key })...)
	}
	for next := (entry{key: keyAfter(stateKind, old.last, 1)}); len(data) > 0; {
		begun := next.chunks > 0
		err := s.update(func(r *records, c *contents) error {
			if !begun {
				if err := dropUnfinished(r, c); err != nil {
					return err
				}
			}
			if err := r.putChunks(&next, &data, chunksPerCommit); err != nil || len(data) > 0 {
				return err
			}
			c.state = next
			return r.delete(old)
		})
		if err != nil && begun {
			return errors.Join(err, s.update(dropUnfinished))
		} else if err != nil {
			return err
		}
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
