// Package selector finds the primitives that a QoS depends on, and at what lag:
// Chen and Bahsoon's relevant-primitives matrix. It reads no clock and does no I/O.
//
// The paper keeps every primitive with a symmetric uncertainty above zero, which
// on a finite sample is all of them. Here an input must beat chance, and must
// add to those already chosen.
package selector

import (
	"cmp"
	"slices"
)

const (
	// MinRows is the shortest target for which anything is selected.
	MinRows = 16
	// Lags is how many lags of a candidate are tried, from its MinLag up.
	Lags = 4

	maxCauses   = 5
	maxSymptoms = 2
	falseEntry  = 0.15 // chance inputs let in by one round of tests, on average
	falseStay   = 0.02 // the laxer test for an input that is already in
	heldBonus   = 1.3  // how much better a newcomer must be to displace one
	minGain     = 0.03 // of what is still unexplained
	nearCopy    = 0.6  // the symmetric uncertainty at which two inputs say the same
)

// Series is a series binned for selection. Many targets can share one.
type Series struct{ levels, changes binned }

// Prepare bins a series in which NaN is a missing value.
func Prepare(values []float32) *Series {
	return &Series{levels: bin(values), changes: bin(differences(values))}
}

// Candidate is a primitive that may be selected. It has one row for each of the target's.
type Candidate struct {
	*Series
	MinLag  int  // the smallest lag that a model may read
	Held    bool // it is selected now, so it stays on weaker evidence
	Symptom bool // it follows the target, like busy threads, so it gets credit only after the others
}

// Choice is a selected input.
type Choice struct {
	Candidate int // index
	Lag       int
	SU        float64 // with the target
	Share     float64 // of all that the choices explain
}

// Select picks inputs one at a time, each the one that best explains what the
// earlier ones left, and returns them by falling share.
//
// Every candidate is tested twice. Its level against the target's finds slow
// relations. Its changes against the target's find quick ones, which two series
// that merely wander together do not show.
func Select(target []float32, candidates []Candidate) []Choice {
	if len(target) < MinRows {
		return nil
	}
	s := search{
		meter: newMeter(len(target)), candidates: candidates, out: make([]bool, len(candidates)),
		levels: newResidual(target), changes: newResidual(differences(target)),
	}
	s.target = s.levels.bins
	s.extend(maxCauses, func(c Candidate) bool { return !c.Symptom })
	s.extend(maxSymptoms, func(c Candidate) bool { return c.Symptom })
	total := 0.0
	for _, c := range s.chosen {
		total += c.Share
	}
	for i := range s.chosen {
		s.chosen[i].Share /= total
	}
	slices.SortStableFunc(s.chosen, func(a, b Choice) int { return cmp.Compare(b.Share, a.Share) })
	return s.chosen
}

type search struct {
	meter
	candidates      []Candidate
	out             []bool // chosen, or a near copy of a choice
	target          []uint8
	levels, changes *residual
	chosen          []Choice
}

// extend makes up to limit choices among the eligible candidates.
func (s *search) extend(limit int, eligible func(Candidate) bool) {
	for range limit {
		best, bestScore := Choice{}, 0.0
		for i, c := range s.candidates {
			if s.out[i] || !eligible(c) {
				continue
			}
			if lag, score := s.score(c); score > bestScore {
				best, bestScore = Choice{Candidate: i, Lag: lag}, score
			}
		}
		if bestScore < minGain {
			return
		}
		s.take(best)
	}
}

// score returns a candidate's best lag, and how much it explains there in the tests that it passes.
func (s *search) score(c Candidate) (lag int, score float64) {
	alpha, bonus := min(0.01, falseEntry/float64(2*len(s.candidates))), 1.0
	if c.Held {
		alpha, bonus = falseStay, heldBonus
	}
	levels, changes := s.passes(c.levels, s.levels, c.MinLag, alpha), s.passes(c.changes, s.changes, c.MinLag, alpha)
	if !levels && !changes {
		return 0, 0
	}
	best := 0.0
	for try := c.MinLag; try < c.MinLag+Lags; try++ {
		level, change := s.levels.fit(c.levels, try).gain, s.changes.fit(c.changes, try).gain
		// Among lags that fit alike, the nearest is the likeliest.
		if fit := (level + change) * (1 - 0.03*float64(try-c.MinLag)); fit > best {
			best, lag, score = fit, try, 0
			if levels {
				score += level
			}
			if changes {
				score += change
			}
		}
	}
	return lag, score * bonus
}

// passes reports whether x goes with a residual, at some lag, more than chance
// allows. The nearest lag is given most of the allowance.
func (s *search) passes(x binned, r *residual, minLag int, alpha float64) bool {
	nearest, later := s.measure(x.coarse, r.bins, minLag), dependence{}
	for lag := minLag + 1; lag < minLag+Lags; lag++ {
		if d := s.measure(x.coarse, r.bins, lag); d.g > later.g {
			later = d
		}
	}
	return s.significant(nearest, x.coarse, r.bins, alpha) ||
		(later.g > nearest.g && s.significant(later, x.coarse, r.bins, alpha/(2*Lags)))
}

func (s *search) take(choice Choice) {
	c := s.candidates[choice.Candidate]
	choice.SU = s.measure(c.levels.coarse, s.target, choice.Lag).su
	choice.Share = s.levels.remove(c.levels, choice.Lag) + s.changes.remove(c.changes, choice.Lag)
	s.chosen = append(s.chosen, choice)
	s.out[choice.Candidate] = true
	for i, other := range s.candidates {
		s.out[i] = s.out[i] || (s.measure(c.levels.coarse, other.levels.coarse, 0).su > nearCopy &&
			s.measure(c.changes.coarse, other.changes.coarse, 0).su > nearCopy/2)
	}
}
