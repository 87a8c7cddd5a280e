package sheet

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"
)

const (
	separators = ",;\t|" // in order of preference
	headLines  = 50      // the header must be among these
	headBytes  = 1 << 20 // past this, a header and one row are enough to go by
)

// layout is one way to read the head of a file.
type layout struct {
	separator rune
	offset    int64 // of the header, in bytes
	header    shape
	numbers   int // in the rows below the header that are as wide as it
}

// shape sums up a row.
type shape struct {
	cells, width    int // with and without the empty cells at its end
	filled, numbers int
	comment, data   bool
}

func shapeOf(cells []string) shape {
	s := shape{cells: len(cells), comment: strings.HasPrefix(cells[0], "#")}
	for i, cell := range cells {
		if cell = strings.TrimSpace(cell); cell == "" {
			continue
		}
		s.filled++
		s.width = i + 1
		if isNumber(cell) {
			s.numbers++
			s.data = s.data || i == 0
		}
	}
	// "Interval,30" may still be a note above the header.
	s.data = !s.comment && (s.data || s.numbers > 0 && s.filled > 2)
	return s
}

// findLayout chooses the separator under which the head of a file looks most
// like names above numbers, unless a first line of "sep=" names one.
func findLayout(head []byte) layout {
	candidates, start := separators, 0
	first, _, _ := bytes.Cut(head, []byte("\n"))
	if hint, ok := strings.CutPrefix(strings.ToLower(strings.Trim(string(first), `" `)), "sep="); ok && hint != "" && strings.Contains(separators, hint[:1]) {
		candidates, start = hint[:1], min(len(first)+1, len(head))
	}
	var best layout
	for i, separator := range candidates {
		l := tryLayout(head[start:], separator)
		if i == 0 || l.header.filled > 1 && slices.Compare(l.score(), best.score()) > 0 {
			best = l
		}
	}
	best.offset += int64(start)
	return best
}

func (l layout) score() []int { return []int{min(l.header.filled, 2), l.numbers, l.header.filled} }

// tryLayout takes as the header the first row, or a later row of names that
// is fuller, as below a title. It never looks past a row of data.
func tryLayout(head []byte, separator rune) layout {
	l := layout{separator: separator}
	rows := newCSV(bytes.NewReader(head), separator)
	for inData := false; ; {
		offset := rows.InputOffset()
		cells, err := rows.Read()
		if errors.Is(err, io.EOF) {
			return l
		}
		row := shape{filled: 1} // a title need not be valid CSV
		if err == nil {
			row = shapeOf(cells)
		}
		switch {
		case row.filled == 0:
		case l.header.filled == 0, !inData && row.numbers == 0 && row.outranks(l.header):
			l.offset, l.header, l.numbers = offset, row, 0
		case row.cells >= l.header.width && row.width <= l.header.cells:
			l.numbers += row.numbers
		}
		inData = inData || row.data
	}
}

func (s shape) outranks(above shape) bool {
	if s.comment != above.comment {
		return s.filled > 1 && (above.comment || above.filled == 1)
	}
	return s.filled > above.filled
}

func newCSV(r io.Reader, separator rune) *csv.Reader {
	c := csv.NewReader(r)
	c.Comma, c.FieldsPerRecord, c.ReuseRecord = separator, -1, true
	c.TrimLeadingSpace = separator != '\t' // it would swallow empty cells
	return c
}
