package store

import (
	"bytes"
	"errors"
	"iter"
	"os"
	"slices"
	"testing"
	"time"

	"qosd/series"
)

func all(samples []series.Sample) iter.Seq2[series.Sample, error] {
	return func(yield func(series.Sample, error) bool) {
		for _, s := range samples {
			if !yield(s, nil) {
				return
			}
		}
	}
}

func TestImportFillsInAroundWhatIsStored(t *testing.T) {
	s := openStore(t, t.TempDir(), Limits{})
	add(t, s, slices.Concat(noisyRun(200, 400, 3), noisyRun(410, 600, 3))...)
	check(t, save(s, stateOf(at(599), []byte("learned"))))
	imported := slices.Concat(noisyRun(0, 20, 3), noisyRun(400, 410, 3), noisyRun(700, 710, 3))
	want := slices.Concat(noisyRun(0, 20, 3), noisyRun(200, 600, 3), noisyRun(700, 710, 3))
	if got := must(s.Import(all(imported), step/2)); got != (Imported{Intervals: 40, Values: 120}) {
		t.Errorf("got %+v", got)
	}
	if got := must(s.Import(all(imported), step/2)); got != (Imported{Kept: 120}) {
		t.Errorf("the second time: %+v", got)
	}
	add(t, s, noisyRun(710, 900, 3)...)
	s = reopen(t, s, Limits{})
	if wantHistory(t, s, append(want, noisyRun(710, 900, 3)...)); string(must(s.State()).Parts["models"]) != "learned" {
		t.Error("the state is lost")
	}
}

func TestImportAddsSeriesToAnIntervalAndChangesNone(t *testing.T) {
	s := openStore(t, t.TempDir(), Limits{})
	add(t, s, hostAt(0, "old=1"), hostAt(1, "web=1"))
	must(s.Import(all([]series.Sample{{Time: at(0).Add(-7 * time.Second), Values: values{"web/cpu": 9, "web/steal": 2}}}), step/2))
	add(t, s, hostAt(2, "www=1"))
	wantHistory(t, s, []series.Sample{{Time: at(0), Values: values{"www/cpu": 0, "www/steal": 2}}, hostAt(1, "www"), hostAt(2, "www")})
}

func TestFailedImportChangesNothing(t *testing.T) {
	s := openStore(t, t.TempDir(), Limits{})
	add(t, s, noisyRun(500, 520, 3)...)
	before := must(os.ReadFile(s.Path()))
	broken := errors.New("the server went away")
	_, err := s.Import(func(yield func(series.Sample, error) bool) {
		all(noisyRun(0, 300, 3))(yield)
		yield(series.Sample{}, broken)
	}, 0)
	if !errors.Is(err, broken) {
		t.Errorf("got %v", err)
	}
	if _, err := s.Import(all([]series.Sample{noisy(2, 1), noisy(1, 1)}), 0); err == nil {
		t.Error("samples out of order were accepted")
	}
	if !bytes.Equal(before, must(os.ReadFile(s.Path()))) || len(must(os.ReadDir(s.dir.Name()))) != 1 {
		t.Error("the directory has changed")
	}
}
