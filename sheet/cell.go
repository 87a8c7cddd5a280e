package sheet

import (
	"fmt"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// Cell is a piece of text and its place in a file.
type Cell struct {
	Text   string
	Line   int
	Column string
}

// Errorf returns an error that gives the cell's place and text, and goes on as the format says.
func (c Cell) Errorf(format string, args ...any) error {
	return fmt.Errorf("line %d, column %s: %s %s", c.Line, Quote(c.Column), Quote(c.Text), fmt.Sprintf(format, args...))
}

// Quote makes text from a file short and safe enough for a message.
func Quote(text string) string {
	const most = 100
	if len(text) > most {
		return fmt.Sprintf("%.*q...", most, text)
	}
	return fmt.Sprintf("%q", text)
}

// List quotes the first few names for a message.
func List(names []string) string {
	const most = 20
	var quoted []string
	for _, name := range names[:min(most, len(names))] {
		quoted = append(quoted, Quote(name))
	}
	if len(names) > most {
		quoted = append(quoted, fmt.Sprintf("and %d more", len(names)-most))
	}
	return strings.Join(quoted, ", ")
}

// Fold reduces a name to its letters and digits in lower case, so that
// "Response Time" and "response_time" compare equal.
func Fold(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, norm.NFKC.String(name))
}

// IsMissing reports whether a trimmed cell is one of the usual ways to write "no value".
func IsMissing(text string) bool {
	switch strings.ToLower(text) {
	case "", "?", "-", "--", "–", "—", "na", "n/a", "#n/a", "<na>", "nan", "-nan", "null", "none", "nil", "undefined", `\n`:
		return true
	}
	return false
}
