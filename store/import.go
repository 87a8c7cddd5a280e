package store

import (
	"fmt"
	"iter"
	"math"
	"slices"
	"time"

	"qosd/series"
)

// Imported counts what an Import did.
type Imported struct {
	Intervals int // that the store did not have
	Values    int // added, to new intervals or to stored ones
	Kept      int // values left out because the store has its own
}

// Import merges samples, which must be in order of time, into the history. A
// sample that is no further than within from a stored interval only adds the series that the
// interval lacks. Nothing stored is changed or dropped, and after an error
// nothing is added. No other call may be in progress, nor an Interval prepared.
func (s *Store) Import(samples iter.Seq2[series.Sample, error], within time.Duration) (Imported, error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	next, stop := iter.Pull2(samples)
	defer stop()
	m := merger{store: s, next: next, within: max(1, within.Milliseconds())}
	if err := s.rewrite(m.run); err != nil {
		return Imported{}, err
	}
	s.vms.reset(s.contents.Load().blocks)
	return m.counts, nil
}

// merger writes the stored blocks and the imported samples to a new file.
type merger struct {
	store  *Store
	within int64
	counts Imported

	next    func() (series.Sample, error, bool)
	pending series.Sample
	at      int64 // the pending sample's time, or noMore

	put     putFunc
	batch   batch
	written key // of the last block
}

const noMore = math.MaxInt64

func (m *merger) run(put putFunc) error {
	m.put, m.at = put, math.MinInt64
	if err := m.advance(); err != nil {
		return err
	}
	err := m.store.view(func(r *records, c *contents) error {
		others := slices.DeleteFunc(c.all(), func(e entry) bool { return e.kind == historyKind })
		if err := r.copyAll(c, others, put); err != nil {
			return err
		}
		names := m.store.vms.names()
		for _, e := range c.blocks {
			if err := m.mergeBlock(r, c, e, names); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	if err := m.addThrough(noMore - 1); err != nil {
		return err
	}
	return m.flush()
}

func (m *merger) advance() error {
	sample, err, ok := m.next()
	switch {
	case !ok:
		m.at = noMore
	case err != nil:
		return err
	case sample.Time.UnixMilli() < m.at:
		return fmt.Errorf("the sample of %s comes after a later one", sample.Time.UTC().Format(time.RFC3339))
	default:
		m.pending, m.at = sample, sample.Time.UnixMilli()
	}
	return nil
}

// mergeBlock copies a block as it is unless imported samples fall within it.
func (m *merger) mergeBlock(r *records, c *contents, e entry, names vmNames) error {
	if err := m.addThrough(e.times[0] - m.within); err != nil {
		return err
	}
	if m.at < slices.Max(e.times)+m.within {
		return r.values(partsOf([]entry{e}, always), names, m.mergeSamples)
	}
	if err := m.flush(); err != nil {
		return err
	}
	return r.copy(c, e, m.nextKey(len(e.times)), m.put)
}

func (m *merger) mergeSamples(stored series.Block) error {
	for sample := range stored.Samples() {
		if err := m.mergeSample(sample); err != nil {
			return err
		}
	}
	return nil
}

func (m *merger) mergeSample(stored series.Sample) error {
	at := stored.Time.UnixMilli()
	if err := m.addThrough(at - m.within - 1); err != nil {
		return err
	}
	if m.at < at+m.within {
		for name, v := range m.pending.Values {
			if _, has := stored.Values[name]; has {
				m.counts.Kept++
			} else {
				stored.Values[name] = v
				m.counts.Values++
			}
		}
		if err := m.advance(); err != nil {
			return err
		}
	}
	return m.add(stored)
}

// addThrough adds the imported samples up to a time as intervals of their own.
func (m *merger) addThrough(end int64) error {
	for m.at <= end {
		m.counts.Intervals++
		m.counts.Values += len(m.pending.Values)
		if err := m.add(m.pending); err != nil {
			return err
		}
		if err := m.advance(); err != nil {
			return err
		}
	}
	return nil
}

func (m *merger) add(s series.Sample) error {
	if m.batch.add(s); len(m.batch.times) < fullBlock {
		return nil
	}
	return m.flush()
}

func (m *merger) flush() error {
	if len(m.batch.times) == 0 {
		return nil
	}
	b := m.store.seal(&m.batch).block
	m.batch = batch{}
	return m.put(m.nextKey(len(b.times)), b.data)
}

func (m *merger) nextKey(rows int) key {
	m.written = keyAfter(historyKind, m.written.last, rows)
	return m.written
}
