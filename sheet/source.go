package sheet

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	bufferSize = 64 << 10
	headLines  = 200     // the header must be among these
	headBytes  = 1 << 20 // past this, a header and a row are enough to go by
)

// opened is a file whose first lines have been read.
type opened struct {
	head   []byte
	rest   *bufio.Reader
	source *source
}

func open(r io.Reader, limits Limits) (opened, error) {
	s, err := newSource(r, limits)
	if err != nil {
		return opened{}, err
	}
	f := opened{source: s, rest: bufio.NewReaderSize(s, bufferSize)}
	for lines := 0; lines < headLines && (len(f.head) < headBytes || lines < 3); lines++ {
		s.startRow()
		line, err := f.rest.ReadBytes('\n')
		f.head = append(f.head, line...)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return opened{}, fmt.Errorf("line %d: %w", lines+1, err)
		}
	}
	return f, nil
}

// skip drops lines from the head.
func (f *opened) skip(lines int) {
	for range lines {
		_, f.head, _ = bytes.Cut(f.head, []byte("\n"))
	}
}

// text returns the head and all that follows it.
func (f *opened) text() io.Reader { return io.MultiReader(bytes.NewReader(f.head), f.rest) }

// source is a file as UTF-8 text, within its limits, with LF for every line
// end outside quotes.
type source struct {
	text    io.Reader
	limits  Limits
	total   int64
	inRow   int // bytes read since startRow
	breaks  int // separators among them
	quoted  bool
	afterCR bool
}

func newSource(r io.Reader, limits Limits) (*source, error) {
	if f, ok := r.(fs.File); ok {
		if info, err := f.Stat(); err == nil && info.Size() > limits.Bytes {
			return nil, limits.tooLarge()
		}
	}
	text := transform.NewReader(bufio.NewReaderSize(r, bufferSize), unicode.BOMOverride(transform.Nop))
	return &source{text: text, limits: limits}, nil
}

// startRow resets the counts that limit a row.
func (s *source) startRow() { s.inRow, s.breaks = 0, 0 }

func (s *source) Read(p []byte) (int, error) {
	if s.inRow > s.limits.LineBytes {
		return 0, fmt.Errorf("a row is longer than the limit of %s; look for missing line ends or a quote that is never closed", size(int64(s.limits.LineBytes)))
	}
	// Splitting a row takes 40 times the memory of its separators, so a gross
	// excess is refused beforehand. The margin covers what is read ahead.
	if s.breaks > s.limits.Columns+4*bufferSize {
		return 0, s.limits.tooWide()
	}
	n, err := s.text.Read(p)
	for i := range len(separators) {
		s.breaks += bytes.Count(p[:n], []byte{separators[i]})
	}
	s.total += int64(n)
	s.inRow += n
	if s.total > s.limits.Bytes {
		return 0, s.limits.tooLarge()
	}
	return s.unifyLineEnds(p[:n]), err
}

// unifyLineEnds rewrites p in place and returns its new length.
func (s *source) unifyLineEnds(p []byte) int {
	if !s.afterCR && bytes.IndexByte(p, '\r') < 0 {
		s.quoted = s.quoted != (bytes.Count(p, []byte{'"'})%2 == 1)
		return len(p)
	}
	n := 0
	for _, c := range p {
		secondOfCRLF := s.afterCR && c == '\n'
		s.afterCR = c == '\r' && !s.quoted
		switch {
		case secondOfCRLF:
			continue
		case s.afterCR:
			c = '\n'
		case c == '"':
			s.quoted = !s.quoted
		}
		p[n] = c
		n++
	}
	return n
}
