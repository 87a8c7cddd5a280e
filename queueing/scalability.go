package queueing

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/optimize"
	"gonum.org/v1/gonum/stat"
)

// Scalability is Gunther's universal scalability law for a closed system of N
// nodes or clients, each of which starts a request when its last one ends:
//
//	throughput = Single·N / (1 + Contention·(N-1) + Coherency·N·(N-1))
type Scalability struct {
	Single     float64 // throughput of one node
	Contention float64 // the share of the work that is serial
	Coherency  float64 // the cost of keeping each pair of nodes in step
}

// Throughput returns the throughput of so many nodes.
func (s Scalability) Throughput(nodes float64) float64 {
	others := max(nodes-1, 0)
	return s.Single * max(nodes, 0) / (1 + s.Contention*others + s.Coherency*nodes*others)
}

// ScalabilitySample is one measurement of a cluster. Nodes and Throughput are positive.
type ScalabilitySample struct {
	Nodes, Throughput float64
	// Traits describe the workload and the configuration, and are equally many in every sample. There may be none.
	Traits []float64
}

// ScalabilityFamily is a law for every workload: the logarithm of each of the
// three parameters is linear in the workload's traits.
type ScalabilityFamily struct {
	mean, gain []float64 // standardize the traits
	weights    []float64 // for each parameter, a weight for each trait and then a bias
}

// At returns the law for a workload.
func (f *ScalabilityFamily) At(traits []float64) Scalability {
	var parameters [3]float64
	for k := range parameters {
		w := f.weights[k*(len(traits)+1):]
		sum := w[len(traits)]
		for j, v := range traits {
			sum += w[j] * (v - f.mean[j]) * f.gain[j]
		}
		parameters[k] = math.Exp(min(max(sum, -100), 100))
	}
	return Scalability{Single: parameters[0], Contention: parameters[1], Coherency: parameters[2]}
}

// CalibrateScalability fits the law to at least one sample, by least squares on the
// logarithm of the throughput. Three samples settle a law without traits.
func CalibrateScalability(samples []ScalabilitySample) *ScalabilityFamily {
	p := len(samples[0].Traits)
	f := &ScalabilityFamily{mean: make([]float64, p), gain: make([]float64, p)}
	column := make([]float64, len(samples))
	for j := range p {
		for i, s := range samples {
			column[i] = s.Traits[j]
		}
		if floats.Min(column) < floats.Max(column) {
			f.mean[j], f.gain[j] = stat.Mean(column, nil), 1/stat.PopStdDev(column, nil)
		}
	}
	var perNode, largest float64
	for _, s := range samples {
		perNode, largest = perNode+math.Log(s.Throughput/s.Nodes)/float64(len(samples)), max(largest, s.Nodes)
	}
	start, scratch := make([]float64, 3*(p+1)), make([]float64, 3*(p+1))
	start[p], start[2*p+1], start[3*p+2] = perNode, -math.Log(largest), -2*math.Log(largest)
	problem := optimize.Problem{
		Func: func(w []float64) float64 { return f.cost(scratch, w, start, samples) },
		Grad: func(gradient, w []float64) { f.cost(gradient, w, start, samples) },
	}
	// A line search that stalls is reported as an error, together with the best point so far.
	result, _ := optimize.Minimize(problem, start, &optimize.Settings{MajorIterations: 150}, &optimize.LBFGS{})
	if f.weights = start; result != nil {
		f.weights = result.X
	}
	return f
}

// cost returns half the squared error of the weights, with a pull towards the start, and sets its gradient.
func (f *ScalabilityFamily) cost(gradient, weights, start []float64, samples []ScalabilitySample) float64 {
	p, sum := len(f.mean), 0.0
	f.weights = weights
	for i, w := range weights {
		pull := 0.02
		if i%(p+1) == p {
			pull = 1e-6
		}
		gradient[i] = pull * (w - start[i])
		sum += gradient[i] * (w - start[i]) / 2
	}
	const most = 2000 // samples
	used := min(len(samples), most)
	for i := range used {
		s := samples[i*len(samples)/used]
		law, others := f.At(s.Traits), max(s.Nodes-1, 0)
		serial, pairs := law.Contention*others, law.Coherency*s.Nodes*others
		e := math.Log(law.Throughput(s.Nodes) / s.Throughput)
		sum += e * e / 2
		for k, slope := range [3]float64{e, -e * serial / (1 + serial + pairs), -e * pairs / (1 + serial + pairs)} {
			g := gradient[k*(p+1):]
			for j, v := range s.Traits {
				g[j] += slope * (v - f.mean[j]) * f.gain[j]
			}
			g[p] += slope
		}
	}
	return sum
}
