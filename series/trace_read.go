package series

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"qosd/sheet"
)

// maxTraceValues bounds a trace's memory, at 8 bytes a value. Thirty days of
// 3,000 series at 30 s, all that a large host's store keeps, are 260 million.
const maxTraceValues = 400_000_000

func traceLimits() sheet.Limits {
	return sheet.Limits{Bytes: 8 << 30, LineBytes: 8 << 20, Columns: 100_000, Rows: 5_000_000}
}

// ReadTrace reads a whole trace: delimited text with a column of times and one
// for each series, as docs/formats.md describes. An error names the line, the
// value and the fix, but not the file.
func ReadTrace(r io.Reader) (*Trace, error) { return readTrace(r, maxTraceValues) }

// traceReader builds a Trace.
type traceReader struct {
	Trace
	file    *sheet.Reader
	numbers *sheet.Numbers
	times   sheet.Times

	timeCell    int   // where in a row the time is,
	seriesCells []int // each series,
	noteCells   []int // and each remark

	seconds traceColumn
	lines   []int
	room    int // for how many more values
}

func readTrace(r io.Reader, maxValues int) (*Trace, error) {
	file, err := sheet.NewReader(r, traceLimits())
	if err != nil {
		return nil, err
	}
	t := &traceReader{file: file, numbers: file.Numbers(), room: maxValues}
	if err := t.readHeader(); err != nil {
		return nil, fmt.Errorf("line %d: %w", file.Line(), err)
	}
	for {
		cells, err := file.Read()
		if errors.Is(err, io.EOF) {
			return t.finish()
		}
		if err == nil {
			err = t.readRow(cells)
		}
		if err != nil {
			return nil, err
		}
		if t.room < 0 {
			return nil, fmt.Errorf("line %d: more than the limit of %d values; use a shorter span or fewer series", file.Line(), maxValues)
		}
	}
}

const seriesForm = "name it vm/metric or vm/service/metric"

func (t *traceReader) readHeader() error {
	header := t.file.Header
	if t.timeCell = findTime(header); t.timeCell < 0 {
		return fmt.Errorf(`no column is named "time"; there are %s`, sheet.List(header))
	}
	written := map[Name]string{}
	for i, text := range header {
		name, ok := parseName(text)
		switch {
		case i == t.timeCell:
		case !ok:
			t.Notes, t.noteCells = append(t.Notes, text), append(t.noteCells, i)
		case written[name] != "":
			return fmt.Errorf("columns %s and %s are the same series; remove one", sheet.Quote(written[name]), sheet.Quote(text))
		default:
			written[name] = text
			t.Names, t.seriesCells = append(t.Names, name), append(t.seriesCells, i)
		}
	}
	if len(t.Names) == 0 && len(t.Notes) > 0 {
		return fmt.Errorf("column %s is not a series; %s", sheet.Quote(t.Notes[0]), seriesForm)
	}
	if len(t.Names) == 0 {
		return errors.New("there is no column besides the time")
	}
	t.columns = make([]traceColumn, len(t.Names))
	return nil
}

func findTime(header []string) int {
	for _, want := range []string{"time", "timestamp", "datetime", "date"} {
		i := slices.IndexFunc(header, func(text string) bool { return !strings.Contains(text, "/") && sheet.Fold(text) == want })
		if i >= 0 {
			return i
		}
	}
	return -1
}

// parseName spells the metric and the host as qosd does. VMs and services keep their case.
func parseName(text string) (Name, bool) {
	name := Name(text)
	metric := strings.Join(strings.Fields(strings.ToLower(name.Metric())), "_")
	if name.Owner() == "" || name.VM() == "" || metric == "" {
		return "", false
	}
	if strings.EqualFold(name.VM(), Host) {
		name = name.WithVM(Host)
	}
	return Join(name.VM(), name.Service(), metric), true
}

func (t *traceReader) readRow(cells []string) error {
	index, line := len(t.lines), t.file.Line()
	t.lines = append(t.lines, line)
	cell := func(i int) sheet.Cell { return sheet.Cell{Text: cells[i], Line: line, Column: t.file.Header[i]} }

	seconds, _ := t.seconds.slot(index)
	if err := t.times.Parse(seconds, cell(t.timeCell)); err != nil {
		return err
	}
	for _, i := range t.noteCells {
		if sheet.IsQuantity(cells[i]) {
			return cell(i).Errorf("is in a column that is not a series; %s, or remove it", seriesForm)
		}
	}
	for c, i := range t.seriesCells {
		if cells[i] == "" {
			continue
		}
		value, added := t.columns[c].slot(index)
		if added {
			t.room -= blockRows
		}
		if err := t.numbers.Parse(value, cell(i)); err != nil {
			return err
		}
	}
	return nil
}

func (t *traceReader) finish() (*Trace, error) {
	if len(t.lines) == 0 {
		return nil, errors.New("the file has a header but no rows")
	}
	if err := cmp.Or(t.times.Finish(), t.numbers.Finish(), t.checkShares()); err != nil {
		return nil, err
	}
	if err := t.sortRows(); err != nil {
		return nil, err
	}
	t.interval = typicalStep(t.rows)
	// A spreadsheet counts days from 1900, which puts these decades in this range.
	if first := t.seconds.at(0); t.interval < time.Second && first > 25_000 && first < 80_000 {
		return nil, fmt.Errorf("line %d: the time %v looks like a spreadsheet's count of days; format the column as a date and time", t.lines[0], first)
	}
	trace := t.Trace
	return &trace, nil
}

// checkShares refuses an availability in per cent. It allows for one that a ratio of two counters has put a little above 1.
func (t *traceReader) checkShares() error {
	for c, name := range t.Names {
		for row := 0; row < len(t.lines) && name.Metric() == Availability; row++ {
			if v := t.columns[c].at(row); v > 2 {
				return fmt.Errorf("line %d, column %s: %v looks like per cent; write availability from 0 to 1", t.lines[row], sheet.Quote(string(name)), v)
			}
		}
	}
	return nil
}

// sortRows puts the rows in order of time, and merges those that share one.
func (t *traceReader) sortRows() error {
	rows := make([]traceRow, len(t.lines))
	for i := range rows {
		rows[i] = traceRow{micros: int64(math.Round(t.seconds.at(i) * 1e6)), index: i}
	}
	slices.SortFunc(rows, func(a, b traceRow) int { return cmp.Or(cmp.Compare(a.micros, b.micros), a.index-b.index) })
	t.rows = rows[:1]
	for _, row := range rows[1:] {
		if last := t.rows[len(t.rows)-1]; row.micros != last.micros {
			t.rows = append(t.rows, row)
		} else if err := t.sameValues(last, row); err != nil {
			return err
		}
	}
	return nil
}

func (t *traceReader) sameValues(a, b traceRow) error {
	for c, column := range t.columns {
		if cmp.Compare(column.at(a.index), column.at(b.index)) != 0 { // NaN equals NaN here
			return fmt.Errorf("lines %d and %d are both at %s but differ in %s; remove one, or give the times their seconds and zone",
				t.lines[a.index], t.lines[b.index], time.UnixMicro(a.micros).UTC().Format(time.RFC3339Nano), sheet.Quote(string(t.Names[c])))
		}
	}
	return nil
}
