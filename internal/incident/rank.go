package incident

import (
	"cmp"
	"maps"
	"math"
	"slices"
)

const (
	// guessWeight discounts a cause that no series shows.
	guessWeight = 0.6
	// changeWeight is how much a change in a resource scores by its size alone, on top of the trouble that it explains.
	changeWeight = 0.5
	mostCauses   = 6
)

// candidate is a VM and a kind of fault, with the trouble that is put down to it.
type candidate struct {
	finding
	score       float64
	best        float64  // the score that came with finding
	victims     []string // other VMs whose trouble leads here
	unexplained bool     // it is the VM's own trouble, and no series explains it
	unlinked    bool     // nothing measured ties it to those that suffer
}

type candidateKey struct {
	vm   string
	kind Kind
}

type candidates map[candidateKey]*candidate

func (all candidates) add(f finding, score float64) *candidate {
	key := candidateKey{f.vm, f.kind}
	c := all[key]
	if c == nil {
		c = &candidate{}
		all[key] = c
	}
	if c.score += score; score >= c.best {
		c.finding, c.best = f, score
	}
	return c
}

// candidates returns the causes of what the VMs in question suffer, and other changes in resources.
func (a *analysis) candidates() candidates {
	sufferers, others, seesContention := a.affected, a.affected, a.measuresContention()
	if !seesContention { // then any VM may be tied to these in a way that is not measured
		others = nil
		for _, vm := range a.vms {
			others = append(others, a.guest(vm))
		}
	}
	all, linked := candidates{}, map[*guest]float64{}
	for _, g := range sufferers {
		trouble := g.trouble * a.trafficWeight(g.Name)
		if trouble == 0 {
			continue
		}
		own := candidates{}
		for _, p := range g.blame() {
			linked[p.foundIn] = max(linked[p.foundIn], g.trouble*p.part)
			own.addPortion(g, p, trouble)
		}
		all.addVictim(own)
		linked[g] = max(linked[g], g.trouble)
	}
	felt := all.top()
	troubled := slices.ContainsFunc(sufferers, func(g *guest) bool { return g.trouble >= leastTrouble })
	for _, g := range others {
		// If contention is measured and there is none, a change in a healthy VM is likely a coincidence.
		aside := troubled && linked[g] < leastTrouble/3
		for _, p := range g.blame() {
			if p.foundIn != g || p.unexplained {
				continue
			}
			score := changeWeight * max(0, p.strength-leastTrouble) * max(0.1, p.part)
			if aside && seesContention {
				score = felt / 4 * score / (1 + score)
			}
			if key := (candidateKey{p.vm, p.kind}); score >= 0.02 || all[key] != nil {
				isNew := all[key] == nil
				c := all.add(p.finding, score)
				c.unlinked = c.unlinked || isNew && aside
			}
		}
	}
	for key, c := range all {
		taker := all[candidateKey{c.vm, Neighbour}]
		// A VM that harmed its callers more than its neighbours is not called a noisy neighbour, since capping it would make things worse.
		if taker == nil || c == taker || len(c.victims) > 0 && c.score > taker.score {
			continue
		}
		// What a VM took from others is not a second fault of its own.
		if c.evidence[0].metric.Resource == taker.evidence[0].metric.Resource {
			taker.score += min(c.score, 2*taker.best)
			delete(all, key)
		}
	}
	return all
}

// addVictim adds the causes of one more VM's trouble. Scores grow with the cube root of traffic, so they are added as
// cubes. A plain sum would make a few requests count for many by passing through a long chain of VMs.
func (all candidates) addVictim(own candidates) {
	for key, c := range own {
		if earlier := all[key]; earlier != nil {
			c.score = math.Cbrt(earlier.score*earlier.score*earlier.score + c.score*c.score*c.score)
			c.victims, c.unexplained = append(earlier.victims, c.victims...), earlier.unexplained || c.unexplained
			if earlier.best > c.best {
				c.finding, c.best = earlier.finding, earlier.best
			}
		}
		all[key] = c
	}
}

// addPortion adds a portion of one VM's trouble.
func (all candidates) addPortion(victim *guest, p portion, trouble float64) {
	portions := []portion{p}
	if p.unexplained {
		portions = p.foundIn.suspects()
		for i := range portions {
			if portions[i].part *= p.part; portions[i].kind != Outage {
				portions[i].part *= guessWeight
			}
		}
	}
	for _, q := range portions {
		c := all.add(q.finding, trouble*q.part)
		c.unexplained = c.unexplained || p.unexplained && q.kind == Service
		// A neighbour's finding names its victim, and a suspect's its callers.
		if p.foundIn != victim && q.foundIn == p.foundIn && victim.Name != q.vm && victim.trouble >= leastTrouble && q.part >= 0.15 {
			c.victims = append(c.victims, victim.Name)
		}
	}
}

func (all candidates) top() (score float64) {
	for _, c := range all {
		score = max(score, c.score)
	}
	return score
}

// causes lists the candidates, likeliest first. A VM's best candidate takes over the scores of its
// others, but one with at least half its score stays in the list with half of its own.
func (all candidates) causes() []Cause {
	byScore := func(a, b *candidate) int {
		return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(a.vm, b.vm), cmp.Compare(a.kind, b.kind))
	}
	var kept []*candidate
	var sum float64
	first := map[string]*candidate{}
	for _, c := range slices.SortedFunc(maps.Values(all), byScore) {
		sum += c.score
		switch main := first[c.vm]; {
		case main == nil:
			first[c.vm], kept, c.best = c, append(kept, c), c.score
		case c.score >= main.best/2:
			kept = append(kept, c)
			main.score += c.score / 2
			c.score /= 2
		default:
			main.score += c.score
		}
	}
	slices.SortFunc(kept, byScore)
	causes := []Cause{}
	for _, c := range kept[:min(len(kept), mostCauses)] {
		if c.score >= 0.02*sum && kept[0].score >= 0.01 {
			causes = append(causes, c.cause(c.score/sum))
		}
	}
	return causes
}
