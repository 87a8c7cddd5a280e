package trainer

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/floats"
)

// robustBend is the error, in standard deviations of the target, at which the robust loss turns linear.
const robustBend = 0.1

// loss returns the loss of a standardized error, and its derivative.
func (a *ANN) loss(e float64) (loss, slope float64) {
	if !a.Robust {
		return e * e / 2, e
	}
	r := math.Sqrt(e*e + robustBend*robustBend)
	return r - robustBend, e / r
}

// backpropagation computes a network's loss and gradient over all rows. It works
// a column at a time, so that nearly all of its time is spent in vector routines.
type backpropagation struct {
	options  ANN
	data     *standardized
	network  *Network
	gradient Network
	activity []float64 // of each neuron on each row
	slope    []float64 // of the loss on each row
	delta    []float64
}

func (a ANN) newBackpropagation(s *standardized, n *Network) *backpropagation {
	a.Decay = cmp.Or(a.Decay, 0.05)
	buf := make([]float64, len(n.Weights)+(n.Hidden+2)*s.rows)
	return &backpropagation{
		options: a, data: s, network: n,
		gradient: Network{Inputs: n.Inputs, Hidden: n.Hidden, Weights: carve(&buf, len(n.Weights))},
		slope:    carve(&buf, s.rows), delta: carve(&buf, s.rows), activity: buf,
	}
}

// forward returns the loss summed over the rows, and the penalty on the weights.
func (b *backpropagation) forward() (loss, penalty float64) {
	n, rows := b.network, b.data.rows
	out := n.output()
	floats.ScaleTo(b.slope, -1, b.data.y)
	for h := range n.Hidden {
		w, z := n.neuron(h), b.activity[h*rows:(h+1)*rows]
		clear(z)
		for j := range n.Inputs {
			floats.AddScaled(z, w[j], b.data.column(j))
		}
		for i := range z {
			z[i] = sigmoid(z[i] + w[n.Inputs])
		}
		floats.AddScaled(b.slope, out[h], z)
	}
	for i, e := range b.slope {
		var l float64
		l, b.slope[i] = b.options.loss(e + out[n.Hidden])
		loss += l
	}
	return loss, b.options.Decay / 2 * floats.Dot(n.Weights, n.Weights)
}

// backward returns the gradient of the loss plus the penalty, as of the last forward.
func (b *backpropagation) backward() []float64 {
	n, rows := b.network, b.data.rows
	out := b.gradient.output()
	out[n.Hidden] = floats.Sum(b.slope)
	for h := range n.Hidden {
		activity, weight := b.activity[h*rows:(h+1)*rows], n.output()[h]
		out[h] = floats.Dot(b.slope, activity)
		for i, z := range activity {
			b.delta[i] = b.slope[i] * weight * (1 - z*z)
		}
		g := b.gradient.neuron(h)
		for j := range n.Inputs {
			g[j] = floats.Dot(b.delta, b.data.column(j))
		}
		g[n.Inputs] = floats.Sum(b.delta)
	}
	floats.AddScaled(b.gradient.Weights, b.options.Decay, n.Weights)
	return b.gradient.Weights
}
