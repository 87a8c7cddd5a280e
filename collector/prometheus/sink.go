package prometheus

import (
	"math"
	"slices"

	"github.com/prometheus/prometheus/model/histogram"

	"qosd/collector/convention"
)

// sink is where a line's numbers go.
type sink struct {
	slot    *convention.Slot
	counter bool // it takes the rise, and not the value
	polled  bool
}

func (l *line) counts() bool {
	return slices.ContainsFunc(l.sinks, func(s sink) bool { return s.counter })
}

func (l *line) polled() bool {
	return slices.ContainsFunc(l.sinks, func(s sink) bool { return s.polled })
}

func (f found) feed(rise float64) {
	for _, s := range f.sinks {
		switch {
		case !s.counter:
			s.slot.Add(f.now)
		case f.nowNative != nil:
			addBuckets(s.slot, f.native, f.nowNative, rise)
		default:
			s.slot.Add(rise)
		}
	}
}

// miss tells the sinks that the line's rise is unknown.
func (l *line) miss() {
	for _, s := range l.sinks {
		if s.counter {
			s.slot.Add(math.NaN())
		}
	}
}

// addBuckets gives a slot the rise of each bucket of a native histogram, whose
// count rose as given. Before is nil for a new one.
func addBuckets(slot *convention.Slot, before, now *histogram.FloatHistogram, rise float64) {
	if rise == 0 {
		return
	}
	known := rise > 0 && now.Validate() == nil
	if known && before != nil {
		if known = before.Validate() == nil && !now.DetectReset(before); known {
			var err error
			now, _, _, err = now.Copy().Sub(before)
			known = err == nil
		}
	}
	if !known {
		slot.AddBucket(0, 0, math.NaN())
		return
	}
	for buckets := now.AllBucketIterator(); buckets.Next(); {
		b := buckets.At()
		slot.AddBucket(b.Lower, b.Upper, b.Count)
	}
}
