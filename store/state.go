package store

import (
	"encoding/binary"
	"fmt"
	"time"
)

// State is what the models had learned at some point of the history.
type State struct {
	Through time.Time // the latest interval that they had seen
	Data    []byte
}

// SaveState replaces the stored model state. After an error the old one remains.
func (s *Store) SaveState(state State) error {
	data := s.codec.pack(binary.AppendVarint(nil, state.Through.UnixMilli()), state.Data)
	s.writing.Lock()
	defer s.writing.Unlock()
	saved := entry{key: key{stateKind, s.state.first + 1, s.state.first + 1}, chunks: chunksFor(data)}
	if limit := s.limits.Load().MaxBytes; saved.size() > limit/4 {
		return fmt.Errorf("saving the models: their %d bytes are over a quarter of the size cap of %d", saved.size(), limit)
	}
	// History makes way first, in a transaction of its own, so that its pages are free.
	old := s.state
	s.state.chunks = max(old.chunks, saved.chunks)
	err := s.prune()
	s.state = old
	if err == nil {
		err = s.update(func(r records) error {
			if err := r.delete(old); err != nil {
				return err
			}
			return r.put(saved.key, data)
		})
	}
	if err != nil {
		return fmt.Errorf("saving the models: %w", err)
	}
	s.state = saved
	s.publishStats()
	return nil
}

// State returns the latest saved model state, which is zero if there is none.
func (s *Store) State() (state State, err error) {
	err = s.view(func(r records) error {
		for _, e := range r.list(stateKind) {
			data, err := r.get(e.key)
			if err != nil {
				return err
			}
			if state, err = s.codec.decodeState(data); err != nil {
				return err
			}
		}
		return nil
	})
	return state, err
}

func (c codec) decodeState(data []byte) (State, error) {
	record := &scanner{data: data}
	state := State{time.UnixMilli(unzigzag(c.unpack(record).number())), c.unpack(record).data}
	return state, record.err
}
