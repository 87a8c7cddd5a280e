// Package sheet reads delimited text and Weka ARFF as people and spreadsheets
// save them, and writes CSV that is safe to open in a spreadsheet.
//
// A file gives the values that its clean form would, or an error that names
// the line, the value and the fix. Errors do not name the file.
package sheet

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"
)

var errNotText = errors.New("the file is not UTF-8 text; unpack it, or save it as CSV in UTF-8")

// Reader reads delimited text row by row. Columns without a name are left
// out: they must be empty, except the first, where R and pandas number the rows.
type Reader struct {
	Header []string // trimmed, distinct and not empty

	source  *source
	csv     *csv.Reader
	skipped int      // lines above the header
	names   []string // as written, up to the last that is not empty
	line    int
	rows    int
	unnamed bool // a first column without a name has held something other than a row number
}

// NewReader finds the separator and reads as far as the header.
func NewReader(r io.Reader, limits Limits) (*Reader, error) {
	text, err := open(r, limits)
	if err != nil {
		return nil, err
	}
	return newReader(text)
}

func newReader(f opened) (*Reader, error) {
	l := findLayout(f.head)
	if f.skip(l.above); !utf8.Valid(f.head) {
		return nil, errNotText
	}
	r := &Reader{source: f.source, csv: newCSV(f.text(), l.separator), skipped: l.above}
	names, err := r.next()
	if errors.Is(err, io.EOF) {
		return nil, errors.New("the file is empty")
	}
	if err != nil {
		return nil, err
	}
	if l.header.numbers > 0 && l.header.words == 0 {
		return nil, fmt.Errorf("line %d: numbers where the names of the columns should be; add a header", r.line)
	}
	r.names = slices.Clone(names[:width(names)])
	for _, name := range r.names {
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
func (r *Reader) Numbers() *Numbers { return &Numbers{separator: r.csv.Comma} }

// Read returns the next row that is not empty, with one trimmed cell for each
// name of the header, or io.EOF. The slice is valid until the next call.
func (r *Reader) Read() ([]string, error) {
	cells, err := r.next()
	if err != nil {
		return nil, err
	}
	r.rows++
	if err := r.source.limits.check(r.line, r.rows, 0); err != nil {
		return nil, err
	}
	if len(cells) < len(r.names) {
		return nil, fmt.Errorf("line %d: the row that begins with %s has only %d of the header's %d cells; complete it, or remove it if it is cut short or no data",
			r.line, Quote(cells[0]), len(cells), len(r.names))
	}
	row := cells[:0]
	for i, cell := range cells {
		switch {
		case i < len(r.names) && r.names[i] != "":
			row = append(row, unescape(cell))
		case i == 0:
			r.unnamed = r.unnamed || !allDigits(cell)
		case cell != "":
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
			if !utf8.ValidString(cell) {
				return nil, fmt.Errorf("line %d: %w", r.line, errNotText)
			}
			cells[i] = strings.TrimSpace(cell)
		}
		// The header repeats where files were joined.
		if n := width(cells); n > 0 && !slices.Equal(cells[:n], r.names) {
			return cells, r.source.limits.check(r.line, 0, n)
		}
	}
}

func (r *Reader) explain(err error) error {
	if errors.Is(err, io.EOF) {
		return io.EOF
	}
	if bad, ok := errors.AsType[*csv.ParseError](err); ok {
		return fmt.Errorf(`line %d: a quote is out of place or never closed; put the whole cell in quotes, with no space after them, and write "" for a quote within it`, r.skipped+bad.StartLine)
	}
	return fmt.Errorf("after line %d: %w", r.line, err)
}

// width counts the cells up to the last that is not empty.
func width(cells []string) int {
	n := len(cells)
	for n > 0 && cells[n-1] == "" {
		n--
	}
	return n
}
