package main

import (
	"encoding/csv"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// cpuBoundTrace has a response time that follows the CPU of its interval, which is hard to foresee.
func cpuBoundTrace(t *testing.T) string {
	t.Helper()
	text := "time,app/cpu,app/shop/workload,app/shop/response_time\n"
	for i := range 80 {
		cpu := 0.5 + 0.4*math.Sin(float64(i*i))
		text += fmt.Sprintf("%d,%.3f,10,%.4f\n", 1700000000+30*i, cpu, 0.01+0.1*cpu)
	}
	return fileWith(t, text)
}

func readCSV(t *testing.T, path string) [][]string {
	t.Helper()
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	rows, err := csv.NewReader(file).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	return rows
}

func TestReplayWritesItsFiles(t *testing.T) {
	trace, dir := cpuBoundTrace(t), t.TempDir()
	predictions, drivers, report := filepath.Join(dir, "p.csv"), filepath.Join(dir, "d.csv"), filepath.Join(dir, "r.html")
	summary := outputOf(t, "replay", trace, "--metric", "Response_Time", "--predictions", predictions, "--drivers", drivers, "--report", report)
	rows := readCSV(t, predictions)
	if got := strings.Join(rows[0], ","); got != "time,series,actual,expected,expected_low,expected_high,forecast,forecast_low,forecast_high,anomaly" {
		t.Errorf("header: %s", got)
	}
	if got := strings.Join(rows[1], ","); len(rows) != 81 || got != "1700000000,app/shop/response_time,0.06,,,,,,,0" {
		t.Fatalf("%d rows, of which the first is %s", len(rows), got)
	}
	var smape [2]float64
	for _, row := range rows[21:] {
		actual, _ := strconv.ParseFloat(row[2], 64)
		for q, column := range []int{3, 6} {
			answer, _ := strconv.ParseFloat(row[column], 64)
			smape[q] += 100 * math.Abs(actual-answer) / (actual + answer) / 60
		}
	}
	if smape[0] > 5 || smape[1] < 15 {
		t.Errorf("SMAPE is %.1f for expected, which may read the CPU, and %.1f for the forecast, which may not", smape[0], smape[1])
	}
	for _, want := range []string{fmt.Sprintf(" %.2f ", smape[0]), fmt.Sprintf(" %.2f ", smape[1]), "s-armax", "c-ann"} {
		if !strings.Contains(summary, want) {
			t.Errorf("the summary lacks %q:\n%s", want, summary)
		}
	}
	if got := readCSV(t, drivers); len(got) != 2 || strings.Join(got[0], ",") != "series,primitive,su,share" || got[1][1] != "app/cpu" || got[1][3] != "1" {
		t.Errorf("drivers: %v", got)
	}
	if page, _ := os.ReadFile(report); !strings.Contains(string(page), "app/shop") {
		t.Error("the report does not name the service")
	}
	if again := outputOf(t, "replay", trace); again != summary {
		t.Errorf("a second replay gave:\n%s\nnot:\n%s", again, summary)
	}
}

func TestReplayForecastsWorkloadWhereThereIsNoQoS(t *testing.T) {
	got := outputOf(t, "replay", fileWith(t, "time,www/site/workload\n1700000000,10\n1700003600,30\n"), "--model", "last-value")
	if !strings.Contains(strings.Join(strings.Fields(got), " "), "www/site/workload 50.00") {
		t.Errorf("got:\n%s", got)
	}
}

func TestReplayRefusesWithoutLosingAnything(t *testing.T) {
	trace, earlier := cpuBoundTrace(t), fileWith(t, "earlier,results\n")
	wantRefusal(t, "would overwrite", "replay", trace, "--predictions", trace)
	wantRefusal(t, "no column ends in /latency", "replay", trace, "--metric", "latency", "--predictions", earlier)
	wantRefusal(t, "no column is a QoS", "replay", fileWith(t, "time,app/cpu\n1700000000,1\n"))
	if len(readCSV(t, trace)) != 81 || len(readCSV(t, earlier)) != 1 {
		t.Error("a file was changed")
	}
}
