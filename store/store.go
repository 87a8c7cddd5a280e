// Package store keeps a host's history and model state in one bbolt file.
//
// Each interval is committed in a transaction of its own as a block of one
// row, and the same transaction joins small blocks into larger ones and drops
// those that have expired. Values are rounded to one part in 10,000; integers
// stay exact. docs/storage.md describes the format.
package store

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	bolt "go.etcd.io/bbolt"
)

// Format is the version of the files that this package writes.
const Format = 1

// FileName is the name of the store within its directory, and of a backup once
// it is put back.
const FileName = "qosd.db"

// The file's only bucket is named by this prefix and the format.
const bucketPrefix = "qosd-format-"

func bucketName() []byte { return fmt.Append(nil, bucketPrefix, Format) }

// Reasons for which a store cannot be opened or used.
var (
	ErrInUse   = errors.New("in use by another process")
	ErrNewer   = errors.New("written by a newer version of qosd")
	ErrDamaged = errors.New("damaged")
)

// Limits say how much history to keep. The zero value of each selects its default.
type Limits struct {
	Retention time.Duration // 30 days
	MaxBytes  int64         // of the file; 1 GiB
}

func (l Limits) orDefaults() Limits {
	return Limits{cmp.Or(l.Retention, 30*24*time.Hour), cmp.Or(l.MaxBytes, 1<<30)}
}

// Stats describe a store as of its latest commit.
type Stats struct {
	Intervals      int
	Oldest, Newest time.Time // of the first and the last interval recorded; zero if there is none
	FileBytes      int64
}

// Store is an open store. It is safe for concurrent use, and reads never delay writes.
type Store struct {
	dir      *os.File // holds the lock
	readOnly bool
	codec    codec
	vms      directory
	salvage  *Salvage

	db      atomic.Pointer[bolt.DB] // nil while a full disk prevents its creation
	limits  atomic.Pointer[Limits]
	stats   atomic.Pointer[Stats]
	wrecked atomic.Bool // bbolt panicked, and may still hold its locks

	writing sync.Mutex // guards what follows
	blocks  []entry
	state   entry
}

// Close waits for reads in progress and releases the store.
func (s *Store) Close() error {
	var err error
	if db := s.db.Load(); db != nil && !s.wrecked.Load() {
		err = db.Close()
	}
	return errors.Join(err, s.dir.Close())
}

// Path returns the name of the store's file.
func (s *Store) Path() string { return filepath.Join(s.dir.Name(), FileName) }

// Stats never waits.
func (s *Store) Stats() Stats { return *s.stats.Load() }

// SetLimits applies from the next Append. Only Shrink makes the file smaller.
func (s *Store) SetLimits(l Limits) { s.limits.Store(new(l.orDefaults())) }

// Origin returns the description of the simulation that the history comes
// from. It is empty for a real host and for an empty store.
func (s *Store) Origin() string {
	s.vms.mu.Lock()
	defer s.vms.mu.Unlock()
	return s.vms.origin
}

// SetOrigin marks the intervals that follow as simulated.
func (s *Store) SetOrigin(simulation string) {
	s.vms.mu.Lock()
	defer s.vms.mu.Unlock()
	s.vms.origin = simulation
}

// view runs a read transaction, unless there is no file yet.
func (s *Store) view(read func(records) error) error {
	db := s.db.Load()
	if db == nil {
		return nil
	}
	return s.guard(func() error {
		return db.View(func(tx *bolt.Tx) error { return read(records{tx.Bucket(bucketName())}) })
	})
}

// update runs a write transaction. The caller holds s.writing.
func (s *Store) update(write func(records) error) error {
	if s.db.Load() == nil {
		if err := s.rewrite(nil); err != nil {
			return err
		}
	}
	return s.guard(func() error { return update(s.db.Load(), write) })
}

func update(db *bolt.DB, write func(records) error) error {
	return db.Update(func(tx *bolt.Tx) error {
		bucket, err := tx.CreateBucketIfNotExists(bucketName())
		if err != nil {
			return err
		}
		bucket.FillPercent = 1 // keys only ever grow
		r := records{bucket}
		defer r.release()
		return write(r)
	})
}

// guard turns the panics and memory faults of a file that is damaged while it
// is open into an error, which every later transaction returns too.
func (s *Store) guard(transaction func() error) (err error) {
	if s.wrecked.Load() {
		return fmt.Errorf("%s is %w; a restart salvages it", s.Path(), ErrDamaged)
	}
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if p := recover(); p != nil {
			s.wrecked.Store(true)
			err = fmt.Errorf("%s is %w (%v); a restart salvages it", s.Path(), ErrDamaged, p)
		}
	}()
	return transaction()
}

// publishStats follows each commit. The caller holds s.writing.
func (s *Store) publishStats() {
	stats := Stats{Intervals: rows(s.blocks)}
	if len(s.blocks) > 0 {
		newest := s.blocks[len(s.blocks)-1].times
		stats.Oldest, stats.Newest = time.UnixMilli(s.blocks[0].times[0]), time.UnixMilli(newest[len(newest)-1])
	}
	_ = s.view(func(r records) error { // a failure shows in the next write
		stats.FileBytes = r.bucket.Tx().Size()
		return nil
	})
	s.stats.Store(&stats)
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
