package series

import (
	"io"
	"slices"

	"qosd/internal/sheet"
)

// TraceWriter writes a trace that ReadTrace reads back exactly, and in which
// no name becomes a formula in a spreadsheet.
type TraceWriter struct {
	out   *sheet.Writer
	names []Name
}

// NewTraceWriter starts a trace with a column for each of names. It buffers: call Flush at the end.
func NewTraceWriter(w io.Writer, names []Name) *TraceWriter {
	out := sheet.NewWriter(w)
	out.Text("time")
	for _, name := range names {
		out.Text(string(name))
	}
	_ = out.EndRow() // Write and Flush report the error
	return &TraceWriter{out: out, names: slices.Clone(names)}
}

// Write adds a row, with the time in whole Unix seconds. Series that have no column are left out.
func (w *TraceWriter) Write(s Sample) error {
	w.out.Number(float64(s.Time.Unix()))
	for _, name := range w.names {
		w.out.Number(s.Value(name))
	}
	return w.out.EndRow()
}

// Flush writes what is buffered and returns the first error of any write.
func (w *TraceWriter) Flush() error { return w.out.Flush() }
