package sheet

import (
	"errors"
	"io"
	"math"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func written(t *testing.T, rows ...[]string) string {
	t.Helper()
	var out strings.Builder
	w := NewWriter(&out)
	for _, row := range rows {
		if err := w.Write(row); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Flush(); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func writtenTexts() map[string]string {
	return map[string]string{
		"app/cpu":       "app/cpu",
		"it's":          "it's",
		"-1.5e-3":       "-1.5e-3",
		"@host/cpu":     "@host/cpu",
		"@host/A1(2)":   "'@host/A1(2)",
		"=1+1":          "'=1+1",
		"+cmd":          "'+cmd",
		"-1+1":          "'-1+1",
		"@SUM(A1)":      "'@SUM(A1)",
		" =1":           "' =1",
		"\t=1":          "\"'\t'=1\"",
		"'quoted'":      "''quoted'",
		"a;=1":          `"a;'=1"`,
		`a,"b"|c`:       `"a,""b""|c"`,
		"a\r\nb\n=c\rd": "\"a\r'\nb\n'=c\rd\"",
	}
}

func TestTextStaysText(t *testing.T) {
	for text, want := range writtenTexts() {
		if got := written(t, []string{text}); got != want+"\n" {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestWrittenNumbers(t *testing.T) {
	var out strings.Builder
	w := NewWriter(&out)
	for _, v := range []float64{math.NaN(), 0, -0.1, 1704067200, 1e-9, 1e30, math.Inf(1)} {
		w.Number(v)
	}
	err := errors.Join(w.EndRow(), w.Flush())
	if want := ",0,-0.1,1704067200,1e-09,1e+30,\n"; err != nil || out.String() != want {
		t.Errorf("got %q, %v, want %q", out.String(), err, want)
	}
}

func TestWriteErrorIsReported(t *testing.T) {
	r, closed := io.Pipe()
	r.Close()
	w := NewWriter(closed)
	if err := w.Write([]string{strings.Repeat("x", 2*bufferSize)}); !errors.Is(err, io.ErrClosedPipe) || !errors.Is(w.Flush(), io.ErrClosedPipe) {
		t.Errorf("got %v", err)
	}
}

func FuzzWriter(f *testing.F) {
	for text := range writtenTexts() {
		f.Add(text)
	}
	f.Add("|||\n|\x1a \a||||__  |=\x1c|||\n ( ||||||||")
	f.Add("a" + strings.Repeat("\n", 110) + "b|c\nd")
	f.Fuzz(func(t *testing.T, text string) {
		text = strings.TrimRightFunc(text, unicode.IsSpace) // reading trims a cell
		if text == "" || text == "first" || !utf8.ValidString(text) || strings.Count(text, "\n") >= headLines {
			t.Skip()
		}
		header, row := []string{"first", text}, []string{"1", text}
		file := written(t, header, row)
		r, err := NewReader(strings.NewReader(file), tableLimits())
		if err != nil {
			t.Fatalf("%q: %v", file, err)
		}
		if got, err := r.Read(); !slices.Equal(r.Header, header) || !slices.Equal(got, row) {
			t.Fatalf("%q came back as %q and %q: %v", file, r.Header, got, err)
		}
	})
}
