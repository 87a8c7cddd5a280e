package forecast

import (
	"math"
	"slices"
	"time"
)

// Risk gives the probability of missing one objective at each horizon, and at any
// time within the hour. It starts from what the forecasts say, and corrects that
// by how often a miss followed when they said the same before. Its fields are
// exported so that it can be stored.
type Risk struct {
	Threshold float64
	Horizons  []time.Duration // the first is the interval
	Claims    []Record        // of the kinds that have come due, which are few

	Missing  bool    // in the latest interval
	LastMiss int64   // Unix seconds
	Healthy  Outcome // of healthy intervals
	Faulty   Outcome // of those in the present fault

	// Surprises are the misses that came out of a calm interval, against its forecast.
	Surprises Outcome

	calm    bool // the latest claim for the next interval was low
	pending []Pending[Claim]
	buffer  [4]float64
}

// Chance is what the forecasts say of one horizon.
type Chance struct {
	Healthy    float64 // the probability of a miss without a fault; NaN to go by how often that has happened
	FaultLasts float64 // the probability that the present fault is still on
}

// Record holds what followed claims of one kind.
type Record struct {
	Claim Claim
	Outcome
}

// Outcome counts misses, and fades as it grows.
type Outcome struct{ Misses, Count float32 }

// claimEdges is never changed.
var claimEdges = [...]float64{0.002, 0.02, 0.08, 0.2, 0.4, 0.6, 0.8, 0.95}

// Claim is a kind of probability: its horizon, with the hour as the last, the state at the time, and its size.
type Claim struct{ Horizon, State, Size uint8 }

const (
	// priorCount is how many independent outcomes the forecasts' own claim counts for.
	priorCount     = 4
	recordMemory   = 200
	healthyMemory  = 500 // intervals
	faultMemory    = 10
	surpriseMemory = 3 * 24 * time.Hour
)

func (o *Outcome) add(missed bool, weight, memory float32) {
	keep := 1 - weight/memory
	o.Misses, o.Count = keep*o.Misses, keep*o.Count+weight
	if missed {
		o.Misses += weight
	}
}

// share returns the share of misses, drawn towards a prior that is worth so many outcomes.
func (o Outcome) share(prior, worth float64) float64 {
	return (float64(o.Misses) + worth*prior) / (float64(o.Count) + worth)
}

// NewRisk returns a Risk without a record.
func NewRisk(threshold float64, horizons []time.Duration) *Risk {
	return &Risk{Threshold: threshold, Horizons: horizons}
}

// Fits reports whether r, which may be nil or decoded from storage, applies to some horizons.
func (r *Risk) Fits(horizons []time.Duration) bool {
	return r != nil && slices.Equal(r.Horizons, horizons)
}

func (r *Risk) horizon(i int) time.Duration {
	if i == len(r.Horizons) {
		return max(time.Hour, r.Horizons[0])
	}
	return r.Horizons[i]
}

// Observe takes in an interval, and scores the claims that were made for it.
func (r *Risk) Observe(now time.Time, missed, faulty bool) {
	if r.calm {
		r.Surprises.add(missed, 1, float32(surpriseMemory/r.Horizons[0]))
	}
	if r.Missing = missed; missed {
		r.LastMiss = now.Unix()
	}
	if faulty {
		r.Faulty.add(missed, 1, faultMemory)
	} else {
		r.Healthy.add(missed, 1, healthyMemory)
		r.Faulty = Outcome{}
	}
	for i := range r.pending {
		c, ok := r.pending[i].Take(now, r.Horizons[0])
		if !ok {
			continue
		}
		if i == len(r.Horizons) {
			missed = now.Sub(time.Unix(r.LastMiss, 0)) < r.horizon(i)
		}
		k := r.find(c)
		if k < 0 {
			k, r.Claims = len(r.Claims), append(r.Claims, Record{Claim: c})
		}
		// Claims whose times overlap share their luck.
		r.Claims[k].add(missed, min(1, 2/float32(r.pending[i].Len()+1)), recordMemory)
	}
}

func (r *Risk) find(c Claim) int {
	return slices.IndexFunc(r.Claims, func(record Record) bool { return record.Claim == c })
}

// Predict returns the probability at each horizon, valid until the next call, and within the hour.
func (r *Risk) Predict(now time.Time, chances []Chance, faulty bool) (probabilities []float64, withinHour float64) {
	usual, inFault := r.Healthy.share(0, 1), r.Faulty.share(0.5, 0.1)
	if !math.IsNaN(chances[0].Healthy) {
		inFault = chances[0].Healthy // the next interval's forecast follows a fault
	}
	probabilities = r.buffer[:0]
	never, highest := 1.0, 0.0
	for i, c := range chances {
		p := c.Healthy
		if math.IsNaN(p) {
			p = usual
		}
		if faulty {
			p += c.FaultLasts * (inFault - p)
		}
		probabilities = append(probabilities, r.correct(now, i, p, faulty))
		never, highest = never*(1-p), max(highest, probabilities[i])
		if i > 0 && !math.IsNaN(c.Healthy) {
			// The intervals since the horizon before are further tries, though they share much of their luck.
			tries := math.Sqrt(float64(r.Horizons[i]-r.Horizons[i-1]) / float64(r.Horizons[0]))
			never *= math.Pow(1-c.Healthy, max(0, tries-1))
		}
	}
	tries := max(1, float64(time.Hour/r.Horizons[0]))
	never *= math.Pow(1-r.Surprises.share(0, tries), tries)
	r.calm = !r.Missing && !faulty && probabilities[0] < 0.15
	return probabilities, max(highest, r.correct(now, len(chances), 1-never, faulty))
}

// correct returns how often claims like p came true at a horizon, and notes this one.
func (r *Risk) correct(now time.Time, i int, p float64, faulty bool) float64 {
	size, _ := slices.BinarySearch(claimEdges[:], p)
	c := Claim{Horizon: uint8(i), Size: uint8(size)}
	switch {
	case faulty:
		c.State = 2
	case r.Missing:
		c.State = 1
	}
	if r.pending == nil {
		r.pending = make([]Pending[Claim], len(r.Horizons)+1)
	}
	if r.pending[i].WantsMany(now, r.horizon(i)) {
		r.pending[i].Add(now, r.horizon(i), c)
	}
	var before Outcome
	if k := r.find(c); k >= 0 {
		before = r.Claims[k].Outcome
	}
	// No record is long enough to show that something cannot happen.
	const least = 0.001
	return max(least, min(before.share(p, priorCount), 1-least))
}
