package sim

import (
	"math"

	"qosd/series"
)

const (
	mebibyte       = 1 << 20
	gibibyte       = 1 << 30
	neighbourCores = 4
)

// usage is what a VM's requests added up to over an interval, as rates.
type usage struct {
	requests, cpu, threads float64
	database, connections  float64 // cores used there, and requests present there
}

// measure reports the interval as the collector would.
func (h *Host) measure() map[series.Name]float64 {
	values := make(map[series.Name]float64, h.width)
	database, batch := 0.03*h.jitter(0.1), (0.01+0.98*h.neighbour)*neighbourCores*h.jitter(0.003)
	var guests, cores float64
	for _, g := range h.groups {
		for _, a := range g.apps {
			u := h.measureServices(values, g, a)
			h.measureApp(values, a, u)
			if a == h.stopped {
				a.refuse(values)
			}
			database += u.database
			guests += u.cpu
			cores += a.cpu.cores
		}
	}
	database = min(database, databaseCores)
	h.measureOther(values, Database, database, databaseCores, 8*gibibyte)
	h.measureOther(values, Neighbour, batch, neighbourCores, 4*gibibyte)
	hostMemory := float64(4*len(h.apps)+16) * gibibyte
	values[series.Join(series.Host, "", series.CPU)] = guests + database + batch + 0.1*h.jitter(0.2)
	values[series.Join(series.Host, "", series.CPULimit)] = cores + databaseCores
	values[series.Join(series.Host, "", series.Memory)] = math.Round(hostMemory*(0.7+0.01*h.wander(streamMemory, -1, 3600))/mebibyte) * mebibyte
	values[series.Join(series.Host, "", series.MemoryLimit)] = hostMemory
	h.width = len(values)
	return values
}

// measureServices adds the requests that were not simulated to those that were.
func (h *Host) measureServices(values map[series.Name]float64, g *group, a *app) usage {
	seconds := h.options.Interval.Seconds()
	rest := seconds - g.span
	cpuStretch, databaseStretch := a.cpu.stretch(), g.database.stretch()
	served := 1 - a.tally.dropped/max(1, a.tally.dropped+a.tally.admitted)
	u := usage{cpu: (a.cpu.work + rest*backgroundRate*backgroundCost) / seconds}
	for i := range a.services {
		s := &a.services[i]
		others := h.count(s.rate * rest)
		done := math.Round(others * served)
		weight := done * h.jitter(variation/math.Sqrt(max(1, done)))
		completed, dropped := s.tally.completed+done, s.tally.dropped+others-done
		elapsed := s.tally.elapsed + weight*(s.cost.cpu*cpuStretch+s.cost.database*databaseStretch+s.cost.pause)

		values[s.names.workload] = (s.tally.arrived + others) / seconds
		values[s.names.throughput] = completed / seconds
		values[s.names.threads] = h.gauge(elapsed/seconds, float64(a.threads))
		if completed > 0 {
			values[s.names.responseTime] = elapsed / completed
		}
		if completed+dropped > 0 {
			values[s.names.availability] = completed / (completed + dropped)
		}
		queries := (s.tally.completed + weight) * s.cost.database / seconds
		u.requests += completed / seconds
		u.cpu += weight * s.cost.cpu / seconds
		u.threads += values[s.names.threads]
		u.database += queries
		u.connections += queries * databaseStretch
	}
	u.cpu = min(u.cpu, a.cpu.cores*a.cpu.speed)
	return u
}

func (h *Host) measureApp(values map[series.Name]float64, a *app, u usage) {
	set := func(metric string, v float64) {
		name, ok := a.names[metric]
		if !ok {
			name = series.Join(a.name, "", metric)
			a.names[metric] = name
		}
		values[name] = v
	}
	wait := a.tally.waited / max(1, a.tally.admitted+a.tally.dropped)
	memory := math.Round(2000+60*h.wander(streamMemory, a.index, 1800)) * mebibyte
	set(series.CPU, u.cpu)
	set(series.CPULimit, a.cpu.cores)
	set(series.Steal, u.cpu*(1/a.cpu.speed-1+0.002*h.jitter(0.3)))
	set(series.Memory, memory)
	set(series.MemoryLimit, 4*gibibyte)
	set(series.RSS, memory+600*mebibyte)
	set(series.DiskRead, math.Round(2*h.jitter(0.8))*4096)
	set(series.DiskWrite, math.Round((8000+300*u.requests)*h.jitter(0.3)))
	set(series.NetRx, math.Round((500+900*u.requests)*h.jitter(0.05)))
	set(series.NetTx, math.Round((500+14000*u.requests)*h.jitter(0.1)))
	set(series.Threads, min(u.threads, float64(a.threads)))
	set(series.ThreadsLimit, float64(a.threads))
	set(series.Queue, wait*u.requests)
	set(series.QueueWait, wait)
	set(series.Heap, math.Round(400+600*h.random.Float64())*mebibyte)
	set(series.HeapLimit, 1536*mebibyte)
	set(series.GCTime, (0.0005+0.0002*u.requests)*h.jitter(0.3))
	if a.callsDatabase() {
		set(series.Connections, h.gauge(u.connections, float64(a.threads)))
		set(series.ConnectionsLimit, float64(a.threads))
	}
}

// measureOther reports a VM that has no services.
func (h *Host) measureOther(values map[series.Name]float64, vm string, cpu, cores, memory float64) {
	values[series.Join(vm, "", series.CPU)] = cpu
	values[series.Join(vm, "", series.CPULimit)] = cores
	values[series.Join(vm, "", series.Memory)] = math.Round(memory/mebibyte*(0.6+0.01*h.wander(streamMemory, -int(cores), 3600))) * mebibyte
	values[series.Join(vm, "", series.MemoryLimit)] = memory
	values[series.Join(vm, "", series.DiskRead)] = math.Round(2e6 * cpu * h.jitter(0.3))
	values[series.Join(vm, "", series.DiskWrite)] = math.Round(5e5 * cpu * h.jitter(0.3))
}

// jitter returns a positive factor around 1 with about the given standard deviation.
func (h *Host) jitter(deviation float64) float64 {
	return max(0.1, 1+deviation*h.random.NormFloat64())
}

// count draws the number of independent arrivals with the given mean.
func (h *Host) count(mean float64) float64 {
	if mean > 5 {
		return max(0, math.Round(mean+math.Sqrt(mean)*h.random.NormFloat64()))
	}
	var n float64
	for t := h.random.ExpFloat64(); t < mean; t += h.random.ExpFloat64() {
		n++
	}
	return n
}

// gauge returns the mean of a few readings of a number of requests in progress.
func (h *Host) gauge(mean, limit float64) float64 {
	const readings = 6
	return min(limit, h.count(readings*mean)/readings)
}
