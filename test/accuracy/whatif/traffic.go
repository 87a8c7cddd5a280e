package main

import (
	"container/heap"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"

	"qosd/series"
)

const (
	stepSeconds = 30
	daySteps    = 86400 / stepSeconds
	monday      = 1767571200
	patience    = 10 // seconds that a client waits for a vCPU
)

// traffic is what arrives in one interval. Times are mean seconds.
type traffic struct {
	rate        float64 // requests a second, or what the users would send to a server that took no time
	heavy       float64 // the share that goes to the heavy service
	work, pause float64 // of a light request
	batch       float64 // cores
}

// site is a VM with a light and a heavy service, which serves requests in order of arrival.
type site struct {
	seed    uint64
	steps   int
	think   float64 // between a user's requests; zero if arrivals are open
	weight  float64 // of a heavy request's work over a light one's
	traffic func(step int) traffic
}

// times is a heap of the moments at which users next act.
type times []float64

func (t times) Len() int           { return len(t) }
func (t times) Less(i, j int) bool { return t[i] < t[j] }
func (t times) Swap(i, j int)      { t[i], t[j] = t[j], t[i] }
func (t *times) Push(v any)        { *t = append(*t, v.(float64)) }
func (t *times) Pop() any {
	last := (*t)[len(*t)-1]
	*t = (*t)[:len(*t)-1]
	return last
}

// run returns the history that the site gives with so many vCPUs.
func (s *site) run(vCPUs int) series.Block {
	random, free := rand.New(rand.NewPCG(s.seed, 7)), make([]float64, vCPUs)
	used, history := make([]float64, s.steps+2), newHistory(0, s.steps, stepSeconds)
	// compute returns when some work that arrives now is done, or false if it waits too long.
	compute := func(now, mean float64) (float64, bool) {
		i := floats.MinIdx(free)
		start, work := max(now, free[i]), mean*math.Exp(0.7*random.NormFloat64()-0.245)
		if start-now > patience {
			return now + patience, false
		}
		free[i] = start + work
		used[min(int(free[i]/stepSeconds), s.steps+1)] += work
		return free[i], true
	}
	var users times
	var elapsed [2][]float64
	for step := range s.steps {
		t, start := s.traffic(step), float64(step*stepSeconds)
		end, arrived := start+stepSeconds, [2]float64{}
		request := func(now float64) float64 {
			class, work := 0, t.work
			if random.Float64() < t.heavy {
				class, work = 1, s.weight*work
			}
			arrived[class]++
			done, served := compute(now, work)
			if served {
				done += t.pause * random.ExpFloat64()
				elapsed[class] = append(elapsed[class], done-now)
			}
			return done
		}
		next := start + random.ExpFloat64()/t.rate
		if s.think > 0 {
			for want := int(math.Ceil(t.rate * s.think)); len(users) != want; {
				if len(users) < want {
					heap.Push(&users, start+s.think*random.ExpFloat64())
				} else {
					users.Pop()
				}
			}
			next = users[0]
		}
		for slice := start + random.ExpFloat64()*t.work/t.batch; min(next, slice) < end; {
			switch {
			case slice < next:
				compute(slice, t.work)
				slice += random.ExpFloat64() * t.work / t.batch
			case s.think > 0:
				users[0] = request(next) + s.think*random.ExpFloat64()
				heap.Fix(&users, 0)
				next = users[0]
			default:
				request(next)
				next += random.ExpFloat64() / t.rate
			}
		}
		history.set(step, "", series.CPU, min(float64(vCPUs), used[step]/stepSeconds+0.02))
		history.set(step, "", series.CPULimit, float64(vCPUs))
		for class, service := range []string{"light", "heavy"} {
			history.measure(step, service, arrived[class], elapsed[class])
			elapsed[class] = elapsed[class][:0]
		}
	}
	return history.Block
}

// history is the series of a VM named app, as they are filled in.
type history struct {
	series.Block
	columns map[[2]string][]float64 // by service and metric
}

// newHistory begins so many seconds after a Monday.
func newHistory(start, steps, seconds int) history {
	h := history{series.Block{Columns: map[series.Name][]float64{}}, map[[2]string][]float64{}}
	for step := range steps {
		h.Times = append(h.Times, time.Unix(int64(monday+start+(step+1)*seconds), 0))
	}
	return h
}

func (h history) set(step int, service, metric string, v float64) {
	column := h.columns[[2]string{service, metric}]
	if column == nil {
		name := series.Join("app", service, metric)
		column = h.Column(name)
		h.Columns[name], h.columns[[2]string{service, metric}] = column, column
	}
	column[step] = v
}

func (h history) measure(step int, service string, arrived float64, elapsed []float64) {
	set := func(metric string, v float64) { h.set(step, service, metric, v) }
	n := float64(len(elapsed))
	set(series.Workload, arrived/stepSeconds)
	set(series.Throughput, n/stepSeconds)
	if n > 0 {
		set(series.Availability, n/arrived)
		set(series.ResponseTime, floats.Sum(elapsed)/n)
	}
	if n >= 20 {
		slices.Sort(elapsed)
		set(series.ResponseTimeP95, elapsed[int(0.95*n)])
	}
}
