package sheet

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
)

// describe prints every value of a table, or the first error in reading one.
func describe(r io.Reader) string {
	table, err := ReadTable(r)
	if err != nil {
		return err.Error()
	}
	var columns []string
	for _, c := range table.Columns {
		if c.Nominal {
			columns = append(columns, fmt.Sprintf("%s%q", c.Name, c.Labels()))
			continue
		}
		values, err := c.Numbers()
		if err != nil {
			return err.Error()
		}
		columns = append(columns, fmt.Sprint(c.Name, values))
	}
	return strings.Join(columns, " ")
}

// check reads a file whole and a byte at a time.
func check(t *testing.T, name, file, want string) {
	t.Helper()
	for _, r := range []io.Reader{strings.NewReader(file), iotest.OneByteReader(strings.NewReader(file))} {
		if got := describe(r); got != want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, want)
			return
		}
	}
}

func mustRead(t *testing.T, file string) *Table {
	t.Helper()
	table, err := ReadTable(strings.NewReader(file))
	if err != nil {
		t.Fatal(err)
	}
	return table
}

func savedForms() map[string]string {
	return map[string]string{
		"clean":                "a,b\n1.5,2000\n-3,4\n",
		"semicolons":           "a;b\n1.5;2000\n-3;4\n",
		"tabs":                 "a\tb\n1.5\t2000\n-3\t4\n",
		"pipes":                "|a|b|\n|1.5|2000|\n|-3|4|\n",
		"byte-order mark":      "\ufeffa,b\n1.5,2000\n-3,4\n",
		"UTF-16":               "\xff\xfe" + strings.Join(strings.Split("a\tb\r\n1.5\t2000\r\n-3\t4\r\n", ""), "\x00") + "\x00",
		"CRLF":                 "a,b\r\n1.5,2000\r\n-3,4\r\n",
		"CR":                   "a,b\r1.5,2000\r-3,4\r",
		"no last line end":     "a,b\n1.5,2000\n-3,4",
		"sep line":             "sep=;\na;b\n1,5;2000\n-3;4\n",
		"title":                "Results\na,b\n1.5,2000\n-3,4\n",
		"padded title":         "Results,\n,\na,b\n1.5,2000\n-3,4\n",
		"title with commas":    "Results, rack A, March\n\na,b\n1.5,2000\n-3,4\n",
		"title with a quote":   "The 19\" rack\r\na,b\r\n1.5,2000\r\n-3,4\r\n",
		"title, other marks":   "Results, rack A, March\na;b\n1,5;2000\n-3;4\n",
		"notes":                "Interval,30\na,b\n1.5,2000\n-3,4\n",
		"comments":             "# one, two, three\n# four\na,b\n1.5,2000\n-3,4\n",
		"empty rows":           "\n\na,b\n\n1.5,2000\n   \n,\n-3,4\n,\n\n",
		"empty columns":        "a,b,,\n1.5,2000,,\n-3,4\n",
		"spaces":               " a , b \n 1.5 ,\u00a02000 \n-3, 4\n",
		"spaces before quotes": "\"a\", \"b\"\n \"1.5\",\"2000\"\n-3,4\n",
		"row numbers":          ",a,b\n0,1.5,2000\n1,-3,4\n",
		"joined files":         "a,b\n1.5,2000\na,b\n-3,4\n",
		"exponents":            "a,b\n15e-1,2E+03\n−3,+4\n",
		"quoted commas":        "a,b\n\"1,5\",2000\n-3,4\n",
		"thousands commas":     "a,b\n1.5,\"2,000\"\n-3,4\n",
		"thousands points":     "a;b\n1,5;2.000\n-3;4\n",
		"thousands spaces":     "a;b\n1,5;2\u00a0000,0\n-3;4\n",
		"thousands apostrophe": "a;b\n1.5;2'000\n-3;4\n",
		"settled later":        "a;b\n1,500;2.000\n-3;4,0\n",
	}
}

func TestSavedFormsGiveTheCleanResult(t *testing.T) {
	for name, file := range savedForms() {
		check(t, name, file, "a[1.5 -3] b[2000 4]")
	}
}

func TestValues(t *testing.T) {
	for _, c := range []struct{ name, file, want string }{
		{"missing", "a,b\n1,\n2,NA\n3,n/a\n4,NaN\n5,?\n6,#N/A\n7,null\n8,-\n", "a[1 2 3 4 5 6 7 8] b[NaN NaN NaN NaN NaN NaN NaN NaN]"},
		{"empty cell between tabs", "a\tb\tc\n1\t\t3\n", "a[1] b[NaN] c[3]"},
		{"three decimals", "a,b\n1.234,2\n", "a[1.234] b[2]"},
		{"three decimals and tabs", "a\tb\n1.234\t2\n", "a[1.234] b[2]"},
		{"a zero settles it", "a;b\n1,234;0,234\n", "a[1.234] b[0.234]"},
		{"two marks settle it", "a;b\n1.234;1.234.567\n", "a[1234] b[1.234567e+06]"},
		{"one column", "a\n1\n2\n", "a[1 2]"},
		{"separators in names", "a;x;y,b|x\n1,2\n", "a;x;y[1] b|x[2]"},
		{"names that differ in case", "n,N\n1,2\n", "n[1] N[2]"},
		{"names with digits", "95th,2,y\n1,2,3\n", "95th[1] 2[2] y[3]"},
		{"name with a hash", "#nodes,y\n1,2\n", "#nodes[1] y[2]"},
		{"categories", "a,b\nTCP,1\ntcp,2\nNone,3\n?,4\n2xlarge,5\n", `a["tcp" "tcp" "none" "" "2xlarge"] b[1 2 3 4 5]`},
		{"first row without numbers", "a,b\n\ntcp,?\nudp,2\n", `a["tcp" "udp"] b[NaN 2]`},
		{"labels do not set the mark", "a;b\nx;1.5\ny;2\n1,5;3\n", `a["x" "y" "1,5"] b[1.5 2 3]`},
		{"total as a category", "a,b\ntotal,1\npart,2\ntotal,3\n", `a["total" "part" "total"] b[1 2 3]`},
	} {
		check(t, c.name, c.file, c.want)
	}
}

func TestRefusals(t *testing.T) {
	const notNumber = " is not a number; write digits without a unit, or leave the cell empty"
	const shortRow = " cells; complete it, or remove it if it is cut short or no data"
	const badQuote = `: a quote is out of place or never closed; put the whole cell in quotes, with no space after them, and write "" for a quote within it`
	for _, c := range []struct{ name, file, want string }{
		{"empty", "\n \n", "the file is empty"},
		{"header only", "a,b\n", "the file has a header but no rows"},
		{"no header", "1,2\n3,4\n", "line 1: numbers where the names of the columns should be; add a header"},
		{"duplicate", "Title\na,b, a\n1,2,3\n", `line 2: two columns are named "a"; rename or remove one`},
		{"cut short", "a,b,c\n1,2,3\n4,5", `line 3: the row that begins with "4" has only 2 of the header's 3` + shortRow},
		{"Markdown fence", "```csv\na,b\n1,2\n```\n", "line 4: the row that begins with \"```\" has only 1 of the header's 2" + shortRow},
		{"space after a quote", "a,b\n\"1\" ,2\n", "line 2" + badQuote},
		{"long row", "a,b\n1,5,2\n", `line 2: "2" is in column 3, which has no name; name the column, or quote a cell that holds ','`},
		{"unnamed column", "a;;b\n1;2;3\n", `line 2: "2" is in column 2, which has no name; name the column, or quote a cell that holds ';'`},
		{"open quote", "Title\n\na,b\n1,\"2\n3,4\n", "line 4" + badQuote},
		{"quote in the header", "a\",b\n1,2\n", "line 1" + badQuote},
		{"word", "sep=,\na,b\n1,2\n\n3,fast\n", `line 5, column "b": "fast"` + notNumber},
		{"line after a line break", "a,b\n\"x\ny\",2\nz,#DIV/0!\n", `line 4, column "b": "#DIV/0!"` + notNumber},
		{"units", "a,b\n1,12 ms\n2,1.5s\n", `line 2, column "b": "12 ms"` + notNumber},
		{"bad grouping", "a;b\n1;2\n1;1,23,4\n", `line 3, column "b": "1,23,4"` + notNumber},
		{"infinity", "a,b\n1.5,-Inf\n", `line 2, column "b": "-Inf" is infinite; leave the cell empty if the value is unknown`},
		{"overflow", "a,b\n1,1e999\n", `line 2, column "b": "1e999" is infinite; leave the cell empty if the value is unknown`},
		{"ambiguous comma", "a,b\n1,\"1,234\"\n", `line 2, column "b": "1,234" may be a fraction or thousands, and no other number settles it; write 1,2340 or 1234`},
		{"ambiguous point", "a;b\n1;1.234\n", `line 2, column "b": "1.234" may be a fraction or thousands, and no other number settles it; write 1.2340 or 1234`},
		{"both marks", "a;b\n1,5;1\n2.5;1\n", `line 3, column "a": "2.5" and "1,5" on line 2 disagree on the decimal mark; use one throughout`},
		{"a list among commas", "a,b\n\"0,1\",1.234\n", `line 2, column "b": "1.234" and "0,1" on line 2 disagree on the decimal mark; use one throughout`},
		{"totals", "a,b\nx,1\ny,2\nTotal,3\n", `line 4, column "a": "Total" begins a row of totals; remove the row`},
		{"gzip", "\x1f\x8b\x08\x00", errNotText.Error()},
		{"Latin-1 far down", "a,b\n" + strings.Repeat("x,1\n", 300) + "\xe9,2\n", "line 302: " + errNotText.Error()},
	} {
		check(t, c.name, c.file, c.want)
	}
}

func TestColumnLookup(t *testing.T) {
	table := mustRead(t, "Response Time,n,N_\n1,2,3\n")
	for name, want := range map[string]string{
		"response_time": "Response Time",
		"n":             "n",
		"N":             `"N" may be any of the columns "n", "N_"; give the exact name`,
		"latency":       `no column is named "latency"; there are "Response Time", "n", "N_"`,
	} {
		var got string
		if c, err := table.Column(name); err != nil {
			got = err.Error()
		} else {
			got = c.Name
		}
		if got != want {
			t.Errorf("Column(%q) = %s, want %s", name, got, want)
		}
	}
}

func TestRowKeepsCellsButNotLocalMarks(t *testing.T) {
	table := mustRead(t, "Title\na;b;c;d;e\nTCP;007;1,5;2.000;n/a\n")
	if diff := cmp.Diff([]string{"TCP", "007", "1.5", "2000", "n/a"}, table.Row(0)); diff != "" || table.Line(0) != 3 {
		t.Errorf("line %d: %s", table.Line(0), diff)
	}
}

// endless repeats a piece of text for ever.
type endless struct {
	piece string
	read  int
}

func (e *endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = e.piece[(e.read+i)%len(e.piece)]
	}
	e.read += len(p)
	return len(p), nil
}

func TestLimitsStopEndlessInput(t *testing.T) {
	const arff = "@relation r\n@attribute a real\n@data\n"
	const longRow = "a row is longer than the limit of 1 MiB; look for missing line ends or a quote that is never closed"
	limits := Limits{Bytes: 2 << 20, LineBytes: 1 << 20, Columns: 3, Rows: 5000}
	for _, c := range []struct{ start, piece, want string }{
		{"a,b\n", "1,2\n", "line 5002: more than the limit of 5000 rows; split the file"},
		{arff, "1\n", "line 5004: more than the limit of 5000 rows; split the file"},
		{"a,b,c,d\n", "1,2,3,4\n", "line 1: more than the limit of 3 columns"},
		{"", "@attribute a real\n", "line 4: more than the limit of 3 columns"},
		{"", ";", "line 1: more than the limit of 3 columns"},
		{"", "x", "line 1: " + longRow},
		{"a,b\n1,2\n3,\"", "x\n", "after line 2: " + longRow},
		{"a,b\n", strings.Repeat("x", 1<<10) + ",1\n", "the file is larger than the limit of 2 MiB; split it"},
	} {
		rest := &endless{piece: c.piece}
		_, err := readTable(io.MultiReader(strings.NewReader(c.start), rest), limits)
		if err == nil || !strings.HasSuffix(err.Error(), c.want) || rest.read > 3<<20 {
			t.Errorf("%q: got %v after %d bytes, want %s", c.start, err, rest.read, c.want)
		}
	}
}

func TestLargeFileIsRefusedUnread(t *testing.T) {
	f, err := os.Create(filepath.Join(t.TempDir(), "large.csv"))
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	if err := f.Truncate(tableLimits().Bytes + 1); err != nil {
		t.Fatal(err)
	}
	if got, want := describe(f), "the file is larger than the limit of 256 MiB; split it"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestReadErrorIsNotTheEndOfTheFile(t *testing.T) {
	broken := errors.New("broken disk")
	for _, start := range []string{"a\n", "@attribute a real\n@data\n"} {
		for _, rows := range []int{1, 2 * headLines} {
			r := io.MultiReader(strings.NewReader(start+strings.Repeat("1\n", rows)), iotest.ErrReader(broken))
			if _, err := ReadTable(r); !errors.Is(err, broken) {
				t.Errorf("%q and %d rows: got %v", start, rows, err)
			}
		}
	}
}

// checkSound fails unless a file is refused or gives a table that keeps its promises.
func checkSound(t *testing.T, file string) {
	table, err := ReadTable(strings.NewReader(file))
	if err != nil {
		return
	}
	if table.Len() == 0 || len(table.Row(0)) == 0 {
		t.Fatal("an empty table")
	}
	for _, c := range table.Columns {
		if found, err := table.Column(c.Name); found != c || len(c.Labels()) != table.Len() {
			t.Fatalf("column %q is lost or ragged: %v", c.Name, err)
		}
		values, err := c.Numbers()
		if err == nil && len(values) != table.Len() {
			t.Fatalf("column %q has %d numbers for %d rows", c.Name, len(values), table.Len())
		}
		for _, v := range values {
			if math.IsInf(v, 0) {
				t.Fatalf("column %q holds %v", c.Name, v)
			}
		}
	}
}

func FuzzReadTable(f *testing.F) {
	for _, file := range savedForms() {
		f.Add(file)
	}
	f.Fuzz(checkSound)
}

func BenchmarkReadTable(b *testing.B) {
	file := "kind,a,b,c,d,e,f,g,h,y\n" + strings.Repeat("tcp,2,4,1000,0.01,1000,5,0.25,17.5,759.947\n", 50_000)
	b.SetBytes(int64(len(file)))
	for b.Loop() {
		if _, err := ReadTable(strings.NewReader(file)); err != nil {
			b.Fatal(err)
		}
	}
}
