package store

import (
	"fmt"
	"slices"

	"qosd/series"
)

// Blocks grow in two steps, so each value is written three times and the rows
// that wait to be joined take little room.
const (
	smallBlock = 12
	fullBlock  = 144
)

// Interval is a sample made ready for Append.
type Interval struct {
	// Number rises from one interval to the next.
	Number uint32
	// Renames are the changes of name that the sample shows, in the order in
	// which whoever holds earlier samples must apply them.
	Renames []Rename

	block block
}

// Prepare encodes a sample and identifies its VMs. It does no I/O and never
// waits for the disk, so a stuck one cannot hold up the caller.
func (s *Store) Prepare(sample series.Sample) Interval {
	var b batch
	b.add(sample)
	return s.seal(&b)
}

// Append commits an interval, whatever its time. Intervals must come in the
// order in which they were prepared, though some may be left out. After an
// error this one is left out, and the store remains sound.
func (s *Store) Append(in Interval) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	err := s.update(func(r *records, c *contents) (err error) {
		// A block stays a small share of the size cap, since it expires whole.
		c.blocks, err = r.extend(c.blocks, keyAfter(historyKind, in.Number-1, 1), in.block, s.limits.Load().MaxBytes/8)
		return err
	})
	if err != nil {
		// Deleting alone may fit on a full disk, and free pages for the next interval.
		_ = s.prune(s.contents.Load().state.size())
		return fmt.Errorf("storing an interval: %w", err)
	}
	return nil
}

// extend adds a block of one row after others. It joins it with the last ones
// if it completes them to a larger block, and they take no more than maxBytes.
func (r *records) extend(blocks []entry, k key, b block, maxBytes int64) ([]entry, error) {
	kept := blocks[:len(blocks)-joinable(blocks, maxBytes)]
	if replaced := blocks[len(kept):]; len(replaced) > 0 {
		var parts []*blockReader
		for _, e := range replaced {
			parts = append(parts, r.open(&blockReader{}, e))
		}
		var err error
		if b, err = r.codec.join(append(parts, r.codec.reader(b.data))...); err != nil {
			return nil, err
		}
		if err := r.delete(replaced...); err != nil {
			return nil, err
		}
		k.first = replaced[0].first
	}
	added, err := r.put(k, b.data)
	added.head = b.head
	added.shareVMs(last(kept).head)
	return append(slices.Clip(kept), added), err
}

// joinable returns how many of the last blocks one more row completes to a larger one.
func joinable(blocks []entry, maxBytes int64) int {
	for _, target := range []int{fullBlock, smallBlock} {
		start := len(blocks)
		for start > 0 && len(blocks[start-1].times) < target && rows(blocks[start:])+1 < target {
			start--
		}
		if tail := blocks[start:]; rows(tail)+1 >= target && size(tail) <= maxBytes {
			return len(tail)
		}
	}
	return 0
}
