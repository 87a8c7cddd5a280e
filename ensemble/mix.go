package ensemble

import (
	"math"
)

// SMAPE is the error of one prediction as Chen and Bahsoon define it, |a-p|/(a+p), from 0 to 1.
func SMAPE(actual, predicted float64) float64 {
	if actual == predicted {
		return 0
	}
	return math.Abs(actual-predicted) / (math.Abs(actual) + math.Abs(predicted))
}

// Loss is close to the SMAPE of two values whose logarithms differ by d, which is tanh(|d|/2).
func Loss(d float64) float64 { return math.Abs(d) / math.Sqrt(4+d*d) }

// Central returns the outcome with the least expected SMAPE, given the logarithms
// of the possible outcomes and their weights. That is their median when they are
// close together. When they fall in distant groups it is the middle of the
// heaviest, as SMAPE punishes a miss by ten times hardly more than one by five.
func Central(outcomes, weights []float64) float64 {
	mean, spread := 0.0, 0.0
	for i, v := range outcomes {
		mean += weights[i] * v
	}
	for i, v := range outcomes {
		spread += weights[i] * math.Abs(v-mean)
	}
	// A few outcomes stand for a smooth distribution, so the loss is rounded off at its tip.
	blur := 0.3 * spread * spread
	best, least := math.NaN(), math.Inf(1)
	for k, c := range outcomes {
		if weights[k] == 0 {
			continue
		}
		sum := 0.0
		for i, v := range outcomes {
			if weights[i] > 0 {
				square := (v-c)*(v-c) + blur
				sum += weights[i] * math.Sqrt(square/(4+square))
			}
		}
		if sum < least {
			best, least = c, sum
		}
	}
	return best
}

// Mix weighs models online by their recent record. A model that has no answer
// says NaN, and is then neither used nor judged. Its fields are exported so
// that it can be stored; the zero value trusts all models alike.
type Mix struct {
	Regret []float32 // how much better each model would have done than the mix, fading
	Count  int       // of outcomes
	Noise  float32   // the squares of those differences, fading alike
}

const (
	mixMemory   = 1 - 1.0/100
	mixRate     = 3   // how sharply weights follow the regret, against its noise
	mixYouth    = 300 // outcomes, after which a record counts half as much as it ever will
	mixHandicap = 2   // the logarithm of how much less weight a newcomer has
	mixNudge    = 0.3 // the step towards a model by which its use in a blend is judged
)

// Combine returns the weighted answer, or NaN if no model has one. It sets weights, which add up to 1.
// Far is the distance at which two answers disagree.
func (m *Mix) Combine(answers, weights []float64, far float64) float64 {
	m.grow(len(answers))
	rate, lead := m.rate(), math.Inf(-1)
	for k, a := range answers {
		if !math.IsNaN(a) {
			lead = max(lead, float64(m.Regret[k]))
		}
	}
	total, sum := 0.0, 0.0
	for k, a := range answers {
		if weights[k] = 0; !math.IsNaN(a) {
			weights[k] = math.Exp(rate * (float64(m.Regret[k]) - lead))
			total += weights[k]
			sum += weights[k] * a
		}
	}
	if total == 0 {
		return math.NaN()
	}
	for k := range weights {
		weights[k] /= total
	}
	mean := sum / total
	// Where the models disagree by far, their mean is an answer that none of them believes.
	for range 3 {
		total, sum = 0, 0
		for k, a := range answers {
			if weights[k] > 0 {
				w := weights[k] / (far*far + (a-mean)*(a-mean))
				total, sum = total+w, sum+w*a
			}
		}
		mean = sum / total
	}
	return mean
}

func (m *Mix) rate() float64 {
	return mixRate / math.Sqrt(float64(m.Noise)*(1+mixYouth/float64(m.Count+1))+1e-12)
}

// Admit gives a model that joins late, or comes back, less weight than one that is as good as the mix, until it has earned more.
func (m *Mix) Admit(model int) {
	if model < len(m.Regret) {
		m.Regret[model] = float32(-mixHandicap / m.rate())
	}
}

// Observe judges the answers that were combined into mixed.
func (m *Mix) Observe(answers []float64, mixed, outcome float64) {
	m.grow(len(answers))
	own, noise, total := Loss(mixed-outcome), 0.0, 0.0
	for k, a := range answers {
		if !math.IsNaN(a) {
			// A model earns weight by being right, and by pulling the mix the right way.
			nudged := Loss(mixed + mixNudge*(a-mixed) - outcome)
			r := 0.8*(own-Loss(a-outcome)) + 0.2*(own-nudged)/mixNudge
			m.Regret[k] = mixMemory*m.Regret[k] + float32(r)
			noise += r * r
			total++
		}
	}
	m.Count++
	m.Noise = mixMemory*mixMemory*m.Noise + float32(noise/max(total, 1))
}

func (m *Mix) grow(models int) {
	if len(m.Regret) != models {
		*m = Mix{Regret: make([]float32, models)}
	}
}
