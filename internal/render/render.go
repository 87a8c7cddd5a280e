// Package render prints tables, JSON and numbers for people. Guests choose
// their own names, so nothing printed here holds a control character.
package render

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/alecthomas/kingpin/v2"
	"golang.org/x/text/width"
)

// The values of the --format flag.
const (
	FormatTable = "table"
	FormatJSON  = "json"
)

// FormatFlag declares --format on a command.
func FormatFlag(cmd *kingpin.CmdClause) *string {
	return cmd.Flag("format", "Output format: table or json.").Default(FormatTable).Enum(FormatTable, FormatJSON)
}

// Text returns s if it is plain visible text, and otherwise s as a quoted Go
// string. Different strings always give different results.
func Text(s string) string {
	if strings.HasPrefix(s, `"`) || !utf8.ValidString(s) || strings.ContainsFunc(s, invisible) {
		return strconv.QuoteToGraphic(s)
	}
	return s
}

func invisible(r rune) bool { return !strconv.IsGraphic(r) }

// JSON prints v indented. It also escapes the invisible characters that JSON
// allows in a string and that a terminal would obey.
func JSON[T any](w io.Writer, v T) error {
	text, err := json.MarshalIndent(v, "", "  ")
	if err != nil {
		return err
	}
	out := &strings.Builder{}
	for _, r := range string(text) + "\n" {
		if r == '\n' || !invisible(r) {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(out, `\u%04x`, unit)
		}
	}
	_, err = io.WriteString(w, out.String())
	return err
}

// Table lines up rows of cells under a header.
type Table struct {
	rows  [][]string
	right map[int]bool
}

// NewTable returns a table with the given header.
func NewTable(header ...string) *Table {
	return &Table{rows: [][]string{header}, right: map[int]bool{}}
}

// AlignRight aligns the given columns, counted from 0, to the right.
func (t *Table) AlignRight(columns ...int) *Table {
	for _, c := range columns {
		t.right[c] = true
	}
	return t
}

// Row adds a row. Each cell passes through Text.
func (t *Table) Row(cells ...string) {
	row := make([]string, len(cells))
	for i, cell := range cells {
		row[i] = Text(cell)
	}
	t.rows = append(t.rows, row)
}

// Write prints the table.
func (t *Table) Write(w io.Writer) error {
	// One absurd name must not push every other row off the screen.
	const widest = 64
	widths := map[int]int{}
	for _, row := range t.rows {
		for i, cell := range row {
			widths[i] = max(widths[i], min(widest, columns(cell)))
		}
	}
	out := bufio.NewWriter(w)
	for _, row := range t.rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			pad := strings.Repeat(" ", max(0, widths[i]-columns(cell)))
			if cells[i] = cell + pad; t.right[i] {
				cells[i] = pad + cell
			}
		}
		fmt.Fprintln(out, strings.TrimRight(strings.Join(cells, "  "), " "))
	}
	return out.Flush()
}

// columns returns how wide a terminal draws s.
func columns(s string) int {
	n := 0
	for _, r := range s {
		n++
		if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
			n++
		}
	}
	return n
}
