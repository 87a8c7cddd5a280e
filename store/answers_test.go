package store

import (
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"qosd/series"
)

func TestEstimatesKeepTheDigitsThatAChartShows(t *testing.T) {
	nan := math.NaN()
	for _, c := range []struct {
		in     Estimate
		within float64
	}{
		{Estimate{0.112, 0.08, 0.16}, 0.001},
		{Estimate{1000, 998, 1003}, 0.5},
		{Estimate{-40, -70, 5}, 0.7},
		{Estimate{0.9995, 0.998, 1}, 4e-5},
		{Estimate{1, 1, 1}, 0},
		{Estimate{0, 0, 0}, 0},
		{Estimate{3, nan, nan}, 0.015},
		{Estimate{nan, nan, nan}, 0},
	} {
		cells := c.in.cells()
		if diff := cmp.Diff(c.in, estimateOf(cells[0], cells[1], cells[2]), cmpopts.EquateApprox(0, c.within), cmpopts.EquateNaNs()); diff != "" {
			t.Error(diff)
		}
	}
	random := rand.New(rand.NewPCG(7, 8))
	for range 20_000 {
		v := []float64{random.Float64(), 1 - math.Pow(random.Float64(), 6), math.Pow(random.Float64(), 0.1)}
		slices.Sort(v)
		cells := Estimate{v[1], v[0], v[2]}.cells()
		if e := estimateOf(cells[0], cells[1], cells[2]); !(0 <= e.Low && e.Low <= e.Value && e.Value <= e.High && e.High <= 1) {
			t.Fatalf("the ratio %v came back as %v", v, e)
		}
	}
}

func answerFor(name series.Name, v float64) Answer {
	return Answer{Name: name, Expected: Estimate{1.1 * v, 0.8 * v, 1.5 * v}, Forecast: Estimate{0.9 * v, 0.6 * v, 1.4 * v}}
}

// addAnswered stores samples with an answer for each series. The answers for every seventh are anomalies.
func addAnswered(t testing.TB, s *Store, samples ...series.Sample) {
	t.Helper()
	for _, sample := range samples {
		var answers []Answer
		for name, v := range sample.Values {
			a := answerFor(name, v)
			a.Anomaly = sample.Time.Unix()%7 == 0
			answers = append(answers, a)
		}
		in := s.Prepare(sample)
		check(t, s.Append(in))
		check(t, s.Record(s.PrepareFindings(in, sample.Time, answers, nil)))
	}
}

func trackOf(t testing.TB, s *Store, name series.Name, from, to time.Time) (all Track) {
	t.Helper()
	check(t, s.Tracks(t.Context(), []series.Name{"vm0/absent", name, "gone/cpu"}, from, to, func(track Track) error {
		all = Track{track.Name, append(all.Points, track.Points...), append(all.Drivers, track.Drivers...)}
		return nil
	}))
	return all
}

// wantAnswered checks a track against the samples, of which the last few must have their answers.
func wantAnswered(t testing.TB, got Track, samples []series.Sample, answered int) {
	t.Helper()
	if len(got.Points) != len(samples) {
		t.Fatalf("%d points, want %d", len(got.Points), len(samples))
	}
	for i, s := range samples {
		a := answerFor(got.Name, s.Values[got.Name])
		if i < len(samples)-answered {
			a = answerFor(got.Name, math.NaN())
		}
		want := Point{s.Time, s.Values[got.Name], a.Expected, a.Forecast, a.Expected.Value > 0 && s.Time.Unix()%7 == 0}
		if diff := cmp.Diff(want, got.Points[i], cmpopts.EquateApprox(0.011, 0), cmpopts.EquateNaNs()); diff != "" {
			t.Fatalf("point %d: %s", i, diff)
		}
	}
}

const oneSeries = "vm0/shop/servlet3/metric2"

func TestAnswersMeetTheirMeasurements(t *testing.T) {
	s, samples := openStore(t, t.TempDir(), Limits{}), noisyRun(0, 330, 130)
	add(t, s, samples[:50]...) // so that the two kinds of block begin at different times
	addAnswered(t, s, samples[50:]...)
	s = reopen(t, s, Limits{})
	wantAnswered(t, trackOf(t, s, oneSeries, time.Time{}, time.Time{}), samples, 280)
	wantAnswered(t, trackOf(t, s, oneSeries, at(140), at(200)), samples[140:201], 61)
	if got := s.Stats().Answered; !got.Equal(at(329)) {
		t.Errorf("the last answer is for %v", got)
	}
}

func incidentsOf(t testing.TB, s *Store, from, to time.Time) (found []string) {
	t.Helper()
	check(t, s.Incidents(t.Context(), from, to, func(list []Listed) error {
		for _, in := range list {
			data, err := in.Read()
			check(t, err)
			found = append(found, fmt.Sprint(in.ID, " ", string(data), " ", in.Renamed))
		}
		return nil
	}))
	return found
}

func record(t testing.TB, s *Store, incidents ...Incident) {
	t.Helper()
	check(t, s.Record(s.PrepareFindings(Interval{}, time.Time{}, nil, incidents)))
}

func TestIncidentsAreReplacedByIDAndFoundByTime(t *testing.T) {
	s := openStore(t, t.TempDir(), Limits{})
	add(t, s, noisyRun(0, 3, 1)...)
	record(t, s, Incident{ID: "b", Start: at(10), Last: at(10), Open: true, Data: []byte("opened")})
	record(t, s, Incident{ID: "c", Start: at(20), Last: at(21), Open: true, Data: []byte("lasts")},
		Incident{ID: "b", Start: at(10), Last: at(15), Data: []byte("ended")})
	record(t, s, Incident{ID: "a", Start: at(1), Last: at(2), Data: []byte("imported")})
	s = reopen(t, s, Limits{})
	a, b, c := "a imported map[]", "b ended map[]", "c lasts map[]"
	for _, q := range []struct {
		from, to time.Time
		want     []string
	}{{want: []string{a, b, c}}, {at(15), at(19), []string{b}}, {at(3), at(9), nil}, {at(500), at(600), []string{c}}} {
		if got := incidentsOf(t, s, q.from, q.to); !slices.Equal(got, q.want) {
			t.Errorf("from %v to %v: %q", q.from, q.to, got)
		}
	}
}

func TestFindingsFollowARenameThatOvertakesThem(t *testing.T) {
	s := openStore(t, t.TempDir(), Limits{})
	first := s.Prepare(hostAt(1, "web=1 db=2"))
	check(t, s.Append(first))
	add(t, s, hostAt(2, "db=1 web=2"))
	a := answerFor("web/cpu", 1)
	a.Drivers = map[series.Name]float64{"db/cpu": 0.75, "web/cpu": 0.25}
	check(t, s.Record(s.PrepareFindings(first, at(1), []Answer{a}, []Incident{{ID: "a", Start: at(1), Last: at(1), VMs: []string{"web"}}})))
	got := trackOf(t, s, "db/cpu", at(1), at(1))
	if diff := cmp.Diff([]Drivers{{at(1), values{"web/cpu": 0.75, "db/cpu": 0.25}}}, got.Drivers); diff != "" || !(got.Points[0].Expected.Value > 1) {
		t.Errorf("%v: %s", got.Points, diff)
	}
	if got := incidentsOf(t, s, at(0), at(5)); !slices.Equal(got, []string{"a  map[web:db]"}) {
		t.Errorf("got %q", got)
	}
}

func TestImportBackupAndSalvageKeepFindings(t *testing.T) {
	s, samples := openStore(t, t.TempDir(), Limits{}), noisyRun(0, 200, 20)
	addAnswered(t, s, samples[30:]...)
	for _, text := range []string{"opened", "ended"} {
		record(t, s, Incident{ID: "a", Start: at(40), Last: at(50), Data: []byte(text)})
	}
	damaged := must(os.ReadFile(s.Path()))
	clear(damaged[:2*pageSize])
	var backup blockedWriter
	check(t, s.Backup(&backup))
	must(s.Import(all(samples[:30]), 0))
	for name, s := range map[string]*Store{
		"import":  s,
		"backup":  openStore(t, storeOf(t, must(io.ReadAll(&backup))), Limits{}),
		"salvage": openStore(t, storeOf(t, damaged), Limits{}),
	} {
		wantAnswered(t, trackOf(t, s, oneSeries, at(30), time.Time{}), samples[30:], 170)
		if got := incidentsOf(t, s, at(0), at(99)); !slices.Equal(got, []string{"a ended map[]"}) {
			t.Errorf("after %s: %q", name, got)
		}
	}
}

func TestFindingsNeverCostMeasurements(t *testing.T) {
	limits, samples := Limits{MaxBytes: 512 << 10}, noisyRun(0, 500, 100)
	bare, s := openStore(t, t.TempDir(), limits), openStore(t, t.TempDir(), limits)
	earlier := noisyRun(-1100, 0, 100)
	must(bare.Import(all(earlier), 0))
	must(s.Import(all(earlier), 0))
	for i, sample := range samples {
		add(t, bare, sample)
		if addAnswered(t, s, sample); i%10 == 0 {
			record(t, s, Incident{ID: fmt.Sprint(i), Start: at(i), Last: at(i), Open: i == 0})
		}
		if s.Stats().Intervals != bare.Stats().Intervals || fileSize(s) > limits.MaxBytes {
			t.Fatalf("after %d intervals: %+v, and without findings %+v", i+1, s.Stats(), bare.Stats())
		}
	}
	samples = append(earlier, samples...)
	kept, answered := s.Stats().Intervals, rows(s.contents.Load().answers)
	wantAnswered(t, trackOf(t, s, oneSeries, time.Time{}, time.Time{}), samples[len(samples)-kept:], answered)
	incidents := incidentsOf(t, s, time.Time{}, time.Time{})
	if kept == len(samples) || answered < smallBlock || incidents[0] != "0  map[]" || incidents[len(incidents)-1] != "490  map[]" {
		t.Errorf("%d intervals are kept, %d with answers, and the incidents %q", kept, answered, incidents)
	}
}

func TestFindingsExpireWithTheHistory(t *testing.T) {
	s := openStore(t, t.TempDir(), Limits{Retention: 100 * step})
	record(t, s, Incident{ID: "old", Start: at(1), Last: at(2)}, Incident{ID: "long", Start: at(1), Last: at(390)})
	addAnswered(t, s, noisyRun(0, 400, 2)...)
	if got, n := incidentsOf(t, s, time.Time{}, time.Time{}), rows(s.contents.Load().answers); len(got) != 1 || got[0] != "long  map[]" || n != s.Stats().Intervals || n > 100+fullBlock {
		t.Errorf("the store has %q and %d answers", got, n)
	}
}
