package sim

import (
	"math"
	"time"
)

// releasePeriod is how long the first release and a costlier one each run in
// turn, so that any day's history holds a change.
const releasePeriod = 18 * time.Hour

// The independent streams of chance.
const (
	streamDrift = iota
	streamBurst
	streamNeighbour
	streamMix
	streamMemory
)

// chance returns a number from 0 to 1 that depends only on its arguments and the seed.
func (h *Host) chance(stream, member int, slot int64) float64 {
	x := h.options.Seed
	for _, word := range [...]uint64{uint64(stream), uint64(member), uint64(slot)} {
		x = (x ^ word) + 0x9e3779b97f4a7c15 // SplitMix64
		x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
		x = (x ^ x>>27) * 0x94d049bb133111eb
		x ^= x >> 31
	}
	return float64(x>>11) / (1 << 53)
}

// wander returns a continuous noise from -1 to 1 that changes course every so many seconds.
func (h *Host) wander(stream, member int, period int64) float64 {
	slot, part := h.now.Unix()/period, float64(h.now.Unix()%period)/float64(period)
	return 2*((1-part)*h.chance(stream, member, slot)+part*h.chance(stream, member, slot+1)) - 1
}

// workload returns a VM's mean arrival rate in the present interval.
func (h *Host) workload(a *app) float64 {
	if a.held >= 0 {
		return a.held
	}
	hour := float64(h.now.Unix()%86400) / 3600
	daily := 0.63 + 0.37*math.Cos(2*math.Pi*(hour-14-float64(a.index%5))/24)
	// The week's low is at midnight between Saturday and Sunday; 1970 began on a Thursday.
	weekend := math.Pow(math.Cos(math.Pi*(float64(h.now.Unix()%604800)/86400-3)/7), 8)
	rate := a.peak * daily * (1 - 0.3*weekend) * (1 + 0.12*h.wander(streamDrift, a.index, 600))
	if !h.options.Calm && h.options.Faults.IsZero() && h.chance(streamBurst, a.index, h.now.Unix()/300) < 0.008 {
		rate *= 1.9
	}
	return rate
}

// drawMix lets the services' shares wander.
func (h *Host) drawMix(a *app) {
	for i := range a.services {
		if a.held < 0 {
			a.services[i].rate *= 1 + 0.2*h.wander(streamMix, a.index<<20|i, 900)
		}
	}
	a.sumRates()
}

// sumRates prepares the services' rates for drawing from.
func (a *app) sumRates() {
	var sum float64
	for i := range a.services {
		sum += a.services[i].rate
		a.cumulative[i] = sum
	}
}

// neighbourLoad returns how hard the batch VM works, from 0 to 1. Its jobs last 10 minutes.
func (h *Host) neighbourLoad() float64 {
	slot := h.now.Unix() / 600
	if h.options.Calm || h.chance(streamNeighbour, 0, slot) > 0.2 {
		return 0
	}
	load := 0.6 + 0.4*h.chance(streamNeighbour, 1, slot)
	if !h.options.Faults.IsZero() {
		load /= 5 // enough to be felt, and no incident
	}
	return load
}

// deployed reports whether the costlier release is running.
func (h *Host) deployed() bool {
	return !h.options.Calm && h.now.Unix()/int64(releasePeriod.Seconds())%2 == 1
}
