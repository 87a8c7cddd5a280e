package collector

import (
	"slices"
	"testing"

	"qosd/collector/libvirt/libvirttest"
	"qosd/collector/source/sourcetest"
	"qosd/series"
)

func TestAChainOfDependenciesIsReadToItsEnd(t *testing.T) {
	t.Parallel()
	hereURI, _ := hypervisor(t, libvirttest.Domain{Name: "web"})
	thereURI, _ := hypervisor(t, libvirttest.Domain{Name: "api"}, libvirttest.Domain{Name: "db", VCPUs: 3})
	var there agent
	start(t, New(parse(t, "interval: 1s\nlibvirt: {uri: '%s'}", thereURI), Options{Local: there.observe}))
	const format = "interval: 1s\nlibvirt: {uri: '%s'}\npeers: ['%s']\nvms: {web: {depends_on: [api]}, api: {depends_on: [db]}, db: {depends_on: [api]}}"
	next := start(t, New(parse(t, format, hereURI, sourcetest.Serve(t, &there)), Options{}))
	s := until(t, next, "the callee's callee", has("db/cpu_limit", 3))
	if !slices.ContainsFunc(s.VMs, func(vm series.VM) bool {
		return vm.Name == "api" && vm.Remote && slices.Equal(vm.DependsOn, []string{"db"})
	}) {
		t.Errorf("%+v", s.VMs)
	}
}
