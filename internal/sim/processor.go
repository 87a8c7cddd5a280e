package sim

import "math"

// background stands in a request's service for a job that needs no thread.
const background = -1

// request is one request on its way through a VM.
type request struct {
	due     float64 // its place in the agenda that holds it
	since   float64 // when it arrived, and later when it got its thread
	entered float64 // when it came to its present processor
	need    float64 // of that processor, in seconds
	app     int32   // within the group
	service int32
}

// agenda is a binary heap of requests, the one due first on top. It is written
// out because container/heap would allocate for each request.
type agenda []request

func (a agenda) next() float64 {
	if len(a) == 0 {
		return math.Inf(1)
	}
	return a[0].due
}

func (a *agenda) push(r request) {
	heap := append(*a, r)
	i := len(heap) - 1
	for ; i > 0 && heap[(i-1)/2].due > r.due; i = (i - 1) / 2 {
		heap[i] = heap[(i-1)/2]
	}
	heap[i], *a = r, heap
}

func (a *agenda) pop() request {
	heap, n := *a, len(*a)-1
	top, last := heap[0], heap[n]
	i := 0
	for child := 1; child < n; child = 2*i + 1 {
		if child+1 < n && heap[child+1].due < heap[child].due {
			child++
		}
		if heap[child].due >= last.due {
			break
		}
		heap[i], i = heap[child], child
	}
	heap[i], *a = last, heap[:n]
	return top
}

// processor shares its cores equally among the requests on it. Since they all
// advance at one pace, a request is due when progress has grown by its need.
type processor struct {
	cores, speed float64
	running      agenda
	clock        float64 // when progress was last brought up to date
	progress     float64
	pace         float64 // progress a second
	finish       float64 // when the next request is done, if nothing else happens

	// Since the start of the interval:
	work          float64 // seconds of CPU given
	needed, spent float64 // by the requests that finished
}

// begin starts an interval, in which cores and speed may be new.
func (p *processor) begin(now float64) {
	p.advance(now)
	p.plan()
	p.work, p.needed, p.spent = 0, 0, 0
}

func (p *processor) advance(now float64) {
	gain := (now - p.clock) * p.pace
	p.clock, p.progress = now, p.progress+gain
	p.work += gain * float64(len(p.running))
}

func (p *processor) plan() {
	p.pace = p.speed
	if n := float64(len(p.running)); n > p.cores {
		p.pace *= p.cores / n
	}
	p.finish = p.clock + (p.running.next()-p.progress)/p.pace
}

func (p *processor) enter(now float64, r request, need float64) {
	p.advance(now)
	r.due, r.entered, r.need = p.progress+need, now, need
	p.running.push(r)
	p.plan()
}

func (p *processor) leave(now float64) request {
	p.advance(now)
	r := p.running.pop()
	p.plan()
	p.needed += r.need
	p.spent += now - r.entered
	return r
}

// stretch returns the time that finished requests spent here over the time that they needed.
func (p *processor) stretch() float64 {
	if p.needed == 0 {
		return 1 / p.pace
	}
	return p.spent / p.needed
}
