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

	block *block
}

// Prepare rounds a sample's values and identifies its VMs. It does no I/O and
// never waits for a write, so a stuck disk cannot hold up the caller.
func (s *Store) Prepare(sample series.Sample) Interval {
	var b batch
	b.add(sample)
	k, block, renames := s.vms.seal(&b)
	return Interval{k.last, renames, block}
}

// Append commits an interval, whatever its time. Intervals must come in the
// order in which they were prepared, though some may be left out. After an
// error this one is left out, and the store remains sound.
func (s *Store) Append(in Interval) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	var blocks []entry
	err := s.update(func(r records) error {
		kept := s.blocks[:len(s.blocks)-s.joinable()]
		added, err := s.putJoined(r, s.blocks[len(kept):], in)
		if err != nil {
			return err
		}
		blocks, err = s.expire(r, append(slices.Clip(kept), added))
		return err
	})
	if err != nil {
		// Deleting alone may fit on a full disk, and free pages for the next interval.
		_ = s.prune()
		return fmt.Errorf("storing an interval: %w", err)
	}
	s.committed(blocks)
	return nil
}

// committed takes note of the blocks that a transaction has left.
func (s *Store) committed(blocks []entry) {
	if len(s.blocks) > 0 && s.blocks[0].first != blocks[0].first {
		s.vms.forget(blocks[0].first)
	}
	s.blocks = blocks
	s.publishStats()
}

// joinable returns how many of the last blocks the next interval completes to
// a larger one. A block stays a small share of the size cap, since it expires whole.
func (s *Store) joinable() int {
	for _, target := range []int{fullBlock, smallBlock} {
		start := len(s.blocks)
		for start > 0 && len(s.blocks[start-1].times) < target && rows(s.blocks[start:])+1 < target {
			start--
		}
		if tail := s.blocks[start:]; rows(tail)+1 >= target && size(tail) <= s.limits.Load().MaxBytes/8 {
			return len(tail)
		}
	}
	return 0
}

// putJoined replaces some blocks by one that ends with a new interval.
func (s *Store) putJoined(r records, replaced []entry, in Interval) (entry, error) {
	k := keyAfter(in.Number-1, 1)
	var parts []*block
	for _, e := range replaced {
		b, err := r.block(s.codec, e.key)
		if err != nil {
			return entry{}, err
		}
		if err := r.delete(e); err != nil {
			return entry{}, err
		}
		parts, k.first = append(parts, b), min(k.first, e.first)
	}
	joined := join(append(parts, in.block))
	data := s.codec.encode(joined)
	return entry{k, chunksFor(data), joined.head}, r.put(k, data)
}
