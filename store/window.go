package store

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"qosd/series"
)

// Limits of a Window, which bound its time and memory however long its span is.
const (
	windowValues = 4 << 20  // that it holds,
	windowRows   = 240      // unless that would be fewer rows than these
	windowBytes  = 12 << 20 // of the blocks that are read for it
)

// Window returns every series from one time to another, both included, after as
// many of the earlier intervals as asked for. Of a span that is too long it has
// intervals at even steps, and of a very long one only runs of them, at even steps.
func (s *Store) Window(ctx context.Context, from, to time.Time, earlier int) (*series.Window, error) {
	var times []time.Time
	named := map[series.Name][]float32{}
	err := s.view(func(r *records, c *contents) error {
		parts := windowParts(c.blocks, spanOf(from, to), earlier)
		for _, p := range parts {
			for _, row := range p.rows {
				times = append(times, time.UnixMilli(p.times[row]))
			}
		}
		var reader blockReader
		names, columns, start := c.names(), map[column][]float32{}, 0
		for _, p := range parts {
			cells := make([]cell, len(p.times))
			for r.open(&reader, p.entry); reader.next(); {
				values := columns[reader.column]
				if values == nil {
					values = slices.Repeat([]float32{float32(math.NaN())}, len(times))
					columns[reader.column], named[names.series(reader.column)] = values, values
				}
				reader.decode(cells)
				for i, row := range p.rows {
					values[start+i] = series.Narrow(cells[row].value())
				}
			}
			if err := cmp.Or(reader.err, ctx.Err()); err != nil {
				return err
			}
			start += len(p.rows)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return series.WindowOf(times, named), nil
}

func windowParts(blocks []entry, wanted span, earlier int) []part {
	inside := wanted.blocks(blocks)
	if len(inside) == 0 {
		return nil
	}
	first := slices.IndexFunc(blocks, func(e entry) bool { return e.key == inside[0].key })
	before := rows(blocks[:first]) + slices.IndexFunc(inside[0].times, wanted.has)
	inside = spread(inside, max(2, int(windowBytes*int64(len(inside))/size(inside))))
	within := 0
	for _, p := range partsOf(inside, wanted.has) {
		within += len(p.rows)
	}
	// Bytes on disk stand in for values, which take one or two each.
	kept := min(within, max(windowRows, int(windowValues*int64(rows(inside))/size(inside))))
	row, seen := 0, 0
	return partsOf(append(blocks[:first:first], inside...), func(t int64) bool {
		if row++; row <= before {
			return row > before-earlier
		}
		if !wanted.has(t) {
			return false
		}
		seen++
		return seen*kept/within > (seen-1)*kept/within
	})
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
