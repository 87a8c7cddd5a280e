package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
	"golang.org/x/sys/unix"
)

// lockTimeout is long enough for a process that was just killed to be gone.
const lockTimeout = time.Second

// newSuffix marks a file that is being built.
const newSuffix = ".new"

// Open opens the store in a directory, creating both if need be. It checks the
// whole file first: a damaged one is moved aside and salvaged (see Salvaged),
// and one in a newer format is left untouched. A full disk is no reason to fail.
func Open(dir string, limits Limits) (*Store, error) {
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return nil, err
	}
	return open(dir, limits, unix.LOCK_EX, (*Store).openToWrite)
}

// OpenReadOnly opens a store that no daemon is using, and never changes it.
func OpenReadOnly(dir string) (*Store, error) {
	return open(dir, Limits{}, unix.LOCK_SH, (*Store).openToRead)
}

func open(dir string, limits Limits, lock int, openFile func(*Store) error) (*Store, error) {
	codec, err := newCodec()
	if err != nil {
		return nil, err
	}
	s := &Store{codec: codec, readOnly: lock == unix.LOCK_SH}
	s.SetLimits(limits)
	s.contents.Store(&contents{})
	if s.dir, err = os.Open(dir); err != nil {
		return nil, err
	}
	if err = s.lock(lock); err == nil {
		err = openFile(s)
	}
	if err != nil {
		s.Close()
		return nil, fmt.Errorf("store %s: %w", dir, err)
	}
	s.vms.reset(s.contents.Load().blocks)
	return s, nil
}

// lock locks the directory, because the file in it is sometimes replaced.
func (s *Store) lock(how int) error {
	for deadline := time.Now().Add(lockTimeout); time.Now().Before(deadline); time.Sleep(lockTimeout / 50) {
		if err := unix.Flock(int(s.dir.Fd()), how|unix.LOCK_NB); !errors.Is(err, unix.EWOULDBLOCK) {
			return err
		}
	}
	return ErrInUse
}

func (s *Store) openToRead() error {
	err := s.checkAndLoad()
	if errors.Is(err, ErrDamaged) {
		return fmt.Errorf("%w; starting the daemon on it salvages what can be read", err)
	}
	return err
}

func (s *Store) openToWrite() error {
	err := s.checkAndLoad()
	if !errors.Is(err, ErrNewer) {
		os.Remove(s.Path() + newSuffix) // left by a rewrite that was killed
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = s.rewrite(nil)
	case errors.Is(err, ErrDamaged):
		err = s.salvageFile(err)
	}
	if isFull(err) {
		return nil
	}
	return err
}

func isFull(err error) bool {
	return errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) || errors.Is(err, unix.EFBIG)
}

func (s *Store) checkAndLoad() error {
	if err := Check(s.Path()); err != nil {
		return err
	}
	return s.load()
}

// load opens the file, which must be sound, in place of the one that is open.
func (s *Store) load() error {
	db, err := s.openBolt(s.Path())
	if err != nil {
		return err
	}
	if old := s.db.Swap(db); old != nil {
		old.Close()
	}
	s.contents.Store(&contents{transaction: -1})
	return s.view(func(_ *records, c *contents) error {
		s.contents.Store(c)
		return nil
	})
}

// mapSize is the address space for the file. To map a grown file again, a write
// would wait for every export and backup, so the daemon takes room to grow.
func (s *Store) mapSize() int {
	if limit := s.limits.Load().MaxBytes; !s.readOnly && limit < Unlimited().MaxBytes {
		return int(2 * min(limit, 1<<35))
	}
	return 0
}

func (s *Store) openBolt(path string) (*bolt.DB, error) {
	db, err := bolt.Open(path, 0o600, &bolt.Options{
		ReadOnly:        s.readOnly,
		Timeout:         lockTimeout,
		PageSize:        pageSize,
		InitialMmapSize: s.mapSize(),
	})
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, ErrInUse
	}
	if err != nil {
		return nil, err
	}
	db.AllocSize = pageSize // the default would add 16 MiB to the smallest file
	return db, nil
}

// putFunc adds a record to a file that is being built.
type putFunc func(key, []byte) error

// copy passes a record on under a key. A block of format 1 is cut into groups on the way.
func (r *records) copy(c *contents, e entry, to key, put putFunc) error {
	if c.format1 && e.kind == historyKind {
		b, err := r.codec.join(r.open(&blockReader{}, e))
		if err != nil {
			return err
		}
		return put(to, b.data)
	}
	data, err := r.get(e)
	if err != nil {
		return err
	}
	return put(to, data)
}

// copyAll passes records on under their own keys.
func (r *records) copyAll(c *contents, entries []entry, put putFunc) error {
	for _, e := range entries {
		if err := r.copy(c, e, e.key, put); err != nil {
			return err
		}
	}
	return nil
}

// rewrite replaces the file by one with the records that fill gives, if any. A
// crash or an error leaves the old file, or none, but never half of the new one.
func (s *Store) rewrite(fill func(putFunc) error) error {
	if err := s.build(fill); err != nil {
		return err
	}
	return s.install()
}

// install puts the file that build made in the store's place.
func (s *Store) install() error {
	defer os.Remove(s.Path() + newSuffix)
	if err := os.Rename(s.Path()+newSuffix, s.Path()); err != nil {
		return err
	}
	return errors.Join(s.dir.Sync(), s.load())
}

// build makes a whole, synced file beside the store's, or none.
func (s *Store) build(fill func(putFunc) error) (err error) {
	path := s.Path() + newSuffix
	defer func() {
		if err != nil {
			os.Remove(path)
		}
	}()
	db, err := s.openBolt(path)
	if err != nil {
		return err
	}
	defer db.Close()
	db.NoSync, db.NoGrowSync = true, true
	err = s.commit(db, func(*records) error { return nil })
	if err == nil && fill != nil {
		err = fill(func(k key, data []byte) error {
			return s.commit(db, func(r *records) error {
				_, err := r.put(k, data)
				return err
			})
		})
	}
	if err != nil {
		return err
	}
	// An import run as root must leave a file that the daemon's user can open.
	var owner unix.Stat_t
	if os.Geteuid() == 0 && unix.Fstat(int(s.dir.Fd()), &owner) == nil {
		_ = os.Lchown(path, int(owner.Uid), int(owner.Gid)) // some file systems have no owners
	}
	return db.Sync()
}
