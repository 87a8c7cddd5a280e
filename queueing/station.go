package queueing

import (
	"math"
	"slices"
)

// Past these sizes a station has no more servers, and a pool is no limit.
const (
	MaxVCPUs   = 1024
	MaxThreads = 4096
)

// station is a set of CPUs that serves n requests at a rate of min(n, servers).
// That is M/M/c, and also processor sharing with any service times. The number
// of servers need not be whole.
//
// If requests are pinned to servers at random, the rate is n x servers / (n + servers - 1).
type station struct {
	servers float64 // left over by other work; +Inf if unknown
	mean    float64 // seconds that the mean request needs
	share   float64 // of that, which is left at this load after economies of scale
	demand  float64 // seconds that it takes
	speed   float64 // multiplies a service's demand into seconds here
	steal   float64
	pinned  bool    // only with more than one server
	stretch float64 // the wait over the demand
	slicing float64 // see VM.slicing
	hidden  float64 // the share of that which spare servers hide
}

// stretchAt returns the mean wait over the mean demand under an offered load a,
// +Inf in overload. For c whole servers it is C(c,a)/(c-a), where C is Erlang's formula.
func (s *station) stretchAt(a float64) float64 {
	c := s.servers
	switch {
	case math.IsInf(c, 1):
		return 0
	case a >= c:
		return math.Inf(1)
	case s.pinned:
		return a / (c - a)
	}
	full := math.Ceil(c) - 1 // the most requests that all run at full speed
	b := 1.0                 // Erlang's loss formula for that many servers
	for j := 1.0; j <= full; j++ {
		b = a * b / (j + a*b)
	}
	rho := a / c
	return b / (1 - rho + b*rho) * (full - c + 1/(1-rho)) / c
}

// hiddenAt returns the share by which the wait for bursty work falls short of its
// heavy-traffic value, since short requests pass a long one on the other servers.
// It is Kimura's approximation of M/G/c, over Cosmetatos's of M/D/c.
func (s *station) hiddenAt(a, burstiness float64) float64 {
	c := s.servers
	if burstiness == 0 || s.pinned || c <= 1 || a >= c || math.IsInf(c, 1) {
		return 0
	}
	f := (c - a) * (c - 1) * (math.Sqrt(4+5*c) - 2) / (16 * a * c)
	return 1 - 1/(1+burstiness/(1+1/f))
}

// pool solves the stations behind a thread pool. The threads in use form a closed
// network, whose throughput with n threads serves as the rate of one queue with
// n requests (the flow-equivalent server of Chandy, Herzog and Woo).
type pool struct {
	weights, next, head []float64 // scratch
}

// flow is the solution of a pool.
type flow struct {
	capacity float64 // requests a second with every thread busy; +Inf if that is out of reach
	inside   float64 // mean seconds of waiting at the stations
	wait     float64 // mean seconds of waiting for a thread; +Inf in overload
}

// solve returns false if the pool is too large to matter. A request holds its
// thread for the demands of the stations and a pause. The cost is threads x
// servers, or the square of the threads for a pinned station.
func (p *pool) solve(rate, pause float64, stations []station, threads int) (flow, bool) {
	hold, reference := pause, rate
	for _, s := range stations {
		hold += s.demand
		reference = min(reference, s.servers/s.demand)
	}
	if rate*hold == 0 || float64(threads) > reach(rate, hold, stations) {
		return flow{}, false
	}
	// Weights are taken at a rate that can be served, so that they cannot overflow.
	reference = min(reference, float64(threads)/hold)
	for _, s := range stations {
		if !s.queues(threads) {
			pause += s.demand
		}
	}
	p.weights = poisson(p.weights, threads+1, reference*pause)
	for _, s := range stations {
		switch a := reference * s.demand; {
		case !s.queues(threads):
		case s.pinned:
			p.head = negativeBinomial(p.head, threads+1, s.servers, a/s.servers)
			p.convolve(0)
		default:
			p.head = poisson(p.head, int(math.Ceil(s.servers)), a)
			p.convolve(a / s.servers)
		}
	}
	top := p.weights[threads]
	if top == 0 {
		return flow{}, false
	}
	f := flow{capacity: reference * p.weights[threads-1] / top}
	ratio := rate / f.capacity
	if ratio >= 1 {
		f.inside, f.wait = max(0, float64(threads)/f.capacity-hold), math.Inf(1)
		return f, true
	}
	total := top * ratio / (1 - ratio) // of the states with a queue
	queued, busy := total/(1-ratio), total*float64(threads)
	for n, w := range p.weights {
		total += w
		busy += float64(n) * w
	}
	f.inside, f.wait = max(0, busy/total/rate-hold), queued/total/rate
	return f, true
}

// queues reports whether so many requests can get in each other's way at the station.
func (s *station) queues(requests int) bool {
	return s.demand > 0 && (s.pinned || s.servers < float64(requests))
}

// reach returns a number of requests in progress that is passed with a probability below about 1e-13.
func reach(rate, hold float64, stations []station) float64 {
	n := rate*hold + 8*math.Sqrt(rate*hold) + 8
	for _, s := range stations {
		rho := rate * s.demand / s.servers
		if rho >= 1 {
			return math.Inf(1)
		}
		tail := 30.0
		if s.pinned {
			tail += s.servers + 8*math.Sqrt(s.servers)
		}
		n -= tail / math.Log(rho)
	}
	return n
}

// convolve adds a station to the network, as in Buzen's algorithm. Its weights
// are those of head, and after those each is rho times the one before.
func (p *pool) convolve(rho float64) {
	last := len(p.head) - 1
	p.next = p.next[:0]
	var tail float64
	for n := range p.weights {
		if n >= last {
			tail = rho*tail + p.head[last]*p.weights[n-last]
		}
		sum := tail
		for j, h := range p.head[:min(last, n+1)] {
			sum += h * p.weights[n-j]
		}
		p.next = append(p.next, sum)
	}
	p.weights, p.next = p.next, p.weights
}

// poisson returns the first n of a^j/j!, scaled so that the largest is 1, reusing buffer.
func poisson(buffer []float64, n int, a float64) []float64 {
	const negligible = 1e-60
	w := slices.Grow(buffer[:0], n)[:n]
	clear(w)
	mode := int(min(a, float64(n-1)))
	w[mode] = 1
	for j := mode; j > 0 && w[j] > negligible; j-- {
		w[j-1] = w[j] * float64(j) / a
	}
	for j := mode; j < n-1 && w[j] > negligible; j++ {
		w[j+1] = w[j] * a / float64(j+1)
	}
	return w
}

// negativeBinomial returns the first n weights of c servers that each have a
// queue and a utilisation of rho, scaled so that the largest is 1, reusing buffer.
func negativeBinomial(buffer []float64, n int, c, rho float64) []float64 {
	w := append(buffer[:0], 0)
	for j := 1.0; len(w) < n; j++ {
		w = append(w, w[len(w)-1]+math.Log(rho*(c+j-1)/j))
	}
	largest := slices.Max(w)
	for j := range w {
		w[j] = math.Exp(w[j] - largest)
	}
	return w
}

// Stretch returns how much longer a request takes than on unlimited vCPUs, over its CPU
// time, when so many cores of some vCPUs are in use. It is +Inf in overload.
func (sh Sharing) Stretch(cores, vCPUs float64) float64 {
	switch {
	case cores >= vCPUs:
	case vCPUs > MaxVCPUs:
		return 0
	case sh == Parallel:
		return 1 / (vCPUs - cores)
	case vCPUs < 1:
		return 1/(vCPUs-cores) - 1
	}
	s := station{servers: vCPUs, pinned: sh == Pinned}
	return s.stretchAt(cores)
}

// TailFactor returns a percentile of an exponential wait over its mean, or 1 for a quantile of zero, which stands for the mean.
func TailFactor(quantile float64) float64 {
	if quantile == 0 {
		return 1
	}
	return -math.Log1p(-quantile)
}
