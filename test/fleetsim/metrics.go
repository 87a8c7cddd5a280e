package fleetsim

import (
	"cmp"
	"iter"
	"maps"
	"math"
	"strconv"
	"time"
)

// Series is one series as a server stores it. NaN stands for no sample.
type Series struct {
	Name   string
	Labels map[string]string
	Values []float64
}

// History is series that were scraped at the same times.
type History struct {
	Start  time.Time
	Step   time.Duration
	Series iter.Seq[Series]
}

// scraper makes the series of one target.
type scraper struct {
	Outcome
	labels  map[string]string
	present func(row int) bool
	yield   func(Series)
}

func (s scraper) gauge(name string, value func(row int) float64, labels ...string) {
	out := Series{name, maps.Clone(s.labels), make([]float64, s.Rows)}
	for i := 0; i < len(labels); i += 2 {
		out.Labels[labels[i]] = labels[i+1]
	}
	for row := range out.Values {
		if out.Values[row] = math.NaN(); s.present == nil || s.present(row) {
			out.Values[row] = value(row)
		}
	}
	s.yield(out)
}

func (s scraper) counter(name string, rate func(row int) float64, labels ...string) {
	total := 0.0
	s.gauge(name, func(row int) float64 {
		total += rate(row) * s.Step.Seconds()
		return math.Round(total*1000) / 1000
	}, labels...)
}

func constant(v float64) func(int) float64 { return func(int) float64 { return v } }

// Metrics returns what node_exporter and inovex's libvirt exporter would have said
// on each host, and Micrometer in each VM that has services.
func (o Outcome) Metrics() History {
	return History{o.Time(0), o.Step, func(yield func(Series) bool) {
		more := true
		target := func(job, instance string) scraper {
			return scraper{Outcome: o, labels: map[string]string{"job": job, "instance": instance}, yield: func(s Series) { more = more && yield(s) }}
		}
		for _, h := range o.Hosts {
			target("node", h.Name+":9100").node(h)
		}
		for i, vm := range o.VMs {
			for _, host := range []string{vm.Host, vm.MovesTo} {
				if s := target("libvirt", host+":9177"); host != "" {
					s.labels["domain"], s.present = vm.Name, func(row int) bool { return vm.HostAt(row) == host }
					s.domain(vm, o.Usage[i])
				}
			}
			for _, service := range vm.Services {
				target("apps", cmp.Or(vm.Address, vm.Name)+":8080").requests(service, o.Usage[i])
			}
		}
	}}
}

func (s scraper) node(h Host) {
	for cpu := range int(h.Cores) {
		busy := func(row int) float64 { return s.Busy[h.Name][row] / h.Cores }
		s.counter("node_cpu_seconds_total", busy, "cpu", strconv.Itoa(cpu), "mode", "user")
		s.counter("node_cpu_seconds_total", func(row int) float64 { return 1 - busy(row) }, "cpu", strconv.Itoa(cpu), "mode", "idle")
	}
	s.gauge("node_memory_MemTotal_bytes", constant(h.Memory))
	s.gauge("node_memory_MemAvailable_bytes", func(row int) float64 {
		free := h.Memory - hostOwnMemory
		for _, vm := range s.VMs {
			if vm.HostAt(row) == h.Name {
				free -= vm.resident()
			}
		}
		return free
	})
}

func (vm VM) resident() float64 { return 0.8 * vm.Memory }

func (s scraper) domain(vm VM, u Usage) {
	const prefix = "libvirt_domain_"
	random := vm.random(3)
	perCore := func(amount float64) func(int) float64 {
		return func(row int) float64 { return amount * u.CPU[row] * (1 + 0.1*random.Float64()) }
	}
	s.counter(prefix+"info_cpu_time_seconds_total", func(row int) float64 { return u.CPU[row] })
	s.counter(prefix+"vcpu_delay_seconds_total", func(row int) float64 { return u.Steal[row] }, "vcpu", "0")
	s.gauge(prefix+"info_virtual_cpus", constant(vm.VCPUs))
	s.gauge(prefix+"info_memory_usage_bytes", constant(vm.Memory))
	s.gauge(prefix+"memory_stats_rss_bytes", constant(vm.resident()))
	s.gauge(prefix+"memory_stats_available_bytes", constant(vm.Memory))
	s.gauge(prefix+"memory_stats_usable_bytes", func(row int) float64 {
		return math.Round((vm.Memory-GiB*(1+0.5*vm.Peak+0.1*u.CPU[row]))/1024) * 1024
	})
	s.counter(prefix+"block_stats_read_bytes_total", perCore(2e5), "target_device", "vda")
	s.counter(prefix+"block_stats_write_bytes_total", perCore(1e5), "target_device", "vda")
	s.counter(prefix+"interface_stats_receive_bytes_total", perCore(5e4), "target_device", "vnet0")
	s.counter(prefix+"interface_stats_transmit_bytes_total", perCore(4e5), "target_device", "vnet0")
}

// requests have log-normal times.
func (s scraper) requests(service string, u Usage) {
	const name, spread = "http_server_requests_seconds_", 0.5
	labels := []string{"uri", "/" + service, "method", "GET", "status", "200"}
	count := func(row int) float64 { return math.Round(u.Rate[row]*s.Step.Seconds()) / s.Step.Seconds() }
	s.counter(name+"count", count, labels...)
	s.counter(name+"sum", func(row int) float64 { return count(row) * u.ResponseTime[row] }, labels...)
	for _, bound := range []float64{0.025, 0.05, 0.1, 0.15, 0.25, 0.5, 1, 2.5, 5, math.Inf(1)} {
		s.counter(name+"bucket", func(row int) float64 {
			below := math.Erfc(-(math.Log(bound/u.ResponseTime[row])+spread*spread/2)/spread/math.Sqrt2) / 2
			return math.Round(below*count(row)*s.Step.Seconds()) / s.Step.Seconds()
		}, append(labels, "le", strconv.FormatFloat(bound, 'g', -1, 64))...)
	}
}
