package incident

import (
	"math"
	"slices"

	"qosd/series"
)

// measureLoad adds up the arrivals at the VM's services, and finds the service whose load rose most.
func (g *guest) measureLoad() {
	a := g.analysis
	columns := a.loadsOf(g.Name)
	var weights []float64
	var rose change
	var most float64
	for _, column := range columns {
		c, weight := a.change(column.Name), ifNaN(a.change(column.Name.WithMetric(series.ResponseTime)).usual, 0.05)
		weights = append(weights, weight)
		if rise := weight * ifNaN(c.value-c.usualOrZero(), 0); rose.name == "" || rise > most {
			rose, most = c, rise
		}
	}
	total := func(weights []float64) change {
		return a.measureDerived(rose.name, series.Describe(series.Workload), func(row int) float64 {
			sum := math.NaN()
			for i, c := range columns {
				if v := c.At(row); !math.IsNaN(v) {
					sum = ifNaN(sum, 0) + weights[i]*v
				}
			}
			return sum
		})
	}
	g.load, g.arrived = total(weights), total(slices.Repeat([]float64{1}, len(columns)))
	g.load.confidence = max(g.arrived.confidence, rose.confidence)
	g.rate = max(ifNaN(g.arrived.value, g.arrived.usual), g.arrived.usualOrZero())
	g.arrivedAt = g.Name
	if !g.arrived.metric.Matters(g.arrived.value, g.arrived.usual) && rose.significant() {
		g.arrived, g.arrivedAt = rose, rose.name.Owner() // a costly service took a larger part
	}
}

// busiestService returns the load of the service whose load rose most. It stands in as evidence, since no series holds the VM's total.
func (g *guest) busiestService() change { return g.analysis.change(g.arrived.name) }

// loadSource returns the VM whose load this one serves: itself if its requests are
// counted, and otherwise the caller whose load rose most.
func (g *guest) loadSource() *guest {
	source := g
	if g.load.name != "" {
		return g
	}
	for _, caller := range g.callers() {
		if source == g || caller.load.size > source.load.size {
			source = caller
		}
	}
	return source
}
