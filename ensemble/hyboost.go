package ensemble

import (
	"math"
	"slices"

	"qosd/trainer"
)

// HyBoost is Algorithm 2: starting from the analytical model, each learner of the
// chain learns the error that those before it leave, on the study's scale. A link's
// weight β is fitted on rows that it has not seen, and the chain ends at the first
// link that does not lower the validation error. Each link costs what Learn does.
func (s *Study) HyBoost(chain ...trainer.Learner) Candidate {
	// Each fold grows a chain of its own, so that no link learns from that fold's test rows.
	start := s.scaled()
	for i, a := range s.data.Analytical {
		start.Y[i] -= s.scale.To(a)
	}
	residuals := make([][]float64, len(s.folds))
	for f := range residuals {
		residuals[f] = slices.Clone(start.Y)
	}
	best := s.Analytical()
	var betas []float64
	for link, learner := range chain {
		models, left, guess := s.fitLink(learner, residuals)
		beta := s.weigh(left, guess)
		held := make([]float64, len(s.held))
		for k, i := range s.held {
			held[k] = s.scale.From(s.scale.To(s.data.Y[i]) - left[k] + beta*guess[k])
		}
		e := s.errorOf(held)
		if e >= best.Error {
			break
		}
		best.Held, best.Error, betas = held, e, append(betas, beta)
		for f := 0; f < len(models) && link+1 < len(chain); f++ {
			subtract(residuals[f], beta, models[f], s.data.X)
		}
	}
	if len(betas) > 0 {
		best = s.candidate(best.Held, func() Model { return boosted(start, s.scale, chain, betas) })
		best.Weights = betas
	}
	return best
}

// fitLink fits a learner to each fold's residuals. For each held row it returns the residual, and the guess at it.
func (s *Study) fitLink(l trainer.Learner, residuals [][]float64) (models []trainer.Model, left, guess []float64) {
	left, guess = make([]float64, 0, len(s.held)), make([]float64, 0, len(s.held))
	for f, fold := range s.folds {
		m := l.Fit(trainer.Data{X: s.data.X, Y: residuals[f]}.Rows(fold.train))
		for _, i := range fold.test {
			left, guess = append(left, residuals[f][i]), append(guess, m.Predict(s.data.X[i]))
		}
		models = append(models, m)
	}
	return models, left, guess
}

// weigh returns the β in [0, 1.25] that minimises the loss of left - β·guess.
// Absolute loss is reached by reweighting least squares.
func (s *Study) weigh(left, guess []float64) float64 {
	beta, passes := 1.0, 1
	if s.validation.Absolute {
		passes = 5
	}
	for range passes {
		var cross, square float64
		for k, g := range guess {
			w := g
			if s.validation.Absolute {
				w /= math.Abs(left[k]-beta*g) + 0.05*math.Abs(g) + 1e-12
			}
			cross, square = cross+w*left[k], square+w*g
		}
		if square == 0 {
			return 0
		}
		beta = min(max(cross/square, 0), 1.25)
	}
	return beta
}

func subtract(residuals []float64, beta float64, m trainer.Model, x [][]float64) {
	for i, row := range x {
		residuals[i] -= beta * m.Predict(row)
	}
}

// boosted fits the links to all rows. It uses up the residuals in d.
func boosted(d trainer.Data, scale Scale, chain []trainer.Learner, betas []float64) Model {
	links := make([]trainer.Model, len(betas))
	for m := range links {
		if m > 0 {
			subtract(d.Y, betas[m-1], links[m-1], d.X)
		}
		links[m] = chain[m].Fit(d)
	}
	return func(x []float64, analytical float64) float64 {
		y := scale.To(analytical)
		for m, link := range links {
			y += betas[m] * link.Predict(x)
		}
		return scale.From(y)
	}
}
