package series

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"io"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

// describeTrace prints every sample of a trace, or the error in reading it.
func describeTrace(file string) string {
	trace, err := ReadTrace(strings.NewReader(file))
	if err != nil {
		return err.Error()
	}
	var samples []string
	for s := range trace.Samples() {
		samples = append(samples, fmt.Sprint(s.Time.Unix(), s.Values))
	}
	return strings.Join(samples, ", ")
}

func mustReadTrace(t testing.TB, file string) *Trace {
	t.Helper()
	trace, err := ReadTrace(strings.NewReader(file))
	if err != nil {
		t.Fatal(err)
	}
	return trace
}

func traceText(t testing.TB, names []Name, samples []Sample) string {
	t.Helper()
	var out strings.Builder
	w := NewTraceWriter(&out, names)
	for _, s := range samples {
		if err := w.Write(s); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Flush(); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func savedTraces() map[string]string {
	return map[string]string{
		"clean":            "time,@host/cpu,App/Shop/response_time\n1706707800,1.5,\n1706707830,2,0.25\n",
		"letter case":      "TIME,@HOST/CPU,App/Shop/Response Time\n1706707800,1.5,NaN\n1706707830,2,0.25\n",
		"time last":        "App/Shop/response_time,@host/cpu,Timestamp\n,1.5,1706707800000\n0.25,2,1706707830000\n",
		"newest first":     "time,@host/cpu,App/Shop/response_time\n2024-01-31T13:30:30Z,2,0.25\n2024-01-31T14:30:00+01:00,1.5,\n",
		"repeated row":     "time,@host/cpu,App/Shop/response_time\n1706707800,1.5,\n1706707830,2,0.25\n1706707800,1.50,NA\n",
		"remarks":          "time,@host/cpu,App/Shop/response_time,Remarks\n1706707800,1.5,,\n1706707830,2,0.25,deployed v2\n",
		"from spreadsheet": "\ufeffLoad test;;\r\n;;\r\nTime;'@host/cpu;App/Shop/response_time\r\n31.01.2024 13:30:00;1,500;\r\n31.01.2024 13:30:30;2;0,25\r\n;;\r\n",
	}
}

func TestSavedTracesGiveTheCleanResult(t *testing.T) {
	const want = "1706707800 map[@host/cpu:1.5], 1706707830 map[@host/cpu:2 App/Shop/response_time:0.25]"
	for name, file := range savedTraces() {
		if got := describeTrace(file); got != want {
			t.Errorf("%s: got %s", name, got)
		}
	}
	if notes := mustReadTrace(t, savedTraces()["remarks"]).Notes; !slices.Equal(notes, []string{"Remarks"}) {
		t.Errorf("notes are %q", notes)
	}
}

func TestTraceRefusals(t *testing.T) {
	for file, want := range map[string]string{
		"":                                 "the file is empty",
		"time,a/cpu\n":                     "the file has a header but no rows",
		"when,a/time\n1,2\n":               `line 1: no column is named "time"; there are "when", "a/time"`,
		"time\n1\n":                        "line 1: there is no column besides the time",
		"time,cpu\n1,2\n":                  `line 1: column "cpu" is not a series; name it vm/metric or vm/service/metric`,
		"time,a/cpu,/cpu\n1,2,3\n":         `line 2, column "/cpu": "3" is in a column that is not a series; name it vm/metric or vm/service/metric, or remove it`,
		"time,a/cpu,a/CPU\n1,2,3\n":        `line 1: columns "a/cpu" and "a/CPU" are the same series; remove one`,
		"time,a/cpu\n1,2\n,3\n":            `line 3, column "time": "" is not a time; write Unix seconds or RFC 3339, such as 2024-01-31T09:30:00Z`,
		"time,a/cpu\n1,high\n":             `line 2, column "a/cpu": "high" is not a number; write digits without a unit, or leave the cell empty`,
		"time,a/cpu\n1,+Inf\n":             `line 2, column "a/cpu": "+Inf" is infinite; leave the cell empty if the value is unknown`,
		"time,a/b/availability\n1,99.9\n":  `line 2, column "a/b/availability": 99.9 looks like per cent; write availability from 0 to 1`,
		"time,a/cpu\n1,2\n17":              `line 3: the row that begins with "17" has only 1 of the header's 2 cells; complete it, or remove it if it is cut short or no data`,
		"time;a/cpu\n1;1,234\n":            `line 2, column "a/cpu": "1,234" may be a fraction or thousands, and no other number settles it; write 1,2340 or 1234`,
		"time,a/cpu\n1/2/2024,1\n":         `line 2, column "time": "1/2/2024" may have the day or the month first, and no other date settles it; write dates like 2024-01-31`,
		"time,a/cpu\n60,1\n90,2\n60,3\n":   `lines 2 and 4 are both at 1970-01-01T00:01:00Z but differ in "a/cpu"; remove one, or give the times their seconds and zone`,
		"time,a/cpu\n45322.5,1\n45322.6,2": "line 2: the time 45322.5 looks like a spreadsheet's count of days; format the column as a date and time",
	} {
		if got := describeTrace(file); got != want {
			t.Errorf("%q:\n got %s\nwant %s", file, got, want)
		}
	}
}

func TestTraceInterval(t *testing.T) {
	for times, want := range map[string]time.Duration{
		"5":                   30 * time.Second,
		"0 10 20 3000 3010":   10 * time.Second,
		"0 60 61 120 180 240": time.Minute,
		"0 29.98 60.01 89.97": 30 * time.Second,
		"0 1.5 3":             1500 * time.Millisecond,
	} {
		file := "time,a/cpu\n" + strings.ReplaceAll(times, " ", ",1\n") + ",1\n"
		if got := mustReadTrace(t, file).Interval(); got != want {
			t.Errorf("%s: got %v, want %v", times, got, want)
		}
	}
}

func TestTraceWindowHoldsTheSamplesInOrder(t *testing.T) {
	w := mustReadTrace(t, "time,a/cpu,b/cpu\n30,3,\n10,1,5\n20,2,\n").Window()
	if got := w.Column("a/cpu").Values(); !slices.Equal(got, []float32{1, 2, 3}) || w.Time(2).Unix() != 30 {
		t.Errorf("got %v up to %v", got, w.Time(2))
	}
	if c := w.Column("b/cpu"); c.At(0) != 5 || c.Age() != 2 {
		t.Errorf("a series that ends early is %v, %d old", c.Values(), c.Age())
	}
}

func TestTraceLimitSparesEmptyStretches(t *testing.T) {
	file := func(row string) io.Reader {
		var b strings.Builder
		b.WriteString("time,a/cpu,b/cpu\n")
		for i := range 2 * blockRows {
			fmt.Fprintf(&b, "%d,%s\n", i, row)
		}
		return strings.NewReader(b.String())
	}
	if _, err := readTrace(file("1,"), 2*blockRows); err != nil {
		t.Error(err)
	}
	const want = "line 66: more than the limit of 128 values; use a shorter span or fewer series"
	if _, err := readTrace(file("1,2"), 2*blockRows); err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func hostileNames(rng *rand.Rand) []Name {
	pieces := []string{",", ";", "\t", "|", `"`, "'", "\n", "\r", " ", "=", "+", "-", "@", "#", "1", "a", "A", "é", "sep=", "time"}
	word := func() (s string) {
		for range 1 + rng.IntN(5) {
			s += pieces[rng.IntN(len(pieces))]
		}
		return s
	}
	names := map[Name]bool{}
	for range 1 + rng.IntN(6) {
		names[Join(word(), []string{"", word(), word() + "/" + word()}[rng.IntN(3)], CPU)] = true
	}
	return slices.Sorted(maps.Keys(names))
}

func TestTraceRoundTrip(t *testing.T) {
	for seed := range uint64(300) {
		rng := rand.New(rand.NewPCG(seed, 0))
		names, density := hostileNames(rng), math.Pow(rng.Float64(), 3)
		samples := make([]Sample, 1+rng.IntN(3*blockRows))
		for i := range samples {
			samples[i] = Sample{Time: time.Unix(1706707800+30*int64(i), 0), Values: map[Name]float64{}}
			for _, name := range names {
				if rng.Float64() < density {
					samples[i].Values[name] = []float64{0, 1.234, rng.NormFloat64() * math.Pow(10, float64(rng.IntN(80)-40))}[rng.IntN(3)]
				}
			}
		}
		shuffled := slices.Clone(samples)
		rng.Shuffle(len(shuffled), func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
		file := traceText(t, names, shuffled)

		header, err := csv.NewReader(strings.NewReader(file)).Read()
		if err != nil || slices.ContainsFunc(header, func(cell string) bool { return strings.ContainsAny(cell[:1], "=+-@\t\r") }) {
			t.Fatalf("seed %d: header %q is unsafe or invalid: %v", seed, header, err)
		}
		trace := mustReadTrace(t, file)
		if diff := cmp.Diff(names, trace.Names); diff != "" {
			t.Fatalf("seed %d: %s", seed, diff)
		}
		if !slices.EqualFunc(samples, slices.Collect(trace.Samples()), sameSample) {
			t.Fatalf("seed %d: the samples changed", seed)
		}
	}
}

func sameSample(a, b Sample) bool { return a.Time.Equal(b.Time) && maps.Equal(a.Values, b.Values) }

func FuzzReadTrace(f *testing.F) {
	for _, file := range savedTraces() {
		f.Add(file)
	}
	f.Fuzz(func(t *testing.T, file string) {
		trace, err := ReadTrace(strings.NewReader(file))
		if err != nil {
			return
		}
		samples := slices.Collect(trace.Samples())
		for i, s := range samples {
			if i > 0 && !s.Time.After(samples[i-1].Time) || trace.Interval() <= 0 {
				t.Fatalf("sample %d is out of order", i)
			}
		}
		again := mustReadTrace(t, traceText(t, trace.Names, samples[:1]))
		if !slices.Equal(again.Names, trace.Names) || !maps.Equal(again.Sample(0).Values, samples[0].Values) {
			t.Fatalf("%v came back as %v", samples[0], again.Sample(0))
		}
	})
}

// dayOfLargeHost returns 24 h of 3,000 series at 30 s, with six significant digits.
func dayOfLargeHost() ([]Name, []Sample) {
	rng := rand.New(rand.NewPCG(1, 0))
	names, values := make([]Name, 3000), map[Name]float64{}
	for i := range names {
		names[i] = Join(fmt.Sprint("vm", i/150), fmt.Sprint("service", i), ResponseTime)
		values[names[i]] = float64(rng.IntN(1e6)) / 1e5
	}
	samples := make([]Sample, 2880)
	for i := range samples {
		samples[i] = Sample{Time: time.Unix(1706707800+30*int64(i), 0), Values: values}
	}
	return names, samples
}

func BenchmarkTrace(b *testing.B) {
	names, samples := dayOfLargeHost()
	file := []byte(traceText(b, names, samples))
	run := func(name string, once func() error) {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(file)))
			for b.Loop() {
				if err := once(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
	run("read", func() error {
		_, err := ReadTrace(bytes.NewReader(file))
		return err
	})
	run("write", func() error {
		w := NewTraceWriter(io.Discard, names)
		for _, s := range samples {
			if err := w.Write(s); err != nil {
				return err
			}
		}
		return w.Flush()
	})
}
