// Package selector finds the primitives that a QoS depends on, and at what lag:
// Chen and Bahsoon's relevant-primitives matrix. It reads no clock and does no I/O.
//
// The paper keeps every primitive with a symmetric uncertainty above zero, which
// on a finite sample is all of them. Here an input must beat chance, and must
// add to those already chosen.
package selector

const (
	// MinRows is the shortest target for which anything is selected.
	MinRows = 16
	// Lags is how many lags of a candidate are tried, from its MinLag up.
	Lags = 4

	maxCauses      = 5
	maxSymptoms    = 2
	falseEntry     = 0.15 // chance inputs let in by one round of tests, on average
	falseStay      = 0.02 // the laxer test for an input that is already in
	heldBonus      = 1.3  // how much better a newcomer must be to displace one
	leastExplained = 1e-3 // so that every choice has a share
	leastSU        = 0.01 // beyond chance, with what is still unexplained
	nearCopy       = 0.6  // the symmetric uncertainty at which two inputs say the same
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
	Explained float64 // the share of the target's variance that it adds to the earlier choices
}

// Select picks inputs one at a time, and returns them in that order. Each has the
// highest symmetric uncertainty with what the earlier ones leave of the target.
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
		best, bestScore := Choice{}, leastSU
		for i, c := range s.candidates {
			if s.out[i] || !eligible(c) {
				continue
			}
			if lag, score := s.score(c, bestScore); score > bestScore {
				best, bestScore = Choice{Candidate: i, Lag: lag}, score
			}
		}
		if bestScore == leastSU {
			return
		}
		s.take(best)
	}
}

// score returns a candidate's best lag, and its symmetric uncertainty there in the tests that it passes.
func (s *search) score(c Candidate, toBeat float64) (lag int, score float64) {
	alpha, bonus := min(0.01, falseEntry/float64(2*len(s.candidates))), 1.0
	if c.Held {
		alpha, bonus = falseStay, heldBonus
	}
	var levels, changes dependence
	for try := c.MinLag; try < c.MinLag+Lags; try++ {
		l, d := s.measure(c.levels.coarse, s.levels.bins, try), s.measure(c.changes.coarse, s.changes.bins, try)
		// Among lags that fit alike, the nearest is the likeliest.
		if fit := (l.beyondChance() + d.beyondChance()) * (1 - 0.05*float64(try-c.MinLag)); fit > score {
			score, lag, levels, changes = fit, try, l, d
		}
	}
	if score*bonus <= toBeat {
		return 0, 0
	}
	if lag > c.MinLag {
		alpha /= 2 * Lags // the nearest lag is given most of the allowance
	}
	score = 0
	if s.significant(levels, c.levels.coarse, s.levels.bins, alpha) {
		score += levels.beyondChance()
	}
	if s.significant(changes, c.changes.coarse, s.changes.bins, alpha) {
		score += changes.beyondChance()
	}
	return lag, score * bonus
}

func (s *search) take(choice Choice) {
	c := s.candidates[choice.Candidate]
	choice.SU = s.measure(c.levels.coarse, s.target, choice.Lag).su
	choice.Explained = max(leastExplained, (s.levels.remove(c.levels, choice.Lag)+s.changes.remove(c.changes, choice.Lag))/2)
	s.chosen = append(s.chosen, choice)
	s.out[choice.Candidate] = true
	for i, other := range s.candidates {
		s.out[i] = s.out[i] || (s.measure(c.levels.coarse, other.levels.coarse, 0).su > nearCopy &&
			s.measure(c.changes.coarse, other.changes.coarse, 0).su > nearCopy/2)
	}
}
