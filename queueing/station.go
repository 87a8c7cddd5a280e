package queueing

import "math"

// Past these sizes a station has no more servers, and a pool is no limit.
const (
	MaxVCPUs   = 1024
	MaxThreads = 4096
)

// station is a set of CPUs that serves n requests at a rate of min(n, servers).
// That is M/M/c, and also processor sharing with any service times. The number
// of servers need not be whole.
type station struct {
	servers float64 // left over by other work; +Inf if unknown
	demand  float64 // seconds, of the mean request
	speed   float64 // multiplies a service's demand into seconds here
	steal   float64
	stretch float64 // the wait over the demand
}

// stretch returns the mean wait over the mean demand at a station with the given
// servers and offered load, +Inf in overload. For whole c it is C(c,a)/(c-a),
// where C is Erlang's formula.
func stretch(c, a float64) float64 {
	switch {
	case math.IsInf(c, 1):
		return 0
	case a >= c:
		return math.Inf(1)
	}
	full := math.Ceil(c) - 1 // the most requests that all run at full speed
	b := 1.0                 // Erlang's loss formula for that many servers
	for j := 1.0; j <= full; j++ {
		b = a * b / (j + a*b)
	}
	rho := a / c
	return b / (1 - rho + b*rho) * (full - c + 1/(1-rho)) / c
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
// thread for the demands of the stations and a pause. It costs threads x servers.
func (p *pool) solve(rate, pause float64, stations []station, threads int) (flow, bool) {
	hold, reference := pause, rate
	for _, s := range stations {
		hold += s.demand
		reference = min(reference, s.servers/s.demand)
	}
	if threads > MaxThreads || rate*hold == 0 || float64(threads) > reach(rate, hold, stations) {
		return flow{}, false
	}
	// Weights are taken at a rate that can be served, so that they cannot overflow.
	reference = min(reference, float64(threads)/hold)
	for _, s := range stations {
		if s.servers >= float64(threads) {
			pause += s.demand // nobody can wait there
		}
	}
	p.weights = poisson(p.weights, threads+1, reference*pause)
	for _, s := range stations {
		if s.servers < float64(threads) {
			p.convolve(reference*s.demand, s.servers)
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

// reach returns a number of requests in progress that is passed with a probability below about 1e-13.
func reach(rate, hold float64, stations []station) float64 {
	n := rate*hold + 8*math.Sqrt(rate*hold) + 8
	for _, s := range stations {
		rho := rate * s.demand / s.servers
		if rho >= 1 {
			return math.Inf(1)
		}
		n -= 30 / math.Log(rho)
	}
	return n
}

// convolve adds a station with offered load a to the network, as in Buzen's algorithm.
func (p *pool) convolve(a, servers float64) {
	p.head = poisson(p.head, int(math.Ceil(servers)), a)
	last, rho := len(p.head)-1, a/servers
	p.next = p.next[:0]
	var tail float64 // from the last of head on, a station's weights are geometric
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
	w := append(buffer[:0], make([]float64, n)...)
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
