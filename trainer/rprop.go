package trainer

import "gonum.org/v1/gonum/floats"

// rprop is resilient propagation (Riedmiller and Braun, 1993, in Igel and
// Hüsken's iRPROP⁻ form). Each parameter has its own step, which grows while the
// gradient keeps its sign and is halved when the sign changes.
type rprop struct {
	steps, previous []float64
	longest         float64
}

func newRPROP(n int, first, longest float64) rprop {
	buf := make([]float64, 2*n)
	floats.AddConst(first, buf[:n])
	return rprop{steps: buf[:n], previous: buf[n:], longest: longest}
}

// descend moves the parameters one step against the gradient.
func (r rprop) descend(parameters, gradient []float64) {
	for i, g := range gradient {
		switch agreement := g * r.previous[i]; {
		case agreement > 0:
			r.steps[i] = min(r.steps[i]*1.2, r.longest)
		case agreement < 0:
			r.steps[i] = max(r.steps[i]/2, 1e-7)
			g = 0
		}
		if g > 0 {
			parameters[i] -= r.steps[i]
		} else if g < 0 {
			parameters[i] += r.steps[i]
		}
		r.previous[i] = g
	}
}
