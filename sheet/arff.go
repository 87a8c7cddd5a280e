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
	zeros  []string          // for each attribute, the value that a sparse row leaves out
	labels []map[string]bool // for each, the categories that it declares, if any
	inData bool
}

func readARFF(t *Table, f opened) (*Numbers, error) {
	a := arff{table: t}
	lines := bufio.NewReader(f.text())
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
			err = cmp.Or(a.checkLabels(cells, line), t.add(cells, line))
		}
		if err := cmp.Or(err, f.source.limits.check(line, t.Len(), len(t.Columns))); err != nil {
			return nil, err
		}
	}
	if !a.inData {
		return nil, errors.New("the ARFF file has no @data line")
	}
	return &Numbers{separator: ','}, nil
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
	var labels map[string]bool
	switch word, _ := cutWord(kind); {
	case name == "":
		return errors.New("an attribute has no name")
	case strings.HasPrefix(kind, "{"):
		values, rest, err := cutValues(kind[1:])
		if err != nil || !strings.HasPrefix(rest, "}") {
			return fmt.Errorf("the values of attribute %s do not end with }", Quote(name))
		}
		zero, labels = values[0], column.labelSet(values)
		if column.cased = len(labels) < len(values); column.cased {
			labels = column.labelSet(values)
		}
	case word == "numeric" || word == "real" || word == "integer":
		column.Nominal, zero = false, "0"
	case word != "string" && word != "date":
		return fmt.Errorf("attribute %s has the type %s; use numeric, string, date or a list in braces", Quote(name), Quote(word))
	}
	a.table.Columns, a.zeros, a.labels = append(a.table.Columns, column), append(a.zeros, zero), append(a.labels, labels)
	return nil
}

func (c *Column) labelSet(values []string) map[string]bool {
	set := make(map[string]bool, len(values))
	for _, value := range values {
		set[c.label(value)] = true
	}
	return set
}

func (a *arff) checkLabels(cells []string, line int) error {
	for i, c := range a.table.Columns {
		if a.labels[i] != nil && !a.labels[i][c.label(cells[i])] && !IsMissing(cells[i]) {
			return Cell{cells[i], line, c.Name}.Errorf("is not among the values of its @attribute; correct it or add it there")
		}
	}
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
