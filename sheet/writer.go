package sheet

import (
	"bufio"
	"io"
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Writer writes CSV in which no text can become a formula in a spreadsheet.
// Text that might is marked with an apostrophe, which Reader removes again.
//
// A row is either one call of Write, or calls of Text and Number and then EndRow.
type Writer struct {
	out    *bufio.Writer
	midRow bool
}

// NewWriter returns a buffered writer: call Flush at the end.
func NewWriter(w io.Writer) *Writer { return &Writer{out: bufio.NewWriterSize(w, bufferSize)} }

// Write adds cells of text and ends the row.
func (w *Writer) Write(cells []string) error {
	for _, cell := range cells {
		w.Text(cell)
	}
	return w.EndRow()
}

// Text adds a cell. Text that is a number, such as -1.5, stays a number.
func (w *Writer) Text(text string) {
	text = strings.ToValidUTF8(text, "\uFFFD")
	if !isHarmless(text) {
		text = escape(text)
	}
	// encoding/csv would not quote the other separators, which a reader may then prefer.
	if strings.ContainsAny(text, separators+"\"\r\n") {
		text = `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
	}
	_, _ = w.out.Write(append(w.startCell(), text...)) // EndRow reports the error
}

// Number adds a cell that reads back as exactly v, or an empty one if v is not finite.
func (w *Writer) Number(v float64) {
	_, _ = w.out.Write(appendNumber(w.startCell(), v)) // EndRow reports the error
}

func appendNumber(cell []byte, v float64) []byte {
	switch size := math.Abs(v); {
	case size == 0 || size >= 1e-6 && size < 1e21:
		return strconv.AppendFloat(cell, v, 'f', -1, 64)
	case size <= math.MaxFloat64:
		return strconv.AppendFloat(cell, v, 'e', -1, 64)
	}
	return cell
}

func (w *Writer) startCell() []byte {
	cell := w.out.AvailableBuffer()
	if w.midRow {
		cell = append(cell, ',')
	}
	w.midRow = true
	return cell
}

// EndRow ends the row and returns the first error of any write so far.
func (w *Writer) EndRow() error {
	w.midRow = false
	return w.out.WriteByte('\n')
}

// Flush writes what is buffered and returns the first error of any write.
func (w *Writer) Flush() error { return w.out.Flush() }

// isHarmless reports whether text is a number or one of the host's own series,
// which scripts expect as they are.
func isHarmless(text string) bool {
	if metric, ok := strings.CutPrefix(text, "@host/"); ok {
		return strings.Trim(metric, "abcdefghijklmnopqrstuvwxyz0123456789_") == ""
	}
	return strings.Trim(text, "0123456789+-.,eE") == "" && isNumber(text)
}

// escape puts an apostrophe wherever needsMark says.
func escape(text string) string {
	var b strings.Builder
	for i := range len(text) {
		if needsMark(text[:i], text[i:]) {
			b.WriteByte('\'')
		}
		b.WriteByte(text[i])
	}
	return b.String()
}

// unescape undoes escape.
func unescape(text string) string {
	if strings.IndexByte(text, '\'') < 0 {
		return text
	}
	var b strings.Builder
	for i := range len(text) {
		if text[i] != '\'' || !needsMark(text[:i], text[i+1:]) {
			b.WriteByte(text[i])
		}
	}
	return b.String()
}

// needsMark reports whether an apostrophe belongs between two parts of a cell.
// A spreadsheet that expects another separator may start a cell in the middle
// of ours. The mark also keeps a leading space and a CRLF, which reading would lose.
func needsMark(before, after string) bool {
	last, _ := utf8.DecodeLastRuneInString(before)
	if before != "" && !strings.ContainsRune(";\t\r\n", last) {
		return false
	}
	next, _ := utf8.DecodeRuneInString(after)
	return strings.ContainsRune(`=+-@'"`, next) || before == "" && unicode.IsSpace(next) || last == '\r' && next == '\n'
}
