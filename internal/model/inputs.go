package model

import (
	"cmp"
	"math"
	"slices"

	"qosd/series"
)

// Input is one series, read at a lag.
type Input struct {
	Column *series.Column // nil for an input that is not there
	Lag    int32
	usual  float32 // its median, which also stands in when it is missing
	unit   float32 // for series.Log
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
	in = Input{Column: c, Lag: int32(lag), unit: 1}
	if size > 0 {
		slices.Sort(sample)
		in.usual, in.unit = float32(sample[len(sample)/2]), max(float32(0.05*size/float64(len(sample))), math.SmallestNonzeroFloat32)
	}
	for row := end - 1; row >= first && !varies; row-- {
		v := c.At(row)
		varies = v == v && v != float64(in.usual)
	}
	return in, varies
}

// at returns the value that bears on a row. An input that is lost reads as usual, so it never silences a model.
func (in *Input) at(row int) float64 {
	for back := range patience {
		if v := in.Column.At(row - int(in.Lag) - back); !math.IsNaN(v) {
			return v
		}
	}
	return float64(in.usual)
}

func (in *Input) log(row int) float64 {
	if in.Column == nil {
		return 0
	}
	return series.Log(in.at(row), float64(in.unit))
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

// Bind reads each input from the window's series of its name, which may have left and come back.
func (in *Inputs) Bind(w *series.Window) {
	if in == nil {
		return
	}
	in.Cycle.bind(w)
	in.Workload.bind(w)
	for _, list := range [][]Input{in.Selected, in.Fixed} {
		for i := range list {
			list[i].bind(w)
		}
	}
	for i := range in.Resources {
		in.Resources[i].Use.bind(w)
		in.Resources[i].Limit.bind(w)
	}
}

func (in *Input) bind(w *series.Window) {
	if in.Column != nil {
		in.Column = cmp.Or(w.Column(in.Column.Name), in.Column)
	}
}
