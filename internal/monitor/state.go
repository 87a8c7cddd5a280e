package monitor

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
)

// State is what a monitor knows beyond the history itself, in pieces by name.
type State map[string][]byte

// pieceBytes is about the size of a piece. A large host's whole state would be the largest thing in memory.
const pieceBytes = 256 << 10

func pieceName(part string, number int) string {
	if number == 0 {
		return part
	}
	return fmt.Sprint(part, " ", number)
}

// Save encodes the state, and hands on each piece as it is made. The data is valid only during the call.
func (m *Monitor) Save(add func(name string, data []byte)) error {
	buffer := bufio.NewWriterSize(nil, pieceBytes)
	return m.eachSaver(func(name string, s saver) error {
		buffer.Reset(&pieceWriter{part: name, add: add})
		if err := errors.Join(s.Save(buffer), buffer.Flush()); err != nil {
			return fmt.Errorf("encoding the %s: %w", name, err)
		}
		return nil
	})
}

// Restore takes up a State, before any history is loaded. A part that the state
// lacks or that cannot be read starts afresh, and the others are still restored.
// The error names each that starts afresh.
func (m *Monitor) Restore(state State) error {
	return m.eachSaver(func(name string, s saver) error {
		var pieces []io.Reader
		for len(state[pieceName(name, len(pieces))]) > 0 {
			pieces = append(pieces, bytes.NewReader(state[pieceName(name, len(pieces))]))
		}
		if len(pieces) == 0 {
			return fmt.Errorf("the saved state has no %s", name)
		}
		if err := s.Restore(io.MultiReader(pieces...)); err != nil {
			return fmt.Errorf("restoring the %s: %w", name, err)
		}
		return nil
	})
}

func (m *Monitor) eachSaver(do func(name string, s saver) error) error {
	err := do("engine", m.engine)
	for _, p := range m.parts {
		err = errors.Join(err, do(p.name, p))
	}
	return err
}

// pieceWriter makes each write the next piece of a part.
type pieceWriter struct {
	part    string
	add     func(name string, data []byte)
	written int
}

func (w *pieceWriter) Write(data []byte) (int, error) {
	w.add(pieceName(w.part, w.written), data)
	w.written++
	return len(data), nil
}
