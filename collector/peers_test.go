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
	start(t, New(guests{}.quickHost(thereURI), Options{Local: there.observe}))
	vms := guests{"web": calling("api"), "api": calling("db"), "db": calling("api")}
	next := start(t, New(vms.quickHost(hereURI, sourcetest.Serve(t, &there)), Options{}))
	s := until(t, next, "the callee's callee", has("db/cpu_limit", 3))
	if !slices.ContainsFunc(s.VMs, func(vm series.VM) bool {
		return vm.Name == "api" && vm.Remote && slices.Equal(vm.DependsOn, []string{"db"})
	}) {
		t.Errorf("%+v", s.VMs)
	}
}
