package store

import (
	"bytes"
	"fmt"
)

// maxDepth is far more levels than the tree of any real file has.
const maxDepth = 32

func damagedAt(id uint64, problem string) error {
	return fmt.Errorf("%w: page %d %s", ErrDamaged, id, problem)
}

// checker verifies everything that bbolt relies on, and every chunk's checksum.
// It visits no page twice, so it ends whatever the file holds.
type checker struct {
	file    pageFile
	used    []bool
	lastKey []byte
}

// Check reads a whole file, such as a backup, and returns ErrDamaged or ErrNewer
// unless it is a sound store.
func Check(path string) error {
	file, err := openPages(path)
	if err != nil {
		return err
	}
	defer file.Close()
	c := checker{file: file}
	m, err := c.latestMeta()
	if err != nil {
		return err
	}
	c.used = make([]bool, m.pages)
	c.used[0], c.used[1] = true, true
	if err := c.root(m.root); err != nil {
		return err
	}
	if err := c.freelist(m.freelist); err != nil {
		return err
	}
	for id, used := range c.used {
		if !used {
			return damagedAt(uint64(id), "is neither in use nor free")
		}
	}
	return nil
}

// latestMeta wants both meta pages sound. bbolt would do with one, and silently
// drop the last commit.
func (c *checker) latestMeta() (latest meta, err error) {
	for id := range uint64(2) {
		p, err := c.file.read(id, 1)
		if err != nil {
			return meta{}, err
		}
		m, sound := p.meta()
		if !sound || p.id() != id || m.pages < 2 {
			return meta{}, damagedAt(id, "is not a valid meta page")
		}
		if id == 0 || m.txid > latest.txid {
			latest = m
		}
	}
	if latest.pages > c.file.pages {
		return meta{}, damagedAt(latest.pages-1, "lies past the end of the file")
	}
	return latest, nil
}

func (c *checker) claim(id uint64) error {
	if id >= uint64(len(c.used)) || c.used[id] {
		return damagedAt(id, "is out of range or reached twice")
	}
	c.used[id] = true
	return nil
}

// visit claims and reads a page with its overflow.
func (c *checker) visit(id uint64) (page, error) {
	p, err := c.file.read(id, 1)
	if err != nil {
		return nil, err
	}
	if p.id() != id {
		return nil, damagedAt(id, "has another page's number")
	}
	for i := range uint64(p.overflow()) + 1 {
		if err := c.claim(id + i); err != nil {
			return nil, err
		}
	}
	if p.overflow() > 0 {
		return c.file.read(id, p.overflow()+1)
	}
	return p, nil
}

// root checks the page that lists the buckets, and our bucket below it.
func (c *checker) root(id uint64) error {
	p, err := c.visit(id)
	if err != nil {
		return err
	}
	buckets, sound := p.elements()
	for _, e := range buckets {
		if err := e.refuseNewer(); err != nil {
			return err
		}
	}
	if !sound || len(buckets) != 1 || !buckets[0].isBucket ||
		!bytes.Equal(buckets[0].key, bucketName()) || len(buckets[0].value) < bucketHeaderSize {
		return damagedAt(id, "does not hold qosd's bucket")
	}
	if p := buckets[0].inline(); p != nil && p.flags() == leafPage {
		return c.node(id, p, nil, 0)
	}
	return c.subtree(u64(buckets[0].value, 0), nil, 0)
}

func (c *checker) subtree(id uint64, firstKey []byte, depth int) error {
	p, err := c.visit(id)
	if err != nil {
		return err
	}
	return c.node(id, p, firstKey, depth)
}

// node checks a leaf or a branch whose parent, if it has one, knows it by firstKey.
func (c *checker) node(id uint64, p page, firstKey []byte, depth int) error {
	elements, sound := p.elements()
	if !sound || depth > maxDepth || depth > 0 && !bytes.Equal(elements[0].key, firstKey) {
		return damagedAt(id, "is not the node that its parent names")
	}
	for _, e := range elements {
		if p.flags() == branchPage {
			if err := c.subtree(e.child, e.key, depth+1); err != nil {
				return err
			}
			continue
		}
		if _, ok := openChunk(e.key, e.value); !ok || e.isBucket || bytes.Compare(e.key, c.lastKey) <= 0 {
			return damagedAt(id, "has a wrong checksum or keys out of order")
		}
		c.lastKey = e.key
	}
	return nil
}

func (c *checker) freelist(id uint64) error {
	p, err := c.visit(id)
	if err != nil {
		return err
	}
	ids, count := p[pageHeaderSize:], uint64(p.count())
	if count == 0xFFFF { // too many for the header, so the first entry counts them
		ids, count = ids[8:], u64(ids, 0)
	}
	if p.flags() != freelistPage || count > uint64(len(ids)/8) {
		return damagedAt(id, "is not a list of free pages")
	}
	for i := range int(count) {
		if err := c.claim(u64(ids, 8*i)); err != nil {
			return err
		}
	}
	return nil
}
