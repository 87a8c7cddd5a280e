package store

import (
	"fmt"
	"testing"
	"time"

	"qosd/series"
)

func TestOldHistoryExpiresAndItsPagesAreUsedAgain(t *testing.T) {
	const kept = 300
	s := openStore(t, t.TempDir(), Limits{Retention: kept * step})
	var settled int64
	for i := range 5 * kept {
		sample := noisy(i, 20)
		sample.Values[series.Name(fmt.Sprintf("guest%d/cpu", i/10))] = 1
		add(t, s, sample)
		if n := s.Stats().Intervals; n < min(i+1, kept) || n > kept+fullBlock+1 {
			t.Fatalf("after %d intervals the store has %d", i+1, n)
		}
		if i == 2*kept {
			settled = fileSize(s)
		}
	}
	if size := fileSize(s); size > settled+4*pageSize {
		t.Errorf("the file grew from %d to %d bytes", settled, size)
	}
	if n := len(s.vms.names()); n > (kept+fullBlock)/10+3 {
		t.Errorf("%d VMs are still known", n)
	}
}

func TestFileStaysUnderItsCap(t *testing.T) {
	const limit = 256 << 10
	s := openStore(t, t.TempDir(), Limits{MaxBytes: limit})
	for i := range 600 {
		if add(t, s, noisy(i, 200)); fileSize(s) > limit {
			t.Fatalf("after %d intervals the file has %d bytes", i+1, fileSize(s))
		}
	}
	n := s.Stats().Intervals
	if wantHistory(t, s, noisyRun(600-n, 600, 200)); n < 100 {
		t.Errorf("only %d intervals are kept", n)
	}
}

func TestAnUnlimitedStoreKeepsAllAndReservesNothing(t *testing.T) {
	s := openStore(t, t.TempDir(), Unlimited())
	samples := []series.Sample{noisy(0, 3), noisy(1e7, 3)}
	addAnswered(t, s, samples...)
	if wantAnswered(t, trackOf(t, s, "vm0/shop/servlet0/metric1", time.Time{}, time.Time{}), samples, 2); s.mapSize() != 0 {
		t.Errorf("%d bytes are reserved", s.mapSize())
	}
}

func TestLowerCapShrinksTheFile(t *testing.T) {
	s := openStore(t, t.TempDir(), Limits{})
	must(s.Import(all(noisyRun(0, 1500, 100)), 0))
	check(t, save(s, stateOf(at(1), []byte("learned"))))
	lower := Limits{MaxBytes: 256 << 10}
	s = reopen(t, s, lower)
	n := 1500 - s.Overdue(lower)
	check(t, s.Shrink())
	if wantHistory(t, s, noisyRun(1500-n, 1500, 100)); fileSize(s) > lower.MaxBytes || n < 300 || must(s.State()).Parts["models"] == nil {
		t.Errorf("%d intervals in %d bytes", n, fileSize(s))
	}
}

func TestClockStepsNeitherBlockWritesNorExpireHistory(t *testing.T) {
	const century = 100 * 365 * 24 * time.Hour
	for name, offset := range map[string]func(i int) time.Duration{
		"one interval in the next century": func(i int) time.Duration { return map[int]time.Duration{200: century}[i] },
		"forward for good":                 func(i int) time.Duration { return century * time.Duration(i/200) },
		"back for good":                    func(i int) time.Duration { return -century * time.Duration(i/200) },
		"back by a few intervals":          func(i int) time.Duration { return -5 * step * time.Duration(i/200) },
		"to and fro":                       func(i int) time.Duration { return century * time.Duration(i%2) },
	} {
		t.Run(name, func(t *testing.T) {
			limits := Limits{Retention: 4 * time.Hour}
			s := openStore(t, t.TempDir(), limits)
			want := noisyRun(0, 300, 2)
			for i := range want {
				want[i].Time = want[i].Time.Add(offset(i))
			}
			add(t, s, want...)
			wantHistory(t, reopen(t, s, limits), want)
		})
	}
}

// dayOfHistory appends 24 h one interval at a time, as the daemon does, and
// returns the file's largest size for each value held over the last two hours.
func dayOfHistory(t testing.TB, width int) (*Store, float64) {
	s := openStore(t, t.TempDir(), Limits{})
	worst := 0.0
	for i := range 2880 {
		if add(t, s, noisy(i, width)); i >= 2640 {
			worst = max(worst, float64(fileSize(s))/float64((i+1)*width))
		}
	}
	return s, worst
}

func TestNoisyValuesTakeUnderThreeBytes(t *testing.T) {
	if _, size := dayOfHistory(t, 60); size > 3 {
		t.Errorf("a value takes %.2f bytes", size)
	}
}

func BenchmarkDay(b *testing.B) {
	for _, width := range []int{10, 30, 150, 3000} {
		b.Run(fmt.Sprint(width, "series"), func(b *testing.B) {
			s, size := dayOfHistory(b, width)
			for b.Loop() {
				must(s.Recent(2880, func(series.Block, int) error { return nil }))
			}
			b.ReportMetric(size, "bytes/value")
		})
	}
}

func BenchmarkWindow(b *testing.B) {
	s := openStore(b, b.TempDir(), Limits{})
	must(s.Import(all(noisyRun(0, 5*fullBlock, 3600)), 0))
	for b.Loop() {
		must(s.Window(b.Context(), at(600), at(630), 480))
	}
}

func BenchmarkAppend(b *testing.B) {
	s, samples := openStore(b, b.TempDir(), Limits{}), noisyRun(0, fullBlock, 3000)
	for i := 0; b.Loop(); i++ {
		add(b, s, samples[i%fullBlock])
	}
}
