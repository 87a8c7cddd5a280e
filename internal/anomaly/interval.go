package anomaly

import (
	"math"

	"qosd/series"
)

// test is what one interval says. Distances are on the metric's scale, and positive for worse.
type test struct {
	excess      float64 // over what is excused
	glaring     float64 // the excess at which one interval is enough
	forFault    float64 // evidence
	forRecovery float64
}

// These are in standard deviations.
const (
	allowance = 0.75 // an interval that is less far off counts against a fault
	// chanceAllowance is the same for the noise that comes from having few requests, which is no news of the service.
	chanceAllowance = 1.75
	glaring         = 6
	recovered       = 1.5
)

func (j *Judge) test(m *Metric, b Baseline, o Outcome) test {
	t := test{excess: (o.Value - b.Excused) * m.Direction.Sign()}
	least := m.leastChange(b.Excused)
	// A queue that is long also varies.
	sigma := j.Noise.Sigma(m, o.Requests) + min(1, math.Abs(b.Excused-b.Usual)/2)
	allowed, unit := max(least, allowance*sigma), max(sigma, least/3)
	if o.Requests > 0 {
		allowed = max(allowed, chanceAllowance*min(sigma, 1/math.Sqrt(o.Requests)))
	}
	t.glaring = max(2*least, glaring*sigma, float64(j.Spike))
	t.forFault = (t.excess - allowed) / unit
	// A QoS has recovered when it is nearer to its baseline than to the fault, and no longer clearly off.
	// The deeper the fault, the less likely it is that such an interval is chance.
	back := max(0.6*least, min(float64(j.Excess)/2, recovered*sigma))
	t.forRecovery = (back - t.excess) / unit * max(1, float64(j.Excess)/unit)
	if m.Basis == series.ShareOfRequests && o.Requests > 0 {
		t.weighFailures(1-o.Value, min(1-b.Excused+least/2, 0.99), max(least, float64(j.Excess)), o.Requests, back)
	}
	if t.excess <= t.glaring {
		t.forFault = min(t.forFault, 0.55*Enough) // real response times have long tails, so it takes two
	}
	return t
}

// weighFailures judges a share of failed requests by the binomial law, against a usual share and a fault's further one.
func (t *test) weighFailures(failed, usual, further, requests, back float64) {
	sigmas := math.Copysign(math.Sqrt(2*max(0, logOdds(failed, failed, usual, requests))), failed-usual)
	t.forFault = min(t.forFault, sigmas-chanceAllowance)
	if t.forRecovery = logOdds(failed, usual, min(usual+further, 0.995), requests) / 2; t.excess > back {
		t.forRecovery = min(t.forRecovery, 0)
	}
}

// logOdds returns the logarithm of how much likelier it is that a share of some
// requests fails if each does with probability p than if each does with probability q.
func logOdds(share, p, q, requests float64) (odds float64) {
	if share > 0 {
		odds += share * math.Log(p/q)
	}
	if share < 1 {
		odds += (1 - share) * math.Log((1-p)/(1-q))
	}
	return odds * max(requests, 1)
}

// leastChange returns the least distance from a level that matters.
func (m *Metric) leastChange(level float64) float64 {
	least := math.Log(m.LeastRatio)
	switch {
	case m.Transform.Unit == 0:
		return max(least, m.LeastChange)
	case m.LeastChange > 0:
		return max(least, math.Log1p(m.LeastChange/(math.Abs(m.From(level))+m.Transform.Unit)))
	}
	return least
}
