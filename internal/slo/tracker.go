package slo

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"qosd/series"
)

// Options configure a Tracker.
type Options struct {
	Interval time.Duration // between samples
	Declared series.Declared
	// Describe gives a VM's objectives while history is loaded, which carries none. It may be nil.
	Describe func(vm string) series.VM
}

// Tracker counts requests against objectives. It is not safe for concurrent use.
type Tracker struct {
	options    Options
	accounts   map[key]*account
	objectives map[string][]series.Objective // by VM
	confirmed  map[string]bool               // VMs whose objectives came with a sample
	opened     map[string]bool               // services that have an account for each objective
}

// New returns a tracker that has counted nothing.
func New(o Options) *Tracker {
	return &Tracker{
		options: o, accounts: map[key]*account{},
		objectives: map[string][]series.Objective{}, confirmed: map[string]bool{}, opened: map[string]bool{},
	}
}

// Load counts past history, oldest first. An interval that has been counted is not counted again.
func (t *Tracker) Load(b series.Block) {
	if b.Len() == 0 {
		return
	}
	for name := range b.Columns {
		if _, known := t.objectives[name.VM()]; !known && t.options.Describe != nil {
			t.objectives[name.VM()] = t.options.Describe(name.VM()).Objectives
		}
		t.open(name)
	}
	length := t.intervalOf(b)
	for _, a := range t.accounts {
		a.load(b, length)
	}
}

func (t *Tracker) interval() int64 { return max(1, seconds(t.options.Interval)) }

// intervalOf returns the usual seconds between a block's rows. Imported history may be coarser than the samples.
func (t *Tracker) intervalOf(b series.Block) int64 {
	steps := make([]int64, b.Len()-1)
	for i := range steps {
		steps[i] = b.Times[i+1].Unix() - b.Times[i].Unix()
	}
	if len(steps) < 3 {
		return t.interval()
	}
	slices.Sort(steps)
	return max(1, steps[(len(steps)-1)/2])
}

// Step counts a sample against the objectives of its VMs. It returns, sorted by
// name, the budgets of the VMs on this host that have a request in their window.
func (t *Tracker) Step(s series.Sample) []Budget {
	here, changed := make(map[string]bool, len(s.VMs)), map[string]series.VM{}
	for _, vm := range s.VMs {
		here[vm.Name] = !vm.Remote
		if !vm.Remote && (!t.confirmed[vm.Name] || !slices.Equal(t.objectives[vm.Name], vm.Objectives)) {
			changed[vm.Name] = vm
		}
	}
	if len(changed) > 0 {
		t.setObjectives(changed)
	}
	maps.DeleteFunc(t.confirmed, func(vm string, _ bool) bool { return !here[vm] })
	maps.DeleteFunc(t.objectives, func(vm string, _ []series.Objective) bool { return !here[vm] })
	for name := range s.Values {
		t.open(name)
	}
	now := s.Time.Unix()
	budgets := make([]Budget, 0, len(t.accounts))
	for k, a := range t.accounts {
		measured := a.step(s, t.interval())
		if b, counted := a.budget(now); counted && here[k.Name.VM()] {
			budgets = append(budgets, b)
		} else if !counted && !measured {
			delete(t.accounts, k)
			delete(t.opened, k.Name.Owner())
		}
	}
	slices.SortFunc(budgets, func(a, b Budget) int { return cmp.Compare(a.Name, b.Name) })
	return budgets
}

// open gives a service its accounts when it first shows a rate of requests.
func (t *Tracker) open(name series.Name) {
	if metric := name.Metric(); metric != series.Throughput && metric != series.Workload || t.opened[name.Owner()] {
		return
	}
	vm := series.VM{Objectives: t.objectives[name.VM()]}
	for _, candidate := range vm.Objectives {
		if o, ok := vm.ObjectiveFor(name.Service(), candidate.Metric); ok {
			t.opened[name.Owner()] = true
			fresh := newObjective(name.WithMetric(o.Metric), o, t.options.Declared)
			if k := fresh.key(); t.accounts[k] == nil {
				t.accounts[k] = newAccount(fresh)
			}
		}
	}
}

// setObjectives takes in the objectives of some VMs, by name, and drops the accounts that were counted against others.
func (t *Tracker) setObjectives(vms map[string]series.VM) {
	for name, vm := range vms {
		t.objectives[name], t.confirmed[name] = vm.Objectives, true
	}
	clear(t.opened)
	for k, a := range t.accounts {
		vm, changed := vms[k.Name.VM()]
		if !changed {
			continue
		}
		o, ok := vm.ObjectiveFor(k.Name.Service(), k.Name.Metric())
		if a.objective = newObjective(k.Name, o, t.options.Declared); !ok || a.key() != k {
			delete(t.accounts, k)
		}
	}
}

// RenameVM carries a VM's budgets over to its new name.
func (t *Tracker) RenameVM(from, to string) {
	for _, k := range slices.Collect(maps.Keys(t.accounts)) {
		if a := t.accounts[k]; k.Name.VM() == from {
			delete(t.accounts, k)
			a.objective = newObjective(k.Name.WithVM(to), a.Objective, t.options.Declared)
			t.accounts[a.key()] = a
		}
	}
	clear(t.opened)
	delete(t.confirmed, to)
}
