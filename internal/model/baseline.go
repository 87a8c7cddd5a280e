package model

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// Baseline is the healthy level of a target at each load. It reads neither the
// target's recent past nor its symptoms, and a level stops learning once it is
// known, so no fault can draw it along. It is plain data, so that it can be saved.
type Baseline struct {
	Levels []Level // by rising load
	Start  float32 // the load at which it began to learn
	// Peaks counts the faults that came with a load above any known and went with it. After
	// a few, the load is taken to slow the service in some way that is not measured.
	Peaks int
}

// Level is the baseline over a narrow range of load.
type Level struct {
	Load, Value float32
	Congestion  float32 // as in Conditions; NaN if it was never known
	Count       int32
}

// Conditions are what a baseline depends on.
type Conditions struct {
	Load float64 // the logarithm of the VM's load for each vCPU
	// Congestion is in proportion to the wait at the VM's bottleneck, and follows from its utilisation alone.
	// Like the next two, it is NaN without a queueing model.
	Congestion float64
	// Queueing is how much worse than at idle the queueing model makes the target, on
	// its scale, and MostQueueing the same if the load is a little higher than measured.
	Queueing, MostQueueing float64
	// CapacityUnknown says that nothing measured tells where the VM fills up.
	CapacityUnknown bool
}

const (
	levelWidth      = 0.15 // of the load's logarithm
	mostUnexplained = 0.3  // rise with the load, beyond what the queueing model says
	wellKnown       = 10   // measurements at a level
	// Where the capacity is unknown, the VM may be five sixths full, and its queue then grows with the
	// fifth power of the load. So a load never seen excuses that much, up to about seven times.
	steepest, mostForLoad = 5, 2
)

// At returns the usual value, and how much worse the load could make it, where
// sign is 1 if a higher value is worse. The value is NaN before anything is learned.
func (b *Baseline) At(c Conditions, sign float64) (usual, slack float64) {
	known, beyond := b.nearest(c.Load)
	usual, slack = c.from(known, sign)
	if c.CapacityUnknown || b.Peaks >= timesToExplain {
		slack = max(slack, min(steepest*beyond, mostForLoad))
	}
	return usual, slack
}

// from returns what the queueing model makes of a level under these conditions.
func (c Conditions) from(known Level, sign float64) (usual, slack float64) {
	usual = float64(known.Value)
	if !math.IsNaN(c.Queueing) {
		// The model is trusted only for the part of the queue that the baseline has not seen, give or take a half.
		more := 0.0
		if seen := float64(known.Congestion) / c.Congestion; seen < 1 {
			more = c.Queueing - math.Log1p(seen*math.Expm1(c.Queueing))
		}
		usual, slack = usual+sign*more, more/2+max(0, c.MostQueueing-c.Queueing)
	}
	return usual, slack
}

// Recovered notes a fault that has ended, with the highest load in it and the load now.
func (b *Baseline) Recovered(highest, now float64) {
	if _, beyond := b.nearest(highest); beyond > 0 && now < highest-levelWidth/2 {
		b.Peaks++
	}
}

// nearest interpolates between the well-known levels on either side of a
// load. It also returns how far the load is above all of them.
func (b *Baseline) nearest(load float64) (known Level, beyond float64) {
	var most int32
	for _, l := range b.Levels {
		most = max(most, l.Count)
	}
	var below, above *Level
	for i := range b.Levels {
		if l := &b.Levels[i]; l.Count < min(wellKnown, most) {
			continue
		} else if float64(l.Load) <= load {
			below = l
		} else {
			above = l
			break
		}
	}
	switch {
	case below == nil && above == nil:
		return Level{Value: float32(math.NaN())}, 0
	case below == nil:
		return *above, 0
	case above == nil:
		return *below, load - float64(below.Load)
	}
	share := (float32(load) - below.Load) / (above.Load - below.Load)
	return Level{Value: below.Value + share*(above.Value-below.Value), Congestion: below.Congestion + share*(above.Congestion-below.Congestion)}, 0
}

// Learn takes in a healthy interval. It counts for no more than reach away from
// what was usual, so that the level is close to a median. A level is known after two hours.
func (b *Baseline) Learn(c Conditions, value, usual, reach float64, interval time.Duration) {
	if !math.IsNaN(usual) {
		value = max(usual-reach, min(value, usual+reach))
	}
	if len(b.Levels) == 0 {
		b.Start = float32(c.Load)
	} else if c.Load > float64(b.Start) && !c.CapacityUnknown && b.Peaks < timesToExplain {
		// A slow fault that comes as the load first rises must not pass for the load's doing.
		start, _ := b.nearest(float64(b.Start))
		explained, slack := c.from(start, 1)
		value = min(value, explained+slack+mostUnexplained)
	}
	l := b.level(c.Load)
	if l.Congestion != l.Congestion {
		l.Congestion = float32(c.Congestion)
	}
	if l.Count >= max(60, int32(2*time.Hour/interval)) {
		return
	}
	l.Count++
	// The first values count for less, since little was known to keep outliers out.
	pace := 1 / float32(max(l.Count/2+1, l.Count-15))
	l.Load += pace * (float32(c.Load) - l.Load)
	l.Value += pace * (float32(value) - l.Value)
	if !math.IsNaN(c.Congestion) {
		l.Congestion += pace * (float32(c.Congestion) - l.Congestion)
	}
}

// level returns the level that a load belongs to, and adds it if it is new.
func (b *Baseline) level(load float64) *Level {
	slot := func(load float32) int { return int(math.Floor(float64(load) / levelWidth)) }
	i, found := slices.BinarySearchFunc(b.Levels, slot(float32(load)), func(l Level, s int) int { return cmp.Compare(slot(l.Load), s) })
	if !found {
		b.Levels = slices.Insert(b.Levels, i, Level{Load: float32(load), Congestion: float32(math.NaN())})
	}
	return &b.Levels[i]
}

// Shift moves every level, when a lasting step has been accepted.
func (b *Baseline) Shift(by float64) {
	for i := range b.Levels {
		b.Levels[i].Value += float32(by)
	}
}
