// Package render prints tables, JSON and numbers for people. Guests choose
// their own names, so nothing printed here holds a control character.
package render

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/alecthomas/kingpin/v2"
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
type Table struct{ lines []string }

// NewTable returns a table with the given header.
func NewTable(header ...string) *Table {
	t := &Table{}
	t.Row(header...)
	return t
}

// Row adds a row. Each cell passes through Text, which leaves no tab in it.
func (t *Table) Row(cells ...string) {
	quoted := make([]string, len(cells))
	for i, cell := range cells {
		quoted[i] = Text(cell)
	}
	t.lines = append(t.lines, strings.Join(quoted, "\t")+"\n")
}

// Write prints the table.
func (t *Table) Write(w io.Writer) error {
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	_, err := io.WriteString(columns, strings.Join(t.lines, ""))
	if err = errors.Join(err, columns.Flush()); err == nil {
		_, err = io.WriteString(w, regexp.MustCompile(`(?m) +$`).ReplaceAllString(text.String(), ""))
	}
	return err
}
