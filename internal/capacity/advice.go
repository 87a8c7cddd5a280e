package capacity

import (
	"cmp"
	"slices"
	"sync"

	"qosd/queueing"
	"qosd/series"
)

const (
	adviceAge = 20 // intervals
	// goneAfter is the seconds without a measurement after which a VM gets no more advice.
	goneAfter = 3600
)

// advice is the size, peak headroom and shortages of one VM, which change slowly and so are kept for adviceAge
// intervals. Each is worked out when it is first read, from the VM as it was when the advice was made.
type advice struct {
	basis     *guest
	size      func() Recommendation
	peaks     func() []peakLimit // for each service of the basis's model
	shortages func() []Shortage
}

func newAdvice(g guest) *advice {
	p := &advice{basis: &g}
	ahead := sync.OnceValue(func() *trends { return newTrends(g.record) })
	p.peaks = sync.OnceValue(func() []peakLimit { return g.peakLimits(ahead()) })
	p.size = sync.OnceValue(func() Recommendation { return g.recommend(SizeQuestion{}, ahead()) })
	p.shortages = sync.OnceValue(func() []Shortage {
		return append(ahead().shortages(g.Name), g.objectiveShortage(ahead(), p.peaks())...)
	})
	return p
}

// validFor reports whether the VM's size, objectives and services are still those that the advice was made for.
func (p *advice) validFor(g *guest) bool {
	was := p.basis
	return was.record.Size == g.record.Size && slices.Equal(was.Objectives, g.Objectives) && was.dependedOn == g.dependedOn &&
		slices.Equal(was.services, g.services) && sameServices(was.model, g.model)
}

// sameServices reports whether two models, which may be nil, cover the same services.
// A model takes in a new service only at its next calibration.
func sameServices(a, b *model) bool {
	if a == nil || b == nil {
		return a == b
	}
	return slices.EqualFunc(a.Services, b.Services, func(x, y queueing.Service) bool { return x.Name == y.Name })
}

// Advise joins the models of the latest interval, which may be nil, to the
// history. Call it once an interval, after Add. The descriptions in vms may be partial or absent.
func (h *History) Advise(models *Host, vms []series.VM, declared series.Declared) *Host {
	out := &Host{}
	if models != nil {
		out.guests = slices.Clone(models.guests)
	}
	describe := describer(vms)
	for name, r := range h.recorders {
		if models.guest(name) == nil && r.Last > 0 && float64(h.last-r.Last) <= max(goneAfter, 3*h.interval) {
			out.guests = append(out.guests, guest{VM: describe(name)})
		}
	}
	slices.SortFunc(out.guests, func(a, b guest) int { return cmp.Compare(a.Name, b.Name) })
	dependedOn := dependencies(out.guests)
	plans := make(map[string]*advice, len(out.guests))
	h.advised++
	for i := range out.guests {
		g := &out.guests[i]
		r := h.recorders[g.Name]
		if r == nil || r.Last == 0 {
			continue
		}
		g.record, g.declared, g.dependedOn, g.advice = r.freeze(), declared, dependedOn[g.Name], nil
		g.interval, g.from = h.interval, max(r.First, h.last-int64(h.keep))
		p := h.advice[g.Name]
		if p == nil || (h.advised+i)%adviceAge == 0 || !p.validFor(g) {
			p = newAdvice(*g)
		}
		g.advice, plans[g.Name] = p, p
	}
	h.advice = plans
	return out
}

// describer returns a function that gives a VM's description, or only its name.
func describer(vms []series.VM) func(name string) series.VM {
	index := make(map[string]int, len(vms))
	for i, vm := range vms {
		index[vm.Name] = i
	}
	return func(name string) series.VM {
		if i, ok := index[name]; ok {
			return vms[i]
		}
		return series.VM{Name: name}
	}
}

// dependencies returns the VMs that others are declared or seen to depend on.
func dependencies(guests []guest) map[string]bool {
	names := map[string]bool{}
	for _, g := range guests {
		for _, name := range g.DependsOn {
			names[name] = true
		}
		if g.model != nil {
			for _, d := range g.model.Dependencies {
				names[d.Name.VM()] = names[d.Name.VM()] || d.IsCPU()
			}
		}
	}
	return names
}

// Sizes returns what Recommend would for every VM, at most adviceAge intervals old, and costs far less.
func (h *Host) Sizes() []Recommendation {
	all := []Recommendation{}
	for g := range h.sized {
		all = append(all, g.advice.size())
	}
	return all
}

// Shortages returns what growth will exhaust in the VMs and the host, soonest first.
func (h *Host) Shortages() []Shortage {
	all := []Shortage{}
	for i := 0; h != nil && i < len(h.guests); i++ {
		if g := &h.guests[i]; g.advice != nil && !g.Remote {
			all = append(all, g.advice.shortages()...)
		}
	}
	slices.SortStableFunc(all, func(a, b Shortage) int { return a.Date.Compare(b.Date) })
	return all
}

// sized yields the VMs that are this host's to size.
func (h *Host) sized(yield func(*guest) bool) {
	for i := 0; h != nil && i < len(h.guests); i++ {
		if g := &h.guests[i]; g.advice != nil && !g.Remote && g.Name != series.Host && !yield(g) {
			return
		}
	}
}
