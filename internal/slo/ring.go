package slo

import "time"

// tally is a number of requests, and how many of them were bad.
type tally struct{ requests, bad float64 }

func (t tally) times(share float64) tally { return tally{t.requests * share, t.bad * share} }

func (t tally) plus(u tally) tally { return tally{t.requests + u.requests, t.bad + u.bad} }

// ring counts requests over a sliding window, in buckets of equal width. Bucket
// k holds the Unix seconds in (k*width, (k+1)*width]. There is one more bucket
// than fits in the window: the oldest is partly outside, and counts in proportion.
type ring struct {
	width   int64
	newest  int64
	buckets [][2]float32 // requests and bad ones
}

func newRing(window time.Duration, buckets int64) ring {
	return ring{width: max(1, seconds(window)/buckets), buckets: make([][2]float32, buckets+1)}
}

func seconds(d time.Duration) int64 { return int64(d / time.Second) }

func (r *ring) window() int64 { return r.width * int64(len(r.buckets)-1) }

func (r *ring) bucketAt(second int64) int64 { return (second - 1) / r.width }

func (r *ring) oldest() int64 { return max(0, r.newest-int64(len(r.buckets))+1) }

// advance makes room for the time up to now.
func (r *ring) advance(now int64) {
	size, k := int64(len(r.buckets)), r.bucketAt(now)
	for next := max(r.newest+1, k-size+1); next <= k; next++ {
		r.buckets[next%size] = [2]float32{}
	}
	r.newest = max(r.newest, k)
}

// add spreads a tally evenly over (from, to]. What is too old for the ring is left out.
func (r *ring) add(from, to int64, t tally) {
	if to <= r.oldest()*r.width {
		return
	}
	r.advance(to)
	for k := max(r.bucketAt(from+1), r.oldest()); k*r.width < to; k++ {
		part := t.times(float64(min(to, (k+1)*r.width)-max(from, k*r.width)) / float64(to-from))
		b := &r.buckets[k%int64(len(r.buckets))]
		b[0], b[1] = b[0]+float32(part.requests), b[1]+float32(part.bad)
	}
}

// inWindow returns what of a bucket lies in the window that ends now.
func (r *ring) inWindow(k, now int64) tally {
	b := r.buckets[k%int64(len(r.buckets))]
	inside := float64((k+1)*r.width-(now-r.window())) / float64(r.width)
	return tally{float64(b[0]), float64(b[1])}.times(min(1, max(0, inside)))
}

// sum returns the tally of the window that ends now.
func (r *ring) sum(now int64) (total tally) {
	for k := r.oldest(); k <= r.newest; k++ {
		total = total.plus(r.inWindow(k, now))
	}
	return total
}
