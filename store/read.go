package store

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"time"

	"qosd/series"
)

// Recent passes each the last n intervals, some at a time, in the order of recording
// and with every VM under its present name. It stops at the first error. It returns
// the Number of the last one, so that the caller can tell which came later.
func (s *Store) Recent(n int, each func(series.Block) error) (through uint32, err error) {
	err = s.read(func(r records, blocks []entry, names vmNames) error {
		if len(blocks) > 0 {
			through = blocks[len(blocks)-1].last
		}
		return s.values(r, blocks, names, max(0, rows(blocks)-n), each)
	})
	return through, err
}

// Export writes the intervals from one time to another, both included, as a
// trace. A zero time is an open end. A trace cannot have a time twice, so where
// a clock that stepped back did, the later recording is written.
func (s *Store) Export(ctx context.Context, w io.Writer, from, to time.Time) error {
	wanted := func(millis int64) bool {
		t := time.UnixMilli(millis)
		return (from.IsZero() || !t.Before(from)) && (to.IsZero() || !t.After(to))
	}
	return s.read(func(r records, blocks []entry, names vmNames) error {
		blocks = slices.DeleteFunc(blocks, func(e entry) bool { return !slices.ContainsFunc(e.times, wanted) })
		header, err := s.seriesNames(r, blocks, names)
		if err != nil {
			return err
		}
		recordings := countBySecond(blocks)
		trace := series.NewTraceWriter(w, header)
		err = s.values(r, blocks, names, 0, func(b series.Block) error {
			var rows []int
			for row, t := range b.Times {
				if recordings[t.Unix()]--; recordings[t.Unix()] == 0 && wanted(t.UnixMilli()) {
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
	return s.view(func(r records) error {
		_, err := r.bucket.Tx().WriteTo(w)
		return err
	})
}

// read gives a consistent view of the history.
func (s *Store) read(use func(records, []entry, vmNames) error) error {
	return s.view(func(r records) error {
		blocks, err := r.history(s.codec)
		if err != nil {
			return err
		}
		var vms directory
		vms.reset(blocks)
		return use(r, blocks, vms.names())
	})
}

func (s *Store) values(r records, blocks []entry, names vmNames, skip int, each func(series.Block) error) error {
	for _, e := range blocks {
		if skip >= len(e.times) {
			skip -= len(e.times)
			continue
		}
		b, err := r.block(s.codec, e.key)
		if err != nil {
			return err
		}
		if err := each(b.values(names, skip)); err != nil {
			return err
		}
		skip = 0
	}
	return nil
}

func (s *Store) seriesNames(r records, blocks []entry, names vmNames) ([]series.Name, error) {
	all := map[series.Name]bool{}
	for _, e := range blocks {
		record, errGet := r.getSections(e.key, 2)
		_, columns, errDecode := s.codec.decodeColumns(record)
		if err := cmp.Or(errGet, errDecode); err != nil {
			return nil, err
		}
		for _, c := range columns {
			all[names.series(c)] = true
		}
	}
	return slices.Sorted(maps.Keys(all)), nil
}
