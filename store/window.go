package store

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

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
	var w windowBuilder
	var decoding errgroup.Group
	decoding.SetLimit(2)
	var names vmNames
	err := s.view(func(r *records, c *contents) error {
		parts, start := windowParts(c.blocks, spanOf(from, to), earlier), 0
		w.begin(parts)
		for _, p := range parts {
			data, err := r.get(p.entry)
			if err := cmp.Or(err, ctx.Err()); err != nil {
				return err
			}
			first := start
			decoding.Go(func() error { return w.fill(s.codec.reader(data), p.rows, first) })
			start += len(p.rows)
		}
		names = c.names()
		return nil
	})
	if err := cmp.Or(err, decoding.Wait()); err != nil {
		return nil, err
	}
	named := make(map[series.Name][]float32, len(w.columns))
	for c, values := range w.columns {
		named[names.series(c)] = values
	}
	return series.WindowOf(w.times, named), nil
}

// windowBuilder lets several blocks be decoded at once, each into its own rows.
type windowBuilder struct {
	times   []time.Time
	mu      sync.Mutex
	columns map[column][]float32
}

func (w *windowBuilder) begin(parts []part) {
	w.columns = map[column][]float32{}
	for _, p := range parts {
		for _, row := range p.rows {
			w.times = append(w.times, time.UnixMilli(p.times[row]))
		}
	}
}

func (w *windowBuilder) fill(r *blockReader, rows []int, first int) error {
	for cells := make([]cell, len(r.times)); r.next(); {
		r.decode(cells)
		values := w.column(r.column)[first:]
		for i, row := range rows {
			values[i] = series.Narrow(cells[row].value())
		}
	}
	return r.err
}

func (w *windowBuilder) column(c column) []float32 {
	w.mu.Lock()
	defer w.mu.Unlock()
	values := w.columns[c]
	if values == nil {
		values = slices.Repeat([]float32{float32(math.NaN())}, len(w.times))
		w.columns[c] = values
	}
	return values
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
