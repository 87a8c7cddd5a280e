// Package store keeps a host's history, the models' answers, its incidents and
// the model state in one bbolt file.
//
// Each interval is committed in a transaction of its own as a block of one
// row, and the same transaction joins small blocks into larger ones and drops
// those that have expired. Measurements are rounded to one part in 10,000;
// integers stay exact. docs/storage.md describes the format.
package store

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	bolt "go.etcd.io/bbolt"
)

// Format is the version of the files that this package writes.
const Format = 2

// FileName is the name of the store within its directory, and of a backup once
// it is put back.
const FileName = "qosd.db"

// Each format that has written to a file leaves a bucket named by this prefix
// and its number, which earlier versions refuse. The records are in the first.
const bucketPrefix = "qosd-format-"

func formatBucket(format int) []byte { return fmt.Append(nil, bucketPrefix, format) }

func bucketName() []byte { return formatBucket(1) }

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

// Unlimited returns limits that drop nothing, and for which no address space is reserved.
func Unlimited() Limits { return Limits{math.MaxInt64, math.MaxInt64} }

func (l Limits) orDefaults() Limits {
	return Limits{cmp.Or(l.Retention, 30*24*time.Hour), cmp.Or(l.MaxBytes, 1<<30)}
}

// Store is an open store. It is safe for concurrent use, and reads never delay writes.
type Store struct {
	dir      *os.File // holds the lock
	readOnly bool
	codec    codec
	vms      directory
	salvage  *Salvage

	db       atomic.Pointer[bolt.DB] // nil while a full disk prevents its creation
	limits   atomic.Pointer[Limits]
	contents atomic.Pointer[contents]
	panicked atomic.Bool // bbolt panicked, and may still hold its locks
	writing  sync.Mutex
}

// Close waits for reads in progress and releases the store.
func (s *Store) Close() error {
	var err error
	if db := s.db.Load(); db != nil && !s.panicked.Load() {
		err = db.Close()
	}
	return errors.Join(err, s.dir.Close())
}

// Path returns the name of the store's file.
func (s *Store) Path() string { return filepath.Join(s.dir.Name(), FileName) }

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
func (s *Store) view(read func(*records, *contents) error) error {
	db := s.db.Load()
	if db == nil {
		return nil
	}
	return s.guard(func() error {
		return db.View(func(tx *bolt.Tx) (err error) {
			r, c := &records{bucket: tx.Bucket(bucketName()), codec: s.codec}, s.contents.Load()
			defer r.release()
			if c.transaction != tx.ID() { // a commit came in between, or the file has just been opened
				if c, err = r.contents(); err != nil {
					return err
				}
			}
			return read(r, c)
		})
	})
}

// update runs a write transaction, which also drops what has expired. It gives
// write a copy of the contents, which it must bring up to date. The caller holds s.writing.
func (s *Store) update(write func(*records, *contents) error) error {
	if s.db.Load() == nil {
		if err := s.rewrite(nil); err != nil {
			return err
		}
	}
	db, before := s.db.Load(), s.contents.Load()
	c := *before
	err := s.guard(func() error {
		err := s.commit(db, func(r *records) error {
			if err := write(r, &c); err != nil {
				return err
			}
			c.transaction, c.format1 = r.bucket.Tx().ID(), false
			return r.delete(c.expire(*s.limits.Load(), c.state.size())...)
		})
		if err != nil {
			return err
		}
		return db.View(func(tx *bolt.Tx) error {
			c.fileBytes = tx.Size()
			return nil
		})
	})
	if err != nil {
		return err
	}
	if len(before.blocks) > 0 && before.blocks[0].first != c.blocks[0].first {
		s.vms.forget(c.blocks[0].first)
	}
	s.contents.Store(&c)
	return nil
}

func (s *Store) commit(db *bolt.DB, write func(*records) error) error {
	return db.Update(func(tx *bolt.Tx) error {
		bucket, errRecords := tx.CreateBucketIfNotExists(bucketName())
		_, errFormat := tx.CreateBucketIfNotExists(formatBucket(Format))
		if err := cmp.Or(errRecords, errFormat); err != nil {
			return err
		}
		bucket.FillPercent = 1 // the keys of each kind only ever grow
		r := &records{bucket: bucket, codec: s.codec}
		defer r.release()
		return write(r)
	})
}

// guard fails a transaction that meets damage, and after a panic every later one too.
func (s *Store) guard(transaction func() error) error {
	if s.panicked.Load() {
		return fmt.Errorf("%s is %w; a restart salvages it", s.Path(), ErrDamaged)
	}
	returned := false
	err := catchFaults(func() error {
		err := transaction()
		returned = true
		return err
	})
	if !returned {
		s.panicked.Store(true)
		return fmt.Errorf("%s is %w; a restart salvages it", s.Path(), err)
	}
	return err
}

// catchFaults turns the panics and memory faults with which bbolt meets a damaged file into an error.
func catchFaults(use func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("%w (%v)", ErrDamaged, p)
		}
	}()
	return use()
}
