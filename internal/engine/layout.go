package engine

import (
	"math"
	"slices"

	"qosd/series"
	"qosd/trainer"
)

// input is one series, read at a lag.
type input struct {
	Name  series.Name
	Lag   int
	Usual float64 // its median, which also stands in when it is missing
	Unit  float64 // for compress

	column *series.Column
}

// patience is how many intervals an input's last value stands in for a missing one.
const patience = 4

// newInput takes an input's usual level from the rows since first. It reports whether the series varies there.
func newInput(c *series.Column, lag, first int) (in input, varies bool) {
	const most = 32
	values := c.Values()[first:]
	sample, size := make([]float64, 0, 2*most), 0.0
	for i := len(values) - 1; i >= 0; i -= max(1, len(values)/most) {
		if v := float64(values[i]); !math.IsNaN(v) {
			sample = append(sample, v)
			size += math.Abs(v)
		}
	}
	in = input{Name: c.Name, Lag: lag, Unit: 1, column: c}
	if size > 0 {
		slices.Sort(sample)
		in.Usual, in.Unit = sample[len(sample)/2], 0.05*size/float64(len(sample))
	}
	return in, slices.ContainsFunc(values, func(v float32) bool { return v == v && float64(v) != in.Usual })
}

// at returns the value that bears on a row. An input that is lost reads as usual, so it never silences a model.
func (in *input) at(row int) float64 {
	for back := range patience {
		if v := in.column.At(row - in.Lag - back); !math.IsNaN(v) {
			return v
		}
	}
	return in.Usual
}

func (in *input) log(row int) float64 { return compress(in.at(row), in.Unit) }

// resource is a demand that queueing theory ties to the service's QoS, whatever the selector finds.
type resource struct {
	Use, Limit  input // the limit has no name if there is none
	LimitVaries bool
}

// holdsRequests reports whether a metric counts requests in progress. By Little's
// law such a count is the arrival rate times the response time.
func holdsRequests(metric string) bool {
	return metric == series.Threads || metric == series.Connections || metric == series.Queue
}

// layout says how a row of the window becomes a row of features. In order, they are:
//
//   - the target's last two values and its two averages;
//   - the utilisation of its busiest resource, and its own value one period before;
//   - the selected inputs, which complete the core that most models read;
//   - its workload, and each resource in the shapes that queueing theory suggests;
//   - the fixed inputs of the conventional models.
type layout struct {
	Echo      input // has no name unless the target repeats itself, as under a cron job
	Selected  []input
	Workload  input
	Resources []resource
	Fixed     []input
}

// Where features stand in a row.
const (
	firstAverage  = 2
	bottleneck    = 4
	firstSelected = 6
)

func (l *layout) core() int { return firstSelected + len(l.Selected) }

// inputs returns every input of the layout.
func (l *layout) inputs() []*input {
	all := []*input{&l.Echo, &l.Workload}
	for _, list := range [][]input{l.Selected, l.Fixed} {
		for i := range list {
			all = append(all, &list[i])
		}
	}
	for i := range l.Resources {
		all = append(all, &l.Resources[i].Use, &l.Resources[i].Limit)
	}
	return all
}

// sameShape reports whether models fitted to one layout can carry on with the other.
func (l *layout) sameShape(other *layout) bool {
	return slices.EqualFunc(l.inputs(), other.inputs(), func(a, b *input) bool { return a.Name == b.Name && a.Lag == b.Lag }) &&
		slices.EqualFunc(l.Resources, other.Resources, func(a, b resource) bool { return a.LimitVaries == b.LimitVaries })
}

// features collects a row, and on request what is believed of each of its columns.
type features struct {
	values []float64
	priors []trainer.Prior // collected if not nil
}

func (f *features) add(v, sign, strength float64) {
	f.values = append(f.values, v)
	if f.priors != nil {
		f.priors = append(f.priors, trainer.Prior{Sign: sign, Strength: strength})
	}
}

// fill appends the features of a row, given the target's past before it. Worse is
// 1 if the target rises with congestion, -1 if it falls, and 0 if it may do either.
func (l *layout) fill(f *features, row int, past *memory, worse float64) {
	start := len(f.values)
	f.add(past.last, 1, 2)
	f.add(past.before, 0, 0.5)
	f.add(past.short.value, 1, 1)
	f.add(past.long.value, 0, 0.5)
	f.add(0, worse, 1) // the bottleneck, which is known below
	f.add(l.echo(row, past), 1, 1)
	for i := range l.Selected {
		f.add(l.Selected[i].log(row), 0, 1)
	}
	arrivals := l.Workload.log(row)
	f.add(arrivals, 0, 1)
	f.add(l.Workload.log(row-1), 0, 0.7)
	busiest, total := 0.0, 0.0
	for i := range l.Resources {
		u := l.Resources[i].fill(f, row, arrivals, past.last, worse)
		busiest, total = max(busiest, u), total+u
	}
	f.values[start+bottleneck] = busiest
	f.add(total, worse, 1)
	for i := range l.Fixed {
		f.add(l.Fixed[i].log(row), 0, 1)
	}
}

// echo reads the target one period before a row, or as many more as reach back to before an incident.
func (l *layout) echo(row int, past *memory) float64 {
	if l.Echo.Lag == 0 {
		return 0
	}
	return l.Echo.log(row - past.withheld/l.Echo.Lag*l.Echo.Lag)
}

// fill appends a resource's features, and returns its utilisation.
func (r *resource) fill(f *features, row int, arrivals, last, worse float64) (utilisation float64) {
	metric, use := r.Use.Name.Metric(), r.Use.log(row)
	if metric == series.Memory || metric == series.Heap {
		f.add(use, 0, 1) // a full cache is no strain, until it nears the limit
	} else {
		f.add(use, worse, 1)
	}
	if holdsRequests(metric) && worse > 0 {
		// Little's law gives the time in the pool. What the last response time
		// had beyond that was spent waiting outside it, and that backlog is still there.
		f.add(use-arrivals, 1, 1)
		f.add(last+arrivals-r.Use.log(row+r.Use.Lag-1), 1, 1)
	}
	if r.Limit.Name == "" {
		return 0
	}
	if limit := r.Limit.at(row); limit > 0 {
		utilisation = max(0, min(r.Use.at(row)/limit, 1.2))
	}
	f.add(-math.Log(1.1-min(utilisation, 1)), worse, 1) // the stretch of a queue, kept finite
	if r.LimitVaries {
		f.add(math.Log(utilisation+0.02), worse, 1)
		f.add(-r.Limit.log(row), worse, 1)
	}
	return utilisation
}
