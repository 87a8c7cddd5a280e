package series

import (
	"io"
	"slices"
	"time"

	"qosd/sheet"
)

// TraceWriter writes a trace that ReadTrace reads back exactly, and in which
// no name becomes a formula in a spreadsheet.
type TraceWriter struct {
	out   *sheet.Writer
	names []Name
	row   []float64
}

// NewTraceWriter starts a trace with a column for each of names. It buffers: call Flush at the end.
func NewTraceWriter(w io.Writer, names []Name) *TraceWriter {
	out := sheet.NewWriter(w)
	out.Text("time")
	for _, name := range names {
		out.Text(string(name))
	}
	_ = out.EndRow() // Write and Flush report the error
	return &TraceWriter{out: out, names: slices.Clone(names), row: make([]float64, len(names))}
}

// Write adds a row, with the time in whole Unix seconds. Series that have no column are left out.
func (w *TraceWriter) Write(s Sample) error {
	for i, name := range w.names {
		w.row[i] = s.Value(name)
	}
	return w.writeRow(s.Time)
}

// WriteBlock is Write for some rows of a block, and finds each series only once.
func (w *TraceWriter) WriteBlock(b Block, rows []int) error {
	columns := make([][]float64, len(w.names))
	for i, name := range w.names {
		columns[i] = b.Column(name)
	}
	for _, row := range rows {
		for i, values := range columns {
			w.row[i] = values[row]
		}
		if err := w.writeRow(b.Times[row]); err != nil {
			return err
		}
	}
	return nil
}

func (w *TraceWriter) writeRow(t time.Time) error {
	w.out.Number(float64(t.Unix()))
	for _, v := range w.row {
		w.out.Number(v)
	}
	return w.out.EndRow()
}

// Flush writes what is buffered and returns the first error of any write.
func (w *TraceWriter) Flush() error { return w.out.Flush() }
