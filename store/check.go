package store

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"syscall"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

func damagedAt(id int, problem string) error {
	return fmt.Errorf("%w: page %d %s", ErrDamaged, id, problem)
}

// Check reads a whole file, such as a backup, and returns ErrDamaged or ErrNewer
// unless it is a sound store.
func Check(path string) error {
	file, err := openPages(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if file.pages < 2 {
		return damagedAt(0, "is missing")
	}
	err = catchFaults(func() error {
		db, err := bolt.Open(path, 0, &bolt.Options{ReadOnly: true, PreLoadFreelist: true, Timeout: lockTimeout})
		if errno := syscall.Errno(0); err != nil && !errors.Is(err, bolterrors.ErrTimeout) && (!errors.As(err, &errno) || errno == syscall.EIO) {
			return fmt.Errorf("%w: %w", ErrDamaged, err)
		} else if err != nil {
			return err
		}
		defer db.Close()
		return db.View(func(tx *bolt.Tx) error { return checkPages(tx, file) })
	})
	if errors.Is(err, bolterrors.ErrTimeout) {
		return ErrInUse
	}
	return err
}

// checkPages verifies every chunk's checksum, and that each page in use has one
// parent, which knows it by its first key. bbolt's own Tx.Check would keep the
// whole file resident, and on a damaged one it can end the process.
func checkPages(tx *bolt.Tx, file pageFile) error {
	pages, r := int(tx.Size()/pageSize), records{bucket: tx.Cursor().Bucket()}
	if pages > file.pages {
		return damagedAt(pages-1, "lies past the end of the file")
	}
	// For each page, a digest of its first key as the page has it and as its parent has it.
	firstKey, parentsKey, free, listed := make([]uint32, pages), make([]uint32, pages), 0, false
	digest := func(key []byte) uint32 { return crc32.ChecksumIEEE(key) | 1 }
	for id := 0; id < pages; id++ {
		elements, sound := file.elements(id)
		info, err := tx.Page(id)
		switch r.touch(pageSize); {
		case err != nil:
			return err
		case info.Type == "free":
			free++
			continue
		case u64(file.buffer, 0) != uint64(id) || id+info.OverflowCount >= pages:
			return damagedAt(id, "has another page's number, or no end")
		case id < 2 && info.Type == "meta":
			continue
		case id >= 2 && info.Type == "freelist" && !listed:
			id, listed = id+info.OverflowCount, true
			continue
		case !sound || len(elements) == 0 || info.OverflowCount > 0:
			return damagedAt(id, "is not a node of the tree")
		}
		firstKey[id] = digest(elements[0].key)
		for _, e := range elements {
			if info.Type == "branch" && e.child < uint64(pages) && parentsKey[e.child] == 0 {
				parentsKey[e.child] = digest(e.key)
			} else if err := e.check(); err != nil {
				return fmt.Errorf("%w (page %d)", err, id)
			}
		}
	}
	root := int(r.bucket.Root())
	if free != tx.DB().Stats().FreePageN || parentsKey[root] != 0 || tx.Bucket(bucketName()) == nil {
		return damagedAt(root, "does not hold qosd's bucket, or the list of free pages is wrong")
	}
	tops := []int{root, int(tx.Bucket(bucketName()).Root())} // the second is 0 while the bucket is inline
	for id := range pages {
		if isTop := id > 0 && slices.Contains(tops, id); isTop && (firstKey[id] == 0 || parentsKey[id] != 0) || !isTop && firstKey[id] != parentsKey[id] {
			return damagedAt(id, "is not the node that its parent names")
		}
	}
	return nil
}

// check accepts only a sound chunk, or the bucket of a format that this version reads.
func (e element) check() error {
	if _, sound := openChunk(e.key, e.value); sound && !e.isBucket {
		return nil
	}
	if format := e.format(); format >= 1 && format <= Format {
		return nil
	}
	return cmp.Or(e.refuseNewer(), fmt.Errorf("%w: a wrong checksum, or a page with two parents", ErrDamaged))
}
