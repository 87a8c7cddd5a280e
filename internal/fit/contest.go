package fit

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"qosd/ensemble"
	"qosd/trainer"
)

// contest gathers the entries of a comparison.
type contest struct {
	learners
	problem *Problem
	study   *ensemble.Study
	scales  []Entry // with only Setting and study
	entries []Entry
	wanted  func(name string) bool
	stopped func() error
}

func newContest(p *Problem, model string) *contest {
	c := &contest{learners: learnersFor(p), problem: p, study: ensemble.NewStudy(p.Data, validationFor(len(p.Y)))}
	c.wanted = func(name string) bool {
		// KNN and Probing are made of the learners.
		part := (model == knn || model == probing) && !slices.Contains([]string{knn, hyboost, probing}, name)
		return part || name == model || model == Auto || model == blend
	}
	low, high := bounds(p.Y)
	c.scales = []Entry{{study: c.study.On(ensemble.Scale{}.Within(low, high))}}
	// Over a narrow range the logarithm is nearly a line, and changes nothing.
	if log, ok := ensemble.LogScale(p.Y); ok && slices.Max(p.Y) > 1.5*slices.Min(p.Y) {
		c.scales = append(c.scales, Entry{study: c.study.On(log.Within(low, high)), Setting: "log scale"})
	}
	return c
}

// job makes the candidate of an entry.
type job struct {
	Entry
	build func(*ensemble.Study) ensemble.Candidate
}

// firstRound lists what depends on no other entry, the slowest first.
func (c *contest) firstRound() []job {
	var jobs []job
	add := func(name, setting string, build func(*ensemble.Study) ensemble.Candidate) {
		for _, e := range c.scales {
			e.Name, e.Setting = name, list(setting, e.Setting)
			jobs = append(jobs, job{e, build})
		}
	}
	learn := func(name string, settings ...setting) {
		for _, s := range settings {
			add(name, s.name, func(study *ensemble.Study) ensemble.Candidate { return study.Learn(c.stoppable(s)) })
		}
	}
	learn(kernelName, setting{Learner: c.kernel})
	if c.problem.Analytical != nil {
		add(hyboost, "", func(s *ensemble.Study) ensemble.Candidate {
			return s.HyBoost(c.stoppable(c.smallKernel), c.stoppable(c.smallForest), c.stoppable(c.trees[0]))
		})
		jobs = append(jobs, job{Entry{Name: analytical, study: c.study}, (*ensemble.Study).Analytical})
	}
	learn(boost, c.boosts...)
	learn(forest, c.forests...)
	learn(ann, setting{Learner: c.ann})
	learn(tree, c.trees...)
	learn(ridge, c.ridges...)
	return jobs
}

// pruneUnscaled drops the ridge and tree settings with unscaled inputs, unless they clearly beat
// both the model's other settings and ridge. Each extra candidate lets the blend fit more noise,
// and a tree extrapolates worse than the line that it imitates.
func (c *contest) pruneUnscaled() {
	for _, name := range []string{ridge, tree} {
		inQuestion := func(e Entry) bool { return e.Name == name && strings.HasPrefix(e.Setting, asGiven) }
		rivals := slices.DeleteFunc(slices.Clone(c.entries), func(e Entry) bool { return inQuestion(e) || e.Name != name && e.Name != ridge })
		c.entries = slices.DeleteFunc(c.entries, func(e Entry) bool {
			if !inQuestion(e) {
				return false
			}
			// Among skewed inputs a few rows make up all of the rival's error, and no test finds a lead on so few.
			rival := slices.MinFunc(rivals, byError)
			return e.Error > rival.Error/2 && !c.study.ClearlyBetter(e.Candidate, rival.Candidate)
		})
	}
}

// secondRound lists the ensembles that choose between the analytical model and the best learners.
func (c *contest) secondRound() []job {
	learned := slices.DeleteFunc(c.bestOfEach(), func(e Entry) bool { return e.Name == analytical || e.Name == hyboost })
	if c.problem.Analytical == nil || len(learned) == 0 {
		return nil
	}
	slices.SortStableFunc(learned, byError)
	best := learned[0]
	return []job{
		{Entry{Name: probing, study: best.study}, func(s *ensemble.Study) ensemble.Candidate {
			return s.Probing(ensemble.Probing{Regressor: c.stoppable(c.smallForest), General: &best.Candidate})
		}},
		{Entry{Name: knn, study: c.study}, func(s *ensemble.Study) ensemble.Candidate {
			return s.KNN(ensemble.KNN{}, candidates(learned[:min(len(learned), 2)])...)
		}},
	}
}

// run adds the entries of the wanted jobs, in their order.
func (c *contest) run(jobs []job) {
	jobs = slices.DeleteFunc(jobs, func(j job) bool { return !c.wanted(j.Name) })
	inParallel(len(jobs), func(i int) { jobs[i].Candidate = jobs[i].build(jobs[i].study) })
	for _, j := range jobs {
		c.entries = append(c.entries, j.Entry)
	}
}

// stoppable skips the fit once the comparison is cancelled.
func (c *contest) stoppable(l trainer.Learner) trainer.Learner {
	return learnerFunc(func(d trainer.Data) trainer.Model {
		if c.stopped() != nil {
			return constant(0)
		}
		return l.Fit(d)
	})
}

func (c *contest) bestOfEach() []Entry {
	var best []Entry
	for _, name := range Models() {
		if own := slices.DeleteFunc(slices.Clone(c.entries), func(e Entry) bool { return e.Name != name }); len(own) > 0 {
			best = append(best, slices.MinFunc(own, byError))
		}
	}
	return best
}

// decide names the winner. The blend is the safer bet on new rows, so it
// wins unless another is clearly better, or is all that the blend consists of.
func (c *contest) decide(model string) *Comparison {
	out := &Comparison{Entries: c.bestOfEach(), Held: len(c.study.HeldRows())}
	// KNN and Probing were tuned on the very errors of their parts, and would count those twice.
	parts := slices.DeleteFunc(slices.Clone(c.entries), func(e Entry) bool { return e.Name == knn || e.Name == probing || math.IsInf(e.Error, 0) })
	if model == Auto || model == blend {
		out.Entries = append(out.Entries, Entry{Name: blend, Candidate: c.study.Blend(candidates(parts)...)})
	}
	// Learners keep to the bounds, but an ensemble may pass on an analytical answer that does not.
	if model != analytical {
		out.limit = ensemble.Scale{}.Within(bounds(c.problem.Y))
	}
	if model != Auto {
		out.Entries = slices.DeleteFunc(out.Entries, func(e Entry) bool { return e.Name != model })
	}
	for i := range out.Entries {
		e := &out.Entries[i]
		e.SMAPE, e.Setting = c.smape(e.Held), list(describe(*e, parts), e.Setting)
	}
	out.Winner = out.Entries[len(out.Entries)-1]
	for m, w := range out.Winner.Weights {
		if out.Winner.Name == blend && w > 0 {
			out.parts = append(out.parts, parts[m])
		}
	}
	best := slices.MinFunc(out.Entries, byError)
	alone := !slices.ContainsFunc(out.parts, func(e Entry) bool { return e.Name != best.Name })
	if best.Name != blend && (alone || c.study.ClearlyBetter(best.Candidate, out.Winner.Candidate)) {
		out.Winner, out.parts = best, nil
	}
	return out
}

func (c *contest) smape(held []float64) float64 {
	sum := 0.0
	for k, i := range c.study.HeldRows() {
		if y := c.problem.Y[i]; y != held[k] {
			sum += math.Abs(y-held[k]) / (math.Abs(y) + math.Abs(held[k]))
		}
	}
	return sum / float64(len(held))
}

func byError(a, b Entry) int { return cmp.Compare(a.Error, b.Error) }

func candidates(entries []Entry) []ensemble.Candidate {
	out := make([]ensemble.Candidate, len(entries))
	for i, e := range entries {
		out[i] = e.Candidate
	}
	return out
}
