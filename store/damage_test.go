package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"qosd/series"
)

const soundRows, soundWidth = 4*fullBlock + 20, 20

func soundFile(t testing.TB, rows int) []byte {
	s := openStore(t, t.TempDir(), Limits{})
	add(t, s, noisyRun(0, rows, soundWidth)...)
	check(t, save(s, stateOf(at(1), []byte("learned"))))
	return must(os.ReadFile(s.Path()))
}

func storeOf(t testing.TB, file []byte) string {
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, FileName), file, 0o600))
	return dir
}

// openDamaged returns how many intervals are recovered, having checked that each
// is true, that the damaged file is kept, and that the store works.
func openDamaged(t *testing.T, file []byte) (recovered int, salvaged bool) {
	t.Helper()
	s := openStore(t, storeOf(t, file), Limits{})
	got := history(t, s)
	for n, sample := range got {
		if !sameSample(sample, noisy(int(sample.Time.Sub(at(0))/step), soundWidth)) || n > 0 && !sample.Time.After(got[n-1].Time) {
			t.Fatalf("the interval of %v is false or out of order", sample.Time)
		}
	}
	if sv := s.Salvaged(); sv != nil && (!bytes.Equal(must(os.ReadFile(sv.MovedTo)), file) || sv.Intervals != len(got)) {
		t.Fatalf("the damaged file is not kept as it was, or the count is wrong: %+v", sv)
	}
	add(t, s, noisy(soundRows, soundWidth))
	return len(got), s.Salvaged() != nil
}

func pageAt(file []byte, id uint64) []byte { return file[id*pageSize:][:pageSize] }

// meta is where the latest transaction left a file.
type meta struct{ root, freelist, txid uint64 }

func metaOf(file []byte) (latest meta) {
	for id := range uint64(2) {
		if p := pageAt(file, id); u64(p, 64) >= latest.txid {
			latest = meta{u64(p, 32), u64(p, 48), u64(p, 64)}
		}
	}
	return latest
}

func TestDamagedFileIsMovedAsideAndSalvaged(t *testing.T) {
	sound := soundFile(t, soundRows)
	m := metaOf(sound)
	buckets, _ := elementsOf(pageAt(sound, m.root))
	top := u64(buckets[0].value, 0)
	branches, _ := elementsOf(pageAt(sound, top))
	leaf := branches[3].child
	for name, c := range map[string]struct {
		damage  func(file []byte) []byte
		atLeast int
	}{
		"one meta page":   {func(f []byte) []byte { clear(pageAt(f, m.txid%2)); return f }, soundRows},
		"both meta pages": {func(f []byte) []byte { clear(f[:2*pageSize]); return f }, soundRows},
		"root page":       {func(f []byte) []byte { clear(pageAt(f, m.root)); return f }, soundRows},
		"cycle of pages": {func(f []byte) []byte {
			binary.NativeEndian.PutUint64(pageAt(f, top)[pageHeaderSize+8:], top)
			return f
		}, soundRows},
		"page both in use and free": {func(f []byte) []byte {
			binary.NativeEndian.PutUint64(pageAt(f, m.freelist)[pageHeaderSize:], leaf)
			return f
		}, soundRows},
		"entry lost from a leaf": {func(f []byte) []byte { pageAt(f, leaf)[10]--; return f }, soundRows - fullBlock},
		"endless overflow":       {func(f []byte) []byte { copy(pageAt(f, leaf)[12:], "\xff\xff\xff\xff"); return f }, soundRows},
		"one bit of a value":     {func(f []byte) []byte { pageAt(f, leaf)[500] ^= 1; return f }, soundRows - fullBlock},
		"zeroed leaf":            {func(f []byte) []byte { clear(pageAt(f, leaf)); return f }, soundRows - 2*fullBlock},
		"cut short":              {func(f []byte) []byte { return f[:len(f)*4/5+100] }, fullBlock},
		"empty":                  {func([]byte) []byte { return nil }, 0},
		"another file":           {func([]byte) []byte { return bytes.Repeat([]byte("text\n"), 5000) }, 0},
	} {
		t.Run(name, func(t *testing.T) {
			file := c.damage(slices.Clone(sound))
			if _, err := OpenReadOnly(storeOf(t, file)); !errors.Is(err, ErrDamaged) {
				t.Errorf("OpenReadOnly: %v", err)
			}
			if n, salvaged := openDamaged(t, file); n < c.atLeast || !salvaged {
				t.Errorf("%d intervals recovered, want at least %d; salvaged: %v", n, c.atLeast, salvaged)
			}
		})
	}
}

func TestRandomDamageIsNeverMissed(t *testing.T) {
	sound := soundFile(t, 40)
	random := rand.New(rand.NewPCG(3, 4))
	for range 150 {
		file := slices.Clone(sound)
		p := pageAt(file, random.Uint64N(uint64(len(file)/pageSize)))
		p[random.IntN([]int{32, 128, pageSize}[random.IntN(3)])] ^= 1 << random.IntN(8)
		if n, salvaged := openDamaged(t, file); n != 40 && !salvaged {
			t.Fatalf("%d intervals are lost without notice", 40-n)
		}
	}
}

func TestDamageWhileOpenIsAnError(t *testing.T) {
	s := must(Open(storeOf(t, soundFile(t, 40)), Limits{}))
	defer s.Close()
	check(t, os.Truncate(s.Path(), 2*pageSize))
	if err := s.Append(s.Prepare(noisy(40, 1))); !errors.Is(err, ErrDamaged) {
		t.Errorf("Append: %v", err)
	}
	if _, err := s.Recent(1, func(series.Block, int) error { return nil }); !errors.Is(err, ErrDamaged) {
		t.Errorf("Recent: %v", err)
	}
}

func FuzzOpen(f *testing.F) {
	sound := soundFile(f, 14)
	f.Add(uint16(0), []byte{1})
	f.Add(uint16(2*pageSize+8), []byte{branchPage, 0, 1})
	f.Add(uint16(4*pageSize+20), []byte{255, 255, 255, 255})
	f.Fuzz(func(t *testing.T, offset uint16, patch []byte) {
		file := slices.Clone(sound)
		copy(file[int(offset)%len(file):], patch)
		if bytes.Count(file, formatBucket(1))+bytes.Count(file, formatBucket(2)) < bytes.Count(file, []byte(bucketPrefix)) {
			t.Skip("this may be a newer format")
		}
		if n, salvaged := openDamaged(t, file); n != 14 && !salvaged {
			t.Errorf("%d intervals are lost without notice", 14-n)
		}
	})
}
