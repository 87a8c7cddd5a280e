package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"qosd/collector/tomcat/mbean"
	"qosd/series"
)

// Limits on one VM, in the file and in its metadata.
const (
	maxEndpoints    = 8
	maxDependencies = 32
	maxObjectives   = 1000
	maxExtras       = 64
	maxServices     = 1000
)

const maxPeers = 256

var (
	metricName = regexp.MustCompile(`^[a-z][a-z0-9_]{0,63}$`)
	serverName = regexp.MustCompile(`^[A-Za-z0-9_.-]{0,64}$`)
)

func (c *Config) validate(at place, models []string) error {
	return cmp.Or(
		between(at.in("interval"), c.Interval, time.Second, time.Hour),
		between(at.in("timeout"), c.Timeout, 10*time.Millisecond, c.Interval*8/10),
		between(at.in("gauge_readings"), c.GaugeReadings, 1, 60),
		atLeast(at.in("storage").in("retention"), c.Storage.Retention >= c.Interval, "one interval"),
		atLeast(at.in("storage").in("max_size"), c.Storage.MaxSize >= 1e6, "1MB"),
		atLeast(at.in("training").in("history"), c.Training.History >= 10*c.Interval, "ten intervals"),
		at.in("training").in("model").wrap(checkModel(c.Training.Model, models)),
		between(at.in("training").in("budget"), c.Training.Budget, 0.01, 1000),
		between(at.in("services").in("max"), c.Services.Max, 1, maxServices),
		at.in("libvirt").in("uri").wrap(checkLibvirtURI(c.Libvirt.URI)),
		entries(at.in("qos"), c.QoS, func(at place, metric string, _ Direction) error { return at.wrap(checkDeclared(metric)) }),
		c.validateObjectives(at.in("objectives"), c.Objectives),
		items(at.in("mbeans"), c.MBeans, maxExtras, c.validateMBean),
		entries(at.in("credentials"), c.Credentials, func(at place, _ string, c Credentials) error { return at.wrap(c.validate()) }),
		entries(at.in("vms"), c.VMs, c.validateVM),
		c.validatePeers(at.in("peers")),
	)
}

func between[T cmp.Ordered](at place, v, low, high T) error {
	if v < low || v > high {
		return at.errorf("%v is not between %v and %v", v, low, high)
	}
	return nil
}

func atLeast(at place, ok bool, least string) error {
	if !ok {
		return at.errorf("must be at least %s", least)
	}
	return nil
}

func entries[V any](at place, m map[string]V, check func(place, string, V) error) error {
	for _, key := range slices.Sorted(maps.Keys(m)) {
		if err := check(at.in(key), key, m[key]); err != nil {
			return err
		}
	}
	return nil
}

func items[T any](at place, list []T, limit int, check func(place, T) error) error {
	if len(list) > limit {
		return at.errorf("%d items are more than the limit of %d", len(list), limit)
	}
	for i, item := range list {
		if err := check(at.item(i, len(list)), item); err != nil {
			return err
		}
	}
	return nil
}

func checkModel(name string, models []string) error {
	if len(models) > 0 && !slices.Contains(models, name) {
		return fmt.Errorf("unknown model %q: choose from %s", name, strings.Join(models, ", "))
	}
	return nil
}

func checkLibvirtURI(uri string) error {
	if uri == "" {
		return nil
	}
	u, err := url.Parse(uri)
	if err != nil || u.Scheme == "" || u.Opaque != "" || u.User != nil {
		return errors.New("expected a URI like qemu:///system or qemu+unix:///system?socket=/path")
	}
	if _, transport, ok := strings.Cut(u.Scheme, "+"); u.Host != "" || ok && transport != "unix" {
		return errors.New("qosd reads the libvirt of its own host, through a unix socket; run an agent on each host")
	}
	return nil
}

// CheckMetricName says why a name cannot be the last part of a series.
func CheckMetricName(metric string) error {
	if !metricName.MatchString(metric) {
		return fmt.Errorf("%q is not a metric name: lower-case letters, digits and _, starting with a letter", metric)
	}
	return nil
}

func checkDeclared(metric string) error {
	if series.Declared(nil).Role(metric) != series.Control {
		return fmt.Errorf("%s already has a meaning; choose another name", metric)
	}
	return CheckMetricName(metric)
}

func checkVMName(name string) error {
	if name == "" || len(name) > 255 || strings.Contains(name, "/") || name[0] == '@' {
		return fmt.Errorf("%q is not a VM's name; write / as %%2F and a leading @ as %%40", name)
	}
	return nil
}

func (c *Config) isQoS(metric string) bool {
	_, declared := c.QoS[metric]
	return declared || series.Declared(nil).Role(metric) == series.QoS
}

func (c *Config) validateObjectives(at place, objectives Objectives) error {
	if len(objectives) > maxObjectives {
		return at.errorf("more than the limit of %d", maxObjectives)
	}
	return entries(at, objectives, func(at place, key string, t Threshold) error { return at.wrap(c.checkObjective(key, t)) })
}

func (c *Config) checkObjective(key string, t Threshold) error {
	switch _, metric := splitObjective(key); {
	case !c.isQoS(metric):
		return fmt.Errorf("%q is not response_time, throughput, availability or a metric listed under qos", metric)
	case metric == series.Availability && (t.Value <= 0 || t.Value > 1 || t.unit == "duration"):
		return errors.New("expected a share like 0.999 or 99.9%")
	case metric == series.ResponseTime && (t.Value <= 0 || t.unit == "percentage"):
		return errors.New("expected a duration like 500ms")
	case metric == series.ResponseTime && t.Value >= 30 && t.unit == "":
		return fmt.Errorf("write %gms or %gs", t.Value, t.Value)
	case metric == series.Throughput && (t.Value <= 0 || t.unit != ""):
		return errors.New("expected a number of requests a second")
	}
	return nil
}

func (c *Config) validateVM(at place, name string, vm VM) error {
	if vm.endpoints() > maxEndpoints {
		return at.errorf("more than the limit of %d endpoints", maxEndpoints)
	}
	seen := map[[2]string]bool{}
	endpoint := func(at place, kind string, e Endpoint) error {
		if seen[[2]string{kind, e.Name}] {
			return at.errorf("give each %s endpoint of a VM a name of its own", kind)
		}
		seen[[2]string{kind, e.Name}] = true
		if !serverName.MatchString(e.Name) {
			return at.in("name").errorf("expected at most 64 letters, digits, _, . or -")
		}
		return at.wrap(c.checkAccess(e.URL, e.Credentials))
	}
	tomcats := func(kind string, list []Tomcat) error {
		return items(at.in(kind), list, maxEndpoints, func(at place, t Tomcat) error {
			return cmp.Or(endpoint(at, kind, t.Endpoint), items(at.in("mbeans"), t.MBeans, maxExtras, c.validateMBean))
		})
	}
	return cmp.Or(
		at.wrap(checkVMName(name)),
		tomcats("jolokia", vm.Jolokia),
		tomcats("jmxproxy", vm.JMXProxy),
		items(at.in("prometheus"), vm.Prometheus, maxEndpoints, func(at place, p Prometheus) error {
			return cmp.Or(endpoint(at, "prometheus", p.Endpoint), items(at.in("metrics"), p.Metrics, maxExtras, c.validateMetric))
		}),
		items(at.in("depends_on"), vm.DependsOn, maxDependencies, func(at place, name string) error {
			if strings.Contains(name, ", ") {
				return at.errorf("write a list in brackets: [%s]", name)
			}
			return at.wrap(checkVMName(name))
		}),
		c.validateObjectives(at.in("objectives"), vm.Objectives),
		between(at.in("services").in("max"), vm.Services.Max, 0, maxServices),
	)
}

func (c *Config) validateExtra(at place, e Extra, hasService bool) error {
	if !hasService && c.isQoS(e.Metric) {
		return at.errorf("%s is a QoS, so it needs a service", e.Metric)
	}
	return at.in("metric").wrap(CheckMetricName(e.Metric))
}

func (c *Config) validateMBean(at place, m MBean) error {
	if _, err := mbean.Parse(m.MBean); err != nil {
		return at.in("mbean").wrap(err)
	}
	if m.Attribute == "" {
		return at.errorf("attribute is missing")
	}
	return c.validateExtra(at, m.Extra, m.Service != "")
}

func (c *Config) validateMetric(at place, m Metric) error {
	switch {
	case m.From == "":
		return at.errorf("from is missing")
	case strings.ContainsAny(m.From+m.Per, "{( "):
		return at.errorf("from and per take a bare metric name; select lines with labels")
	case m.Service != "" && m.ServiceLabel != "":
		return at.errorf("give service or service_label, not both")
	}
	return c.validateExtra(at, m.Extra, m.Service != "" || m.ServiceLabel != "")
}

func (c *Config) validatePeers(at place) error {
	seen := map[URL]bool{}
	return items(at, c.Peers, maxPeers, func(at place, p Peer) error {
		if seen[p.URL] {
			return at.errorf("this peer is listed twice")
		}
		seen[p.URL] = true
		return at.wrap(c.checkAccess(p.URL, p.Credentials))
	})
}
