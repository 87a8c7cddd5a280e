package forecast

import (
	"slices"
	"time"
)

// These bound the forecasts that await their outcome at one horizon. Those made
// moments apart err alike, so a long horizon keeps only every few.
const fewPending, manyPending = 6, 24

// Pending holds forecasts for one horizon until their time comes. The zero value is empty.
type Pending[T any] struct{ queue []awaited[T] }

type awaited[T any] struct {
	due  int64 // Unix nanoseconds
	note T
}

// Len returns how many forecasts are waiting.
func (p *Pending[T]) Len() int { return len(p.queue) }

// Wants reports whether a forecast made now is far enough from the last one kept to be worth keeping.
func (p *Pending[T]) Wants(now time.Time, horizon time.Duration) bool {
	return p.wants(now, horizon, fewPending)
}

// WantsMany is Wants for notes that are small.
func (p *Pending[T]) WantsMany(now time.Time, horizon time.Duration) bool {
	return p.wants(now, horizon, manyPending)
}

func (p *Pending[T]) wants(now time.Time, horizon, most time.Duration) bool {
	if len(p.queue) == 0 {
		return true
	}
	gap := now.Add(horizon).UnixNano() - p.queue[len(p.queue)-1].due
	return gap < 0 || gap >= int64(horizon/most)
}

// Add keeps a note of a forecast made now. It drops those whose time has passed
// without an outcome, as an idle service's do.
func (p *Pending[T]) Add(now time.Time, horizon time.Duration, note T) {
	due := now.Add(horizon).UnixNano()
	if n := len(p.queue); n > 0 && p.queue[n-1].due > due {
		p.queue = p.queue[:0] // the clock stepped back
	}
	p.queue = slices.DeleteFunc(p.queue, func(a awaited[T]) bool { return a.due <= now.UnixNano() })
	p.queue = append(p.queue, awaited[T]{due, note})
}

// Take returns the note for the interval that ends now, and drops those whose interval was missed.
func (p *Pending[T]) Take(now time.Time, interval time.Duration) (note T, ok bool) {
	for len(p.queue) > 0 {
		early := time.Duration(p.queue[0].due - now.UnixNano())
		if early >= interval/2 {
			break
		}
		note, ok = p.queue[0].note, early >= -interval/2
		p.queue = slices.Delete(p.queue, 0, 1)
	}
	return note, ok
}
