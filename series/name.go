// Package series holds what every part of qosd shares: the names of series,
// one interval's sample, the in-memory window, and trace files.
//
// A missing value is absent from a Sample and NaN in a Window. It is never zero.
package series

import "strings"

// Name is "vm/metric" or "vm/service/metric". The first part is the VM, the
// last is the metric, and the rest, which may hold slashes, is the service.
type Name string

// Host stands in a VM's place in the names of the host's own series.
const Host = "@host"

// Join names a series. The service is empty for a series of the VM itself.
// Neither vm nor metric may hold a slash.
func Join(vm, service, metric string) Name {
	if service == "" {
		return Name(vm + "/" + metric)
	}
	return Name(vm + "/" + service + "/" + metric)
}

// VM returns the first part of the name.
func (n Name) VM() string {
	vm, _, _ := strings.Cut(string(n), "/")
	return vm
}

// Service returns the middle of the name, which is empty for a series of a VM.
func (n Name) Service() string {
	first, last := strings.IndexByte(string(n), '/'), strings.LastIndexByte(string(n), '/')
	if first == last {
		return ""
	}
	return string(n[first+1 : last])
}

// Metric returns the last part of the name.
func (n Name) Metric() string {
	return string(n[strings.LastIndexByte(string(n), '/')+1:])
}

// Owner returns the name without its metric: "vm" or "vm/service".
func (n Name) Owner() string {
	return string(n[:max(0, strings.LastIndexByte(string(n), '/'))])
}

// WithMetric names another metric of the same VM or service.
func (n Name) WithMetric(metric string) Name { return Name(n.Owner() + "/" + metric) }

// WithVM names the same series of another VM.
func (n Name) WithVM(vm string) Name { return Name(vm) + n[len(n.VM()):] }
