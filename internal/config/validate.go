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

	"qosd/collector/convention"
	"qosd/collector/settings"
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

var serverName = regexp.MustCompile(`^[A-Za-z0-9_.-]{0,64}$`)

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
		entries(at.in("qos"), c.QoS, func(at place, metric string, d Direction) error { return at.wrap(checkDeclared(metric, d)) }),
		c.validateObjectives(at.in("objectives"), c.Objectives),
		at.in("error_budget").in("window").wrap(checkWindow(c.ErrorBudget.Window)),
		items(at.in("mbeans"), c.MBeans, maxExtras, c.validateMBean),
		entries(at.in("credentials"), c.Credentials, func(at place, _ string, c Credentials) error { return at.wrap(c.validate()) }),
		entries(at.in("vms"), c.VMs, c.validateVM),
		c.validatePeers(at.in("peers")),
	)
}

func between[T cmp.Ordered](at place, v, low, high T) error {
	if cmp.Less(v, low) || v > high { // NaN is less than anything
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

// checkDeclared lets a built-in QoS be declared as what it is.
func checkDeclared(metric string, d Direction) error {
	m := series.Describe(metric)
	if m.Role != series.Control && (m.Role != series.QoS || m.Direction != series.Direction(d)) {
		return fmt.Errorf("%s already has a meaning; choose another name", metric)
	}
	return settings.CheckMetricName(metric)
}

func checkVMName(name string) error {
	if name == "" || len(name) > 255 || strings.Contains(name, "/") || name[0] == '@' {
		return fmt.Errorf("%q is not a VM's name; write / as %%2F and a leading @ as %%40", name)
	}
	return nil
}

func (c *Config) validateVM(at place, name string, vm VM) error {
	if vm.endpoints() > maxEndpoints {
		return at.errorf("more than the limit of %d endpoints", maxEndpoints)
	}
	seen := map[[3]string]bool{}
	endpoint := func(at place, kind string, e settings.Endpoint) error {
		if seen[[3]string{kind, e.Name, string(e.URL)}] {
			return at.errorf("this endpoint is listed twice")
		}
		seen[[3]string{kind, e.Name, string(e.URL)}] = true
		if !serverName.MatchString(e.Name) {
			return at.in("name").errorf("expected at most 64 letters, digits, _, . or -")
		}
		return at.wrap(c.checkAccess(e.URL, e.Credentials))
	}
	tomcats := func(kind string, list []settings.Tomcat) error {
		return items(at.in(kind), list, maxEndpoints, func(at place, t settings.Tomcat) error {
			return cmp.Or(endpoint(at, kind, t.Endpoint), items(at.in("mbeans"), t.MBeans, maxExtras, c.validateMBean))
		})
	}
	return cmp.Or(
		at.wrap(checkVMName(name)),
		tomcats("jolokia", vm.Jolokia),
		tomcats("jmxproxy", vm.JMXProxy),
		items(at.in("prometheus"), vm.Prometheus, maxEndpoints, func(at place, p settings.Prometheus) error {
			return cmp.Or(
				endpoint(at, "prometheus", p.Endpoint),
				at.in("preset").wrap(checkPreset(p.Preset)),
				items(at.in("requests"), p.Requests, maxExtras, validateRequests),
				items(at.in("metrics"), p.Metrics, maxExtras, c.validateMetric),
			)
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

func (c *Config) validateExtra(at place, e settings.Extra, hasService bool) error {
	if !hasService && c.Declared().Role(e.Metric) == series.QoS {
		return at.errorf("%s is a QoS, so it needs a service", e.Metric)
	}
	return at.in("metric").wrap(settings.CheckMetricName(e.Metric))
}

func (c *Config) validateMBean(at place, m settings.MBean) error {
	if _, err := mbean.Parse(m.MBean); err != nil {
		return at.in("mbean").wrap(err)
	}
	if m.Attribute == "" {
		return at.errorf("attribute is missing")
	}
	return c.validateExtra(at, m.Extra, m.Service != "")
}

func checkPreset(preset string) error {
	if all := convention.Presets(); preset != "" && !slices.Contains(all, strings.ToLower(preset)) {
		return fmt.Errorf("%q is not one of %s", preset, strings.Join(all, ", "))
	}
	return nil
}

func checkSelection(from settings.Selector, service, serviceLabel string) error {
	switch {
	case from.Metric == "":
		return errors.New("from is missing")
	case service != "" && serviceLabel != "":
		return errors.New("give service or service_label, not both")
	}
	return nil
}

func validateRequests(at place, r settings.Requests) error {
	return cmp.Or(at.wrap(checkSelection(r.From, r.Service, r.ServiceLabel)), between(at.in("scale"), r.Scale, 0, 86400))
}

func (c *Config) validateMetric(at place, m settings.Metric) error {
	return cmp.Or(at.wrap(checkSelection(m.From, m.Service, m.ServiceLabel)), c.validateExtra(at, m.Extra, m.Service != "" || m.ServiceLabel != ""))
}

func (c *Config) validatePeers(at place) error {
	seen := map[settings.URL]bool{}
	return items(at, c.Peers, maxPeers, func(at place, p settings.Peer) error {
		if seen[p.URL] {
			return at.errorf("this peer is listed twice")
		}
		seen[p.URL] = true
		return at.wrap(c.checkAccess(p.URL, p.Credentials))
	})
}
