package incident

import (
	"maps"
	"math"
	"math/rand/v2"
	"time"

	"qosd/series"
)

const interval = 30 * time.Second

func timeOf(row int) time.Time {
	return time.Unix(1_767_571_200, 0).Add(time.Duration(row) * interval).UTC()
}

// values are the levels of some series. NaN is a missing one.
type values map[series.Name]float64

// calm is a host on which shop and blog call db, and batch is idle.
func calm() values {
	v := values{"@host/cpu": 2.2, "@host/cpu_limit": 8, "@host/memory": 20 << 30, "@host/memory_limit": 32 << 30}
	for vm, cpu := range map[string]float64{"shop": 0.6, "blog": 0.4, "db": 0.5, "batch": 0.04} {
		for metric, level := range map[string]float64{
			"cpu": cpu, "cpu_limit": 2, "steal": 0.005, "throttled": 0, "memory": 2 << 30, "memory_limit": 4 << 30, "swap_in": 0,
			"disk_read": 1e5, "disk_write": 2e5, "disk_requests": 30, "disk_latency": 0.002, "net_rx": 5e4, "net_tx": 3e5,
		} {
			v[series.Join(vm, "", metric)] = level
		}
	}
	v["batch/cpu_limit"] = 4
	return v.with(values{
		"shop/threads": 1.5, "shop/threads_limit": 50, "shop/queue_wait": 0, "shop/connections": 0.4, "shop/connections_limit": 20, "shop/gc_time": 0.005,
		"shop/cart/workload": 20, "shop/cart/throughput": 20, "shop/cart/availability": 1, "shop/cart/response_time": 0.06, "shop/cart/response_time_p99": 0.2,
		"shop/home/workload": 10, "shop/home/throughput": 10, "shop/home/availability": 1, "shop/home/response_time": 0.03,
		"blog/post/workload": 10, "blog/post/throughput": 10, "blog/post/availability": 1, "blog/post/response_time": 0.05,
	})
}

func callers() []series.VM {
	return []series.VM{{Name: "shop", DependsOn: []string{"db"}}, {Name: "blog", DependsOn: []string{"db"}}, {Name: "db"}, {Name: "batch"}}
}

// with returns a copy with some levels replaced.
func (v values) with(changes ...values) values {
	out := values{}
	for _, layer := range append([]values{v}, changes...) {
		maps.Copy(out, layer)
	}
	return out
}

// without makes some of the calm host's series missing.
func without(gone func(series.Name) bool) values {
	out := values{}
	for name := range calm() {
		if gone(name) {
			out[name] = math.NaN()
		}
	}
	return out
}

// slowShop is what users see when shop takes so many times as long.
func slowShop(times float64) values {
	return values{"shop/cart/response_time": 0.06 * times, "shop/cart/response_time_p99": 0.2 * times, "shop/home/response_time": 0.03 * times, "shop/threads": min(50, 1.5*times)}
}

// record returns a history with noise around the levels that a course gives for each row.
func record(seed uint64, rows int, course func(row int) values) series.Block {
	b := series.Block{Columns: map[series.Name][]float64{}}
	for row := range rows {
		b.Times = append(b.Times, timeOf(row))
	}
	for row := range rows {
		for name, level := range course(row) {
			m, noise := series.Describe(name.Metric()), 0.08
			switch {
			case m.Role == series.Limit || m.Role == series.Derived || m.Basis == series.ShareOfRequests:
				noise = 0
			case m.Unit == series.Bytes || m.Unit == series.NoUnit || name == "@host/cpu":
				noise = 0.01
			}
			stream := uint64(row)
			for _, c := range []byte(name) {
				stream = 31*stream + uint64(c)
			}
			b.Columns[name] = b.Column(name)
			b.Columns[name][row] = level * math.Exp(noise*rand.New(rand.NewPCG(seed, stream)).NormFloat64())
		}
	}
	return b
}

// except is a course that is usual but for some rows.
func except(usual, bad values, from, to int) func(int) values {
	bad = usual.with(bad)
	return func(row int) values {
		if from <= row && row < to {
			return bad
		}
		return usual
	}
}

func hostOf(b series.Block, vms []series.VM) Host {
	w := series.NewWindow(b.Len())
	w.AppendBlock(b)
	return Host{Window: w, VMs: vms, Declared: series.Declared{"hit_ratio": series.LowerIsWorse}}
}

// fault is a situation with one right answer.
type fault struct {
	name       string
	usual, bad values // changes to calm, and to that
	vms        []series.VM
	vm         string
	kind       Kind
	says       string
}

func faults() []fault {
	missing := math.NaN()
	hog := values{"batch/cpu": 3.1, "shop/steal": 0.5, "@host/cpu": 5.2}
	timedDB := values{"db/sql/workload": 60, "db/sql/response_time": 0.008, "db/sql/availability": 1}
	slowBoth := slowShop(5).with(values{"blog/post/response_time": 0.28})
	silent := without(func(name series.Name) bool {
		return name.VM() == "shop" && (name.Service() != "" || series.Describe(name.Metric()).Resource == series.PoolResource)
	})
	tripled := values{"shop/cart/workload": 62, "shop/cart/throughput": 62, "shop/home/workload": 31, "shop/home/throughput": 31}
	stopped := without(func(name series.Name) bool { return name.VM() == "db" })
	paused := without(func(name series.Name) bool { return name.VM() == "shop" })
	blind := without(func(name series.Name) bool { return name.Service() == "" })
	return []fault{
		{"a burst of load", nil, slowShop(8).with(tripled, values{"shop/cpu": 1.85, "db/cpu": 1.1}), callers(), "shop", Load, "The load on shop rose"},
		{"a burst on a costly service", values{"shop/report/workload": 0.5, "shop/report/response_time": 0.8}, slowShop(6).with(values{"shop/report/workload": 4, "shop/report/response_time": 4, "shop/cpu": 1.9}), nil, "shop", Load, ""},
		{"load that fills the database", nil, slowBoth.with(tripled, values{"shop/cpu": 1.2, "db/cpu": 1.95}), callers(), "shop", Load, "db used"},
		{"a runaway process", nil, slowShop(6).with(values{"shop/cpu": 1.95}), callers(), "shop", CPU, "more than its load accounts for"},
		{"a costlier release", values{"shop/cpu_limit": 8}, slowShop(3.5).with(values{"shop/cpu": 3}), nil, "shop", CPU, "release"},
		{"swapping", nil, slowShop(10).with(values{"shop/swap_in": 9e6, "shop/memory": 3.9 * (1 << 30), "shop/disk_read": 9e6, "shop/disk_latency": 0.04}), callers(), "shop", Memory, "short of memory"},
		{"garbage collection", nil, slowShop(5).with(values{"shop/gc_time": 0.6, "shop/cpu": 1.8}), nil, "shop", Memory, "garbage collection"},
		{"swapping without an endpoint", nil, values{"db/swap_in": 9e6}, nil, "db", Memory, ""},
		{"a slow disk", nil, slowShop(5).with(values{"shop/disk_latency": 0.15}), callers(), "shop", Disk, "disk latency was"},
		{"a backup", values{"shop/disk_latency": missing}, slowShop(4).with(values{"shop/disk_read": 9e7}), nil, "shop", Disk, "disk reads"},
		{"a slow disk without an endpoint", nil, values{"db/disk_latency": 0.15}, nil, "db", Disk, ""},
		{"slow shared storage", nil, slowBoth.with(values{"shop/disk_latency": 0.15, "blog/disk_latency": 0.12, "batch/disk_latency": 0.2}), nil, "@host", Disk, "batch, blog and shop waited for their disks"},
		{"a flood of traffic", nil, slowShop(4).with(values{"shop/net_rx": 1e8}), nil, "shop", Network, "network in"},
		{"a slow way to a callee", timedDB, slowBoth, callers(), "db", Network, "each calls db"},
		{"too few threads", nil, values{"shop/threads_limit": 1.5, "shop/queue_wait": 2}, callers(), "shop", Pool, "lowered from 50"},
		{"leaked connections", nil, slowShop(12).with(values{"shop/connections": 20}), nil, "shop", Pool, "of its 20 connections (usually 0.4)"},
		{"a new CPU cap", nil, slowShop(9).with(values{"shop/cpu_limit": 0.5, "shop/cpu": 0.49, "shop/throttled": 0.8}), callers(), "shop", Limit, "from 2 cores to 0.5 cores"},
		{"a cap that shows as steal", values{"shop/throttled": missing}, slowShop(9).with(values{"shop/cpu_limit": 0.5, "shop/cpu": 0.49, "shop/steal": 0.8}), nil, "shop", Limit, ""},
		{"less memory", nil, slowShop(9).with(values{"shop/memory_limit": 1 << 30, "shop/memory": 1 << 30, "shop/swap_in": 9e6}), nil, "shop", Limit, "memory limit"},
		{"a cap on the database", nil, slowBoth.with(values{"db/cpu_limit": 0.3, "db/cpu": 0.3, "db/throttled": 0.9}), callers(), "db", Limit, "passed that on to"},
		{"a noisy neighbour", nil, slowShop(5).with(hog), callers(), "batch", Neighbour, "Move or cap batch."},
		{"a neighbour that silences the endpoint", nil, silent.with(hog, values{"shop/cpu": 0.1, "shop/steal": 0.9}), callers(), "batch", Neighbour, "while shop waited"},
		{"a neighbour of a VM without an endpoint", nil, values{"batch/cpu": 3.1, "db/steal": 0.6, "@host/cpu": 5.2}, nil, "batch", Neighbour, "while db waited"},
		{"a neighbour of the database", nil, slowBoth.with(values{"batch/cpu": 3.1, "db/steal": 0.6, "@host/cpu": 5.2}), callers(), "batch", Neighbour, ""},
		{"a busier VM on other cores", values{"shop/pin_group": 1, "batch/pin_group": 2, "db/pin_group": 1}, slowShop(5).with(hog, values{"db/cpu": 1.6, "@host/cpu": 6.3}), nil, "db", Neighbour, ""},
		{"a full host without steal", values{"shop/steal": missing, "@host/cpu_limit": 5}, slowShop(4).with(values{"batch/cpu": 3.1, "@host/cpu": 4.98}), nil, "batch", Neighbour, "the host"},
		{"the host's own processes", nil, slowShop(4).with(values{"shop/steal": 0.6, "@host/cpu": 7.9}), nil, "@host", Neighbour, "outside the VMs"},
		{"a neighbour on the disk", nil, slowShop(5).with(values{"shop/disk_latency": 0.1, "batch/disk_write": 3e8, "batch/disk_latency": 0.2, "batch/cpu": 0.8}), nil, "batch", Neighbour, "Limit the I/O of batch"},
		{"a neighbour that takes the memory", values{"shop/memory_pressure": 0}, slowShop(5).with(values{"shop/memory_pressure": 0.5, "batch/memory": 14 << 30, "batch/memory_limit": 16 << 30}), nil, "batch", Neighbour, "host ran short"},
		{"a slow callee", timedDB, slowBoth.with(values{"db/sql/response_time": 0.12}), callers(), "db", Dependency, "db/sql took"},
		{"a failing callee", timedDB, values{"db/sql/availability": 0.8, "shop/cart/availability": 0.6, "blog/post/availability": 0.65}, callers(), "db", Dependency, "db/sql failed"},
		{"a slow callee without a timer", nil, slowBoth, callers(), "db", Dependency, "not measured"},
		{"connections held by a callee", nil, slowShop(5).with(values{"shop/connections": 6.2}), callers()[:1], "db", Dependency, "connections"},
		{"a busy callee without a timer", nil, slowBoth.with(values{"db/cpu": 1.97}), callers(), "db", CPU, "passed that on to"},
		{"a busy callee that also causes a little steal", nil, slowBoth.with(values{"db/cpu": 1.97, "shop/steal": 0.08}), callers(), "db", CPU, "passed that on to"},
		{"a busy callee on another host", nil, slowShop(5).with(values{"db/cpu": 1.97}), []series.VM{callers()[0], {Name: "db", Remote: true}}, "db", CPU, ""},
		{"a stopped application", nil, values{"shop/cart/workload": missing, "shop/cart/response_time": missing, "shop/cart/response_time_p99": missing, "shop/cart/availability": 0, "shop/cart/throughput": 0}, callers(), "shop", Outage, "failed every request"},
		{"a silent endpoint", nil, silent, callers(), "shop", Outage, "did not answer"},
		{"a stopped database", nil, stopped.with(values{"shop/cart/availability": 0, "blog/post/availability": 0.2}), callers(), "db", Outage, "stopped running"},
		{"a paused VM", nil, paused.with(values{"shop/cart/availability": 0, "shop/cart/throughput": 0}), callers(), "shop", Outage, "stopped running"},
		{"a slower release while libvirt is down", nil, blind.with(slowShop(4)), callers(), "shop", Service, ""},
		{"a slower release", nil, slowShop(4), callers(), "shop", Service, "inside the service or behind it"},
		{"a slower tail", nil, values{"shop/cart/response_time_p99": 2}, nil, "shop", Service, "at p99"},
		{"errors", nil, values{"shop/home/availability": 0.6}, callers(), "shop", Service, "failed 40%"},
		{"a declared QoS", values{"shop/cart/hit_ratio": 0.95}, values{"shop/cart/hit_ratio": 0.5}, nil, "shop", Service, "hit ratio"},
		{"retries of a slow service", nil, slowShop(25).with(values{"shop/cart/workload": 40, "shop/cart/throughput": 40, "shop/cpu": 1, "shop/threads": 50}), nil, "shop", Service, "may be retries"},
		{"a bystander", nil, slowShop(3.5).with(values{"batch/cpu": 3.95, "batch/disk_read": 2e8, "@host/cpu": 6.1}), nil, "shop", Service, ""},
		{"a bystander whose own disk is slow", nil, slowShop(3.5).with(values{"batch/disk_read": 2e8, "batch/disk_latency": 0.2}), callers(), "shop", Service, ""},
	}
}

func (f fault) history(seed uint64, rows, from, to int) series.Block {
	return record(seed, rows, except(calm().with(f.usual), f.bad, from, to))
}
