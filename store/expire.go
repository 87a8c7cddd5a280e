package store

import "slices"

// Overdue returns how many of the oldest intervals are past the given limits.
func (s *Store) Overdue(l Limits) int {
	s.writing.Lock()
	defer s.writing.Unlock()
	return rows(s.blocks[:s.expired(s.blocks, l.orDefaults())])
}

// Shrink copies what is within the limits to a new file if the old one is over
// the cap or mostly empty, as it is after the limits were lowered. After an error
// the old file remains. No other call may be in progress.
func (s *Store) Shrink() error {
	s.writing.Lock()
	defer s.writing.Unlock()
	limits, file := *s.limits.Load(), s.Stats().FileBytes
	kept := slices.Concat([]entry{s.state}, s.blocks[s.expired(s.blocks, limits):])
	if file <= limits.MaxBytes && file <= 2*(size(kept)+s.state.size())+1<<20 {
		return nil
	}
	defer s.publishStats()
	return s.rewrite(func(put putFunc) error {
		return s.view(func(r records) error {
			for _, e := range kept {
				if err := r.copy(e.key, e.key, put); err != nil {
					return err
				}
			}
			return nil
		})
	})
}

// expire deletes the blocks that are past the limits and returns the others.
func (s *Store) expire(r records, blocks []entry) ([]entry, error) {
	n := s.expired(blocks, *s.limits.Load())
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
func (s *Store) expired(blocks []entry, limits Limits) int {
	retention := limits.Retention.Milliseconds()
	// Replacing the model state or joining blocks needs room for both the old
	// and the new, and pages are not all full.
	room := limits.MaxBytes/4*3 - 2*s.state.size() - 16*pageSize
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
	if s.expired(s.blocks, *s.limits.Load()) == 0 {
		return nil
	}
	var kept []entry
	err := s.update(func(r records) (err error) {
		kept, err = s.expire(r, s.blocks)
		return err
	})
	if err == nil {
		s.committed(kept)
	}
	return err
}
