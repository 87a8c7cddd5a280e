package series

import (
	"maps"
	"math"
	"slices"
	"strings"
	"time"
)

// Window holds the latest samples by column, so that every model reads one
// copy of the history. Row 0 is the oldest. Several goroutines may read it while
// none changes it, and a slice that it returns is valid until rows are added.
type Window struct {
	capacity int
	start    int // rows before this one have expired and await the next compaction
	total    int
	times    []int64
	columns  map[Name]*Column
	names    []Name // nil while rows are added, if the set of series has changed
	version  int
	arena    *arena // of a compact window
}

// NewWindow returns a window that keeps the latest capacity samples.
func NewWindow(capacity int) *Window {
	return &Window{capacity: capacity, columns: map[Name]*Column{}}
}

// NewCompactWindow returns a window for a daemon, which adds a sixth as much to the process's size. The latest
// 70 rows and all limits stay exact. Any other value is rounded by at most 1/250 of the range, on a
// scale of logarithms, of the 35 rows around it. Its columns' Values are copies.
func NewCompactWindow(capacity int) *Window {
	w := NewWindow(capacity)
	w.arena = newArena(w.room())
	return w
}

// WindowOf returns a full window. It keeps the columns, which have a value for each time, or NaN.
func WindowOf(times []time.Time, columns map[Name][]float32) *Window {
	w := NewWindow(len(times))
	w.grow(times...)
	for name, values := range columns {
		seen := len(values)
		for seen > 0 && math.IsNaN(float64(values[seen-1])) {
			seen--
		}
		if seen > 0 {
			w.columns[name] = &Column{Name: name, window: w, values: values, seen: seen}
		}
	}
	w.changed()
	w.finish()
	return w
}

// Append adds a row. A series with no value left in the window is dropped.
func (w *Window) Append(s Sample) {
	w.grow(s.Time)
	for name, v := range s.Values {
		w.fill(name, v)
	}
	w.finish()
}

// AppendBlock adds many rows, as Append would and far sooner.
func (w *Window) AppendBlock(b Block) {
	skip := max(0, b.Len()-w.capacity)
	w.total += skip
	w.grow(b.Times[skip:]...)
	for name, values := range b.Columns {
		w.fill(name, values[skip:]...)
	}
	w.finish()
}

// room is how many rows are held. Some have expired, so that few samples have to move all the others.
func (w *Window) room() int { return w.capacity + w.capacity/32 + 1 }

// grow adds rows that have no values yet.
func (w *Window) grow(times ...time.Time) {
	w.total += len(times)
	if rows := len(w.times) + len(times); rows > w.room() {
		w.compact(min(rows-w.capacity, len(w.times)))
	}
	for _, t := range times {
		w.times = append(w.times, t.Unix())
	}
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
		c.packed = w.arena.take()
		c.packed.exact = strings.HasSuffix(string(name), LimitSuffix)
		w.columns[name] = c
		w.changed()
	}
	c.pad(len(w.times)-after-len(values), len(values))
	c.add(values)
	c.seen = w.total - after
}

// finish completes the columns and the names, so that reading writes nothing.
func (w *Window) finish() {
	for _, c := range w.columns {
		if c.seen < w.total {
			c.pad(len(w.times), 0)
		}
	}
	if w.names == nil {
		w.names = slices.Sorted(maps.Keys(w.columns))
	}
}

func (w *Window) changed() {
	w.names = nil
	w.version++
}

func (w *Window) compact(expired int) {
	for _, c := range w.columns {
		c.values = slices.Delete(c.values, 0, min(expired, len(c.values)))
		c.packed.expire(expired)
		if c.Age() > w.capacity {
			w.drop(c)
		}
	}
	w.times = slices.Delete(w.times, 0, expired)
}

// drop leaves a column without values.
func (w *Window) drop(c *Column) {
	w.arena.give(c.packed)
	c.values, c.packed = nil, packed{}
	delete(w.columns, c.Name)
	w.changed()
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
func (w *Window) Names() []Name { return w.names }

// Column returns a series, or nil if the window does not have it.
func (w *Window) Column(name Name) *Column { return w.columns[name] }

// RenameVM moves every series of one VM to another name, replacing what is there.
func (w *Window) RenameVM(from, to string) {
	for _, name := range w.Names() {
		if name.VM() == from {
			c := w.columns[name]
			delete(w.columns, name)
			if c.Name = name.WithVM(to); w.columns[c.Name] != nil {
				w.drop(w.columns[c.Name])
			}
			w.columns[c.Name] = c
		}
	}
	w.changed()
	w.finish()
}
