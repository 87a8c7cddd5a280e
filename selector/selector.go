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
	"sync"
)

const (
	// MinRows is the shortest target for which anything is selected.
	MinRows = 16
	// MaxRows is how many of the latest rows of a series are read.
	MaxRows = 1<<countBits - 1
	// Lags is how many lags of a candidate are tried, from its MinLag up.
	Lags = 4

	maxCauses      = 5
	maxSymptoms    = 2
	shortlist      = 100  // distant candidates that stay in after a choice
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
	values = latest(values)
	return &Series{levels: bin(values), changes: bin(differences(values))}
}

func latest(values []float32) []float32 { return values[max(0, len(values)-MaxRows):] }

// Candidate is a primitive that may be selected. It has one row for each of the target's.
type Candidate struct {
	*Series
	MinLag  int  // the smallest lag that a model may read
	Held    bool // it is selected now, so it stays on weaker evidence
	Symptom bool // it follows the target, like busy threads, so it gets credit only after the others
	Distant bool // it is one of very many that seldom matter, so only the best of those are tried again after a choice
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
	target = latest(target)
	m := spare.Get().(*memory)
	defer spare.Put(m)
	s := search{
		memory: m, candidates: candidates,
		levels: newMarkedResidual(target, m.left.levels), changes: newMarkedResidual(differences(target), m.left.changes),
	}
	m.left, m.target = marked{s.levels.marks, s.changes.marks}, append(m.target[:0], s.levels.marks...)
	s.extend(maxCauses, func(c Candidate) bool { return !c.Symptom })
	s.extend(maxSymptoms, func(c Candidate) bool { return c.Symptom })
	return s.chosen
}

type search struct {
	*memory
	candidates      []Candidate
	levels, changes *residual
	chosen          []Choice
}

// memory is the large part of a search, which the next one writes over.
type memory struct {
	entries []entry
	target  marks
	left    marked                          // of the residuals
	taken   [maxCauses + maxSymptoms]marked // of each choice
}

type marked struct{ levels, changes marks }

var spare = sync.Pool{New: func() any { return new(memory) }}

// entry is a candidate that is still in, with how it did in the latest round.
type entry struct {
	index, lag      int
	levels, changes dependence
	fit             float64 // the most that it can score
}

// extend makes up to limit choices among the eligible candidates.
func (s *search) extend(limit int, eligible func(Candidate) bool) {
	s.entries = slices.Grow(s.entries[:0], len(s.candidates))
	entries := s.entries
	for i, c := range s.candidates {
		if eligible(c) {
			entries = append(entries, entry{index: i})
		}
	}
	for range limit {
		for i := range entries {
			s.try(&entries[i])
		}
		slices.SortFunc(entries, func(a, b entry) int { return cmp.Or(cmp.Compare(b.fit, a.fit), a.index-b.index) })
		best := s.best(entries)
		if best < 0 {
			return
		}
		s.take(entries[best])
		distant := 0
		entries = slices.DeleteFunc(slices.Delete(entries, best, best+1), func(e entry) bool {
			if c := s.candidates[e.index]; c.Distant && !c.Held {
				distant++
				return distant > shortlist
			}
			return false
		})
	}
}

// try finds a candidate's best lag against what is still unexplained.
func (s *search) try(e *entry) {
	c := s.candidates[e.index]
	levels, changes := measure(&c.levels, s.levels.marks, c.MinLag), measure(&c.changes, s.changes.marks, c.MinLag)
	*e = entry{index: e.index}
	best := 0.0
	for k := range Lags {
		fit := levels[k].beyondChance() + changes[k].beyondChance()
		// Among lags that fit alike, the nearest is the likeliest.
		if near := fit * (1 - 0.05*float64(k)); near > best {
			best, *e = near, entry{e.index, c.MinLag + k, levels[k], changes[k], fit * c.bonus()}
		}
	}
}

func (c Candidate) bonus() float64 {
	if c.Held {
		return heldBonus
	}
	return 1
}

// best returns the entry with the highest score, or -1 if none is worth taking. The entries are sorted by falling fit.
func (s *search) best(entries []entry) int {
	best, highest := -1, leastSU
	for i := 0; i < len(entries) && entries[i].fit > highest; i++ {
		if score := s.score(&entries[i]); score > highest && !s.copiesAChoice(s.candidates[entries[i].index]) {
			best, highest = i, score
		}
	}
	return best
}

// score returns an entry's symmetric uncertainty in the tests that it passes.
func (s *search) score(e *entry) (score float64) {
	c, alpha := s.candidates[e.index], min(0.01, falseEntry/float64(2*len(s.candidates)))
	if c.Held {
		alpha = falseStay
	}
	if e.lag > c.MinLag {
		alpha /= 2 * Lags // the nearest lag is given most of the allowance
	}
	if significant(e.levels, &c.levels, s.levels.marks, alpha) {
		score += e.levels.beyondChance()
	}
	if significant(e.changes, &c.changes, s.changes.marks, alpha) {
		score += e.changes.beyondChance()
	}
	return score * c.bonus()
}

func (s *search) copiesAChoice(c Candidate) bool {
	for _, t := range s.taken[:len(s.chosen)] {
		if measure(&c.levels, t.levels, 0)[0].su > nearCopy && measure(&c.changes, t.changes, 0)[0].su > nearCopy/2 {
			return true
		}
	}
	return false
}

func (s *search) take(e entry) {
	c, rows := s.candidates[e.index], s.target.rows()
	explained := (s.levels.remove(&c.levels, e.lag) + s.changes.remove(&c.changes, e.lag)) / 2
	t := &s.taken[len(s.chosen)]
	*t = marked{newMarks(&c.levels, rows, t.levels), newMarks(&c.changes, rows, t.changes)}
	s.chosen = append(s.chosen, Choice{e.index, e.lag, measure(&c.levels, s.target, e.lag)[0].su, max(leastExplained, explained)})
}
