package convention

import (
	"cmp"
	"math"
	"slices"
	"strconv"
)

// bucket counts the requests that took more than low, and at most high.
type bucket struct{ low, high, count float64 }

// bound is the classic buckets of a service's lines that end at one value.
type bound struct {
	value float64
	Slot
}

// histogram gathers the buckets of a service over one interval.
type histogram struct {
	classic []*bound // cumulative
	sorted  bool
	byValue map[float64]*bound // only while lines are being added to it
	native  []bucket
	entry   Slot // through which native buckets come
}

// slot returns the slot for the bucket with this label le.
func (h *histogram) slot(le string) *Slot {
	if le == "" {
		h.entry.histogram = h
		return &h.entry
	}
	value, err := strconv.ParseFloat(le, 64)
	if err != nil || !(value >= 0) {
		return nil
	}
	if h.byValue == nil {
		h.byValue = make(map[float64]*bound, len(h.classic))
		for _, b := range h.classic {
			h.byValue[b.value] = b
		}
	}
	if h.byValue[value] == nil {
		h.byValue[value] = &bound{value: value}
		h.classic, h.sorted = append(h.classic, h.byValue[value]), false
	}
	return &h.byValue[value].Slot
}

func (h *histogram) clear() {
	for _, b := range h.classic {
		b.take()
	}
	h.native, h.byValue = nil, nil
}

// distribution is the response times of an interval, in seconds. The zero value has no requests.
type distribution struct {
	buckets []bucket // those with requests, in order
	total   float64
	// quickest is the most that the mean time in the bucket that begins at zero can be.
	quickest float64
}

// distribution returns what was gathered, or nothing if part of it is unknown.
// It is valid until the histogram is cleared. Seconds is the sum of the times.
func (h *histogram) distribution(unit, seconds float64) distribution {
	if !h.sorted {
		slices.SortFunc(h.classic, func(a, b *bound) int { return cmp.Compare(a.value, b.value) })
		h.sorted = true
	}
	if n := len(h.classic); n > 0 && math.IsInf(h.classic[n-1].value, 1) {
		top, low, below := h.classic[n-1], 0.0, 0.0
		h.native = slices.Grow(h.native, min(n, 16))
		for _, b := range h.classic {
			if b.lines != top.lines { // a bound that some of the lines lack counts only part of the requests
				continue
			}
			// A scrape is not always one moment, so a count may be out of order by a few.
			upTo := min(max(below, b.sum), top.sum)
			if upTo != below {
				h.native = append(h.native, bucket{low, b.value, upTo - below})
			}
			low, below = b.value, upTo
		}
	}
	slices.SortFunc(h.native, func(a, b bucket) int { return cmp.Or(cmp.Compare(a.high, b.high), cmp.Compare(a.low, b.low)) })
	d := distribution{buckets: h.native[:0], quickest: math.Inf(1)}
	for _, b := range h.native {
		b.low, b.high = b.low*unit, b.high*unit
		if last := len(d.buckets) - 1; last >= 0 && d.buckets[last].low == b.low && d.buckets[last].high == b.high {
			d.buckets[last].count += b.count
		} else {
			d.buckets = append(d.buckets, b)
		}
		d.total, seconds = d.total+b.count, seconds-b.count*b.low
	}
	if !(d.total > 0) || d.buckets[0].low == 0 && math.IsInf(d.buckets[0].high, 1) {
		return distribution{}
	}
	if seconds > 0 {
		d.quickest = seconds / d.buckets[0].count
	}
	return d
}

// Within a bucket, times are taken to be spread evenly, as histogram_quantile
// does. But a service far quicker than its first bucket would read as many times
// slower than it is. There the sum limits the mean, and an exponential spread
// with that mean is used if it gives less.

// quantile returns the time within which the share q of the requests ended. If
// that is past the top bucket, it returns the bucket's bound and false.
func (d distribution) quantile(q float64) (seconds float64, measured bool) {
	rank := q * d.total * (1 - 1e-12) // so that rounding does not spill a whole bucket into the next
	for _, b := range d.buckets {
		switch part := rank / b.count; {
		case part > 1:
			rank -= b.count
		case math.IsInf(b.high, 1):
			return b.low, false
		case b.low == 0:
			return min(part*b.high, -d.quickest*math.Log(1-part)), true
		default:
			return b.low + part*(b.high-b.low), true
		}
	}
	return math.NaN(), true
}

// slowerThan returns the share of requests that took longer than so many
// seconds. It is NaN if some are past the top bucket and the threshold is too.
func (d distribution) slowerThan(seconds float64) float64 {
	slow := 0.0
	for _, b := range d.buckets {
		switch part := (b.high - seconds) / (b.high - b.low); {
		case float32(b.high) <= float32(seconds):
		case float32(b.low) >= float32(seconds):
			slow += b.count
		case b.low == 0:
			slow += b.count * min(part, math.Exp(-seconds/d.quickest))
		default:
			slow += b.count * part
		}
	}
	return min(1, slow/d.total)
}
