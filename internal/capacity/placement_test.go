package capacity

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
)

const placementRows = 1000

// busyVM wants some cores in one tenth of the rows, and none in the others.
func busyVM(name string, cores float32, tenth int) VMLoad {
	demand := make([]float32, placementRows)
	for row := range placementRows / 10 {
		demand[tenth*placementRows/10+row] = cores
	}
	return VMLoad{Name: name, VCPUs: math.Ceil(float64(cores)), Memory: 10, Resident: 10, CPU: demand, Demand: demand}
}

func tenCores(name string, vms ...VMLoad) HostLoad {
	return HostLoad{Name: name, Cores: 10, Memory: 100, OwnCPU: make([]float32, placementRows), VMs: vms}
}

func TestPlace(t *testing.T) {
	with := func(vm VMLoad, change func(*VMLoad)) VMLoad {
		change(&vm)
		return vm
	}
	heavy := func(vm *VMLoad) { vm.Memory, vm.Resident = 49, 49 }
	crowded := tenCores("a", busyVM("small", 1, 0), busyVM("big", 5, 0), with(busyVM("web", 4, 0), func(vm *VMLoad) { vm.Services = 1 }))
	unmeasured := tenCores("b")
	unmeasured.OwnCPU = slices.Repeat([]float32{float32(math.NaN())}, placementRows)
	for name, c := range map[string]struct {
		hosts []HostLoad
		want  string
	}{
		"peaks at other times are no trouble": {[]HostLoad{tenCores("a", busyVM("x", 8, 0), busyVM("y", 8, 1)), tenCores("b")}, ""},
		"peaks that coincide are kept apart":  {[]HostLoad{crowded, tenCores("b", busyVM("x", 5, 0)), tenCores("c", busyVM("y", 8, 5))}, "big>c"},
		"a service moves if only it fits":     {[]HostLoad{crowded, tenCores("b", busyVM("x", 4, 0))}, "web>b"},
		"two moves if one is not enough": {
			[]HostLoad{tenCores("a", busyVM("w", 3, 0), busyVM("x", 3, 0), busyVM("y", 3, 0), busyVM("z", 3, 0)), tenCores("b", busyVM("p", 5, 0)), tenCores("c", busyVM("q", 5.2, 0))},
			"w>b x>c",
		},
		"no room":                    {[]HostLoad{crowded, tenCores("b", busyVM("x", 8, 0))}, "unsolved"},
		"no memory":                  {[]HostLoad{crowded, tenCores("b", with(busyVM("x", 1, 5), func(vm *VMLoad) { vm.Resident = 85 }))}, "unsolved"},
		"a host without a history":   {[]HostLoad{crowded, unmeasured}, "unsolved"},
		"a name that is taken there": {[]HostLoad{crowded, tenCores("b", busyVM("big", 1, 5))}, "web>b"},
		"two hosts share the room":   {[]HostLoad{crowded, tenCores("b", busyVM("p", 5, 0), busyVM("q", 4.5, 0)), tenCores("c")}, "big>c unsolved"},
		"short of memory":            {[]HostLoad{tenCores("a", with(busyVM("x", 1, 0), heavy), with(busyVM("y", 1, 0), heavy)), tenCores("b")}, "x>b"},
		"a neighbour at fault": {
			[]HostLoad{tenCores("a", busyVM("x", 1, 0), with(busyVM("y", 1, 0), func(vm *VMLoad) { vm.Incidents = repeatedIncidents })), tenCores("b")}, "y>b",
		},
	} {
		var got []string
		for _, r := range Place(c.hosts).Hosts {
			for _, m := range r.Moves {
				got = append(got, fmt.Sprint(m.VM, ">", m.To))
			}
			if !r.Solved {
				got = append(got, "unsolved")
			}
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %v, want %s", name, got, c.want)
		}
	}
}
