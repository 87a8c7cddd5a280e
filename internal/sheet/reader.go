// Package sheet reads delimited text and Weka ARFF as people and spreadsheets
// save them, and writes CSV that is safe to open in a spreadsheet.
//
// A file gives the values that its clean form would, or an error that names
// the line, the value and the fix. Errors do not name the file.
package sheet

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"
)

var errNotText = errors.New("the file is not UTF-8 text; save it as CSV in UTF-8")

// Reader reads delimited text row by row. Columns without a name are left
// out: they must be empty, except the first, where R and pandas number the rows.
type Reader struct {
	Header []string // trimmed, distinct and not empty

	source  *source
	csv     *csv.Reader
	skipped int    // lines above the header
	named   []bool // for each column up to the last that has a name
	line    int
	rows    int
}

// NewReader finds the separator and reads as far as the header.
func NewReader(r io.Reader, limits Limits) (*Reader, error) {
	text, err := open(r, limits)
	if err != nil {
		return nil, err
	}
	return newReader(text)
}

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

// from returns the text from an offset within the head.
func (f opened) from(offset int64) io.Reader {
	return io.MultiReader(bytes.NewReader(f.head[offset:]), f.rest)
}

func newReader(f opened) (*Reader, error) {
	l := findLayout(f.head)
	r := &Reader{
		source:  f.source,
		csv:     newCSV(f.from(l.offset), l.separator),
		skipped: bytes.Count(f.head[:l.offset], []byte("\n")),
	}
	if !utf8.Valid(f.head[l.offset:]) {
		return nil, errNotText
	}
	names, err := r.next()
	if errors.Is(err, io.EOF) {
		return nil, errors.New("the file is empty")
	}
	if err != nil {
		return nil, err
	}
	if l.header.numbers == l.header.filled {
		return nil, fmt.Errorf("line %d: numbers where the names of the columns should be; add a header", r.line)
	}
	for _, name := range names[:width(names)] {
		r.named = append(r.named, name != "")
		if name != "" {
			r.Header = append(r.Header, unescape(name))
		}
	}
	if err := distinct(r.Header); err != nil {
		return nil, fmt.Errorf("line %d: %w", r.line, err)
	}
	return r, nil
}

func distinct(names []string) error {
	seen := make(map[string]bool, len(names))
	for _, name := range names {
		if seen[name] {
			return fmt.Errorf("two columns are named %s; rename or remove one", Quote(name))
		}
		seen[name] = true
	}
	return nil
}

// Line returns the line of the file on which the last row read begins.
func (r *Reader) Line() int { return r.line }

// Numbers returns a parser for the numbers of this file.
func (r *Reader) Numbers() *Numbers { return &Numbers{semicolons: r.csv.Comma == ';'} }

// Read returns the next row that is not empty, with one trimmed cell for each
// name of the header, or io.EOF. The slice is valid until the next call.
func (r *Reader) Read() ([]string, error) {
	cells, err := r.next()
	if err != nil {
		return nil, err
	}
	r.rows++
	if len(cells) < len(r.named) {
		return nil, fmt.Errorf("line %d: only %d of the header's %d cells; complete the row, or remove it if the file was cut short", r.line, len(cells), len(r.named))
	}
	row := cells[:0]
	for i, cell := range cells {
		switch {
		case i < len(r.named) && r.named[i]:
			row = append(row, unescape(cell))
		case i > 0 && cell != "":
			return nil, fmt.Errorf("line %d: %s is in column %d, which has no name; name the column, or quote a cell that holds %q", r.line, Quote(cell), i+1, r.csv.Comma)
		}
	}
	return row, nil
}

// next returns the trimmed cells of the next row that has any text.
func (r *Reader) next() ([]string, error) {
	for {
		r.source.startRow()
		cells, err := r.csv.Read()
		if err != nil {
			return nil, r.explain(err)
		}
		line, _ := r.csv.FieldPos(0)
		r.line = r.skipped + line
		for i, cell := range cells {
			cells[i] = strings.TrimSpace(cell)
		}
		if n := width(cells); n > 0 && !isFence(cells[:n]) {
			return cells, r.source.limits.check(r.line, r.rows+1, n)
		}
	}
}

func (r *Reader) explain(err error) error {
	if errors.Is(err, io.EOF) {
		return io.EOF
	}
	if bad, ok := errors.AsType[*csv.ParseError](err); ok {
		return fmt.Errorf(`line %d: a quote is out of place or never closed; put the whole cell in quotes and write "" for a quote within it`, r.skipped+bad.StartLine)
	}
	return fmt.Errorf("after line %d: %w", r.line, err)
}

// isFence reports whether a row closes a block that was copied from Markdown.
func isFence(cells []string) bool { return slices.Equal(cells, []string{"```"}) }

// width counts the cells up to the last that is not empty.
func width(cells []string) int {
	n := len(cells)
	for n > 0 && cells[n-1] == "" {
		n--
	}
	return n
}
