package engine

import (
	"maps"
	"sync"

	"qosd/internal/model"
	"qosd/selector"
	"qosd/series"
)

// binnedSeries holds the series that have been binned for selection since the
// window last changed, which targets share. It is safe for concurrent use.
type binnedSeries struct {
	window *series.Window
	mu     sync.Mutex
	series map[binnedKey]*binnedEntry
	spent  model.Work
	batch  int // counts those that searched
	used   bool
}

type binnedKey struct {
	column *series.Column
	rows   int
}

type binnedEntry struct {
	once   sync.Once
	series *selector.Series
	batch  int // that last used it
}

// get returns the last rows of a column, ready for selection.
func (b *binnedSeries) get(c *series.Column, rows int) *selector.Series {
	key := binnedKey{c, rows}
	b.mu.Lock()
	entry := b.series[key]
	if entry == nil {
		entry = &binnedEntry{}
		b.series[key] = entry
		b.spent += 3 + model.Work(rows)/30
	}
	entry.batch, b.used = b.batch, true
	b.mu.Unlock()
	entry.once.Do(func() {
		var buffer [selector.MaxRows]float32
		entry.series = selector.Prepare(c.Since(b.window.Len()-rows, buffer[:0]))
	})
	return entry.series
}

// endBatch returns the work since the last call. If any series was used
// in that time it drops the others, so that a whole host is never held at once.
func (b *binnedSeries) endBatch() (spent model.Work) {
	if b.used {
		maps.DeleteFunc(b.series, func(_ binnedKey, e *binnedEntry) bool { return e.batch != b.batch })
		b.batch++
	}
	spent, b.spent, b.used = b.spent, 0, false
	return spent
}
