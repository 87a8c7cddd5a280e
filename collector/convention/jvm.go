package convention

import (
	"math"
	"strings"

	"qosd/collector/servlet"
	"qosd/collector/source"
	"qosd/series"
)

// springThreads is Micrometer's gauge of busy threads.
const springThreads = "tomcat_threads_busy_threads"

// addJVM reads the series of the VM, in the spellings of Micrometer, of
// OpenTelemetry, and of jmx_exporter with its example rules and with none.
func (p *Plan) addJVM(x index) {
	add := func(metric string, m *metric, by []string, slot func(*jvm, labels) *Slot) {
		if m != nil {
			p.add(m, metric == series.GCTime, by, func(meter *Meter, l labels) *Slot { return slot(&meter.jvm, l) })
			p.Inputs[len(p.Inputs)-1].Polled, p.gauges = metric != series.GCTime, append(p.gauges, metric)
		}
	}
	byPool := []string{"name", "port", "protocol"}
	add(series.Threads, x.first(springThreads, "tomcat_threadpool_currentthreadsbusy", "catalina_threadpool_currentthreadsbusy"), byPool,
		func(j *jvm, l labels) *Slot {
			j.inProcess = x[springThreads] != nil
			return &j.pool(l).busy
		})
	add(series.ThreadsLimit, x.first("tomcat_threads_config_max_threads", "tomcat_threadpool_maxthreads", "catalina_threadpool_maxthreads"), byPool,
		func(j *jvm, l labels) *Slot { return &j.pool(l).limit })

	byArea := []string{"area", "jvm_memory_type", "id", "jvm_memory_pool_name"}
	ofHeap := func(l labels, s *Slot) *Slot {
		if l("area")+l("jvm_memory_type") != "heap" {
			return nil
		}
		return s
	}
	add(series.Heap, x.first("jvm_memory_used_bytes", "jvm_memory_bytes_used"), byArea[:2], func(j *jvm, l labels) *Slot { return ofHeap(l, &j.heap) })
	add(series.HeapLimit, x.first("jvm_memory_max_bytes", "jvm_memory_bytes_max", "jvm_memory_limit_bytes"), byArea, func(j *jvm, l labels) *Slot {
		if name := l("id") + l("jvm_memory_pool_name"); strings.HasPrefix(name, "ZGC") || strings.HasPrefix(name, "Shenandoah") || strings.HasPrefix(name, "G1") {
			return ofHeap(l, &j.wholeHeap)
		}
		return ofHeap(l, &j.heapParts)
	})
	add(series.GCTime, x.first("jvm_gc_pause_seconds_sum", "jvm_gc_collection_seconds_sum", "jvm_gc_duration_seconds_sum"),
		[]string{"gc", "action", "jvm_gc_name"}, func(j *jvm, l labels) *Slot {
			if !Pauses(l("gc")+l("jvm_gc_name")) || l("action") == "end of GC cycle" {
				return nil
			}
			return &j.gc
		})
	byName := []string{"pool", "name"}
	add(series.Connections, x.first("hikaricp_connections_active", "jdbc_connections_active"), nil, func(j *jvm, _ labels) *Slot { return &j.connections })
	add(series.ConnectionsLimit, x.first("hikaricp_connections_max", "jdbc_connections_max"), byName, func(j *jvm, _ labels) *Slot { return &j.connectionsLimit })
}

// Pauses reports whether the time of a JVM's garbage collector, given by its
// name, is time for which the application stands still. ZGC and Shenandoah also
// report their cycles, which run beside it and include those pauses.
func Pauses(collector string) bool { return !strings.HasSuffix(collector, " Cycles") }

// pool is the threads of one of Tomcat's connectors.
type pool struct {
	busy, limit Slot
	port        string // empty if its labels do not tell
	seenIdle    bool   // with no thread busy, so not even with the scrape
}

// jvm gathers the series of the VM.
type jvm struct {
	pools                map[string]*pool
	heap, gc             Slot
	wholeHeap, heapParts Slot // limits of pools that each may fill the heap, and of pools that divide it
	connections          Slot
	connectionsLimit     Slot

	inProcess      bool   // the application's own server may serve the scrape
	scrapesCounted bool   // it counts the scrapes among its requests
	ownPort        string // of the scrape
	means          struct{ threads, threadsLimit, heap, heapLimit, connections, connectionsLimit source.Mean }
}

func (j *jvm) pool(l labels) *pool {
	name := strings.Trim(l("name"), `"`) + l("protocol") + "-" + l("port")
	if j.pools[name] == nil {
		port := strings.TrimSuffix(name, "-")
		j.pools[name] = &pool{port: port[strings.LastIndexByte(port, '-')+1:]}
	}
	return j.pools[name]
}

// servesScrape returns the pool of which the scrape holds a thread, or nil. With
// management.server.port it has a server of its own. A port that differs may
// also be forwarded, which shows in the scrapes being counted.
func (j *jvm) servesScrape() *pool {
	for _, p := range j.pools {
		if j.inProcess && !p.seenIdle && (p.port == j.ownPort || len(j.pools) == 1 && (p.port == "" || j.scrapesCounted)) {
			return p
		}
	}
	return nil
}

// threads is one reading of the pools.
type threads struct {
	servlet.Activity
	full bool
}

// readPools takes a reading. A connector with virtual threads has -1 busy, and
// a limit that means nothing. Those that share an executor have a limit of -1,
// and each reports all of the executor's busy threads.
func (j *jvm) readPools() threads {
	own := j.servesScrape()
	var busy, shared, limit, scrape float64
	known, limited := false, len(j.pools) > 0
	for _, p := range j.pools {
		b, l := p.busy.take(), p.limit.take()
		if b.lines+l.lines == 0 {
			continue
		}
		inUse, size := source.Within(b.value(), 0, source.MaxThreads), source.Within(l.value(), 1, source.MaxThreads)
		p.seenIdle, limited = p.seenIdle || inUse == 0, limited && size > 0 && b.sum >= 0
		switch {
		case math.IsNaN(inUse):
		case l.sum < 0:
			shared, known = max(shared, inUse), true
		default:
			busy, known = busy+inUse, true
		}
		if limit += size; p == own && inUse >= 1 {
			scrape = 1
		}
	}
	t := threads{Activity: servlet.Activity{Busy: math.NaN(), Limit: math.NaN()}}
	if known {
		t.Busy = busy + shared - scrape
	}
	if limited && limit > 0 {
		t.Limit = limit
	}
	t.full = t.Busy >= 1 && t.Busy+scrape >= t.Limit
	return t
}

// observe counts one reading of the gauges.
func (j *jvm) observe() threads {
	t := j.readPools()
	j.means.threads.Add(t.Busy)
	j.means.threadsLimit.Add(t.Limit)
	j.means.heap.Add(source.Within(j.heap.take().value(), 0, source.MaxValue))
	// A part without a limit has -1, which is too small to matter.
	j.means.heapLimit.Add(source.Within(max(j.wholeHeap.take().most, j.heapParts.take().sum), 1, source.MaxValue))
	j.means.connections.Add(source.Within(j.connections.take().value(), 0, source.MaxThreads))
	if limit := j.connectionsLimit.take(); limit.sum >= limit.least*float64(limit.lines) { // no pool is unlimited
		j.means.connectionsLimit.Add(source.Within(limit.sum, 1, source.MaxThreads))
	}
	return t
}

func (j *jvm) report(r *source.Reading, span float64) {
	r.VM.Set(series.Threads, j.means.threads.Take())
	r.VM.Set(series.ThreadsLimit, j.means.threadsLimit.Take())
	r.VM.Set(series.Heap, j.means.heap.Take())
	r.VM.Set(series.HeapLimit, j.means.heapLimit.Take())
	r.VM.Set(series.Connections, j.means.connections.Take())
	r.VM.Set(series.ConnectionsLimit, j.means.connectionsLimit.Take())
	r.VM.Set(series.GCTime, source.Within(j.gc.take().value()/span, 0, 1000))
}
