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
	b := newBatch(1)
	b.add(sample)
	k, block, renames := s.vms.seal(b)
	return Interval{k.last, renames, block}
}

// Append commits an interval, whatever its time. Intervals must come in the
// order in which they were prepared, though some may be left out. After an
// error the store is as it was before.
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
		return fmt.Errorf("storing an interval: %w", err)
	}
	if len(s.blocks) > 0 && s.blocks[0].first != blocks[0].first {
		s.vms.forget(blocks[0].first)
	}
	s.blocks = blocks
	s.publishStats()
	return nil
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

// expire deletes the blocks that are past the limits and returns the others.
func (s *Store) expire(r records, blocks []entry) ([]entry, error) {
	n := s.expired(blocks)
	for _, e := range blocks[:n] {
		if err := r.delete(e); err != nil {
			return nil, err
		}
	}
	return blocks[n:], nil
}

// expired returns how many of the oldest blocks are past the limits. The newest
// never is.
//
// Age is the sum of the steps from one interval to the next, and no step counts
// for more than a tenth of the retention. So a clock that leaps to 2098 expires
// a tenth of the history at most, and its leap back cancels the first.
func (s *Store) expired(blocks []entry) int {
	limits := s.limits.Load()
	retention := limits.Retention.Milliseconds()
	// Replacing the model state or joining blocks needs room for both the old
	// and the new, and pages are not all full.
	room := limits.MaxBytes*3/4 - 2*s.state.size() - 16*pageSize
	var age, later int64
	for i, e := range slices.Backward(blocks) {
		room -= e.size()
		for row, t := range slices.Backward(e.times) {
			if i < len(blocks)-1 || row < len(e.times)-1 {
				age += min(max(later-t, -retention/10), retention/10)
			}
			if row == len(e.times)-1 && i < len(blocks)-1 && (age > retention || room < 0) {
				return i + 1
			}
			later = t
		}
	}
	return 0
}

// prune expires blocks without adding one. The caller holds s.writing.
func (s *Store) prune() error {
	if s.expired(s.blocks) == 0 {
		return nil
	}
	var kept []entry
	err := s.update(func(r records) (err error) {
		kept, err = s.expire(r, s.blocks)
		return err
	})
	if err == nil {
		s.blocks = kept
	}
	return err
}
