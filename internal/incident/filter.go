package incident

import (
	"slices"
	"time"
)

// Filter picks incidents. A field that is zero sets no condition.
type Filter struct {
	From, To time.Time
	ID       string
	VM       string // that suffered, or is among the causes
	Service  string // that is affected
	Latest   int    // how many of the last to keep
}

// MayPick reports whether an incident with this ID and these VMs is worth decoding.
func (f Filter) MayPick(id string, vms []string) bool {
	names := func(vm string) bool { return vm == "" || slices.Contains(vms, vm) }
	return (f.ID == "" || id == f.ID) && names(f.VM) && names(vmOf(f.Service))
}

// Picks reports whether an incident meets every condition but Latest.
func (f Filter) Picks(in Incident) bool {
	return in.Overlaps(f.From, f.To) && (f.ID == "" || in.ID == f.ID) &&
		(f.Service == "" || in.Affects(f.Service)) && (f.VM == "" || slices.Contains(in.VMs(), f.VM))
}

// Apply removes what is not picked from a list that is in order of start.
func (f Filter) Apply(list []Incident) []Incident {
	list = slices.DeleteFunc(list, func(in Incident) bool { return !f.Picks(in) })
	if f.Latest > 0 {
		list = list[max(0, len(list)-f.Latest):]
	}
	return list
}
