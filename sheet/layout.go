package sheet

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"
)

const separators = ",;\t|" // in order of preference

// layout is one way to read the head of a file.
type layout struct {
	separator rune
	above     int // lines above the header
	header    shape
	numbers   int // in the rows below the header that are as wide as it
}

// findLayout chooses the separator under which the head of a file looks most
// like names above numbers, unless a first line of "sep=" names one.
func findLayout(head []byte) layout {
	first, rest, _ := bytes.Cut(head, []byte("\n"))
	hint, ok := strings.CutPrefix(strings.ToLower(strings.Trim(string(first), `" `)), "sep=")
	if ok && hint != "" && strings.Contains(separators, hint[:1]) {
		l := tryLayout(rest, rune(hint[0]))
		l.above++
		return l
	}
	best := tryLayout(head, ',')
	// The lines within a quoted name are no rows, however much they look like some.
	if best.header.filled > 1 && best.header.lastLine > best.header.firstLine {
		return best
	}
	for _, separator := range separators[1:] {
		if !bytes.ContainsRune(head, separator) {
			continue
		}
		if l := tryLayout(head, separator); l.header.filled > 1 && slices.Compare(l.score(), best.score()) > 0 {
			best = l
		}
	}
	return best
}

func (l layout) score() []int { return []int{min(l.header.filled, 2), l.numbers, l.header.filled} }

// tryLayout takes the first row as the header, unless a later one makes it look
// like a title. It never looks for the header below a row of data.
func tryLayout(head []byte, separator rune) layout {
	l := layout{separator: separator}
	rows := newCSV(bytes.NewReader(head), separator)
	inData, lastLine := false, 0
	for {
		row, ok := nextShape(rows)
		afterGap := row.firstLine > lastLine+1 && l.numbers == 0
		switch {
		case !ok:
			return l
		case row.filled == 0:
			continue
		case l.header.filled == 0, !inData && row.outranks(l.header, afterGap):
			l.above, l.header, l.numbers = row.firstLine-1, row, 0
		case row.cells >= l.header.width && row.width <= l.header.cells:
			l.numbers += row.numbers
		}
		inData, lastLine = inData || row.data, row.lastLine
	}
}

// shape sums up a row.
type shape struct {
	firstLine, lastLine int
	cells, width        int // with and without the empty cells at its end
	filled              int // cells that are not empty
	numbers, words      int // cells that are numbers, and that no measurement could be
	comment, data       bool
}

func nextShape(rows *csv.Reader) (s shape, ok bool) {
	cells, err := rows.Read()
	if bad, ok := errors.AsType[*csv.ParseError](err); ok { // a title need not be valid CSV
		return shape{firstLine: bad.StartLine, lastLine: bad.Line, filled: 1}, true
	}
	if err != nil {
		return shape{}, false
	}
	s = shape{cells: len(cells), comment: strings.HasPrefix(cells[0], "#")}
	s.firstLine, _ = rows.FieldPos(0)
	s.lastLine = s.firstLine
	for i, cell := range cells {
		s.lastLine += strings.Count(cell, "\n")
		switch cell = strings.TrimSpace(cell); {
		case cell == "":
			continue
		case isNumber(cell):
			s.numbers++
			s.data = s.data || i == 0
		case !IsQuantity(cell) && !IsMissing(cell):
			s.words++
		}
		s.filled++
		s.width = i + 1
	}
	// "Interval,30" may still be a note above the header.
	s.data = !s.comment && (s.data || s.numbers > 0 && s.filled > 2)
	return s, true
}

// outranks reports whether a row is a likelier header than one above it.
func (s shape) outranks(above shape, afterGap bool) bool {
	switch {
	case s.numbers > 0 || s.words == 0 || s.filled < 2:
		return false
	case s.comment && !above.comment:
		return above.filled == 1
	case s.filled > above.filled:
		return true
	}
	return s.words == s.filled && (afterGap || above.comment || above.numbers > 0)
}

func newCSV(r io.Reader, separator rune) *csv.Reader {
	c := csv.NewReader(r)
	c.Comma, c.FieldsPerRecord, c.ReuseRecord = separator, -1, true
	c.TrimLeadingSpace = separator != '\t' // it would swallow empty cells
	return c
}
