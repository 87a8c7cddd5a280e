package monitor

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
)

// State is what a monitor knows beyond the history itself, by the name of each part.
type State map[string][]byte

// State encodes every part.
func (m *Monitor) State() (State, error) {
	state := State{}
	return state, m.Save(func(name string, data []byte) { state[name] = bytes.Clone(data) })
}

// Save is like State, but hands on each part before it encodes the next, so that they need not
// be in memory together. The data is valid only during the call.
func (m *Monitor) Save(add func(name string, data []byte)) error {
	pieces := bufio.NewWriterSize(&pieceWriter{add: add}, pieceBytes)
	if err := errors.Join(m.engine.Save(pieces), pieces.Flush()); err != nil {
		return err
	}
	for _, p := range m.parts {
		data, err := p.State()
		if err != nil {
			return fmt.Errorf("encoding the %s: %w", p.name, err)
		}
		add(p.name, data)
	}
	return nil
}

// Restore takes up a State, before any history is loaded. A part that the state
// lacks or that cannot be read starts afresh, and the others are still restored.
// The error names each that starts afresh.
func (m *Monitor) Restore(state State) error {
	err := errors.New("the saved state has no models of this version")
	var pieces []io.Reader
	for len(state[pieceName(len(pieces))]) > 0 {
		pieces = append(pieces, bytes.NewReader(state[pieceName(len(pieces))]))
	}
	if len(pieces) > 0 {
		err = m.engine.Restore(io.MultiReader(pieces...))
	}
	for _, p := range m.parts {
		if data, saved := state[p.name]; !saved {
			err = errors.Join(err, fmt.Errorf("the saved state has no %s", p.name))
		} else if len(data) > 0 {
			if failed := p.Restore(data); failed != nil {
				err = errors.Join(err, fmt.Errorf("decoding the %s: %w", p.name, failed))
			}
		}
	}
	return err
}

// The engine's state is by far the largest, so it is saved in pieces of about this size.
const pieceBytes = 256 << 10

func pieceName(number int) string {
	if number == 0 {
		return "engine"
	}
	return fmt.Sprint("engine ", number)
}

// pieceWriter adds each write to a state as the engine's next piece.
type pieceWriter struct {
	add     func(name string, data []byte)
	written int
}

func (w *pieceWriter) Write(data []byte) (int, error) {
	w.add(pieceName(w.written), data)
	w.written++
	return len(data), nil
}
