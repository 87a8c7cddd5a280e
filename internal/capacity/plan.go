package capacity

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"qosd/queueing"
	"qosd/series"
)

const (
	planAge = 20 // intervals between the renewals of a plan
	// goneAfter is the seconds without a measurement after which a VM gets no more advice.
	goneAfter = 3600
)

// plan is the advice for one VM that changes slowly. Each part is worked out
// when it is first read, from the VM as it was when the plan was made.
type plan struct {
	basis     *guest
	size      func() Recommendation
	peak      func() []PeakHeadroom // for each of the model's services
	shortages func() []Shortage
}

func newPlan(g guest) *plan {
	p := &plan{basis: &g}
	ahead := sync.OnceValue(func() *outlook { return newOutlook(g.record) })
	limits := sync.OnceValue(func() []peakLimit { return g.peakLimits(ahead()) })
	p.size = sync.OnceValue(func() Recommendation { return g.recommend(SizeQuestion{}, ahead()) })
	p.peak = sync.OnceValue(func() (all []PeakHeadroom) {
		for _, l := range limits() {
			all = append(all, l.PeakHeadroom)
		}
		return all
	})
	p.shortages = sync.OnceValue(func() []Shortage {
		return append(ahead().shortages(g.Name), g.objectiveShortage(ahead(), limits())...)
	})
	return p
}

// holdsFor reports whether nothing has changed that the plan should follow at once.
func (p *plan) holdsFor(g *guest) bool {
	was := p.basis
	return was.record.Size == g.record.Size && slices.Equal(was.Objectives, g.Objectives) && slices.Equal(was.services, g.services) &&
		(was.model == nil) == (g.model == nil) && was.dependedOn == g.dependedOn
}

// Advise joins the models of the latest interval, which may be nil, to the
// history. Call it once an interval, after Add. The descriptions in vms may be partial or absent.
func (h *History) Advise(models *Host, vms []series.VM, declared series.Declared) *Host {
	out := &Host{}
	if models != nil {
		out.guests = slices.Clone(models.guests)
	}
	for name, r := range h.recorders {
		if models.guest(name) == nil && r.Last > 0 && float64(h.last-r.Last) <= max(goneAfter, 3*h.interval) {
			out.guests = append(out.guests, guest{VM: describe(vms, name)})
		}
	}
	slices.SortFunc(out.guests, func(a, b guest) int { return cmp.Compare(a.Name, b.Name) })
	dependedOn := dependencies(out.guests)
	plans := make(map[string]*plan, len(out.guests))
	h.advised++
	for i := range out.guests {
		g := &out.guests[i]
		r := h.recorders[g.Name]
		if r == nil || r.Last == 0 {
			continue
		}
		g.record, g.declared, g.dependedOn, g.plan = r.freeze(), declared, dependedOn[g.Name], nil
		g.interval, g.from = h.interval, max(r.First, h.last-int64(h.keep))
		p := h.plans[g.Name]
		if p == nil || (h.advised+i)%planAge == 0 || !p.holdsFor(g) {
			p = newPlan(*g)
		}
		g.plan, plans[g.Name] = p, p
	}
	h.plans = plans
	return out
}

// describe returns a VM's description, or only its name.
func describe(vms []series.VM, name string) series.VM {
	if i := slices.IndexFunc(vms, func(vm series.VM) bool { return vm.Name == name }); i >= 0 {
		return vms[i]
	}
	return series.VM{Name: name}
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

// Assess answers for a whole recording at once, as of its last interval.
func Assess(b series.Block, interval time.Duration, vms []series.VM, declared series.Declared) *Host {
	history := NewHistory(interval, 0)
	history.AddBlock(b)
	w := series.NewWindow(queueing.MinRows + 2*fitRows)
	w.AppendBlock(thin(b))
	return history.Advise(NewAdvisor().update(w, vms, len(w.Names())), vms, declared)
}

// fitRows bounds the intervals that the models of a recording are fitted to.
const fitRows = 2880

// thin keeps the last fitRows intervals, and at most as many of the others, in short runs.
func thin(b series.Block) series.Block {
	const run = 12
	older := b.Len() - fitRows
	if older <= fitRows {
		return b
	}
	var rows []int
	for i := range fitRows {
		rows = append(rows, i/run*older/(fitRows/run)+i%run)
	}
	out := series.Block{Times: append(pick(b.Times, rows), b.Times[older:]...), Columns: maps.Clone(b.Columns)}
	for name, values := range b.Columns {
		out.Columns[name] = append(pick(values, rows), values[older:]...)
	}
	return out
}

func pick[T any](values []T, rows []int) []T {
	picked := make([]T, len(rows), 2*len(rows))
	for i, row := range rows {
		picked[i] = values[row]
	}
	return picked
}

// Sizes returns what Recommend would for every VM, at most planAge intervals old, and costs far less.
func (h *Host) Sizes() []Recommendation {
	all := []Recommendation{}
	for g := range h.sized {
		all = append(all, g.plan.size())
	}
	return all
}

// Shortages returns what growth will exhaust in the VMs and the host, soonest first.
func (h *Host) Shortages() []Shortage {
	all := []Shortage{}
	for i := 0; h != nil && i < len(h.guests); i++ {
		if g := &h.guests[i]; g.plan != nil && !g.Remote {
			all = append(all, g.plan.shortages()...)
		}
	}
	slices.SortStableFunc(all, func(a, b Shortage) int { return a.Date.Compare(b.Date) })
	return all
}

// sized yields the VMs that are this host's to size.
func (h *Host) sized(yield func(*guest) bool) {
	for i := 0; h != nil && i < len(h.guests); i++ {
		if g := &h.guests[i]; g.plan != nil && !g.Remote && g.Name != series.Host && !yield(g) {
			return
		}
	}
}
