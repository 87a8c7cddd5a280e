package main

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// runFit runs the command in a directory that holds a training table, as CSV and ARFF, and test tables.
func runFit(t *testing.T, args string) (status int, stdout, stderr string) {
	t.Helper()
	var rows strings.Builder
	for i := range 20 {
		fmt.Fprintf(&rows, "%d,%d,%d\n", i, 9+i, 10+2*i)
	}
	dir := t.TempDir()
	for name, text := range map[string]string{
		"train.csv":  "load,model,latency\n" + rows.String(),
		"train.arff": "@relation r\n@attribute load numeric\n@attribute model real\n@attribute latency numeric\n@data\n" + rows.String(),
		"test.csv":   "note,model,load\n\"a, b\",13.50,4.5\n",
		"short.csv":  "model\n13\n",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	argv := []string{"fit"}
	for _, arg := range strings.Fields(args) {
		if filepath.Ext(arg) != "" {
			arg = filepath.Join(dir, arg)
		}
		argv = append(argv, arg)
	}
	var out, errs bytes.Buffer
	return run(t.Context(), argv, &out, &errs), out.String(), errs.String()
}

func TestFitReportsEveryModel(t *testing.T) {
	status, report, stderr := runFit(t, "train.csv --target latency --analytical model")
	for _, want := range []string{"analytical", "tree", "s-ann", "kernel", "knn", "hyboost", "probing", "blend", "Winner: "} {
		if status != 0 || !strings.Contains(report, "\n"+want) {
			t.Fatalf("status %d, and no line for %s:\n%s%s", status, want, report, stderr)
		}
	}
	if _, fromARFF, _ := runFit(t, "train.arff --target latency --analytical model"); fromARFF != report {
		t.Errorf("ARFF gives\n%s\nand CSV gives\n%s", fromARFF, report)
	}
}

func TestFitPrintsOnlyTheRowsWithPredictions(t *testing.T) {
	status, stdout, stderr := runFit(t, "train.csv --target latency --analytical model --predict test.csv")
	last, ok := strings.CutPrefix(stdout, "note,model,load,prediction\n\"a, b\",13.50,4.5,")
	got, err := strconv.ParseFloat(strings.TrimSuffix(last, "\n"), 64)
	if status != 0 || !ok || err != nil || math.Abs(got-19) > 0.1 || !strings.Contains(stderr, "Winner: ") {
		t.Errorf("status %d, want the row with about 19 and the report apart:\n%s\n%s", status, stdout, stderr)
	}
}

func TestFitNamesWhatIsWrong(t *testing.T) {
	for args, want := range map[string]string{
		"train.csv --target speed":                       `train.csv: --target: no column is named "speed"`,
		"absent.csv --target latency":                    "absent.csv",
		"train.csv --target latency --predict short.csv": `short.csv: no column is named "load"`,
		"train.csv --target latency --model hyboost":     "give --analytical or --law",
		"train.csv --target latency --model last-value":  `"last-value" is not a model for tables`,
	} {
		if status, stdout, stderr := runFit(t, args); status != 1 || stdout != "" || !strings.Contains(stderr, want) {
			t.Errorf("%s: status %d, output %q, message %q; want 1 and a message with %s", args, status, stdout, stderr, want)
		}
	}
}
