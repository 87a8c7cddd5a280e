package queueing

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"qosd/series"
)

// threadPool stands for the pool among the numbers of the stations.
const threadPool = -1

// QoS is what the model predicts for one service.
type QoS struct {
	ResponseTime float64 // as the service's own series measures it; NaN if it has none
	Felt         float64 // the response time with the wait for a thread
	Unloaded     float64 // the response time if nothing queued
	Unexplained  float64 // the part of the response time that grows with load for no measured reason
	Throughput   float64
	Availability float64
}

// Solution is the model's answer. Reusing one spares Solve all allocation.
type Solution struct {
	Services    []QoS
	ThreadWait  float64 // seconds, the same for every service
	Utilisation float64 // load over capacity, above 1 in overload; zero if no capacity is known

	busiest  int // 0 for the VM's vCPUs, 1+i for dependency i, or threadPool
	stations []station
	pool     pool
}

// Bottleneck names the resource that fills up first as the load grows. It is empty if no capacity is known.
func (m *VM) Bottleneck(s *Solution) series.Name {
	switch {
	case s.Utilisation == 0:
		return ""
	case s.busiest == threadPool:
		return series.Join(m.Name, "", series.Threads)
	case s.busiest > 0:
		return m.Dependencies[s.busiest-1].Name
	}
	return series.Join(m.Name, "", series.CPU)
}

// delays are the waits of the mean request, in seconds, with a Contention of 1.
type delays struct {
	open   float64 // at the stations, if threads were unlimited
	inside float64 // at the stations
	thread float64 // for a thread
}

// Solve predicts every service under the given conditions. Answers are finite:
// waits level off near Patience, and what cannot be served counts as unavailable.
func (m *VM) Solve(c *Conditions, out *Solution) {
	load := m.Load(c.Workload)
	rate := m.arrive(c, load, out)
	out.Services = slices.Grow(out.Services[:0], len(m.Services))[:len(m.Services)]
	var hold, total float64
	for i := range m.Services {
		q := &out.Services[i]
		q.Unloaded, q.Unexplained = m.unloaded(i, out.stations), min(m.Services[i].Unexplained.Rise.At(load), m.Patience)
		hold += c.Workload[i] * (q.Unloaded + q.Unexplained)
		total += c.Workload[i]
	}
	if total > 0 {
		hold /= total
	}
	d := m.queue(rate, hold, c.Threads, out)
	served := 1 / max(1, out.Utilisation)
	backlog := 2 - served // keeps waits rising past saturation
	out.ThreadWait = min(m.Contention*d.thread, m.Patience) * backlog
	for i := range m.Services {
		s, q := &m.Services[i], &out.Services[i]
		felt, timed := m.waits(i, out.stations, d)
		if m.Outside > 0 {
			felt += m.Patience * (1 - served) // users feel an overload all the same
		}
		q.Felt = q.Unloaded + q.Unexplained + min(felt, m.Patience)*backlog
		q.ResponseTime = q.Felt
		if !s.Timed {
			q.ResponseTime = math.NaN()
		} else if !m.IncludesWait && d.thread > 0 {
			q.ResponseTime = min(q.Felt, q.Unloaded+q.Unexplained+timed)
		}
		q.Throughput, q.Availability = c.Workload[i]*s.Yield*served, s.Availability*served
	}
}

// unloaded returns a service's response time without queueing, but with steal.
func (m *VM) unloaded(service int, stations []station) float64 {
	base := m.Services[service].Base
	total := base
	for j := range stations {
		if s := &stations[j]; j == 0 && m.Sharing == Parallel {
			total += m.demand(j, service) * s.speed
		} else if s.steal > 0 {
			total += s.steal * min(m.demand(j, service)*s.speed/(1+s.steal), base)
		}
	}
	return total
}

// demand returns what one request of a service needs at a station, before Scale and steal.
func (m *VM) demand(station, service int) float64 {
	if station == 0 {
		return m.Services[service].Demand
	}
	return m.Dependencies[station-1].Demand[service]
}

// arrive sets up the stations, and returns the arrival rate that they see.
func (m *VM) arrive(c *Conditions, load float64, out *Solution) float64 {
	out.stations = append(out.stations[:0], m.ownStation(c))
	for i, r := range c.Dependencies {
		if c.CPU > 0 && r.CPU > 0 {
			// Other was derived from the measured workload, which the caller may have withheld.
			r.Other = max(0, r.CPU-floats.Dot(m.Dependencies[i].Demand, c.Workload))
		}
		s := newStation(r.Limit, r.Other, r.Steal, 1)
		s.pinned = m.Dependencies[i].Pinned && s.servers > 1 && r.Limit > 0
		out.stations = append(out.stations, s)
	}
	var rate float64
	for _, w := range c.Workload {
		rate += w
	}
	if rate == 0 {
		return 0
	}
	for j := range out.stations {
		s := &out.stations[j]
		for i, w := range c.Workload {
			s.demand += w * m.demand(j, i)
		}
		s.demand *= s.speed / rate
	}
	if m.Cores != nil && load > 0 {
		// Cheaper requests are like fewer of them, which keeps waits rising with load.
		out.stations[0].share = (m.CPUAt(c.Workload) - m.Idle) / (load * m.Fit.TopWork)
	}
	cpu := out.stations[0]
	if cpu.demand *= cpu.share; c.CPU <= 0 || cpu.demand == 0 || !m.Fit.HasCPU {
		return rate
	}
	// A full CPU does not show how much more was asked of it.
	implied, full := max(0, c.CPU-m.Idle)*cpu.speed/cpu.demand, fullCPU*cpu.servers/cpu.demand
	if implied >= full {
		implied = max(full, rate)
	}
	return rate + m.CPUTrust*(implied-rate)
}

func (m *VM) ownStation(c *Conditions) station {
	s := newStation(c.CPULimit, m.Idle+c.Batch, c.Steal, m.Scale)
	if c.Cost > 0 {
		s.speed *= c.Cost
	}
	if c.CPULimit > 0 {
		s.pinned = m.Sharing == Pinned && s.servers > 1
		if width := min(c.CPULimit, MaxVCPUs); m.Sharing == Parallel {
			s.servers, s.speed = s.servers/width, s.speed/width
		}
	}
	return s
}

func newStation(limit, other, steal, scale float64) station {
	const leastShare = 0.02 // of a CPU that other work leaves to the requests
	s := station{servers: math.Inf(1), speed: scale * (1 + steal), steal: steal, share: 1}
	if limit > 0 {
		limit = min(limit, MaxVCPUs)
		s.servers = max(limit-other*s.speed, leastShare*limit)
	}
	return s
}

// queue solves the stations and the pool, and finds the bottleneck.
func (m *VM) queue(rate, hold, threads float64, out *Solution) delays {
	var d delays
	var demand float64
	out.Utilisation, out.busiest = 0, 0
	for j := range out.stations {
		s := &out.stations[j]
		s.mean = s.demand
		if s.demand *= s.share; s.demand > 0 {
			s.stretch = min(s.stretchAt(rate*s.demand), m.Patience/(m.Contention*s.mean))
			s.hidden = s.hiddenAt(rate*s.demand, m.Burstiness)
		}
		d.open += s.stretch * s.demand
		demand += s.demand
		if u := rate * s.demand / s.servers; u > out.Utilisation {
			out.Utilisation, out.busiest = u, j
		}
	}
	cpu := &out.stations[0]
	cpu.slicing = m.slicing(rate * cpu.demand / cpu.servers)
	d.inside = d.open
	if threads <= 0 || threads > MaxThreads {
		return d
	}
	threads, hold = max(1, math.Floor(threads)), max(hold, demand)
	if u := rate * hold / threads; u > out.Utilisation*(1+1e-9) {
		out.Utilisation, out.busiest = u, threadPool
	}
	if f, ok := out.pool.solve(rate, hold-demand, out.stations, int(threads)); ok {
		out.Utilisation = max(out.Utilisation, rate/f.capacity)
		d.inside, d.thread = f.inside, f.wait
	}
	return d
}

// slicing returns the factor by which contention grows at a utilisation beyond those seen. On a guest
// that is mostly idle a request runs to its end, and waits are short. As it fills, requests take turns.
func (m *VM) slicing(utilisation float64) float64 {
	const idle, busy = 0.4, 0.55 // utilisations seen, up to which this holds in full, and at all
	seen := m.Fit.Utilisation
	if m.Contention >= 1 || m.Outside > 0 || seen == 0 || seen >= busy || utilisation <= seen {
		return 1
	}
	share := min(1, (busy-seen)/(busy-idle)) * (min(utilisation, 1) - seen) / (1 - seen)
	return math.Pow(m.Contention, -share/2)
}

// waits returns how long one service waits in all, and how long inside its thread.
//
// A small pool moves waiting from the CPUs to the queue for threads, which can
// favour a heavy service over light ones. The model gives no credit for that. It
// takes the lesser of two upper bounds, and neither falls when the pool shrinks:
// the service's wait with unlimited threads plus the wait for a thread, and the
// mean request's whole wait plus what this service would suffer beyond the mean.
func (m *VM) waits(service int, stations []station, d delays) (felt, timed float64) {
	const leastDemand = 0.02 // as a share of the mean: even the lightest request is held up
	var open, excess float64
	for j := range stations {
		s := &stations[j]
		exposure := s.mean
		if !m.InOrder {
			exposure = max(m.demand(j, service)*s.speed, leastDemand*s.mean)
		}
		exposure *= m.Services[service].Contention
		stretch := s.stretch
		if j == 0 {
			exposure *= s.slicing
		}
		if j == 0 && m.Outside > 0 {
			// Inside its timer a request is only interrupted, by a few others at most.
			const interruptions = 2
			stretch = (1 - m.Outside) * stretch / (1 + stretch/interruptions)
		}
		open += exposure * stretch * (1 - s.hidden)
		excess += max(0, exposure-m.Contention*s.demand) * stretch
	}
	if d.thread == 0 || m.Outside > 0 && !m.Fit.HasWait {
		return open, open
	}
	if d.open > 0 {
		timed = open * min(1, d.inside/d.open)
	}
	return min(open+m.Contention*d.thread, m.Contention*(d.inside+d.thread)+excess), timed
}
