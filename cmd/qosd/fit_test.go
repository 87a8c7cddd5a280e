package main

import (
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"
	"testing"
)

// amongTables moves to a directory that holds a training table, as CSV and ARFF, and test tables.
func amongTables(t *testing.T) {
	t.Helper()
	var rows strings.Builder
	for i := range 20 {
		fmt.Fprintf(&rows, "%d,%d,%d\n", i, 9+i, 10+2*i)
	}
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{
		"train.csv":  "load,model,latency\n" + rows.String(),
		"train.arff": "@relation r\n@attribute load numeric\n@attribute model real\n@attribute latency numeric\n@data\n" + rows.String(),
		"test.csv":   "note,model,load\n\"a, b\",13.50,4.5\n",
		"short.csv":  "model\n13\n",
	} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func TestFitReportsEveryModel(t *testing.T) {
	amongTables(t)
	report := outputOf(t, "fit", "train.csv", "--target=latency", "--analytical=model")
	for _, want := range []string{"analytical", "tree", "s-ann", "kernel", "knn", "hyboost", "probing", "blend", "Winner: "} {
		if !strings.Contains(report, "\n"+want) {
			t.Fatalf("no line for %s:\n%s", want, report)
		}
	}
	if fromARFF := outputOf(t, "fit", "train.arff", "--target=latency", "--analytical=model"); fromARFF != report {
		t.Errorf("ARFF gives\n%s\nand CSV gives\n%s", fromARFF, report)
	}
}

func TestFitPrintsOnlyTheRowsWithPredictions(t *testing.T) {
	amongTables(t)
	var stdout, stderr strings.Builder
	status := run(t.Context(), strings.Fields("fit train.csv --target latency --analytical model --predict test.csv"), &stdout, &stderr)
	last, ok := strings.CutPrefix(stdout.String(), "note,model,load,prediction\n\"a, b\",13.50,4.5,")
	got, err := strconv.ParseFloat(strings.TrimSuffix(last, "\n"), 64)
	if status != 0 || !ok || err != nil || math.Abs(got-19) > 0.1 || !strings.Contains(stderr.String(), "Winner: ") {
		t.Errorf("status %d, want the row with about 19 and the report apart:\n%s\n%s", status, &stdout, &stderr)
	}
}

func TestFitNamesWhatIsWrong(t *testing.T) {
	amongTables(t)
	for args, want := range map[string]string{
		"train.csv --target speed":                       `train.csv: --target: no column is named "speed"`,
		"absent.csv --target latency":                    "absent.csv",
		"train.csv --target latency --predict short.csv": `short.csv: no column is named "load"`,
		"train.csv --target latency --model hyboost":     "give --analytical or --law",
		"train.csv --target latency --model last-value":  `"last-value" is not a model for tables`,
	} {
		var stdout, stderr strings.Builder
		if status := run(t.Context(), strings.Fields("fit "+args), &stdout, &stderr); status != 1 || stdout.Len() > 0 || !strings.Contains(stderr.String(), want) {
			t.Errorf("%s: status %d, output %q, message %q; want 1 and a message with %s", args, status, &stdout, &stderr, want)
		}
	}
}
