package series

import (
	"iter"
	"math"
	"slices"
	"time"
)

// Trace is a recorded history, in order of time with no time repeated. It is
// never changed, so it is safe for concurrent use.
type Trace struct {
	Names []Name   // in the order of the file
	Notes []string // the columns that were left out because they hold only remarks

	columns  []traceColumn // one for each name
	rows     []traceRow
	interval time.Duration
}

// traceRow places a row of the file in time.
type traceRow struct {
	micros int64 // since the Unix epoch
	index  int   // in the columns
}

// traceColumn holds values in the order of the file. It grows without copying,
// and a stretch with no value, as before a VM existed, has a nil block.
type traceColumn []*[blockRows]float64

const blockRows = 64

func (c traceColumn) at(index int) float64 {
	if b := index / blockRows; b < len(c) && c[b] != nil {
		return c[b][index%blockRows]
	}
	return math.NaN()
}

// slot returns the place of a value, and whether a block was added for it.
func (c *traceColumn) slot(index int) (value *float64, added bool) {
	b := index / blockRows
	if added = b >= len(*c); added {
		block := new([blockRows]float64)
		for i := range block {
			block[i] = math.NaN()
		}
		*c = append(append(*c, make(traceColumn, b-len(*c))...), block)
	}
	return &(*c)[b][index%blockRows], added
}

// Len returns the number of samples, which is at least one.
func (t *Trace) Len() int { return len(t.rows) }

// Time returns the time of the i-th sample, in UTC.
func (t *Trace) Time(i int) time.Time { return time.UnixMicro(t.rows[i].micros).UTC() }

// Interval returns the typical step between samples: the median, which gaps do
// not move. A trace of one sample is taken to have the default of 30 s.
func (t *Trace) Interval() time.Duration { return t.interval }

func typicalStep(rows []traceRow) time.Duration {
	if len(rows) < 2 {
		return 30 * time.Second
	}
	steps := make([]time.Duration, len(rows)-1)
	for i := range steps {
		steps[i] = time.Duration(rows[i+1].micros-rows[i].micros) * time.Microsecond
	}
	slices.Sort(steps)
	step := steps[(len(steps)-1)/2]
	if whole := step.Round(time.Second); (step - whole).Abs() <= step/10 {
		return whole // the rest is the recorder's jitter
	}
	return step
}

// Sample returns the i-th sample, which the caller may keep.
func (t *Trace) Sample(i int) Sample {
	s := Sample{Time: t.Time(i), Values: make(map[Name]float64, len(t.Names))}
	for c, name := range t.Names {
		if v := t.columns[c].at(t.rows[i].index); !math.IsNaN(v) {
			s.Values[name] = v
		}
	}
	return s
}

// Samples yields every sample, oldest first.
func (t *Trace) Samples() iter.Seq[Sample] {
	return func(yield func(Sample) bool) {
		for i := range t.Len() {
			if !yield(t.Sample(i)) {
				return
			}
		}
	}
}

// Window returns a new window that holds every sample.
func (t *Trace) Window() *Window {
	w := NewWindow(t.Len())
	for i := range t.rows {
		w.grow(t.Time(i))
	}
	values := make([]float64, t.Len())
	for c, name := range t.Names {
		for i, row := range t.rows {
			values[i] = t.columns[c].at(row.index)
		}
		w.fill(name, values...)
	}
	return w
}

// Block returns every sample by column.
func (t *Trace) Block() Block {
	b := Block{Times: make([]time.Time, t.Len()), Columns: make(map[Name][]float64, len(t.Names))}
	for i := range b.Times {
		b.Times[i] = t.Time(i)
	}
	for c, name := range t.Names {
		values := make([]float64, t.Len())
		for i, row := range t.rows {
			values[i] = t.columns[c].at(row.index)
		}
		b.Columns[name] = values
	}
	return b
}
