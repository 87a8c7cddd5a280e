package render

import (
	"encoding/json"
	"math"
	"strings"
	"testing"
)

func TestTableAlignsAndQuotes(t *testing.T) {
	table := NewTable("NAME", "N", "NOTE")
	table.Row("é", "100", "")
	table.Row("a\x1b[2J", "5", "x")
	var out strings.Builder
	want := "NAME        N    NOTE\né           100\n\"a\\x1b[2J\"  5    x\n"
	if err := table.Write(&out); err != nil || out.String() != want {
		t.Errorf("got\n%swant\n%s%v", &out, want, err)
	}
}

func TestJSONEscapesWhatATerminalObeys(t *testing.T) {
	const name = "é\x1b\x7f\u009b\u202e\U000e0001\n"
	var out strings.Builder
	var back string
	if err := JSON(&out, name); err != nil || json.Unmarshal([]byte(out.String()), &back) != nil || back != name {
		t.Fatalf("%q came back as %q: %v", name, back, err)
	}
	if strings.ContainsFunc(strings.TrimSpace(out.String()), invisible) {
		t.Errorf("got %q", &out)
	}
}

func TestValue(t *testing.T) {
	for _, c := range []struct {
		metric string
		v      float64
		want   string
	}{
		{"response_time", 0.01234, "12.3 ms"}, {"response_time", 0.9996, "1 s"}, {"response_time", math.NaN(), "-"},
		{"throughput", 12345.6, "12346/s"}, {"availability", 0.9995, "99.95%"}, {"availability", math.NaN(), "-"},
		{"availability", 0.99999, "99.999%"}, {"availability", 1 - 0.99999, "0.001%"}, {"availability", 0.9999999, "100%"},
		{"memory_limit", 1 << 30, "1024 MiB"}, {"cpu", 0, "0"},
	} {
		if got := Value(c.metric, c.v); got != c.want {
			t.Errorf("Value(%s, %v) = %q, want %q", c.metric, c.v, got, c.want)
		}
	}
}
