package series

import (
	"maps"
	"math"
	"slices"
	"time"
)

// Window holds the latest samples by column, so that every model reads one
// copy of the history. Row 0 is the oldest. It is not safe for concurrent use,
// and a slice that it returns is valid until rows are added.
type Window struct {
	capacity int
	start    int // rows before this one have expired and await the next compaction
	total    int
	times    []int64
	columns  map[Name]*Column
	names    []Name
	version  int
}

// Column is one series of a Window. It stays valid while the series is in the window.
type Column struct {
	Name   Name
	window *Window
	values []float32
	seen   int // the window's total when the series last had a value
}

// NewWindow returns a window that keeps the latest capacity samples.
func NewWindow(capacity int) *Window {
	return &Window{capacity: capacity, columns: map[Name]*Column{}}
}

// Append adds a row. A series with no value left in the window is dropped.
func (w *Window) Append(s Sample) {
	w.grow(s.Time)
	for name, v := range s.Values {
		w.fill(name, v)
	}
}

// AppendBlock adds many rows, as Append would and far sooner.
func (w *Window) AppendBlock(b Block) {
	w.grow(b.Times...)
	for name, values := range b.Columns {
		w.fill(name, values...)
	}
}

// grow adds rows that have no values yet.
func (w *Window) grow(times ...time.Time) {
	if w.start > w.slack() {
		w.compact()
	}
	for _, t := range times {
		w.times = append(w.times, t.Unix())
	}
	w.total += len(times)
	w.start = max(0, len(w.times)-w.capacity)
}

// fill sets the last rows of a series.
func (w *Window) fill(name Name, values ...float64) {
	after := 0 // rows since its last value
	for len(values) > 0 && math.IsNaN(values[len(values)-1]) {
		values, after = values[:len(values)-1], after+1
	}
	if len(values) == 0 {
		return
	}
	c := w.columns[name]
	if c == nil {
		c = &Column{Name: name, window: w}
		w.columns[name], w.names = c, nil
		w.version++
	}
	c.pad(len(w.times)-after-len(values), len(values))
	for _, v := range values {
		if math.Abs(v) > math.MaxFloat32 {
			v = math.NaN()
		}
		c.values = append(c.values, float32(v))
	}
	c.seen = w.total - after
}

// slack is how many expired rows are kept, so that few samples have to move all the others.
func (w *Window) slack() int { return w.capacity / 16 }

func (w *Window) compact() {
	for name, c := range w.columns {
		if w.total-c.seen >= w.capacity {
			delete(w.columns, name)
			w.names = nil
			w.version++
		}
		c.values = slices.Delete(c.values, 0, min(w.start, len(c.values)))
	}
	w.times, w.start = slices.Delete(w.times, 0, w.start), 0
}

// Len returns the number of rows.
func (w *Window) Len() int { return len(w.times) - w.start }

// Total returns the number of samples ever appended.
func (w *Window) Total() int { return w.total }

// Time returns the end of a row's interval.
func (w *Window) Time(row int) time.Time { return time.Unix(w.times[w.start+row], 0) }

// Version changes whenever the set of series does.
func (w *Window) Version() int { return w.version }

// Names returns the series in sorted order. The caller must not change the slice.
func (w *Window) Names() []Name {
	if w.names == nil {
		w.names = slices.Sorted(maps.Keys(w.columns))
	}
	return w.names
}

// Column returns a series, or nil if the window does not have it.
func (w *Window) Column(name Name) *Column { return w.columns[name] }

// RenameVM moves every series of one VM to another name, replacing what is there.
func (w *Window) RenameVM(from, to string) {
	for _, name := range w.Names() {
		if name.VM() == from {
			c := w.columns[name]
			delete(w.columns, name)
			c.Name = name.WithVM(to)
			w.columns[c.Name] = c
		}
	}
	w.names = nil
	w.version++
}

// pad extends the column with missing values to some rows, and makes room for
// more. It never reserves past what a full window needs.
func (c *Column) pad(rows, more int) {
	if needed := rows + more; needed > cap(c.values) {
		room, full := 16*needed+40, c.window.capacity+c.window.slack()+1
		if room > full/2 {
			room = max(needed, full)
		}
		c.values = append(make([]float32, 0, room), c.values...)
	}
	for len(c.values) < rows {
		c.values = append(c.values, float32(math.NaN()))
	}
}

// Values returns one value for each row of the window, NaN where it is missing.
// The caller must not change them. A nil column has none.
func (c *Column) Values() []float32 {
	if c == nil {
		return nil
	}
	c.pad(len(c.window.times), 0)
	return c.values[c.window.start:]
}

// At returns the value in a row: NaN if it is missing, if the row is outside
// the window, or if the column is nil.
func (c *Column) At(row int) float64 {
	if c == nil || row < 0 || c.window.start+row >= len(c.values) {
		return math.NaN()
	}
	return float64(c.values[c.window.start+row])
}

// Age returns how many samples have passed since the series last had a value.
func (c *Column) Age() int { return c.window.total - c.seen }
