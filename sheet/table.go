package sheet

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
)

// maxTableCells bounds a table's memory, at 24 bytes a cell besides its text.
const maxTableCells = 10_000_000

func tableLimits() Limits {
	return Limits{Bytes: 256 << 20, LineBytes: 1 << 20, Columns: 10_000, Rows: 2_000_000}
}

// Table is a whole file by column. Its slices must not be changed.
type Table struct {
	Columns []*Column
	Unnamed bool  // a first column was left out for want of a name, though it holds more than row numbers
	lines   []int // of each row
}

// ReadTable reads delimited text with a header, or ARFF, which it knows by its
// content. The table has at least one row. A cell that is not a number is no
// error until its column's Numbers are asked for.
func ReadTable(r io.Reader) (*Table, error) { return readTable(r, tableLimits()) }

func readTable(r io.Reader, limits Limits) (*Table, error) {
	f, err := open(r, limits)
	if err != nil {
		return nil, err
	}
	read := readDelimited
	if isARFF(f.head) {
		read = readARFF
	}
	t := &Table{}
	numbers, err := read(t, f)
	if err != nil {
		return nil, err
	}
	if t.Len() == 0 {
		return nil, errors.New("the file has a header but no rows")
	}
	for _, c := range t.Columns {
		if !c.Nominal {
			c.parse(numbers)
		}
	}
	if err := numbers.Finish(); err != nil {
		return nil, err
	}
	return t, nil
}

func readDelimited(t *Table, f opened) (*Numbers, error) {
	r, err := newReader(f)
	if err != nil {
		return nil, err
	}
	for _, name := range r.Header {
		t.Columns = append(t.Columns, &Column{Name: name, table: t})
	}
	for {
		cells, err := r.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		if err == nil {
			err = t.add(cells, r.Line())
		}
		if err != nil {
			return nil, err
		}
	}
	for _, c := range t.Columns {
		c.Nominal = mostlyText(c.Cells)
	}
	t.Unnamed = r.unnamed
	return r.Numbers(), t.refuseTotals()
}

func (t *Table) add(cells []string, line int) error {
	if (t.Len()+1)*len(cells) > maxTableCells {
		return fmt.Errorf("line %d: more than the limit of %d cells; use fewer rows or columns", line, maxTableCells)
	}
	t.lines = append(t.lines, line)
	for i, c := range t.Columns {
		c.Cells = append(c.Cells, cells[i])
	}
	return nil
}

// refuseTotals keeps a spreadsheet's last row of sums from passing for a measurement.
func (t *Table) refuseTotals() error {
	first, last := t.Columns[0], t.Len()-1
	if last > 0 && slices.Contains([]string{"total", "totals", "grandtotal"}, Fold(first.Cells[last])) && slices.Index(first.Cells, first.Cells[last]) == last {
		return first.cell(last).Errorf("begins a row of totals; remove the row")
	}
	return nil
}

// Len returns the number of rows.
func (t *Table) Len() int { return len(t.lines) }

// Line returns the line of the file on which a row begins.
func (t *Table) Line(row int) int { return t.lines[row] }

// Names returns the names of the columns, in order.
func (t *Table) Names() []string {
	names := make([]string, len(t.Columns))
	for i, c := range t.Columns {
		names[i] = c.Name
	}
	return names
}

// Row returns a new slice with the cells of a row as they were written, except
// that numbers lose decimal commas and thousands marks, so that they can stand
// in one file with numbers from a Writer.
func (t *Table) Row(row int) []string {
	cells := make([]string, len(t.Columns))
	for i, c := range t.Columns {
		cells[i] = c.Cells[row]
		if c.numbers == nil || math.IsNaN(c.numbers[row]) {
			continue
		}
		if v, err := strconv.ParseFloat(cells[i], 64); err != nil || v != c.numbers[row] {
			cells[i] = string(appendNumber(nil, c.numbers[row]))
		}
	}
	return cells
}

// Column finds a column by its exact name or, failing that, whatever the
// letter case, spaces and punctuation. The error lists the columns that exist.
func (t *Table) Column(name string) (*Column, error) {
	var found *Column
	var alike []string
	for _, c := range t.Columns {
		if c.Name == name {
			return c, nil
		}
	}
	folded := Fold(name)
	for _, c := range t.Columns {
		if folded != "" && Fold(c.Name) == folded {
			found, alike = c, append(alike, c.Name)
		}
	}
	switch len(alike) {
	case 0:
		return nil, fmt.Errorf("no column is named %s; there are %s", Quote(name), List(t.Names()))
	case 1:
		return found, nil
	}
	return nil, fmt.Errorf("%s may be any of the columns %s; give the exact name", Quote(name), List(alike))
}
