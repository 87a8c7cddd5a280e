// Package capacity answers operators' questions from the queueing model: what-if,
// headroom and sizing. It reads no clock and does no I/O.
package capacity

import (
	"cmp"
	"slices"

	"qosd/queueing"
	"qosd/series"
)

const (
	// The intervals between the calibrations of a VM with a long history: while its model does not match it, and otherwise.
	staleAfterChange, staleAfter = 40, 240

	// One Update calibrates at most maxFirst VMs for the first time, and recalibrates at most one VM in refreshShare.
	maxFirst     = 32
	refreshShare = 10
)

// Advisor keeps a calibrated model of each VM. It is not safe for concurrent use.
type Advisor struct {
	window  *series.Window
	version int
	entries []*entry // sorted by name
}

// entry is a VM that has services.
type entry struct {
	name              string
	services          []string
	dependsOn         []string
	stale             bool // it has not been calibrated with these dependencies
	mismatched        bool // since the last calibration, the VM was outside what its model has seen or explains
	servicesChangedAt int  // the window's total when the services last changed
	calibratedAt      int  // the same at the last attempt to calibrate
	model             *model
	observer          *observer
}

// NewAdvisor returns an advisor that has seen nothing.
func NewAdvisor() *Advisor { return &Advisor{} }

// Update recalibrates the models that are most overdue, and returns the host as
// of the window's last row. The descriptions in vms may be partial or absent.
func (a *Advisor) Update(w *series.Window, vms []series.VM) *Host {
	return a.update(w, vms, maxFirst)
}

func (a *Advisor) update(w *series.Window, vms []series.VM, first int) *Host {
	if a.window != w || a.version != w.Version() {
		a.discover(w)
	}
	h := &Host{guests: make([]guest, len(a.entries))}
	var due []*entry
	describe := describer(vms)
	for i, e := range a.entries {
		g := &h.guests[i]
		g.VM = describe(e.name)
		if !slices.Equal(g.DependsOn, e.dependsOn) {
			e.dependsOn, e.stale = g.DependsOn, true
		}
		if e.overdue(w) >= 0 {
			due = append(due, e)
		}
	}
	calibrate(due, w, vms, first, 1+len(a.entries)/refreshShare)
	for i, e := range a.entries {
		g := &h.guests[i]
		g.services, g.model = e.services, e.model
		if e.model != nil {
			g.recent = e.observer.read(w)
			e.mismatched = e.mismatched || (w.Total()+i)%recentRows == 0 && g.viewOf(g.recent).needsCalibration()
		}
	}
	return h
}

// discover follows the VMs and services as they come and go.
func (a *Advisor) discover(w *series.Window) {
	known := map[string]*entry{}
	if a.window == w {
		for _, e := range a.entries {
			known[e.name] = e
		}
	}
	a.window, a.version, a.entries = w, w.Version(), nil
	for _, name := range queueing.VMNames(w) {
		services := queueing.Services(w, name)
		if len(services) == 0 {
			continue
		}
		e := cmp.Or(known[name], &entry{name: name, services: services, stale: true})
		if !slices.Equal(services, e.services) {
			e.services, e.servicesChangedAt = services, w.Total()
		}
		if e.model != nil {
			e.observer = newObserver(e.model, w)
		}
		a.entries = append(a.entries, e)
	}
}

// overdue returns by how many intervals a calibration is late; negative if it is not due.
// A young model is renewed whenever the history that matters has grown by a quarter.
func (e *entry) overdue(w *series.Window) int {
	age := w.Total() - e.calibratedAt
	if e.stale {
		return age
	}
	if e.model != nil {
		rows := min(e.model.Fit.Rows, e.calibratedAt-e.servicesChangedAt)
		due := min(max(rows/4, 1), staleAfterChange)
		if !e.mismatched {
			due = min(max(due, rows/8), staleAfter)
		}
		return age - due
	}
	for _, service := range e.services {
		if queueing.WorkloadColumn(w, e.name, service).At(w.Len()-1) > 0 {
			return age - 1
		}
	}
	return age - staleAfterChange // an idle VM gives no new data
}

func calibrate(due []*entry, w *series.Window, vms []series.VM, first, refreshes int) {
	slices.SortStableFunc(due, func(a, b *entry) int { return b.overdue(w) - a.overdue(w) })
	for _, e := range due {
		budget := &refreshes
		if e.model == nil {
			budget = &first
		}
		if *budget == 0 {
			continue
		}
		*budget--
		e.calibratedAt, e.stale, e.mismatched = w.Total(), false, false
		if vm := queueing.Calibrate(w, e.name, vms); vm != nil {
			e.model = newModel(vm, w)
			e.observer = newObserver(e.model, w)
		}
	}
}
