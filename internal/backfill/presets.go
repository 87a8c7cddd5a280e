package backfill

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/prometheus/common/model"

	"qosd/collector/servlet"
	"qosd/collector/source"
	"qosd/series"
)

// query yields one metric of every VM or service. In its expression, $vm stands
// for the label that names a VM, $match for the operator's label matchers, and
// $window for how far back a rate looks.
type query struct {
	metric, expression string
	service            func(model.Metric) (name string, wanted bool) // nil for a metric of the VM
}

// byVM lists the labels that may name the VM of a guest's metric.
const byVM = "domain, $vm"

func presets() map[string][]query {
	return map[string][]query{"libvirt": libvirt(), "micrometer": micrometer(), "jmx_exporter": jmxExporter()}
}

// Presets returns the names of the exporters whose metrics are known.
func Presets() []string { return slices.Sorted(maps.Keys(presets())) }

// rise adds up the rate between the last two scrapes of a counter. A rate over
// the whole window would teach the models a smoothness that live samples lack.
func rise(by, name, labels string) string {
	return "sum by (" + by + ") (irate(" + selector(name, labels) + "[$window]))"
}

func level(by, name, labels string) string {
	return "sum by (" + by + ") (" + selector(name, labels) + " >= 0)" // a limit of -1 is none
}

func selector(name, labels string) string {
	if labels != "" {
		labels += ","
	}
	return `{__name__=~"` + name + `",` + labels + "$match}"
}

// libvirt reads the names that the kumina, Tinkoff and inovex exporters share.
func libvirt() []query {
	const by, prefix = "domain", "libvirt_domain_"
	gauge := func(name string) string { return "max by (domain) (" + selector(prefix+name, "") + " > 0)" }
	return []query{
		{metric: series.CPU, expression: rise(by, prefix+"info_cpu_time_seconds_total", "")},
		{metric: series.Steal, expression: rise(by, prefix+"vcpu_delay_seconds_total", "")},
		{metric: series.CPULimit, expression: gauge("info_virtual_cpus")},
		{metric: series.MemoryLimit, expression: gauge("info_memory_usage_bytes")}, // the balloon's size
		{metric: series.Memory, expression: gauge("memory_stats_available_bytes") + " - " + gauge("memory_stats_usable_bytes")},
		{metric: series.RSS, expression: gauge("memory_stats_rss_bytes")},
		{metric: series.DiskRead, expression: rise(by, prefix+"block_stats_read_bytes_total", "")},
		{metric: series.DiskWrite, expression: rise(by, prefix+"block_stats_write_bytes_total", "")},
		{metric: series.NetRx, expression: rise(by, prefix+"interface_stats_receive_bytes_total", "")},
		{metric: series.NetTx, expression: rise(by, prefix+"interface_stats_transmit_bytes_total", "")},
	}
}

func jvm() []query {
	// Spring Boot's gauge counts the thread that serves the scrape, and live samples do not.
	spring := "clamp_min(" + level(byVM, "tomcat_threads_busy_threads", "") + " - 1, 0)"
	return []query{
		{metric: series.Threads, expression: spring + " or " + level(byVM, "(tomcat|catalina)_threadpool_currentthreadsbusy", "")},
		{metric: series.ThreadsLimit, expression: level(byVM, "tomcat_threads_config_max_threads|(tomcat|catalina)_threadpool_maxthreads", "")},
		{metric: series.Heap, expression: level(byVM, "jvm_memory_used_bytes|jvm_memory_bytes_used", `area="heap"`)},
		{metric: series.HeapLimit, expression: level(byVM, "jvm_memory_max_bytes|jvm_memory_bytes_max", `area="heap"`)},
		{metric: series.GCTime, expression: rise(byVM, "jvm_gc_(pause|collection)_seconds_sum", "")},
	}
}

// requests gives a service's QoS from the rates of its requests, of their
// seconds and of their failures. Without requests, 0/0 leaves a gap.
func requests(count, seconds, failed string, service func(model.Metric) (string, bool)) []query {
	return []query{
		{series.Workload, count, service},
		{series.Throughput, count, service},
		{series.ResponseTime, "(" + seconds + " > 0) / " + count, service},
		{series.Availability, "clamp_min(1 - (" + failed + " or 0 * " + count + ") / (" + count + " > 0), 0)", service},
	}
}

func micrometer() []query {
	const by, prefix = byVM + ", uri", "http_server_requests_seconds_"
	service := func(m model.Metric) (string, bool) {
		uri := string(m["uri"])
		return source.PathName(uri), !strings.HasPrefix(uri, "/actuator")
	}
	return append(jvm(), requests(rise(by, prefix+"count", ""), rise(by, prefix+"sum", ""), rise(by, prefix+"count", `status=~"5.."`), service)...)
}

func jmxExporter() []query {
	counter := func(attribute string) string {
		return rise(byVM+", module, webmodule, servlet, name", "(tomcat|catalina)_servlet_"+attribute+"(_total)?", "")
	}
	service := func(m model.Metric) (string, bool) {
		c := servlet.Counters{
			App:  servlet.NewApp("Catalina", string(cmp.Or(m["module"], m["webmodule"]))),
			Name: string(cmp.Or(m["servlet"], m["name"])),
		}
		return c.App.Prefix + source.ServiceName(c.Name), c.Name != "" && !c.Monitoring()
	}
	return append(jvm(), requests(counter("requestcount"), counter("processingtime")+" / 1000", counter("errorcount"), service)...)
}
