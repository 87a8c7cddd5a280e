package engine

import (
	"cmp"
	"math"
	"slices"

	"qosd/ensemble"
	"qosd/internal/anomaly"
)

const (
	// After so many measurements, only the learners with the most weight stay awake, and none with less than the least.
	youngRows, keptLearners, leastWeight = 150, 2, 0.02

	// Learners pay, and stay awake, if they take this share off an answer's error. With twice as much they are fitted often.
	leastGain = 0.01
	// Learners that have not shown such a gain are on trial. A host has room for
	// so many of those, or for one to every few targets if that is more.
	trialRoom, targetsPerTrial = 800, 12
)

// learnersGain returns the share of its error that the learners take off the answer. A short record counts for little.
func (q *question) learnersGain() float64 {
	const doubt = 100 // answers without a gain, which are added to the record
	return float64(q.gain.Sum/(q.gain.Weight+doubt)) / q.error.value()
}

func (q *question) learnersPay() bool { return q.learnersGain() > leastGain }

// competes reports whether a member is a learner that has a say.
func (e *Engine) competes(m member) bool { return e.kinds[m.kind].Learns && m.voting }

// awake counts the learners that have a say.
func (q *question) awake(e *Engine) (n int) {
	for _, m := range q.members {
		if e.competes(m) {
			n++
		}
	}
	return n
}

// onTrial counts the target's learners that are awake where learners have not paid.
func (t *target) onTrial(e *Engine) (n int) {
	for _, q := range t.questions() {
		if !q.learnersPay() {
			n += q.awake(e)
		}
	}
	return n
}

// hasRoom reports whether a target may have learners on trial. As the room fills, it is kept
// for the targets that go with some input, and then for those whose errors drift.
func (e *Engine) hasRoom(t *target) bool {
	room := max(e.leastTrialRoom, len(e.targets)/targetsPerTrial)
	switch {
	case t.schedule.stale:
		room += room / 2
	case len(t.drivers.list) == 0:
		room /= 2
	}
	return e.trials < room || e.options.Model != Auto
}

// rest stops all the learners, and drops what only they read.
func (q *question) rest(e *Engine) {
	q.members = slices.Clone(slices.DeleteFunc(q.members, func(m member) bool { return e.kinds[m.kind].Learns }))
	q.inputs, q.row = nil, nil
}

// rotate decides which learners run until the next search. Those with the most
// weight do, and each of the others in its turn, to earn a place. The rest cost
// neither training nor memory. With changed features every learner starts afresh.
func (q *question) rotate(e *Engine, turn int, all, changed bool) {
	wanted := q.wanted(e, turn, all)
	var buffer [mostKinds]member
	next := buffer[:0]
	for kind, k := range e.kinds {
		i := slices.IndexFunc(q.members, func(m member) bool { return int(m.kind) == kind })
		compared := k.Compared && !k.HasSay(q.past.Count)
		switch {
		case !k.Learns:
			next = append(next, q.members[i])
		case !compared && !slices.Contains(wanted, kind):
		case i < 0 || q.members[i].voting == compared:
			// One that has run to be compared starts afresh too, so that comparing changes no answer.
			next = append(next, e.newMember(kind, q.past.Count))
			if q.past.Count > anomaly.Warmup {
				q.mix.Admit(kind)
			}
		default:
			if changed && !k.Conventional {
				q.members[i].Model = k.New()
			}
			next = append(next, q.members[i])
		}
	}
	q.members = slices.Clone(next)
}

// wanted returns the kinds of learner that are to have a say.
func (q *question) wanted(e *Engine, turn int, all bool) (kinds []int) {
	for i, k := range e.kinds {
		if k.Learns && k.HasSay(q.past.Count) {
			kinds = append(kinds, i)
		}
	}
	if all || len(kinds) == 0 {
		return kinds
	}
	kinds = append(kinds[:0], kinds[turn%len(kinds)])
	best := slices.DeleteFunc(slices.Clone(q.members), func(m member) bool { return !e.competes(m) || m.weight < leastWeight })
	slices.SortStableFunc(best, func(a, b member) int { return cmp.Compare(b.weight, a.weight) })
	for _, m := range best[:min(len(best), keptLearners)] {
		kinds = append(kinds, int(m.kind))
	}
	return kinds
}

// weighLearners records what the learners added to the latest answer, if any took part.
func (q *question) weighLearners(e *Engine, t *target, actual float64) {
	var answers, weights [mostKinds]float64
	votes, tookPart := q.votes(answers[:len(e.kinds)]), false
	for i, v := range votes {
		if e.kinds[i].Learns && !math.IsNaN(v) {
			votes[i], tookPart = math.NaN(), true
		}
	}
	if !tookPart {
		return
	}
	if without := q.mix.Combine(votes, weights[:len(votes)], t.disagreement()); !math.IsNaN(without) {
		q.gain.observe(ensemble.SMAPE(actual, t.metric.From(without)) - ensemble.SMAPE(actual, t.metric.From(q.latest.mixed)))
	}
}
