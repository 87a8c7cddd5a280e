package store

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"

	"qosd/series"
)

// Rename says that the history known as From is known as To from now on.
type Rename struct{ From, To string }

// identity is one VM, whatever it is called.
type identity struct {
	id   uint64
	uuid string // empty until a hypervisor has named it, as after an import
	name string
	seen uint32 // the number of the latest interval that mentions it; not stored
}

func byLastSeen(a, b identity) int {
	return cmp.Or(cmp.Compare(a.seen, b.seen), cmp.Compare(a.id, b.id))
}

// vmNames gives the present name of each VM.
type vmNames map[uint64]string

func (n vmNames) series(c column) series.Name { return series.Name(n[c.vm] + c.rest) }

func columnOf(vm uint64, name series.Name) column { return column{vm, string(name[len(name.VM()):])} }

// directory numbers the intervals and knows which VM has which name. It is
// rebuilt from the blocks' heads, so it has no record of its own to lose.
type directory struct {
	mu       sync.Mutex // never held across I/O
	origin   string
	interval uint32 // the latest number given out
	lastID   uint64
	byID     map[uint64]*identity
	byName   map[string]*identity
	byUUID   map[string]*identity
}

// reset replaces what the directory knows by what the entries say.
func (d *directory) reset(entries []entry) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.interval = 0
	d.byID, d.byName, d.byUUID = map[uint64]*identity{}, map[string]*identity{}, map[string]*identity{}
	for _, e := range entries {
		d.origin, d.interval = e.origin, e.last
		for _, stored := range e.vms {
			vm := d.byID[stored.id]
			if vm == nil {
				vm = d.add(stored.id)
			}
			vm.seen = e.last
			d.assign(vm, stored.uuid, stored.name)
		}
	}
}

// identify gives a batch the next interval numbers and its VMs their numbers,
// and follows the changes of name that they show.
func (d *directory) identify(in *batch) (number uint32, h head, renames []Rename) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.interval += uint32(len(in.times))
	h = head{origin: d.origin, times: in.times}
	var mentioned []*identity
	mention := func(vm *identity) {
		if vm.seen != d.interval {
			vm.seen, mentioned = d.interval, append(mentioned, vm)
		}
	}
	for _, described := range in.vms {
		if described.UUID != "" {
			vm := d.find(described)
			renames = append(renames, d.assign(vm, described.UUID, described.Name)...)
			mention(vm)
		}
	}
	for i := range in.series {
		s := &in.series[i]
		vm := d.byName[s.name.VM()]
		if vm == nil {
			vm = d.add(d.lastID + 1)
			d.assign(vm, "", s.name.VM())
		}
		mention(vm)
		s.column = columnOf(vm.id, s.name)
	}
	for _, vm := range mentioned {
		h.vms = append(h.vms, *vm)
	}
	slices.SortFunc(h.vms, byLastSeen)
	return d.interval, h, renames
}

// known returns the VMs by name as they are now, but for some that are given as they were.
func (d *directory) known(earlier []identity) map[string]identity {
	d.mu.Lock()
	defer d.mu.Unlock()
	vms := make(map[string]identity, len(d.byName))
	for name, vm := range d.byName {
		vms[name] = *vm
	}
	for _, vm := range earlier {
		vms[vm.name] = vm
	}
	return vms
}

// find returns the VM with a UUID. One not seen before takes over history under
// its name only if that history belongs to no other UUID.
func (d *directory) find(described series.VM) *identity {
	if vm := d.byUUID[described.UUID]; vm != nil {
		return vm
	}
	if vm := d.byName[described.Name]; vm != nil && vm.uuid == "" {
		return vm
	}
	return d.add(d.lastID + 1)
}

func (d *directory) add(id uint64) *identity {
	d.byID[id], d.lastID = &identity{id: id}, max(d.lastID, id)
	return d.byID[id]
}

// assign gives a VM a name. Another VM that has it is renamed "name~id".
func (d *directory) assign(vm *identity, uuid, name string) (renames []Rename) {
	if uuid != "" {
		vm.uuid, d.byUUID[uuid] = uuid, vm
	}
	holder := d.byName[name]
	if holder == vm {
		return nil
	}
	if holder != nil {
		freeName := fmt.Sprintf("%s~%d", name, holder.id)
		for d.byName[freeName] != nil {
			freeName += "~"
		}
		renames = d.assign(holder, "", freeName)
	}
	if d.byName[vm.name] == vm {
		delete(d.byName, vm.name)
		renames = append(renames, Rename{vm.name, name})
	}
	vm.name, d.byName[name] = name, vm
	return renames
}

// forget drops the VMs that no interval from the given one on mentions.
func (d *directory) forget(before uint32) {
	d.mu.Lock()
	defer d.mu.Unlock()
	gone := func(_ string, vm *identity) bool { return vm.seen < before }
	maps.DeleteFunc(d.byName, gone)
	maps.DeleteFunc(d.byUUID, gone)
	maps.DeleteFunc(d.byID, func(_ uint64, vm *identity) bool { return gone("", vm) })
}

func (d *directory) names() vmNames {
	d.mu.Lock()
	defer d.mu.Unlock()
	names := make(vmNames, len(d.byID))
	for id, vm := range d.byID {
		names[id] = vm.name
	}
	return names
}
