package forecast

import (
	"math"
	"slices"
	"time"
)

// These bound the forecasts that await their outcome at one horizon. Those made
// moments apart err alike, so a long horizon keeps only every few.
const fewPending, manyPending = 6, 24

// Pending holds forecasts for one horizon until their time comes. The zero value is empty.
type Pending[T any] struct {
	added int64 // when the latest forecast was made, in Unix milliseconds
	queue []awaited[T]
}

// awaited is small, since a host has hundreds of thousands.
type awaited[T any] struct {
	due  uint32 // milliseconds after added, which allows for horizons of up to 49 days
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
	gap := now.UnixMilli() - p.added
	return len(p.queue) == 0 || gap < 0 || gap >= (horizon/most).Milliseconds()
}

// Add keeps a note of a forecast made now. It drops those whose time has passed
// without an outcome, as an idle service's do, and all if the clock has stepped back.
func (p *Pending[T]) Add(now time.Time, horizon time.Duration, note T) {
	gap := now.UnixMilli() - p.added
	p.queue = slices.DeleteFunc(p.queue, func(a awaited[T]) bool { return gap < 0 || int64(a.due) <= gap })
	for i := range p.queue {
		p.queue[i].due -= uint32(gap)
	}
	if n := len(p.queue); n == cap(p.queue) {
		p.queue = append(make([]awaited[T], 0, n+1+n/6), p.queue...) // append would double it
	}
	p.added, p.queue = now.UnixMilli(), append(p.queue, awaited[T]{uint32(min(horizon.Milliseconds(), math.MaxUint32)), note})
}

// Take returns the note for the interval that ends now, and drops those whose interval was missed.
func (p *Pending[T]) Take(now time.Time, interval time.Duration) (note T, ok bool) {
	for len(p.queue) > 0 {
		early := time.Duration(p.added+int64(p.queue[0].due)-now.UnixMilli()) * time.Millisecond
		if early >= interval/2 {
			break
		}
		note, ok = p.queue[0].note, early >= -interval/2
		p.queue = slices.Delete(p.queue, 0, 1)
	}
	return note, ok
}
