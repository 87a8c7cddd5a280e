package incident

import (
	"slices"

	"qosd/series"
)

// VMs returns the VMs that the incident's fields name, sorted.
func (in Incident) VMs() (vms []string) {
	in.mapVMs(func(vm string) string {
		vms = append(vms, vm)
		return vm
	})
	slices.Sort(vms)
	return slices.Compact(vms)
}

// Renamed returns the incident with some VMs under new names, which may swap.
// Its ID stays, and its texts keep the names of their time.
func (in Incident) Renamed(names map[string]string) Incident {
	if len(names) == 0 {
		return in
	}
	return in.mapVMs(func(vm string) string {
		if name, ok := names[vm]; ok {
			return name
		}
		return vm
	})
}

func (in Incident) mapVMs(rename func(string) string) Incident {
	of := func(name series.Name) series.Name {
		if name == "" {
			return name
		}
		return name.WithVM(rename(name.VM()))
	}
	in.Services, in.Symptoms, in.Causes = slices.Clone(in.Services), slices.Clone(in.Symptoms), slices.Clone(in.Causes)
	for i, service := range in.Services {
		in.Services[i] = string(of(series.Name(service)))
	}
	slices.Sort(in.Services)
	for i, s := range in.Symptoms {
		in.Symptoms[i].Series = of(s.Series)
	}
	for i := range in.Causes {
		c := &in.Causes[i]
		c.VM, c.Series, c.Evidence = rename(c.VM), of(c.Series), slices.Clone(c.Evidence)
		for j, e := range c.Evidence {
			c.Evidence[j].Series = of(e.Series)
		}
	}
	return in
}
