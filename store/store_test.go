package store

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	bolt "go.etcd.io/bbolt"

	"qosd/series"
)

func TestHistorySurvivesJoiningAndReopening(t *testing.T) {
	s := openStore(t, t.TempDir(), Limits{})
	var want []series.Sample
	for i := range 2*fullBlock + 30 {
		sample := noisy(i, i%7*3) // series come and go, and some intervals have none
		add(t, s, sample)
		want = append(want, sample)
		if i%100 == 50 {
			s = reopen(t, s, Limits{})
		}
	}
	wantHistory(t, s, want)
	if got := s.Stats(); got.Intervals != len(want) || !got.Oldest.Equal(at(0)) || !got.Newest.Equal(at(len(want)-1)) {
		t.Errorf("stats are %+v", got)
	}
	var last []series.Sample
	through := must(s.Recent(40, func(b series.Block, _ int) error {
		last = slices.AppendSeq(last, b.Samples())
		return nil
	}))
	if !slices.EqualFunc(last, want[len(want)-40:], sameSample) || s.Prepare(want[0]).Number != through+1 {
		t.Errorf("got %d recent intervals through number %d", len(last), through)
	}
}

func TestAWindowHasItsSpanAndTheIntervalsBeforeIt(t *testing.T) {
	s := openStore(t, t.TempDir(), Limits{})
	must(s.Import(all(slices.Concat(noisyRun(0, 200, 3), noisyRun(5000, 5400, 3))), 0))
	for _, c := range []struct{ from, to, first, rows int }{{5010, 5300, 110, 391}, {20, 20, 0, 21}, {300, 400, 0, 0}} {
		w := must(s.Window(t.Context(), at(c.from), at(c.to), 100))
		if w.Len() != c.rows || c.rows > 0 && (!w.Time(0).Equal(at(c.first)) || !w.Time(c.rows-1).Equal(at(c.to)) || len(w.Names()) != 3) {
			t.Errorf("%+v: got %d rows", c, w.Len())
		}
	}
}

func TestAWindowOfALongSpanIsThinnedEvenly(t *testing.T) {
	blocks := make([]entry, 600)
	for i := range blocks {
		blocks[i] = entry{key: keyAfter(historyKind, uint32(i*fullBlock), fullBlock), chunks: 700}
		for row := range fullBlock {
			blocks[i].times = append(blocks[i].times, int64(i*fullBlock+row))
		}
	}
	for _, end := range []int64{2000, 80_000} {
		var times []int64
		parts := windowParts(blocks, span{10, end}, 5)
		for _, p := range parts {
			for _, row := range p.rows {
				times = append(times, p.times[row])
			}
		}
		if n := len(times); n > 1000 || n < windowRows || len(parts) > 20 || times[0] != 5 || times[n-1] != end || times[n/2] < 4*end/10 || times[n/2] > 6*end/10 {
			t.Errorf("up to %d: %d blocks with the times %v", end, len(parts), times)
		}
	}
}

func TestStateIsReplacedWhole(t *testing.T) {
	s := openStore(t, t.TempDir(), Limits{MaxBytes: 1 << 20})
	if got := must(s.State()); got.Parts != nil {
		t.Errorf("a new store has the state %v", got)
	}
	random := func(n int) []byte { return must(io.ReadAll(io.LimitReader(rand.NewChaCha8([32]byte{}), int64(n)))) }
	want := stateOf(at(2), random(3000))
	check(t, save(s, stateOf(at(1), random(50_000))))
	check(t, save(s, want))
	if err := save(s, stateOf(at(3), random(1<<19))); err == nil || !strings.Contains(err.Error(), "size cap") {
		t.Errorf("a state of half the cap: %v", err)
	}
	if diff := cmp.Diff(want, must(reopen(t, s, Limits{}).State())); diff != "" {
		t.Error(diff)
	}
}

func TestAnUnfinishedStateNeverCounts(t *testing.T) {
	s := openStore(t, t.TempDir(), Limits{})
	large := must(io.ReadAll(io.LimitReader(rand.NewChaCha8([32]byte{}), 3<<20)))
	first := stateOf(at(1), large)
	check(t, save(s, first))
	// What a crash leaves of the next save.
	check(t, s.update(func(r *records, c *contents) error {
		_, err := r.put(keyAfter(stateKind, c.state.last, 1), large[:1<<20])
		return err
	}))
	s = reopen(t, s, Limits{})
	if got := must(s.State()); !got.Through.Equal(first.Through) || !maps.EqualFunc(got.Parts, first.Parts, bytes.Equal) {
		t.Errorf("after the crash, the state is that of %v", got.Through)
	}
	second := stateOf(at(2), large[:5000])
	check(t, save(s, second))
	s = reopen(t, s, Limits{})
	if diff := cmp.Diff(second, must(s.State())); diff != "" {
		t.Error(diff)
	}
	if chunks := s.contents.Load().state.chunks; chunks > 10 {
		t.Errorf("the state has %d chunks, so some are left of the unfinished one", chunks)
	}
}

func TestSecondProcessIsRefused(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	openStore(t, dir, Limits{})
	if _, err := Open(dir, Limits{}); !errors.Is(err, ErrInUse) {
		t.Errorf("Open: %v", err)
	}
	if _, err := OpenReadOnly(dir); !errors.Is(err, ErrInUse) {
		t.Errorf("OpenReadOnly: %v", err)
	}
}

func TestNewerFormatIsLeftUntouched(t *testing.T) {
	for _, damage := range []string{"", "not a meta page any more"} {
		dir := t.TempDir()
		path := filepath.Join(dir, FileName)
		db := must(bolt.Open(path, 0o600, &bolt.Options{PageSize: pageSize}))
		check(t, db.Update(func(tx *bolt.Tx) error {
			return must(tx.CreateBucket([]byte("qosd-format-3"))).Put([]byte("new"), []byte("layout"))
		}))
		check(t, db.Close())
		before := must(os.ReadFile(path))
		copy(before, damage)
		check(t, os.WriteFile(path, before, 0o600))
		if _, err := Open(dir, Limits{}); !errors.Is(err, ErrNewer) || !strings.Contains(err.Error(), "format 3") {
			t.Errorf("Open: %v", err)
		}
		if !bytes.Equal(before, must(os.ReadFile(path))) || len(must(os.ReadDir(dir))) != 1 {
			t.Error("the directory has changed")
		}
	}
}

// blockedWriter lets a test act in the middle of a read.
type blockedWriter struct {
	bytes.Buffer
	meanwhile func()
}

func (w *blockedWriter) Write(p []byte) (int, error) {
	if f := w.meanwhile; f != nil {
		w.meanwhile = nil
		done := make(chan struct{})
		go func() { defer close(done); f() }()
		<-done
	}
	return w.Buffer.Write(p)
}

func TestStalledBackupAndExportHoldUpNoWrite(t *testing.T) {
	s := openStore(t, t.TempDir(), Limits{})
	before := noisyRun(0, 20, 100)
	add(t, s, before...)
	backup := blockedWriter{meanwhile: func() { add(t, s, noisyRun(20, 170, 100)...) }}
	check(t, s.Backup(&backup))
	export := blockedWriter{meanwhile: func() { add(t, s, noisyRun(170, 300, 100)...) }}
	check(t, s.Export(t.Context(), &export, time.Time{}, time.Time{}))

	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, FileName), backup.Bytes(), 0o600))
	restored := openStore(t, dir, Limits{})
	if wantHistory(t, restored, before); restored.Salvaged() != nil {
		t.Errorf("the backup is damaged: %v", restored.Salvaged().Cause)
	}
	if got := slices.Collect(must(series.ReadTrace(&export)).Samples()); !slices.EqualFunc(got, noisyRun(0, 170, 100), sameSample) {
		t.Errorf("the export has %d intervals, not the 170 that were there at its start", len(got))
	}
}

func exported(t *testing.T, s *Store, from, to time.Time) string {
	t.Helper()
	var out strings.Builder
	check(t, s.Export(t.Context(), &out, from, to))
	return out.String()
}

func TestExportSelectsASpanAndRepeatsNoTime(t *testing.T) {
	s := openStore(t, t.TempDir(), Limits{})
	for n, i := range []int{0, 1, 2, 3, 2, 3, 4} {
		add(t, s, series.Sample{Time: at(i), Values: values{"web/cpu": float64(n) + 0.1}})
	}
	if got, want := exported(t, s, at(1), at(3)), "time,web/cpu\n1700000030,1.1\n1700000060,4.1\n1700000090,5.1\n"; got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func formatSample(vm string, i int) values {
	v := values{
		"@host/memory":                         float64(1<<35 + i*4096),
		series.Join(vm, "a/b", "availability"): float64(99_990+i%11) / 100_000,
		series.Join(vm, "", "cpu"):             float64(i-20) / 8,
	}
	if i%5 == 0 {
		delete(v, "@host/memory")
	}
	return v
}

// The file was written by the first version and must never be written again.
func TestFormat1StaysReadable(t *testing.T) {
	for _, converted := range []bool{false, true} {
		dir := t.TempDir()
		check(t, os.CopyFS(dir, os.DirFS("testdata/format1")))
		s := openStore(t, dir, Limits{})
		if converted {
			check(t, s.Shrink())
		}
		if s.contents.Load().format1 == converted {
			t.Errorf("converted is %v, and the file says otherwise", converted)
		}
		wantFormat1(t, s)
		if reopen(t, s, Limits{}).contents.Load().format1 {
			t.Error("the first version would still open a file that this one has written to")
		}
	}
}

func wantFormat1(t *testing.T, s *Store) {
	t.Helper()
	var want []series.Sample
	for i := range fullBlock + 15 {
		want = append(want, series.Sample{Time: at(i), Values: formatSample("shop", i)})
	}
	wantHistory(t, s, want)
	if state := must(s.State()); s.Salvaged() != nil || string(state.Parts[""]) != "learned" || !state.Through.Equal(at(150)) {
		t.Errorf("state %+v, salvage %+v", state, s.Salvaged())
	}
	if got := add(t, s, series.Sample{VMs: []series.VM{{Name: "www", UUID: "u1"}}}); !slices.Equal(got, []Rename{{"shop", "www"}}) {
		t.Errorf("renames are %v", got)
	}
}
