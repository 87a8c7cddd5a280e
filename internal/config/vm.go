package config

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"qosd/series"
)

// VM is the file's entry for one guest.
type VM struct {
	Jolokia    []Tomcat     `yaml:"jolokia"`
	JMXProxy   []Tomcat     `yaml:"jmxproxy"`
	Prometheus []Prometheus `yaml:"prometheus"`
	DependsOn  []string     `yaml:"depends_on"`
	Objectives Objectives   `yaml:"objectives"`
	Services   Services     `yaml:"services"`
	External   bool         `yaml:"external"` // read it although this host's libvirt does not have it
}

// Endpoint is what all sources inside a guest have in common.
type Endpoint struct {
	URL         URL           `yaml:"url,short"`
	Name        string        `yaml:"name"` // of the application server, if the VM has several
	Credentials string        `yaml:"credentials"`
	StallAfter  time.Duration `yaml:"stall_after"` // zero to judge by each service's usual time
}

// Tomcat is a Jolokia or jmxproxy endpoint.
type Tomcat struct {
	Endpoint
	Origin string            `yaml:"origin"`
	Paths  map[string]string `yaml:"paths"` // the start of a URL path -> its service
	MBeans []MBean           `yaml:"mbeans"`
}

// Prometheus is an endpoint that serves Prometheus text.
type Prometheus struct {
	Endpoint
	Preset  Preset   `yaml:"preset"`
	Metrics []Metric `yaml:"metrics"`
}

// Extra says which series a number of the operator's choice becomes.
type Extra struct {
	Metric  string  `yaml:"metric"`
	Service string  `yaml:"service"` // empty for a series of the VM
	Counter bool    `yaml:"counter"` // record its rise a second
	Scale   float64 `yaml:"scale"`   // zero for 1
}

// Scaled converts a value to the series' unit.
func (e Extra) Scaled(v float64) float64 { return v * cmp.Or(e.Scale, 1) }

// MBean is an extra attribute. The matches of a pattern are added up.
type MBean struct {
	Extra
	MBean     string `yaml:"mbean"`
	Attribute string `yaml:"attribute"`
	Key       string `yaml:"key"` // of a composite attribute
}

// Metric is an extra Prometheus metric. Matching lines are added up.
type Metric struct {
	Extra
	From         string            `yaml:"from"`
	Per          string            `yaml:"per"` // a counter by whose rise the rise of From is divided
	Labels       map[string]string `yaml:"labels"`
	ServiceLabel string            `yaml:"service_label"`
}

// Services says which of a VM's services are modelled.
type Services struct {
	Include []Glob `yaml:"include"`
	Exclude []Glob `yaml:"exclude"`
	Max     int    `yaml:"max"`
}

// Wants reports whether a service passes the filters.
func (s Services) Wants(service string) bool {
	matches := func(g Glob) bool { return g.Match(service) }
	return (len(s.Include) == 0 || slices.ContainsFunc(s.Include, matches)) && !slices.ContainsFunc(s.Exclude, matches)
}

// over returns s with what it leaves unset taken from the host's settings.
func (s Services) over(host Services) Services {
	if s.Include == nil {
		s.Include = host.Include
	}
	if s.Exclude == nil {
		s.Exclude = host.Exclude
	}
	s.Max = cmp.Or(s.Max, host.Max)
	return s
}

// Objectives maps "metric" or "service/metric" to the worst acceptable value.
type Objectives map[string]Threshold

func splitObjective(key string) (service, metric string) {
	slash := strings.LastIndexByte(key, '/')
	return key[:max(0, slash)], key[slash+1:]
}

// Guest is everything that applies to one VM: its entry in the file, over its
// metadata, over the host's defaults.
type Guest struct {
	VM         series.VM
	Jolokia    []Tomcat
	JMXProxy   []Tomcat
	Prometheus []Prometheus
	Services   Services
}

// Guest resolves the settings of a VM. The metadata, which may be nil, must
// come from this configuration's ParseMetadata.
func (c *Config) Guest(name, uuid string, metadata *VM) Guest {
	vm, ok := c.VMs[uuid]
	if !ok {
		vm = c.VMs[name]
	}
	if metadata == nil {
		metadata = &VM{}
	}
	if vm.endpoints() == 0 {
		vm.Jolokia, vm.JMXProxy, vm.Prometheus = metadata.Jolokia, metadata.JMXProxy, metadata.Prometheus
	}
	g := Guest{
		VM:      series.VM{Name: name, UUID: uuid},
		Jolokia: c.withMBeans(vm.Jolokia), JMXProxy: c.withMBeans(vm.JMXProxy), Prometheus: vm.Prometheus,
		Services: vm.Services.over(c.Services),
	}
	for _, dependency := range slices.Concat(vm.DependsOn, metadata.DependsOn) {
		if dependency != name && !slices.Contains(g.VM.DependsOn, dependency) {
			g.VM.DependsOn = append(g.VM.DependsOn, dependency)
		}
	}
	objectives := Objectives{}
	for _, layer := range []Objectives{c.Objectives, metadata.Objectives, vm.Objectives} {
		maps.Copy(objectives, layer)
	}
	for _, key := range slices.Sorted(maps.Keys(objectives)) {
		service, metric := splitObjective(key)
		g.VM.Objectives = append(g.VM.Objectives, series.Objective{Service: service, Metric: metric, Threshold: objectives[key].Value})
	}
	return g
}

func (vm VM) endpoints() int { return len(vm.Jolokia) + len(vm.JMXProxy) + len(vm.Prometheus) }

func (c *Config) withMBeans(endpoints []Tomcat) []Tomcat {
	endpoints = slices.Clone(endpoints)
	for i := range endpoints {
		endpoints[i].MBeans = slices.Concat(endpoints[i].MBeans, c.MBeans)
	}
	return endpoints
}
