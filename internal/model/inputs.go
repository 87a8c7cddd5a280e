package model

import (
	"math"
	"slices"

	"qosd/series"
)

// Input is one series, read at a lag.
type Input struct {
	Name  series.Name // empty for an input that is not there
	Lag   int
	Usual float64 // its median, which also stands in when it is missing
	Unit  float64 // for series.Log

	Column *series.Column
}

// patience is how many intervals an input's last value stands in for a missing one.
const patience = 4

// NewInput takes an input's usual level from a sample of the rows from first up to end.
// It reports whether the series varies there.
func NewInput(c *series.Column, lag, first, end int) (in Input, varies bool) {
	const most = 32
	sample, size := make([]float64, 0, 2*most), 0.0
	for row := end - 1; row >= first; row -= max(1, (end-first)/most) {
		if v := c.At(row); !math.IsNaN(v) {
			sample = append(sample, v)
			size += math.Abs(v)
		}
	}
	in = Input{Name: c.Name, Lag: lag, Unit: 1, Column: c}
	if size > 0 {
		slices.Sort(sample)
		in.Usual, in.Unit = sample[len(sample)/2], 0.05*size/float64(len(sample))
	}
	for row := end - 1; row >= first && !varies; row-- {
		v := c.At(row)
		varies = v == v && v != in.Usual
	}
	return in, varies
}

// at returns the value that bears on a row. An input that is lost reads as usual, so it never silences a model.
func (in *Input) at(row int) float64 {
	for back := range patience {
		if v := in.Column.At(row - in.Lag - back); !math.IsNaN(v) {
			return v
		}
	}
	return in.Usual
}

func (in *Input) log(row int) float64 {
	if in.Name == "" {
		return 0
	}
	return series.Log(in.at(row), in.Unit)
}

// Resource is a demand that queueing theory ties to the service's QoS, whatever the selector finds.
type Resource struct {
	Use, Limit  Input
	LimitVaries bool
	// HoldsRequests says that it counts requests in progress. By Little's law
	// such a count is the arrival rate times the response time.
	HoldsRequests bool
	// Caches says that it fills up in ordinary use, as memory does, which is no strain until it nears the limit.
	Caches bool
}

// Inputs are the series that one question about one target reads.
type Inputs struct {
	// Congestion is 1 if the target rises as resources fill, -1 if it falls, and 0 if it may do either.
	Congestion float64

	Cycle     Input // the target itself one period before, if it repeats as under a cron job
	Selected  []Input
	Workload  Input
	Resources []Resource
	Fixed     []Input // of the paper's conventional models
}

// All returns every input.
func (in *Inputs) All() []*Input {
	all := []*Input{&in.Cycle, &in.Workload}
	for _, list := range [][]Input{in.Selected, in.Fixed} {
		for i := range list {
			all = append(all, &list[i])
		}
	}
	for i := range in.Resources {
		all = append(all, &in.Resources[i].Use, &in.Resources[i].Limit)
	}
	return all
}
