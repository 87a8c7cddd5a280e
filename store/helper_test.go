package store

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	bolt "go.etcd.io/bbolt"

	"qosd/series"
)

const step = 30 * time.Second

func at(i int) time.Time { return time.Unix(1_700_000_000, 0).Add(time.Duration(i) * step) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// openStore opens a store that does not wait for the disk, and that both our
// check and bbolt's must find sound when the test ends.
func openStore(t testing.TB, dir string, limits Limits) *Store {
	t.Helper()
	s, err := Open(dir, limits)
	check(t, err)
	s.db.Load().NoSync, s.db.Load().NoGrowSync = true, true
	t.Cleanup(func() {
		if s.Close() != nil {
			return // the test has closed it
		}
		check(t, Check(s.Path()))
		db := must(bolt.Open(s.Path(), 0, &bolt.Options{ReadOnly: true}))
		defer db.Close()
		check(t, db.View(func(tx *bolt.Tx) error { return <-tx.Check() }))
	})
	return s
}

func reopen(t testing.TB, s *Store, limits Limits) *Store {
	t.Helper()
	check(t, s.Close())
	return openStore(t, s.dir.Name(), limits)
}

// noisy returns interval i of a host whose every series varies by about 40%
// from one interval to the next, rounded as the store would.
func noisy(i, width int) series.Sample {
	random := rand.New(rand.NewPCG(1, uint64(i)))
	s := series.Sample{Time: at(i), Values: make(map[series.Name]float64, width)}
	for n := range width {
		name := series.Name(fmt.Sprintf("vm%d/shop/servlet%d/metric%d", n/150, n/5%30, n%5))
		s.Values[name] = quantize(float64(n+1) * 0.01 * math.Exp(0.4*random.NormFloat64())).value()
	}
	return s
}

func noisyRun(from, to, width int) []series.Sample {
	var samples []series.Sample
	for i := from; i < to; i++ {
		samples = append(samples, noisy(i, width))
	}
	return samples
}

func add(t testing.TB, s *Store, samples ...series.Sample) (renames []Rename) {
	t.Helper()
	for _, sample := range samples {
		in := s.Prepare(sample)
		check(t, s.Append(in))
		renames = append(renames, in.Renames...)
	}
	return renames
}

func history(t testing.TB, s *Store) (samples []series.Sample) {
	t.Helper()
	_, err := s.Recent(math.MaxInt, func(b series.Block, _ int) error {
		samples = slices.AppendSeq(samples, b.Samples())
		return nil
	})
	check(t, err)
	return samples
}

func wantHistory(t testing.TB, s *Store, want []series.Sample) {
	t.Helper()
	if got := history(t, s); !slices.EqualFunc(got, want, sameSample) {
		t.Fatalf("history (-want +got):\n%s", cmp.Diff(want, got))
	}
}

func sameSample(a, b series.Sample) bool {
	return a.Time.Equal(b.Time) && maps.Equal(a.Values, b.Values)
}

func stateOf(through time.Time, data []byte) State {
	return State{through, map[string][]byte{"models": data, "other": []byte("part")}}
}

func save(s *Store, state State) error {
	packed := s.PackState(state.Through)
	for name, data := range state.Parts {
		packed.Add(name, data)
	}
	return s.SaveState(packed)
}

func fileSize(s *Store) int64 { return must(os.Stat(s.Path())).Size() }

type values = map[series.Name]float64
