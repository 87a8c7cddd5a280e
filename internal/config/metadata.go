package config

import (
	"encoding"
	"encoding/xml"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"qosd/collector/settings"
)

const maxMetadataSize = 64 << 10

// metadataPath admits only the paths at which each kind of endpoint is usually
// served, so that metadata cannot aim a request at an administrative action.
var metadataPath = regexp.MustCompile(`^(?:/[A-Za-z0-9_-]+){0,3}/(jolokia|jmxproxy|metrics|prometheus)/?$`)

// element is one child of qosd's element.
type element struct {
	XMLName xml.Name
	Attrs   []xml.Attr `xml:",any,attr"`
}

// attributes are those of one element, by name.
type attributes map[string]string

// elements lists the attributes that each kind of element takes.
var elements = map[string][]string{
	"jolokia":    {"url", "credentials", "name"},
	"jmxproxy":   {"url", "credentials", "name"},
	"prometheus": {"url", "credentials", "name"},
	"depends_on": {"vm"},
	"objective":  {"service", "metric", "value", "share", "window"},
}

// ParseMetadata reads the children of a domain's qosd element. Whoever can edit
// a domain is not trusted with the host's network or secrets, so endpoints must
// pass discovery.allow and their credentials' addresses. It returns what is
// acceptable, never nil, and an error for the first thing that is not.
func (c *Config) ParseMetadata(children string) (*VM, error) {
	vm := &VM{Objectives: Objectives{}}
	if len(children) > maxMetadataSize {
		return vm, fmt.Errorf("larger than the limit of %d KiB", maxMetadataSize>>10)
	}
	var root struct {
		Children []element `xml:",any"`
	}
	if err := xml.Unmarshal([]byte("<qosd>"+children+"</qosd>"), &root); err != nil {
		return vm, err
	}
	var first error
	for _, e := range root.Children {
		if err := c.addElement(vm, e); err != nil && first == nil {
			first = fmt.Errorf("<%s>: %w", e.XMLName.Local, err)
		}
	}
	return vm, first
}

func (c *Config) addElement(vm *VM, e element) error {
	kind, attrs := e.XMLName.Local, attributes{}
	if elements[kind] == nil {
		return errors.New("unknown element; use jolokia, jmxproxy, prometheus, depends_on or objective")
	}
	for _, a := range e.Attrs {
		if a.Name.Space != "" || a.Name.Local == "xmlns" {
			continue
		}
		if !slices.Contains(elements[kind], a.Name.Local) {
			return fmt.Errorf("unknown attribute %s", a.Name.Local)
		}
		attrs[a.Name.Local] = strings.TrimSpace(a.Value)
	}
	switch kind {
	case "depends_on":
		return addDependency(vm, attrs["vm"])
	case "objective":
		return c.addObjective(vm, attrs)
	}
	return c.addEndpoint(vm, kind, attrs)
}

func addDependency(vm *VM, name string) error {
	if len(vm.DependsOn) == maxDependencies {
		return fmt.Errorf("more than the limit of %d", maxDependencies)
	}
	if err := checkVMName(name); err != nil {
		return err
	}
	vm.DependsOn = append(vm.DependsOn, name)
	return nil
}

func (c *Config) addObjective(vm *VM, attrs attributes) error {
	key := strings.TrimPrefix(attrs["service"]+"/"+attrs["metric"], "/")
	var o Objective
	for name, value := range map[string]encoding.TextUnmarshaler{"value": &o.Threshold, "share": &o.Share, "window": &o.Window} {
		if text, ok := attrs[name]; ok && value.UnmarshalText([]byte(text)) != nil {
			return fmt.Errorf("%s: %q is not a number, a duration like 500ms or a percentage like 99.9%%", name, text)
		}
	}
	if err := c.checkObjective(key, o); err != nil {
		return err
	}
	vm.Objectives[key] = o
	return nil
}

func (c *Config) addEndpoint(vm *VM, kind string, attrs attributes) error {
	e := settings.Endpoint{Name: attrs["name"], Credentials: attrs["credentials"]}
	if err := e.URL.UnmarshalText([]byte(attrs["url"])); err != nil {
		return err
	}
	if err := c.checkDiscovered(kind, e); err != nil {
		return err
	}
	with := *vm
	switch kind {
	case "jolokia":
		with.Jolokia = append(with.Jolokia, settings.Tomcat{Endpoint: e})
	case "jmxproxy":
		with.JMXProxy = append(with.JMXProxy, settings.Tomcat{Endpoint: e})
	default:
		with.Prometheus = append(with.Prometheus, settings.Prometheus{Endpoint: e})
	}
	endpoints := VM{Jolokia: with.Jolokia, JMXProxy: with.JMXProxy, Prometheus: with.Prometheus}
	if err := c.validateVM(place{}, "metadata", endpoints); err != nil {
		return errors.Unwrap(err) // without the line, which only a file has
	}
	*vm = with
	return nil
}

// checkDiscovered applies the rules that endpoints in the file are spared.
func (c *Config) checkDiscovered(kind string, e settings.Endpoint) error {
	u := e.URL.Parsed()
	path := metadataPath.FindStringSubmatch(u.EscapedPath())
	credentials, named := c.Credentials[e.Credentials]
	switch {
	case !c.Discovery.Allow.Allow(e.URL):
		return fmt.Errorf("%s is not listed under discovery.allow", u.Host)
	case path == nil || u.RawQuery != "" || strings.Replace(path[1], "metrics", "prometheus", 1) != kind:
		return fmt.Errorf("the url must end in /%s, with no query", strings.Replace(kind, "prometheus", "metrics or /prometheus", 1))
	case named && len(credentials.Addresses) == 0:
		return fmt.Errorf("credentials %q list no addresses, so metadata may not use them", e.Credentials)
	}
	return nil
}
