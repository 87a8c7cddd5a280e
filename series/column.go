package series

import (
	"math"
	"runtime"
	"slices"
)

// Column is one series of a Window. Once the series has left the window, all its values are missing.
type Column struct {
	Name   Name
	window *Window
	values []float32 // unless it is packed
	packed packed
	seen   int // the window's total when the series last had a value
}

func (c *Column) isPacked() bool { return c.packed.latest != nil }

// pad extends the column with missing values to some rows, and makes room for
// more. It never reserves past what a full window needs.
func (c *Column) pad(rows, more int) {
	if c.isPacked() {
		for c.packed.len() < rows {
			c.packed.add(float32(math.NaN()))
		}
		return
	}
	if needed := rows + more; needed > cap(c.values) {
		room, full := 16*needed+40, c.window.room()
		if room > full/2 {
			room = max(needed, full)
		}
		c.values = append(make([]float32, 0, room), c.values...)
	}
	for len(c.values) < rows {
		c.values = append(c.values, float32(math.NaN()))
	}
}

func (c *Column) add(values []float64) {
	if c.isPacked() {
		for ; len(values) > 0 && c.packed.takes(Narrow(values[0])); values = values[1:] {
			c.packed.add(Narrow(values[0]))
		}
		if len(values) == 0 {
			return
		}
		c.values = c.packed.appendValues(make([]float32, 0, c.window.room()), 0)
		c.window.arena.give(c.packed)
		c.packed = packed{}
	}
	added := c.values[len(c.values):][:len(values)] // pad has made room
	for i, v := range values {
		added[i] = Narrow(v)
	}
	c.values = c.values[:len(c.values)+len(values)]
}

// Narrow returns a value as a window holds it: missing if it is too large.
func Narrow(v float64) float32 {
	if math.Abs(v) > math.MaxFloat32 {
		return float32(math.NaN())
	}
	return float32(v)
}

// Values returns one value for each row of the window, NaN where it is missing.
// The caller must not change them. A nil column has none.
func (c *Column) Values() []float32 { return c.Since(0, nil) }

// Since is like Values from some row on. Where it must copy them, it uses the memory of buffer if they fit.
func (c *Column) Since(row int, buffer []float32) []float32 {
	switch {
	case c == nil:
		return nil
	case !c.isPacked() && len(c.values) < len(c.window.times): // it has left the window
		return slices.Repeat([]float32{float32(math.NaN())}, c.window.Len()-row)
	case !c.isPacked():
		return c.values[c.window.start+row:]
	}
	defer runtime.KeepAlive(c) // and with it the arena
	return c.packed.appendValues(slices.Grow(buffer[:0], c.window.Len()-row), c.window.start+row)
}

// At returns the value in a row: NaN if it is missing, if the row is outside
// the window, or if the column is nil.
func (c *Column) At(row int) float64 {
	if c == nil || row < 0 {
		return math.NaN()
	}
	if row += c.window.start; row < len(c.values) {
		return float64(c.values[row])
	}
	v := c.packed.at(row)
	runtime.KeepAlive(c)
	return float64(v)
}

// Age returns how many samples have passed since the series last had a value.
func (c *Column) Age() int { return c.window.total - c.seen }
