// Package settings holds what the collector is told about a host and its
// guests, in the form that the configuration file gives it.
package settings

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"qosd/series"
)

// Host is all that the collector needs. It is never changed once in use.
type Host struct {
	Interval      time.Duration
	Timeout       time.Duration // for reading one source
	GaugeReadings int           // an interval
	Libvirt       Libvirt
	Credentials   map[string]Credentials
	Peers         []Peer
	// VMs lists those with settings of their own, by name or UUID. One that is
	// true is read although libvirt does not have it.
	VMs map[string]bool
	// Guest resolves the settings of a VM, given the children of the qosd element
	// in its metadata. The error is for a part of those that was refused.
	Guest func(name, uuid, metadata string) (Guest, error)
}

// Libvirt says how to reach the hypervisor.
type Libvirt struct {
	URI      string `yaml:"uri"` // empty for whichever local daemon answers
	Disabled Bool   `yaml:"disabled"`
}

// Guest is everything that applies to one VM.
type Guest struct {
	VM          series.VM
	Jolokia     []Tomcat
	JMXProxy    []Tomcat
	Prometheus  []Prometheus
	Services    Services
	Percentiles []string // series that every service with a histogram gets; nil for the default
}

// Services says which of a VM's services are modelled.
type Services struct {
	Include List[Glob] `yaml:"include"`
	Exclude List[Glob] `yaml:"exclude"`
	Max     Int        `yaml:"max"`
}

// Wants reports whether a service passes the filters.
func (s Services) Wants(service string) bool {
	matches := func(g Glob) bool { return g.Match(service) }
	return (len(s.Include) == 0 || slices.ContainsFunc(s.Include, matches)) && !slices.ContainsFunc(s.Exclude, matches)
}

var metricName = regexp.MustCompile(`^[a-z][a-z0-9_]{0,63}$`)

// CheckMetricName says why a name cannot be the last part of a series.
func CheckMetricName(metric string) error {
	if !metricName.MatchString(metric) {
		return fmt.Errorf("%q is not a metric name: lower-case letters, digits and _, starting with a letter", metric)
	}
	return nil
}

// Glob matches service names. A * stands for any text, slashes included.
type Glob string

// Match reports whether the whole of name fits.
func (g Glob) Match(name string) bool {
	part, pattern, wild := strings.Cut(string(g), "*")
	name, ok := strings.CutPrefix(name, part)
	if !wild {
		return ok && name == ""
	}
	for ok {
		if part, pattern, wild = strings.Cut(pattern, "*"); !wild {
			return strings.HasSuffix(name, part)
		}
		_, name, ok = strings.Cut(name, part)
	}
	return false
}
