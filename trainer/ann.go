package trainer

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// ANN trains Chen and Bahsoon's S-ANN: one hidden layer of sigmoids, by RPROP.
// An epoch costs 2·rows·columns·hidden. Training ends with the best weights seen.
type ANN struct {
	Hidden    int     // neurons; default 4, or those of Start
	MaxHidden int     // the largest size that Search tries; default 8
	Epochs    int     // from random weights; default 60
	Update    int     // epochs from the weights of Start; default 6
	Decay     float64 // penalty on the squared weights, against the loss summed over rows; default 0.05
	Robust    bool    // let the loss grow linearly with large errors

	// MinQuality and MaxQuality bound a good enough Network.Quality. Training stops at
	// MaxQuality (default 0.9999). Below MinQuality (default 0) an update starts again
	// from random weights, and Search goes on to larger sizes.
	MinQuality, MaxQuality float64

	// Start is a network to carry on from. It is not changed, and is ignored if its shape does not fit.
	Start *Network
}

// Network is a trained ANN. Its fields are exported so that it can be stored.
type Network struct {
	Inputs, Hidden int
	// Weights holds, for each neuron, its input weights and its bias; then the
	// output's weight for each neuron, and the output's bias. They apply to unscaled values.
	Weights []float64
	// Quality is the share of a constant's loss that the network removes on its training rows.
	Quality float64
}

// Valid reports whether n, which may have been decoded from storage, can predict from that many inputs.
func (n *Network) Valid(inputs int) bool {
	return n != nil && n.Inputs == inputs && n.Hidden > 0 && n.Hidden < len(n.Weights) &&
		len(n.Weights) == n.Hidden*(inputs+2)+1 && !math.IsNaN(0*floats.Sum(n.Weights))
}

// neuron returns the input weights of a hidden neuron, followed by its bias.
func (n *Network) neuron(h int) []float64 { return n.Weights[h*(n.Inputs+1) : (h+1)*(n.Inputs+1)] }

// output returns the weights of the output, followed by its bias.
func (n *Network) output() []float64 { return n.Weights[n.Hidden*(n.Inputs+1):] }

// Predict implements Model.
func (n *Network) Predict(x []float64) float64 {
	out := n.output()
	y := out[n.Hidden]
	for h := range n.Hidden {
		w := n.neuron(h)
		y += out[h] * sigmoid(w[n.Inputs]+dot(w[:n.Inputs], x))
	}
	return y
}

// sigmoid runs from -1 to 1, which trains faster than from 0. It is tanh to
// within 0.0002, by Lambert's continued fraction, which is quicker than math.Exp.
func sigmoid(z float64) float64 {
	const saturated = 4.97
	s := z * z
	if s > saturated*saturated {
		return math.Copysign(1, z)
	}
	return z * (135135 + s*(17325+s*(378+s))) / (135135 + s*(62370+s*(3150+s*28)))
}

// Fit implements Learner. The model is a *Network.
func (a ANN) Fit(d Data) Model { return a.Train(d) }

// Train fits a network of a fixed size.
func (a ANN) Train(d Data) *Network {
	s := standardizeData(d)
	defer s.release()
	if a.Start.Valid(d.width()) && cmp.Or(a.Hidden, a.Start.Hidden) == a.Start.Hidden {
		a.Hidden = a.Start.Hidden
		n := a.descend(&s, a.Start.standardize(&s), countOr(a.Update, 6), 0.004)
		if n.Quality >= a.MinQuality {
			return n
		}
	}
	return a.fresh(&s, cmp.Or(a.Hidden, 4))
}

// Search finds the size step by step: it trains on the first half of the rows,
// and adds a neuron until the second half's error has twice failed to fall. It then trains
// the best size on all rows, and goes on adding neurons while the quality is too low.
func (a ANN) Search(d Data) *Network {
	half, largest := (len(d.Y)+1)/2, cmp.Or(a.MaxHidden, 8)
	first := standardizeData(Data{X: d.X[:half], Y: d.Y[:half]})
	defer first.release()
	size, least := 1, math.Inf(1)
	for hidden := 1; hidden <= min(size+2, largest); hidden++ {
		n, sum := a.fresh(&first, hidden), 0.0
		for i := half; i < len(d.Y); i++ {
			loss, _ := a.loss((n.Predict(d.X[i]) - d.Y[i]) * reciprocal(first.ySpread))
			sum += loss
		}
		if sum < 0.99*least {
			size, least = hidden, sum
		}
	}
	all := standardizeData(d)
	defer all.release()
	best := a.fresh(&all, size)
	for hidden := size + 1; hidden <= largest && best.Quality < a.MinQuality; hidden++ {
		if n := a.fresh(&all, hidden); n.Quality > best.Quality {
			best = n
		}
	}
	return best
}

// SizedANN is the Learner that runs ANN.Search.
type SizedANN struct{ ANN }

// Fit implements Learner. The model is a *Network.
func (a SizedANN) Fit(d Data) Model { return a.Search(d) }

// fresh trains from random weights.
func (a ANN) fresh(s *standardized, hidden int) *Network {
	p, random := len(s.mean), seeded(0)
	n := &Network{Inputs: p, Hidden: hidden, Weights: make([]float64, hidden*(p+2)+1)}
	for h := range hidden {
		w := n.neuron(h)
		for j := range p {
			w[j] = 0.5 * random.NormFloat64() / math.Sqrt(float64(p))
		}
		w[p] = 0.5 * random.NormFloat64()
	}
	return a.descend(s, n, countOr(a.Epochs, 60), 0.03)
}

// descend trains n, whose weights apply to standardized values, and returns it with unscaled weights.
func (a ANN) descend(s *standardized, n *Network, epochs int, firstStep float64) *Network {
	pass := a.newBackpropagation(s, n)
	steps := newRPROP(len(n.Weights), firstStep, 0.5)
	best, least := slices.Clone(n.Weights), math.Inf(1)
	constant := 0.0
	for _, y := range s.y {
		loss, _ := a.loss(y)
		constant += loss
	}
	for epoch := 0; ; epoch++ {
		loss, penalty := pass.forward()
		if loss+penalty < least {
			least, n.Quality = loss+penalty, 1-loss/max(constant, 1e-9)
			copy(best, n.Weights)
		}
		if epoch == epochs || n.Quality >= cmp.Or(a.MaxQuality, 0.9999) {
			break
		}
		steps.descend(n.Weights, pass.backward())
	}
	n.Weights = best
	for h := range n.Hidden {
		w := n.neuron(h)
		w[n.Inputs] = s.toRaw(w[:n.Inputs], w[n.Inputs])
	}
	floats.Scale(s.ySpread, n.output())
	n.output()[n.Hidden] += s.yMean
	return n
}

// standardize returns the same function as a network over the standardized values of s.
func (n *Network) standardize(s *standardized) *Network {
	out := &Network{Inputs: n.Inputs, Hidden: n.Hidden, Weights: slices.Clone(n.Weights)}
	for h := range n.Hidden {
		w := out.neuron(h)
		w[n.Inputs] += floats.Dot(w[:n.Inputs], s.mean)
		floats.Mul(w[:n.Inputs], s.spread)
	}
	out.output()[n.Hidden] -= s.yMean
	floats.Scale(reciprocal(s.ySpread), out.output())
	return out
}
