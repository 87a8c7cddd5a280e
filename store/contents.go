package store

import (
	"cmp"
	"slices"
	"time"
)

// contents lists the records that one transaction left. Once published it is
// never changed, and neither are the elements of its slices.
type contents struct {
	transaction int
	fileBytes   int64
	format1     bool // no later version has written to the file

	state     entry
	blocks    []entry // of measurements
	answers   []entry
	incidents []entry // in the order of saving
}

// contents reads the list from the file.
func (r *records) contents() (*contents, error) {
	tx := r.bucket.Tx()
	c := &contents{
		transaction: tx.ID(), fileBytes: tx.Size(), format1: tx.Bucket(formatBucket(Format)) == nil,
		blocks: r.list(historyKind), answers: r.list(answersKind), incidents: r.list(incidentKind),
	}
	if states := r.list(stateKind); len(states) > 0 {
		c.state = states[0] // a later one is still being written, or never was finished
	}
	var reader blockReader
	for _, entries := range [][]entry{c.blocks, c.answers} {
		for i, e := range entries {
			if entries[i].head = r.open(&reader, e).head; reader.err != nil {
				return nil, reader.err
			}
			entries[i].shareVMs(last(entries[:i]).head)
		}
	}
	for i, e := range c.incidents {
		record := r.sections(e)
		if c.incidents[i] = record.incidentHead(e); record.err != nil {
			return nil, record.err
		}
	}
	return c, nil
}

// all returns every record in the order of the keys.
func (c *contents) all() []entry {
	entries := slices.Concat([]entry{c.state}, c.answers, c.blocks, c.incidents)
	return slices.DeleteFunc(entries, func(e entry) bool { return e.chunks == 0 })
}

// names returns the name that each VM has at the end of the history.
func (c *contents) names() vmNames {
	var vms directory
	vms.reset(c.blocks)
	return vms.names()
}

// Stats describe a store as of its latest commit.
type Stats struct {
	Intervals      int
	Oldest, Newest time.Time // of the first and the last interval recorded; zero if there is none
	Answered       time.Time // of the last interval whose answers were recorded
	FileBytes      int64
}

// Stats never waits.
func (s *Store) Stats() Stats {
	c := s.contents.Load()
	stats := Stats{Intervals: rows(c.blocks), Newest: newest(c.blocks), Answered: newest(c.answers), FileBytes: c.fileBytes}
	if len(c.blocks) > 0 {
		stats.Oldest = time.UnixMilli(c.blocks[0].times[0])
	}
	return stats
}

// last returns the last of some entries, or a zero one.
func last(entries []entry) entry {
	if len(entries) == 0 {
		return entry{}
	}
	return entries[len(entries)-1]
}

func newest(blocks []entry) time.Time {
	times := last(blocks).times
	if len(times) == 0 {
		return time.Time{}
	}
	return time.UnixMilli(times[len(times)-1])
}

func rows(blocks []entry) (n int) {
	for _, e := range blocks {
		n += len(e.times)
	}
	return n
}

func size(entries []entry) (n int64) {
	for _, e := range entries {
		n += e.size()
	}
	return n
}

func byKey(a, b key) int { return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.first, b.first)) }
