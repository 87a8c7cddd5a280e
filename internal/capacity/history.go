package capacity

import (
	"encoding/gob"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"time"

	"qosd/series"
)

const (
	historyFormat = 3
	maxRecords    = 2048 // VMs
)

// History is a bounded summary of everything that was measured on a host: for
// each VM its regimes, and the peaks of each day. It does not depend on
// objectives, which may change. It is not safe for concurrent use.
type History struct {
	interval, keep float64 // seconds
	last           int64   // the end of the latest interval, in Unix seconds
	recorders      map[string]*recorder
	slots          map[series.Name]slot
	advice         map[string]*advice
	advised        int // calls of Advise
}

// slot is where the values of a series go. The zero slot discards them.
type slot struct {
	*recorder
	column int
}

// NewHistory returns an empty history of intervals of the given length. Sizing
// forgets what is older than keep, or nothing if that is zero.
func NewHistory(interval, keep time.Duration) *History {
	h := &History{interval: interval.Seconds(), keep: keep.Seconds(), recorders: map[string]*recorder{}, slots: map[series.Name]slot{}}
	if keep <= 0 {
		h.keep = maxDays * daySeconds
	}
	return h
}

// Last returns the end of the latest interval, or the zero time. Add and AddBlock ignore intervals up to it.
func (h *History) Last() time.Time { return unixTime(h.last) }

func unixTime(seconds int64) time.Time {
	if seconds == 0 {
		return time.Time{}
	}
	return time.Unix(seconds, 0).UTC()
}

// Add takes one interval.
func (h *History) Add(s series.Sample) {
	now := s.Time.Unix()
	if now <= h.last {
		return
	}
	for name, v := range s.Values {
		if to := h.slot(name); to.recorder != nil {
			to.row[to.column], to.filled = v, true
		}
	}
	for _, r := range h.recorders {
		r.commit(now, h.interval, h.keep)
	}
	h.advance(now)
}

// AddBlock takes many intervals, oldest first, as Add would and far sooner.
// Rows that are evenly spaced further apart than the interval, as in a rollup, count for that time.
func (h *History) AddBlock(b series.Block) {
	type source struct {
		column int
		values []float64
	}
	if b.Len() == 0 || b.Times[b.Len()-1].Unix() <= h.last {
		return
	}
	sources := map[*recorder][]source{}
	for name, values := range b.Columns {
		if to := h.slot(name); to.recorder != nil {
			sources[to.recorder] = append(sources[to.recorder], source{to.column, values})
		}
	}
	length := max(h.interval, min(leastStep(b.Times), time.Hour.Seconds()))
	for r, columns := range sources {
		for row, t := range b.Times {
			if t.Unix() <= h.last {
				continue
			}
			for _, c := range columns {
				if v := c.values[row]; !math.IsNaN(v) {
					r.row[c.column], r.filled = v, true
				}
			}
			r.commit(t.Unix(), length, h.keep)
		}
	}
	h.advance(b.Times[b.Len()-1].Unix())
}

// leastStep returns the shortest time between rows in seconds, or zero if they are too few to tell.
func leastStep(times []time.Time) float64 {
	if len(times) < 4 {
		return 0
	}
	least := math.Inf(1)
	for i, t := range times[1:] {
		least = min(least, t.Sub(times[i]).Seconds())
	}
	return least
}

func (h *History) slot(name series.Name) slot {
	s, ok := h.slots[name]
	if ok {
		return s
	}
	r := h.recorders[name.VM()]
	if r == nil && len(h.recorders) < maxRecords {
		r = newRecorder(record{})
		h.recorders[name.VM()] = r
	}
	if r != nil {
		if column, ok := r.column(name.Service(), name.Metric()); ok {
			s = slot{r, column}
		}
	}
	h.slots[name] = s
	return s
}

// advance moves the clock, and once a day forgets the VMs and series that are gone.
func (h *History) advance(now int64) {
	if now/daySeconds != h.last/daySeconds {
		maps.DeleteFunc(h.recorders, func(_ string, r *recorder) bool { return float64(now-r.Last) > h.keep })
		for _, r := range h.recorders {
			r.dropUnusedColumns()
		}
		clear(h.slots)
	}
	h.last = now
}

// RenameVM carries a VM's history over to its new name.
func (h *History) RenameVM(from, to string) {
	if r := h.recorders[from]; r != nil {
		delete(h.recorders, from)
		h.recorders[to] = r
		clear(h.slots)
	}
}

// savedHeader begins an encoded history. The record of each VM follows, so that no buffer holds them all twice.
type savedHeader struct {
	Format int
	Last   int64
	VMs    []string
}

// Save encodes the history.
func (h *History) Save(w io.Writer) error {
	encoder, header := gob.NewEncoder(w), savedHeader{historyFormat, h.last, slices.Sorted(maps.Keys(h.recorders))}
	err := encoder.Encode(header)
	for i := 0; i < len(header.VMs) && err == nil; i++ {
		err = encoder.Encode(&h.recorders[header.VMs[i]].record)
	}
	return err
}

// Restore replaces the history by an encoded one. After an error it is unchanged.
func (h *History) Restore(r io.Reader) error {
	var header savedHeader
	decoder := gob.NewDecoder(r)
	if err := decoder.Decode(&header); err != nil {
		return err
	}
	if header.Format != historyFormat {
		return fmt.Errorf("it has format %d, and this version reads %d", header.Format, historyFormat)
	}
	recorders := map[string]*recorder{}
	for _, name := range header.VMs {
		var saved record
		if err := decoder.Decode(&saved); err != nil {
			return err
		}
		recorders[name] = newRecorder(saved)
	}
	h.last, h.recorders, h.advice = header.Last, recorders, nil
	clear(h.slots)
	return nil
}
