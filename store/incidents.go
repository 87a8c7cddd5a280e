package store

import (
	"cmp"
	"context"
	"encoding/binary"
	"math"
	"slices"
	"time"
)

// Incident is an encoded incident, with what the store must know to find it and to follow its VMs.
type Incident struct {
	ID          string
	Start, Last time.Time // its first interval, and its latest so far
	Open        bool
	VMs         []string // that Data names
	Data        []byte
}

type encodedIncident struct {
	entry
	data []byte
}

// An incident's record has three sections: its times and VMs as a block's head, whether it is open and its ID, and its data.
func (c codec) encodeIncident(in Incident, vms map[string]identity) encodedIncident {
	e := entry{head: head{times: []int64{in.Start.UnixMilli(), in.Last.UnixMilli()}}, id: in.ID, open: in.Open}
	for _, name := range in.VMs {
		if vm, ok := vms[name]; ok {
			e.vms = append(e.vms, identity{id: vm.id, uuid: vm.uuid, name: name})
		}
	}
	var open uint64
	if in.Open {
		open = 1
	}
	return encodedIncident{e, c.pack(nil, e.encode(), appendString(binary.AppendUvarint(nil, open), in.ID), in.Data)}
}

// incidentHead completes an entry from the first two sections.
func (s *sections) incidentHead(e entry) entry {
	e.head = s.head()
	in := scanner{data: string(s.next(nil))}
	if e.open, e.id = in.number() != 0, in.field(); in.err != nil || len(e.times) != 2 {
		s.fail(errShort)
	}
	return e
}

func (s *sections) incident() Incident {
	e := s.incidentHead(entry{})
	if s.err != nil {
		return Incident{}
	}
	in := Incident{ID: e.id, Start: time.UnixMilli(e.times[0]), Last: time.UnixMilli(e.times[1]), Open: e.open, Data: s.next(nil)}
	for _, vm := range e.vms {
		in.VMs = append(in.VMs, vm.name)
	}
	return in
}

// putIncidents saves incidents in the place of their earlier versions, and returns the new list.
func (r *records) putIncidents(stored []entry, incidents []encodedIncident) ([]entry, error) {
	if len(incidents) > 0 {
		stored = slices.Clone(stored)
	}
	for _, in := range incidents {
		added, err := r.put(keyAfter(incidentKind, last(stored).last, 1), in.data)
		if i := slices.IndexFunc(stored, func(e entry) bool { return e.id == in.id }); err == nil && i >= 0 {
			err = r.delete(stored[i])
			stored = slices.Delete(stored, i, i+1)
		}
		if err != nil {
			return nil, err
		}
		in.key, in.chunks = added.key, added.chunks
		stored = append(stored, in.entry)
	}
	return stored, nil
}

// Listed is a stored incident whose data has not been read.
type Listed struct {
	ID      string
	VMs     []string          // by their present names
	Renamed map[string]string // to those, from the names in the data that differ
	Read    func() ([]byte, error)
}

// Incidents passes use those that overlap a span, in order of their starts. A
// zero time is an open end. They can be read until use returns.
func (s *Store) Incidents(ctx context.Context, from, to time.Time, use func([]Listed) error) error {
	wanted := spanOf(from, to)
	return s.view(func(r *records, c *contents) error {
		var found []entry
		for _, e := range c.incidents {
			lasted := e.span()
			if e.open {
				lasted.to = math.MaxInt64
			}
			if wanted.overlaps(lasted) {
				found = append(found, e)
			}
		}
		slices.SortFunc(found, func(a, b entry) int { return cmp.Or(cmp.Compare(a.times[0], b.times[0]), cmp.Compare(a.id, b.id)) })
		names, list := c.names(), make([]Listed, len(found))
		for i, e := range found {
			list[i] = Listed{ID: e.id, Renamed: names.changes(e.vms), Read: func() ([]byte, error) {
				record := r.sections(e)
				in := record.incident()
				return in.Data, cmp.Or(record.err, ctx.Err())
			}}
			for _, vm := range e.vms {
				list[i].VMs = append(list[i].VMs, cmp.Or(names[vm.id], vm.name))
			}
		}
		return use(list)
	})
}

// changes maps the names that some VMs had to those that they have, where the two differ.
func (n vmNames) changes(vms []identity) map[string]string {
	changed := map[string]string{}
	for _, vm := range vms {
		if name, ok := n[vm.id]; ok && name != vm.name {
			changed[vm.name] = name
		}
	}
	return changed
}
