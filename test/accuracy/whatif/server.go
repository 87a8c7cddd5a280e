package main

import (
	"math"
	"math/rand/v2"
	"slices"
)

// server is a second simulation, written apart from internal/sim and slow but
// plain, whose assumptions can be changed one at a time.
type server struct {
	cores      int
	discipline discipline
	variation  float64 // of service times: exponential if 1, and otherwise lognormal
	classes    []class
	background float64 // the share of one core that other jobs take
	threads    int     // zero for no pool
	database   int     // cores

	random  *rand.Rand
	now     float64
	places  [3][]*job // on the CPU, in the database, and pausing
	waiting []*job
	busy    int
}

// discipline is how jobs share cores.
type discipline int

const (
	shared   discipline = iota // equally, with at most a core each
	inOrder                    // first come, first served
	pinned                     // each job keeps to one core, drawn at random
	parallel                   // a job can use every core
)

// class is a kind of request: its share of the arrivals, and its mean seconds in each place.
type class struct {
	name  string
	share float64
	need  [3]float64
}

type job struct {
	class            int // negative for a background job
	arrived, started float64
	left, speed      float64
	core             int
}

// totals are the sums over a stretch of time.
type totals struct {
	seconds                        float64
	used                           [3]float64
	arrived, completed, felt, wait []float64 // by class
}

func (s *server) draw(mean float64) float64 {
	if s.variation == 1 {
		return mean * s.random.ExpFloat64()
	}
	sigma := math.Sqrt(math.Log1p(s.variation * s.variation))
	return mean * math.Exp(sigma*s.random.NormFloat64()-sigma*sigma/2)
}

// rateAt returns the arrivals a second that give the CPU a utilisation.
func (s *server) rateAt(utilisation float64) float64 {
	var cpu float64
	for _, c := range s.classes {
		cpu += c.share * c.need[0]
	}
	return (utilisation*float64(s.cores) - s.background) / cpu
}

// pace sets how fast each job advances in a place.
func (s *server) pace(place int) {
	jobs, cores := s.places[place], [3]int{s.cores, s.database, math.MaxInt}[place]
	for i, j := range jobs {
		share := float64(cores) / float64(len(jobs))
		switch {
		case place == 0 && s.discipline == pinned:
			var rivals float64
			for _, other := range jobs {
				if other.core == j.core {
					rivals++
				}
			}
			j.speed = 1 / rivals
		case place == 0 && s.discipline == parallel:
			j.speed = share
		case s.discipline != inOrder:
			j.speed = min(1, share)
		case i < cores:
			j.speed = 1
		}
	}
}

// run simulates Poisson arrivals for some seconds.
func (s *server) run(rate, seconds float64) totals {
	const backgroundJob = 0.02 // seconds
	n := len(s.classes)
	t := totals{seconds: seconds, arrived: make([]float64, n), completed: make([]float64, n), felt: make([]float64, n), wait: make([]float64, n)}
	end, all := s.now+seconds, rate+s.background/backgroundJob
	arrival := s.now + s.random.ExpFloat64()/all
	for {
		done, place := s.advance(min(arrival, end), &t)
		switch {
		case done != nil:
			s.move(done, place+1, &t)
		case arrival >= end:
			return t
		case s.random.Float64()*all > rate:
			s.places[0] = append(s.places[0], &job{class: -1, left: s.draw(backgroundJob)})
		default:
			s.arrive(&t)
		}
		if done == nil {
			arrival = s.now + s.random.ExpFloat64()/all
		}
		for len(s.waiting) > 0 && (s.threads == 0 || s.busy < s.threads) {
			j := s.waiting[0]
			s.waiting, s.busy, j.started = s.waiting[1:], s.busy+1, s.now
			s.move(j, 0, &t)
		}
	}
}

// advance runs until a job is done in some place, and returns it, or until the given time.
func (s *server) advance(until float64, t *totals) (done *job, place int) {
	step := until - s.now
	for p := range s.places {
		s.pace(p)
		for _, j := range s.places[p] {
			if j.left/j.speed < step {
				step, done, place = j.left/j.speed, j, p
			}
		}
	}
	for p := range s.places {
		for _, j := range s.places[p] {
			j.left -= step * j.speed
			t.used[p] += step * j.speed
		}
	}
	s.now += step
	if i := slices.Index(s.places[place], done); i >= 0 {
		s.places[place] = slices.Delete(s.places[place], i, i+1)
	}
	return done, place
}

func (s *server) arrive(t *totals) {
	c := 0
	for u := s.random.Float64(); c < len(s.classes)-1 && u > s.classes[c].share; c++ {
		u -= s.classes[c].share
	}
	t.arrived[c]++
	s.waiting = append(s.waiting, &job{class: c, arrived: s.now, core: s.random.IntN(s.cores)})
}

// move takes a job to the first place, from the given one on, that it needs.
func (s *server) move(j *job, place int, t *totals) {
	if j.class < 0 {
		return
	}
	for ; place < len(s.places); place++ {
		if mean := s.classes[j.class].need[place]; mean > 0 {
			j.left, j.speed, s.places[place] = s.draw(mean), 0, append(s.places[place], j)
			return
		}
	}
	s.busy--
	t.completed[j.class]++
	t.felt[j.class] += s.now - j.arrived
	t.wait[j.class] += j.started - j.arrived
}
