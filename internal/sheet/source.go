package sheet

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"io/fs"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Limits bound a file. Reading stops at the first one that is passed.
type Limits struct {
	Bytes     int64
	LineBytes int // checked to within a buffer of 64 KiB
	Columns   int
	Rows      int
}

const bufferSize = 64 << 10

// source is a file as UTF-8 text, within its limits, with LF for every line
// end outside quotes.
type source struct {
	text    io.Reader
	limits  Limits
	total   int64
	inRow   int // bytes read since startRow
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

// startRow renews the allowance of LineBytes.
func (s *source) startRow() { s.inRow = 0 }

func (s *source) Read(p []byte) (int, error) {
	if s.inRow > s.limits.LineBytes {
		return 0, fmt.Errorf("a row is longer than the limit of %s; look for a quote that is never closed", size(int64(s.limits.LineBytes)))
	}
	n, err := s.text.Read(p)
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

func (l Limits) tooLarge() error {
	return fmt.Errorf("the file is larger than the limit of %s; split it", size(l.Bytes))
}

func (l Limits) check(line, rows, columns int) error {
	switch {
	case columns > l.Columns:
		return fmt.Errorf("line %d: more than the limit of %d columns", line, l.Columns)
	case rows > l.Rows:
		return fmt.Errorf("line %d: more than the limit of %d rows; split the file", line, l.Rows)
	}
	return nil
}

func size(n int64) string {
	switch {
	case n >= 1<<30:
		return fmt.Sprintf("%d GiB", n>>30)
	case n >= 1<<20:
		return fmt.Sprintf("%d MiB", n>>20)
	}
	return fmt.Sprintf("%d bytes", n)
}
