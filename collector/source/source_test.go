package source

import (
	"math"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"
)

func TestRise32(t *testing.T) {
	for _, tc := range []struct {
		name              string
		before, now, want float64
	}{
		{"rise", 5, 12, 7},
		{"signed wrap", math.MaxInt32 - 2, math.MinInt32 + 4, 7},
		{"unsigned wrap", math.MaxUint32 - 2, 4, 7},
		{"through zero", -3, 4, 7},
		{"64 bits", 1 << 40, 1<<40 + 7, 7},
		{"reset", 1000, 4, math.NaN()},
		{"reset just before a wrap", math.MaxInt32 - 2, 4, math.NaN()},
		{"reset after a wrap", math.MinInt32 + 4, 4, math.NaN()},
		{"unknown before", math.NaN(), 4, math.NaN()},
	} {
		var c Counter
		if first := c.Rise32(tc.before); !math.IsNaN(first) {
			t.Errorf("%s: the first reading rose by %v", tc.name, first)
		}
		if got := c.Rise32(tc.now); got != tc.want && (!math.IsNaN(got) || !math.IsNaN(tc.want)) {
			t.Errorf("%s: got %v, want %v", tc.name, got, tc.want)
		}
	}
}

func TestStopwatchRefusesSpansUnlikeAnInterval(t *testing.T) {
	w, now := Stopwatch{Interval: 30 * time.Second}, time.Now()
	for i, tc := range []struct {
		after time.Duration
		known bool
	}{{0, false}, {31 * time.Second, true}, {60 * time.Second, false}, {time.Second, false}, {29 * time.Second, true}} {
		now = now.Add(tc.after)
		if got := w.Lap(now); (got == tc.after.Seconds()) != tc.known || math.IsNaN(got) == tc.known {
			t.Errorf("lap %d: %v", i, got)
		}
	}
}

func TestRepairedNames(t *testing.T) {
	for raw, want := range map[string]string{
		"café 1": "café 1", "caf\xc3": "caf%C3", "caf%C3": "caf%25C3", "a/b": "a%2Fb", "@host": "%40host", "a\x1b[2J\n": "a%1B[2J%0A",
	} {
		if got := VMName(raw); got != want {
			t.Errorf("%q became %q, want %q", raw, got, want)
		}
	}
}

func FuzzNamesStayDistinct(f *testing.F) {
	f.Add("caf\xc3", "caf\xc4")
	f.Add(strings.Repeat("é", 200)+"a", strings.Repeat("é", 200)+"b")
	f.Fuzz(func(t *testing.T, a, b string) {
		if a != b && (VMName(a) == VMName(b) || ServiceName(a) == ServiceName(b)) {
			t.Errorf("%q and %q became one", a, b)
		}
		for _, s := range []string{VMName(a), ServiceName(a), Excerpt(a)} {
			if !utf8.ValidString(s) || strings.ContainsFunc(s, unicode.IsControl) || len(s) > maxName+len("…") {
				t.Errorf("%q became %q", a, s)
			}
		}
		if strings.Contains(VMName(a), "/") {
			t.Errorf("%q keeps its slash", a)
		}
	})
}
