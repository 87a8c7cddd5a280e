package store

import (
	"math"
	"slices"
)

// Shares of the size cap, as divisors. Measurements and the model state may fill
// three quarters of it whatever else is stored. Answers take what those leave,
// and a share of their own, so that a full store still has the latest.
const (
	answersShare   = 16
	incidentsShare = 32
)

// Overdue returns how many of the oldest intervals are past the given limits.
func (s *Store) Overdue(l Limits) int {
	all := s.contents.Load()
	kept := *all
	kept.expire(l.orDefaults(), all.state.size())
	return rows(all.blocks) - rows(kept.blocks)
}

// Shrink copies what is within the limits to a new file if the old one is over
// the cap or mostly empty, as it is after the limits were lowered, or if it is of
// format 1, which is slow to draw charts from. After an error the old file
// remains, and still works. No other call may be in progress.
func (s *Store) Shrink() error {
	s.writing.Lock()
	defer s.writing.Unlock()
	limits, c := *s.limits.Load(), *s.contents.Load()
	c.expire(limits, c.state.size())
	kept := c.all()
	if !c.format1 && c.fileBytes <= limits.MaxBytes && c.fileBytes <= 2*(size(kept)+c.state.size())+1<<20 {
		return nil
	}
	return s.rewrite(func(put putFunc) error {
		return s.view(func(r *records, c *contents) error { return r.copyAll(c, kept, put) })
	})
}

// expire takes the records that are past the limits off the list, and returns them.
func (c *contents) expire(limits Limits, stateBytes int64) []entry {
	// Replacing the model state or joining blocks needs room for both the old
	// and the new, and pages are not all full.
	room := limits.MaxBytes/4*3 - 2*stateBytes - 16*pageSize
	n := expired(c.blocks, limits, room)
	m := expired(c.answers, limits, max(0, room-size(c.blocks))+limits.MaxBytes/answersShare)
	gone := slices.Concat(c.blocks[:n], c.answers[:m])
	c.blocks, c.answers = c.blocks[n:], c.answers[m:]
	return append(gone, c.expireIncidents(limits.MaxBytes/incidentsShare)...)
}

// expired returns how many of the oldest blocks are past the retention or do
// not fit into the room. The newest never is.
//
// Age is the sum of the steps from one interval to the next, and no step counts
// for more than a tenth of the retention. So a clock that leaps to 2098 expires
// a tenth of the history at most, and its leap back cancels the first.
func expired(blocks []entry, limits Limits, room int64) int {
	retention := limits.Retention.Milliseconds()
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

// expireIncidents drops those that ended before the history begins, and then
// the ended ones that were saved first, until the rest fit into the room.
func (c *contents) expireIncidents(room int64) (gone []entry) {
	oldest := int64(math.MaxInt64)
	for _, e := range c.blocks {
		oldest = min(oldest, e.times[0])
	}
	excess := size(c.incidents) - room
	past := func(e entry) bool { return !e.open && (excess > 0 || len(c.blocks) > 0 && e.times[1] < oldest) }
	if !slices.ContainsFunc(c.incidents, past) {
		return nil
	}
	var kept []entry
	for _, e := range c.incidents {
		if past(e) {
			gone, excess = append(gone, e), excess-e.size()
		} else {
			kept = append(kept, e)
		}
	}
	c.incidents = kept
	return gone
}

// prune makes room for a model state, and adds nothing. The caller holds s.writing.
func (s *Store) prune(stateBytes int64) error {
	limits, trial := *s.limits.Load(), *s.contents.Load()
	if len(trial.expire(limits, stateBytes)) == 0 {
		return nil
	}
	return s.update(func(r *records, c *contents) error { return r.delete(c.expire(limits, stateBytes)...) })
}
