package sheet

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// isARFF reports whether the first line that is not a comment is an ARFF
// declaration, or a full head holds only comments.
func isARFF(head []byte) bool {
	lines := 0
	for line := range bytes.Lines(head) {
		if text := strings.TrimSpace(string(line)); text != "" && text[0] != '%' {
			keyword, _ := cutWord(text)
			return keyword == "@relation" || keyword == "@attribute"
		}
		lines++
	}
	return lines == headLines && bytes.Contains(head, []byte("%"))
}

// arff reads Weka's attribute-relation file format into a table.
type arff struct {
	table  *Table
	zeros  []string // for each attribute, the value that a sparse row leaves out
	inData bool
}

func readARFF(t *Table, f opened) (*Numbers, error) {
	a := arff{table: t}
	lines := bufio.NewReader(f.from(0))
	for line, end := 1, false; !end; line++ {
		f.source.startRow()
		text, err := lines.ReadString('\n')
		var cells []string
		if end = errors.Is(err, io.EOF); end || err == nil {
			cells, err = a.readLine(strings.TrimSpace(text))
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", line, err)
		}
		if cells != nil {
			err = t.add(cells, line)
		}
		if err := cmp.Or(err, f.source.limits.check(line, t.Len(), len(t.Columns))); err != nil {
			return nil, err
		}
	}
	if !a.inData {
		return nil, errors.New("the ARFF file has no @data line")
	}
	return &Numbers{}, nil
}

// readLine returns the cells of a row of data, and nil for any other line.
func (a *arff) readLine(text string) ([]string, error) {
	switch {
	case text == "" || text[0] == '%':
		return nil, nil
	case !utf8.ValidString(text):
		return nil, errNotText
	case !a.inData:
		return nil, a.declare(text)
	case text[0] == '{':
		return a.sparseRow(text[1:])
	}
	cells, rest, err := cutValues(text)
	switch {
	case err != nil:
		return nil, err
	case rest != "":
		return nil, unexpected(rest)
	case len(cells) < len(a.zeros) || width(cells) > len(a.zeros):
		return nil, fmt.Errorf("%d values for %d attributes; write one for each, with ? for a missing one", len(cells), len(a.zeros))
	}
	return cells[:len(a.zeros)], nil
}

func (a *arff) declare(text string) error {
	switch keyword, rest := cutWord(text); keyword {
	case "@relation":
		return nil
	case "@attribute":
		return a.attribute(rest)
	case "@data":
		if a.inData = true; len(a.zeros) == 0 {
			return errors.New("@data comes before any @attribute")
		}
		return distinct(a.table.Names())
	}
	return fmt.Errorf("%s is not @relation, @attribute or @data", Quote(text))
}

func (a *arff) attribute(text string) error {
	name, kind, err := cutValue(text, " \t{")
	if err != nil {
		return err
	}
	column, zero := &Column{Name: name, Nominal: true, table: a.table}, "?"
	switch word, _ := cutWord(kind); {
	case name == "":
		return errors.New("an attribute has no name")
	case strings.HasPrefix(kind, "{"):
		values, rest, err := cutValues(kind[1:])
		if err != nil || !strings.HasPrefix(rest, "}") {
			return fmt.Errorf("the values of attribute %s do not end with }", Quote(name))
		}
		zero = values[0]
	case word == "numeric" || word == "real" || word == "integer":
		column.Nominal, zero = false, "0"
	case word != "string" && word != "date":
		return fmt.Errorf("attribute %s has the type %s; use numeric, string, date or a list in braces", Quote(name), Quote(word))
	}
	a.table.Columns, a.zeros = append(a.table.Columns, column), append(a.zeros, zero)
	return nil
}

// sparseRow reads "index value, index value}".
func (a *arff) sparseRow(text string) ([]string, error) {
	cells := append([]string(nil), a.zeros...)
	for least := 0; ; {
		if rest, ok := strings.CutPrefix(strings.TrimSpace(text), "}"); ok {
			if rest = strings.Trim(rest, ", \t"); rest != "" && rest[0] != '%' {
				return nil, unexpected(rest)
			}
			return cells, nil
		}
		word, rest := cutWord(strings.TrimSpace(text))
		if word == "" {
			return nil, errors.New("a sparse row does not end with }")
		}
		i, err := strconv.Atoi(word)
		if err != nil || i < least || i >= len(cells) {
			return nil, fmt.Errorf("%s is not the next index of a sparse row; indexes rise from 0 to %d", Quote(word), len(cells)-1)
		}
		if cells[i], rest, err = cutValue(rest, ",}"); err != nil {
			return nil, err
		}
		text, least = strings.TrimPrefix(rest, ","), i+1
	}
}

func unexpected(rest string) error {
	if rest[0] == '{' {
		return fmt.Errorf("%s is the weight of a row, which is not supported; remove it", Quote(rest))
	}
	return fmt.Errorf("%s follows the end of the row", Quote(rest))
}

// cutWord returns the first word in lower case, and the rest.
func cutWord(text string) (word, rest string) {
	i := strings.IndexFunc(text, func(r rune) bool { return unicode.IsSpace(r) || r == '%' })
	if i < 0 {
		i = len(text)
	}
	return strings.ToLower(text[:i]), strings.TrimSpace(text[i:])
}

// cutValues reads at least one value, and more after commas or white space,
// up to a brace, a comment or the end.
func cutValues(text string) (values []string, rest string, err error) {
	for {
		value, rest, err := cutValue(text, ", \t{}")
		if err != nil {
			return nil, "", err
		}
		values = append(values, value)
		if rest == "" || rest[0] == '{' || rest[0] == '}' {
			return values, rest, nil
		}
		text = strings.TrimPrefix(rest, ",")
	}
}

// cutValue reads a quoted value, or a bare one up to one of stops. The rest
// has no leading space, and is empty if it is a comment.
func cutValue(text, stops string) (value, rest string, err error) {
	text = strings.TrimSpace(text)
	if text != "" && (text[0] == '\'' || text[0] == '"') {
		value, rest, err = cutQuoted(text)
	} else if i := strings.IndexAny(text, stops+"%"); i >= 0 {
		value, rest = text[:i], text[i:]
	} else {
		value = text
	}
	if rest = strings.TrimSpace(rest); strings.HasPrefix(rest, "%") {
		rest = ""
	}
	return strings.TrimSpace(value), rest, err
}

func cutQuoted(text string) (value, rest string, err error) {
	var b strings.Builder
	for i := 1; i < len(text); i++ {
		c := text[i]
		if c == text[0] {
			return b.String(), text[i+1:], nil
		}
		if c == '\\' && i+1 < len(text) {
			i++
			c = text[i]
			if k := strings.IndexByte("nrt", c); k >= 0 {
				c = "\n\r\t"[k]
			}
		}
		b.WriteByte(c)
	}
	return "", "", fmt.Errorf("the quote that begins %s is never closed", Quote(text))
}
