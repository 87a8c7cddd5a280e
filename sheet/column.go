package sheet

import (
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// Column is one named column of a Table.
type Column struct {
	Name  string
	Cells []string // as written, without quotes and surrounding spaces

	// Nominal is whether the column holds categories and not quantities: as an
	// ARFF file declares, or else if most cells with a value are not numbers,
	// with or without a unit.
	Nominal bool

	table   *Table
	cased   bool // its declared categories differ in nothing but letter case
	numbers []float64
	err     error // why numbers is unusable
}

// Numbers returns a finite value for each row, or NaN where it is missing.
// The error names the line and column of the first cell that is neither.
func (c *Column) Numbers() ([]float64, error) {
	if !c.Nominal {
		return c.numbers, c.err
	}
	// Labels have no say in the file's decimal mark, so they are parsed apart.
	alone, numbers := *c, &Numbers{separator: ','}
	if alone.parse(numbers); alone.err != nil {
		return nil, alone.err
	}
	if row := slices.IndexFunc(c.Cells, isNone); row >= 0 {
		return nil, c.cell(row).Errorf("is a category, not a number; write ? for a missing value")
	}
	return alone.numbers, numbers.Finish()
}

// Labels returns each row's category, in lower case so that "TCP" and "tcp"
// are one, or "" where it is missing. Here "none" and "-" are categories.
func (c *Column) Labels() []string {
	labels := make([]string, len(c.Cells))
	for i, text := range c.Cells {
		if isNone(text) || !IsMissing(text) {
			labels[i] = c.label(text)
		}
	}
	return labels
}

// isNone reports whether text is a category among categories, though a missing value among numbers.
func isNone(text string) bool { return text == "-" || strings.EqualFold(text, "none") }

func (c *Column) label(text string) string {
	if c.cased {
		return text
	}
	return strings.ToLower(norm.NFKC.String(text))
}

func (c *Column) cell(row int) Cell { return Cell{c.Cells[row], c.table.lines[row], c.Name} }

func (c *Column) parse(numbers *Numbers) {
	values := make([]float64, len(c.Cells))
	for row := range values {
		if c.err = numbers.Parse(&values[row], c.cell(row)); c.err != nil {
			return
		}
	}
	c.numbers = values
}

func mostlyText(cells []string) bool {
	lead := 0
	for i, text := range cells {
		if max(lead, -lead) > len(cells)-i {
			break // the rest cannot change the outcome
		}
		if isNumber(text) || hasUnit(text) {
			lead--
		} else if !IsMissing(text) {
			lead++
		}
	}
	return lead > 0
}
