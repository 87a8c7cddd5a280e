package store

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"math"
	"slices"
	"time"

	"qosd/series"
)

// Recent passes each the last n intervals, some at a time, in the order of recording
// and with every VM under its present name, and says how many are still to come. It
// stops at the first error. It returns the Number of the last one, so that the caller
// can tell which came later.
func (s *Store) Recent(n int, each func(b series.Block, later int) error) (through uint32, err error) {
	err = s.view(func(r *records, c *contents) error {
		through = last(c.blocks).last
		left := rows(c.blocks)
		later := min(n, left)
		parts := partsOf(c.blocks, func(int64) bool { left--; return left < n })
		return r.values(parts, c.names(), func(b series.Block) error {
			later -= b.Len()
			return each(b, later)
		})
	})
	return through, err
}

// After returns how many intervals were recorded after the last one that is not later than a time.
func (s *Store) After(t time.Time) (n int) {
	for _, e := range slices.Backward(s.contents.Load().blocks) {
		for _, at := range slices.Backward(e.times) {
			if at <= t.UnixMilli() {
				return n
			}
			n++
		}
	}
	return n
}

// Range is like Recent for the intervals from one time to another, both included. A zero time is an open end.
func (s *Store) Range(ctx context.Context, from, to time.Time, each func(series.Block) error) error {
	return s.view(func(r *records, c *contents) error {
		return r.values(partsOf(c.blocks, spanOf(from, to).has), c.names(), func(b series.Block) error { return cmp.Or(each(b), ctx.Err()) })
	})
}

// span is a stretch of Unix milliseconds, with both ends.
type span struct{ from, to int64 }

func spanOf(from, to time.Time) span {
	s := span{math.MinInt64, math.MaxInt64}
	if !from.IsZero() {
		s.from = from.UnixMilli()
	}
	if !to.IsZero() {
		s.to = to.UnixMilli()
	}
	return s
}

func (h head) span() span { return span{slices.Min(h.times), slices.Max(h.times)} }

func (s span) has(t int64) bool { return s.from <= t && t <= s.to }

func (s span) overlaps(other span) bool { return s.from <= other.to && other.from <= s.to }

// blocks returns those that have an interval in the span.
func (s span) blocks(all []entry) (found []entry) {
	for _, e := range all {
		if slices.ContainsFunc(e.times, s.has) {
			found = append(found, e)
		}
	}
	return found
}

// Export writes the intervals from one time to another, both included, as a
// trace. A zero time is an open end. A trace cannot have a time twice, so where
// a clock that stepped back did, the later recording is written.
func (s *Store) Export(ctx context.Context, w io.Writer, from, to time.Time) error {
	wanted := spanOf(from, to)
	return s.view(func(r *records, c *contents) error {
		blocks, names := wanted.blocks(c.blocks), c.names()
		header, err := r.seriesNames(blocks, names)
		if err != nil {
			return err
		}
		recordings := countBySecond(blocks)
		trace := series.NewTraceWriter(w, header)
		err = r.values(partsOf(blocks, always), names, func(b series.Block) error {
			var rows []int
			for row, t := range b.Times {
				if recordings[t.Unix()]--; recordings[t.Unix()] == 0 && wanted.has(t.UnixMilli()) {
					rows = append(rows, row)
				}
			}
			return cmp.Or(ctx.Err(), trace.WriteBlock(b, rows))
		})
		return cmp.Or(err, trace.Flush())
	})
}

func countBySecond(blocks []entry) map[int64]int {
	counts := map[int64]int{}
	for _, e := range blocks {
		for _, t := range e.times {
			counts[time.UnixMilli(t).Unix()]++
		}
	}
	return counts
}

// Backup writes a consistent copy of the file.
func (s *Store) Backup(w io.Writer) error {
	if s.db.Load() == nil {
		return errors.New("nothing has been stored yet")
	}
	return s.view(func(r *records, _ *contents) error {
		_, err := r.bucket.Tx().WriteTo(w)
		return err
	})
}

// part is some rows of a block.
type part struct {
	entry
	rows []int
}

// partsOf returns the rows that are wanted, which it asks of each time in order.
func partsOf(blocks []entry, wanted func(int64) bool) (parts []part) {
	for _, e := range blocks {
		var rows []int
		for row, t := range e.times {
			if wanted(t) {
				rows = append(rows, row)
			}
		}
		if len(rows) > 0 {
			parts = append(parts, part{e, rows})
		}
	}
	return parts
}

func always(int64) bool { return true }

func (r *records) values(parts []part, names vmNames, each func(series.Block) error) error {
	var reader blockReader
	for _, p := range parts {
		b, err := r.open(&reader, p.entry).values(names, p.rows)
		if err != nil {
			return err
		}
		if err := each(b); err != nil {
			return err
		}
	}
	return nil
}

func (r *records) seriesNames(blocks []entry, names vmNames) ([]series.Name, error) {
	all := map[series.Name]bool{}
	var reader blockReader
	for _, e := range blocks {
		for r.open(&reader, e); reader.next(); {
			all[names.series(reader.column)] = true
		}
		if reader.err != nil {
			return nil, reader.err
		}
	}
	return slices.Sorted(maps.Keys(all)), nil
}
