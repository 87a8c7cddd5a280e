package config

import (
	"cmp"
	"slices"
	"time"

	"qosd/collector/settings"
	"qosd/series"
)

// VM is the file's entry for one guest.
type VM struct {
	Jolokia       settings.List[settings.Tomcat]     `yaml:"jolokia"`
	JMXProxy      settings.List[settings.Tomcat]     `yaml:"jmxproxy"`
	Prometheus    settings.List[settings.Prometheus] `yaml:"prometheus"`
	DependsOn     settings.List[string]              `yaml:"depends_on"`
	Objectives    Objectives                         `yaml:"objectives"`
	Services      settings.Services                  `yaml:"services"`
	Percentiles   settings.List[Percentile]          `yaml:"percentiles"`
	BaselineSince time.Time                          `yaml:"baseline_since"`
	External      settings.Bool                      `yaml:"external"` // read it although this host's libvirt does not have it
}

// Collector returns the collector's part of the configuration.
func (c *Config) Collector() *settings.Host {
	h := &settings.Host{
		Interval: c.Interval, Timeout: c.Timeout, GaugeReadings: int(c.GaugeReadings), Libvirt: c.Libvirt, Peers: c.Peers,
		Credentials: map[string]settings.Credentials{}, VMs: map[string]bool{},
		Guest: func(name, uuid, children string) (settings.Guest, error) {
			metadata, err := c.ParseMetadata(children)
			return c.Guest(name, uuid, metadata), err
		},
	}
	for name, credentials := range c.Credentials {
		h.Credentials[name] = credentials.Credentials
	}
	for name, vm := range c.VMs {
		h.VMs[name] = bool(vm.External)
	}
	return h
}

// Guest resolves the settings of a VM: its entry in the file, over its metadata,
// over the host's defaults. The metadata, which may be nil, must come from this
// configuration's ParseMetadata.
func (c *Config) Guest(name, uuid string, metadata *VM) settings.Guest {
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
	g := settings.Guest{
		VM:      series.VM{Name: name, UUID: uuid, Objectives: c.objectives(c.Objectives, metadata.Objectives, vm.Objectives), BaselineSince: vm.BaselineSince},
		Jolokia: c.withMBeans(vm.Jolokia), JMXProxy: c.withMBeans(vm.JMXProxy), Prometheus: vm.Prometheus,
		Services: settings.Services{
			Include: given(vm.Services.Include, c.Services.Include), Exclude: given(vm.Services.Exclude, c.Services.Exclude),
			Max: cmp.Or(vm.Services.Max, c.Services.Max),
		},
		Percentiles: []string{},
	}
	for _, dependency := range slices.Concat(vm.DependsOn, metadata.DependsOn) {
		if dependency != name && !slices.Contains(g.VM.DependsOn, dependency) {
			g.VM.DependsOn = append(g.VM.DependsOn, dependency)
		}
	}
	for _, p := range given(vm.Percentiles, c.Percentiles) {
		g.Percentiles = append(g.Percentiles, string(p))
	}
	return g
}

// given returns a VM's list, even an empty one, or else the host's.
func given[T any](own, host []T) []T {
	if own == nil {
		return host
	}
	return own
}

func (vm VM) endpoints() int { return len(vm.Jolokia) + len(vm.JMXProxy) + len(vm.Prometheus) }

func (c *Config) withMBeans(endpoints []settings.Tomcat) []settings.Tomcat {
	endpoints = slices.Clone(endpoints)
	for i := range endpoints {
		endpoints[i].MBeans = slices.Concat(endpoints[i].MBeans, c.MBeans)
	}
	return endpoints
}
