package store

import (
	"context"
	"slices"
	"time"

	"qosd/series"
)

// Limits of a Window, which bound its time and memory however long its span is.
const (
	windowValues = 1 << 20  // that it holds,
	windowRows   = 240      // unless that would be fewer rows than these
	windowBytes  = 12 << 20 // of the blocks that are read for it
)

// Window returns every series from one time to another, both included, after as
// many of the earlier intervals as asked for. Of a span that is too long it has
// intervals at even steps, and of a very long one only runs of them, at even steps.
func (s *Store) Window(ctx context.Context, from, to time.Time, earlier int) (w *series.Window, err error) {
	w = series.NewWindow(0)
	err = s.view(func(r *records, c *contents) error {
		wanted := spanOf(from, to)
		inside := wanted.blocks(c.blocks)
		if len(inside) == 0 {
			return nil
		}
		first := slices.IndexFunc(c.blocks, func(e entry) bool { return e.key == inside[0].key })
		before := rows(c.blocks[:first]) + slices.IndexFunc(inside[0].times, wanted.has)
		inside = spread(inside, max(2, int(windowBytes*int64(len(inside))/size(inside))))
		within := 0
		for _, e := range inside {
			for _, t := range e.times {
				if wanted.has(t) {
					within++
				}
			}
		}
		// Bytes on disk stand in for values, which take one or two each.
		kept := min(within, max(windowRows, int(windowValues*int64(rows(inside))/size(inside))))
		w = series.NewWindow(earlier + kept)
		row, seen := 0, 0
		return r.values(append(c.blocks[:first:first], inside...), c.names(), func(t int64) bool {
			if row++; row <= before {
				return row > before-earlier
			}
			if !wanted.has(t) {
				return false
			}
			seen++
			return seen*kept/within > (seen-1)*kept/within
		}, func(b series.Block) error {
			w.AppendBlock(b)
			return ctx.Err()
		})
	})
	return w, err
}

// spread returns at most n blocks at even steps, with the first and the last.
func spread(blocks []entry, n int) []entry {
	if len(blocks) <= n {
		return blocks
	}
	picked := make([]entry, n)
	for i := range picked {
		picked[i] = blocks[i*(len(blocks)-1)/(n-1)]
	}
	return picked
}
