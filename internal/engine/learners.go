package engine

import (
	"cmp"
	"math"
	"slices"

	"qosd/ensemble"
)

const (
	// After so many measurements, only the learners with the most weight stay awake, and none with less than the least.
	youngRows, keptLearners, leastWeight = 150, 2, 0.02

	// Learners pay, and stay awake, if they take this share off an answer's error. With twice as much they are fitted often.
	leastGain = 0.01
	// Learners that have not shown such a gain are on trial. A host has room for
	// so many of those, or for one to every few targets if that is more.
	trialRoom, targetsPerTrial = 800, 8
)

// learnersGain returns the share of its error that the learners take off the answer. A short record counts for little.
func (q *question) learnersGain() float64 {
	const doubt = 100 // answers without a gain, which are added to the record
	return float64(q.gain.Sum/(q.gain.Weight+doubt)) / q.error.value()
}

func (q *question) learnersPay() bool { return q.learnersGain() > leastGain }

// awake counts the learners that have a say and run.
func (q *question) awake(e *Engine) (n int) {
	for i := range q.members {
		if m := &q.members[i]; e.kinds[i].Learns && m.voting && m.Model != nil {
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

// rest stops all the learners that have a say.
func (q *question) rest(e *Engine) {
	for i := range q.members {
		if m := &q.members[i]; e.kinds[i].Learns && m.voting {
			m.Model = nil
		}
	}
}

// rotate decides which learners run until the next search. Those with the most
// weight do, and each of the others in its turn, to earn a place. The rest cost
// neither training nor memory. With changed features every learner starts afresh.
func (q *question) rotate(e *Engine, turn int, all, changed bool) {
	var learners []int
	for i, k := range e.kinds {
		if k.Learns && k.HasSay(q.past.Count) {
			if learners = append(learners, i); !q.members[i].voting {
				// It starts afresh even if it has run to be compared, so that comparing changes no answer.
				q.members[i] = member{answer: math.NaN(), voting: true}
			}
		} else if k.Learns && changed && !k.Conventional && q.members[i].Model != nil {
			q.members[i].Model = k.New()
		}
	}
	if len(learners) == 0 {
		return
	}
	trial := learners[turn%len(learners)]
	slices.SortStableFunc(learners, func(a, b int) int { return cmp.Compare(q.members[b].weight, q.members[a].weight) })
	for rank, i := range learners {
		switch m := &q.members[i]; {
		case !all && i != trial && (rank >= keptLearners || m.weight < leastWeight):
			m.Model = nil
		case m.Model == nil:
			m.Model = e.kinds[i].New()
			q.mix.Admit(i)
		case changed:
			m.Model = e.kinds[i].New()
		}
	}
}

// weighLearners records what the learners added to the latest answer, if any took part.
func (q *question) weighLearners(e *Engine, t *target, actual float64) {
	var answers, weights [mostKinds]float64
	votes, tookPart := q.votes(answers[:0]), false
	for i, v := range votes {
		if e.kinds[i].Learns && !math.IsNaN(v) {
			votes[i], tookPart = math.NaN(), true
		}
	}
	if !tookPart {
		return
	}
	if without := q.mix.Combine(votes, weights[:len(votes)], t.far()); !math.IsNaN(without) {
		q.gain.observe(ensemble.SMAPE(actual, t.metric.From(without)) - ensemble.SMAPE(actual, t.metric.From(q.said.mixed)))
	}
}
