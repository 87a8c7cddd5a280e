package sim

import (
	"math/rand/v2"
	"slices"
)

// serviceTally counts one service's simulated requests over an interval.
type serviceTally struct {
	arrived, completed, dropped float64
	elapsed                     float64 // while holding a thread, as Tomcat's timer runs
}

// appTally counts a VM's simulated requests over an interval.
type appTally struct {
	admitted, dropped float64
	waited            float64 // for a thread, by those admitted or dropped
}

// group is the VMs whose requests meet, and so need one clock. A request waits
// for a thread, and holds it on the CPU, in the database and through a pause.
type group struct {
	apps     []*app
	database processor
	now      float64
	span     float64 // the seconds of the last interval that were simulated
	random   *rand.Rand
}

// run simulates as much of an interval as the bound on requests allows.
func (g *group) run(random *rand.Rand, seconds float64, requests int) {
	g.random = random
	g.database.begin(g.now)
	var rate float64
	for i, a := range g.apps {
		rate += a.rate()
		a.cpu.begin(g.now)
		a.arrival = g.now + random.ExpFloat64()/a.rate()
		g.admit(i)
	}
	g.span = min(seconds, float64(requests*len(g.apps))/rate)
	end := g.now + g.span
	for g.step(end) {
	}
	g.now = end
	g.database.advance(end)
	for _, a := range g.apps {
		a.cpu.advance(end)
	}
}

// rate returns the arrivals a second, background jobs included.
func (a *app) rate() float64 { return a.cumulative[len(a.cumulative)-1] + backgroundRate }

// step handles the next event, and reports whether there was one before the end.
func (g *group) step(end float64) bool {
	next, index := g.database.finish, -1
	for i, a := range g.apps {
		for _, t := range [...]float64{a.arrival, a.cpu.finish, a.pausing.next()} {
			if t < next {
				next, index = t, i
			}
		}
	}
	if next > end {
		return false
	}
	g.now = next
	if index < 0 {
		g.pause(g.database.leave(next))
		return true
	}
	switch a := g.apps[index]; next {
	case a.arrival:
		g.arrive(index)
	case a.cpu.finish:
		g.query(a.cpu.leave(next))
	default:
		g.complete(a.pausing.pop())
	}
	return true
}

func (g *group) arrive(index int) {
	a := g.apps[index]
	a.arrival = g.now + g.random.ExpFloat64()/a.rate()
	service, _ := slices.BinarySearch(a.cumulative, g.random.Float64()*a.rate())
	if service == len(a.services) {
		a.cpu.enter(g.now, request{service: background}, g.draw(backgroundCost))
		return
	}
	a.services[service].tally.arrived++
	r := request{since: g.now, app: int32(index), service: int32(service)}
	if a.busy < a.threads {
		g.start(a, r)
	} else {
		a.waiting = append(a.waiting, r)
	}
}

// admit gives free threads to the waiting requests whose clients have not given up.
func (g *group) admit(index int) {
	a := g.apps[index]
	for ; len(a.waiting) > 0; a.waiting = a.waiting[1:] {
		switch r := a.waiting[0]; {
		case g.now-r.since > timeout:
			a.services[r.service].tally.dropped++
			a.tally.dropped++
			a.tally.waited += timeout
		case a.busy < a.threads:
			g.start(a, r)
		default:
			return
		}
	}
}

func (g *group) start(a *app, r request) {
	a.busy++
	a.tally.admitted++
	a.tally.waited += g.now - r.since
	r.since = g.now
	a.cpu.enter(g.now, r, g.draw(a.services[r.service].cost.cpu))
}

func (g *group) query(r request) {
	if r.service == background {
		return
	}
	if mean := g.apps[r.app].services[r.service].cost.database; mean > 0 {
		g.database.enter(g.now, r, g.draw(mean))
	} else {
		g.pause(r)
	}
}

func (g *group) pause(r request) {
	a := g.apps[r.app]
	r.due = g.now + g.draw(a.services[r.service].cost.pause)
	a.pausing.push(r)
}

func (g *group) complete(r request) {
	a := g.apps[r.app]
	tally := &a.services[r.service].tally
	tally.completed++
	tally.elapsed += g.now - r.since
	a.busy--
	g.admit(int(r.app))
}

// variation is the standard deviation of a drawn time over its mean.
const variation = 0.7

// draw returns a time with a fixed part and an exponential tail.
func (g *group) draw(mean float64) float64 {
	return mean * (1 - variation + variation*g.random.ExpFloat64())
}
