package tomcat

import (
	"math"
	"slices"
	"strings"

	"qosd/collector/servlet"
	"qosd/collector/source"
)

// stageService is the stage of a RequestProcessor whose request is in a servlet.
const stageService = "3"

// threads works out what the thread pools do for the applications, leaving out
// what they do for us.
type threads struct {
	ownPath string          // of our requests
	ownPool string          // the connector that they were last seen on
	shared  bool            // which was also seen to serve an application
	unused  map[string]bool // connectors that have never had a request
	http2   bool            // is in use
	ended   source.Counter  // requests of the servers that speak it
}

// load is one reading of the pools.
type load struct {
	servlet.Activity
	slots []slot // of each request
	queue float64
	own   bool // one of the threads was serving this very reading
}

func (t *threads) read(a answers, q *queries) load {
	l := t.requests(a.beans[&q.requests])
	if again, ok := a.beans[&q.requestsAgain]; ok {
		l.compare(t.requests(again), a.at[&q.requestsAgain].Sub(a.at[&q.requests]).Seconds())
	}
	var busy, limit, queue float64
	pools := t.applicationPools(a.beans[&q.pools], a.beans[&q.executors])
	for _, p := range pools {
		if p.own {
			p.busy = max(0, p.busy-1)
		}
		busy, limit, queue = busy+p.busy, limit+p.limit, queue+p.queue
	}
	if len(pools) == 0 {
		busy, limit, queue = math.NaN(), math.NaN(), math.NaN()
	}
	if math.IsNaN(busy) && l.Listed && !t.http2 { // virtual threads are in no pool
		busy = float64(len(l.Requests))
	}
	l.Busy, l.Limit, l.queue, l.HTTP2 = busy, limit, queue, t.http2
	return l
}

// requests lists what is being served, and notes where our own request is.
func (t *threads) requests(processors []bean) load {
	l := load{Activity: servlet.Activity{Listed: len(processors) > 0}}
	var workers []string
	for _, p := range processors {
		path, worker := p.text("currentUri"), p.name.Key("worker")
		switch {
		case p.text("stage") != stageService || path == "": // the second if it ended while its attributes were read
		case strings.TrimRight(path, "/") == t.ownPath:
			if l.own = true; t.ownPool != worker {
				t.ownPool, t.shared = strings.Clone(worker), false
			}
		default:
			age := source.Within(p.number("requestProcessingTime")/1000, 0, math.Inf(1))
			l.Requests = append(l.Requests, servlet.Request{Path: path, Age: min(age, source.MaxResponseTime)})
			l.slots = append(l.slots, slot{worker, p.name.Key("name"), path})
			if !strings.HasPrefix(path, "/manager/") && !strings.Contains(path, "/jolokia") {
				workers = append(workers, worker)
			}
		}
	}
	t.shared = t.shared || slices.Contains(workers, t.ownPool)
	return l
}

// slot is where a request is served.
type slot struct{ worker, processor, path string }

// compare marks the requests that are in only one of two listings, which were
// made gap seconds apart.
func (l *load) compare(later load, gap float64) {
	first := make(map[slot]*servlet.Request, len(l.slots))
	for i, s := range l.slots {
		first[s], l.Requests[i].Unsure = &l.Requests[i], true
	}
	for i, r := range later.Requests {
		// One that took over the slot in between would be younger.
		if before := first[later.slots[i]]; before != nil && r.Age >= max(before.Age, gap) {
			before.Unsure = false
		} else {
			r.Unsure = true
			l.Later = append(l.Later, r)
		}
	}
}

// noteConnectors finds those whose threads are no capacity for anything, and
// whether HTTP/2 is in use, which a connector counts apart. It returns how many
// requests the servers that speak it have finished since the last call.
func (t *threads) noteConnectors(connectors []bean) (ended float64) {
	t.unused, t.http2 = map[string]bool{}, false
	for _, c := range connectors {
		if c.name.Key("Upgrade") == "" && c.text("requestCount") == "0" {
			t.unused[strings.Clone(c.name.Key("name"))] = true
		}
	}
	domains := map[string]bool{}
	for _, c := range connectors {
		name, used := c.name.Key("name"), c.text("requestCount") != "0"
		if strings.HasPrefix(c.name.Key("Upgrade"), "h2") && (used || t.unused[name]) {
			t.http2, domains[c.name.Domain] = true, true
			if used {
				delete(t.unused, name)
			}
		}
	}
	return t.ended.Rise32(sum(connectors, func(c bean) float64 {
		if !domains[c.name.Domain] {
			return math.NaN()
		}
		return c.number("requestCount")
	}))
}

type pool struct {
	busy, limit, queue float64
	domain             string
	own                bool // our request holds one of its threads
}

// applicationPools returns the executors, and the connectors with a pool of
// their own. One that carries our requests and no others is there for
// monitoring, if another is larger or belongs to another engine.
func (t *threads) applicationPools(connectors, executors []bean) []pool {
	count := func(b bean, attribute string) float64 {
		return source.Within(b.number(attribute), 0, source.MaxThreads)
	}
	size := func(b bean) float64 { return source.Within(b.number("maxThreads"), 1, source.MaxThreads) }
	var pools, unused []pool
	for _, e := range executors {
		if e.text("activeCount") != "" && len(connectors) > 0 {
			pools = append(pools, pool{busy: count(e, "activeCount"), limit: size(e), queue: count(e, "queueSize"), domain: e.name.Domain})
		}
	}
	shared := len(pools)
	for _, c := range connectors {
		name := c.name.Key("name")
		p := pool{busy: count(c, "currentThreadsBusy"), limit: size(c), domain: c.name.Domain, own: t.ownPool != "" && name == t.ownPool}
		if p.busy >= p.limit {
			// Its queue is not exposed. This bound also counts idle kept-alive
			// connections, less the one slot that the acceptor holds.
			p.queue = max(0, count(c, "connectionCount")-1-p.busy)
		}
		switch {
		case p.limit > 0 && c.number("currentThreadsBusy") < 0: // virtual threads, to which maxThreads does not apply
			p.limit = math.NaN()
			pools = append(pools, p)
		case math.IsNaN(p.limit) && shared > 0: // -1: an executor serves it
			pools[0].own = pools[0].own || p.own
		case t.unused[name] && p.busy == 0:
			unused = append(unused, p)
		default:
			pools = append(pools, p)
		}
	}
	if i := slices.IndexFunc(pools, func(p pool) bool { return p.own }); i >= shared && !t.shared {
		own, others := pools[i], slices.Delete(slices.Clone(pools), i, i+1)
		if slices.ContainsFunc(slices.Concat(others, unused), func(p pool) bool { return p.domain != own.domain || !(p.limit <= own.limit) }) {
			pools = others
		}
	}
	if len(pools) == 0 {
		return unused
	}
	return pools
}
