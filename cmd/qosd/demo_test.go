package main

import (
	"os"
	"strings"
	"testing"
)

func smallDemo(more ...string) []string {
	return append([]string{"demo", "--vms=1", "--services=1", "--history=12"}, more...)
}

func TestDemoForecastsAtOnceAndLeavesNothingBehind(t *testing.T) {
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	url, _ := startDaemon(t, smallDemo()...)
	if metrics := awaitMetrics(t, url, "qosd_simulated 1"); !strings.Contains(metrics, "qosd_response_time_forecast_seconds{") {
		t.Error("there is no forecast")
	}
	awaitMetrics(t, url, "qosd_store_intervals 13")
	if rows := strings.Count(outputOf(t, "export", "--url", url), "\n"); rows != 1+13 {
		t.Errorf("the export has %d lines", rows)
	}
	if left, _ := os.ReadDir(temporary); len(left) > 0 {
		t.Errorf("a kill would leave %v", left)
	}
}

func TestDemoCarriesOnFromItsStore(t *testing.T) {
	dir := t.TempDir()
	_, stop := startDaemon(t, smallDemo("--storage.path", dir)...)
	stop()
	before := outputOf(t, "export", "--storage.path", dir)
	url, stop := startDaemon(t, "demo", "--storage.path", dir, "--pace=20ms")
	awaitMetrics(t, url, "qosd_source_up{") // which only a live sample has
	stop()
	if after := outputOf(t, "export", "--storage.path", dir); !strings.HasPrefix(after, before) || after == before {
		t.Errorf("the history was\n%sand is\n%s", before, after)
	}
	wantRefusal(t, "simulated history", "run", "--config.file", fileWith(t, "libvirt: {disabled: true}"), "--storage.path", dir, "--web.listen-address=127.0.0.1:0")
	wantRefusal(t, "simulated history", "import", "--storage.path", dir, fileWith(t, "time,a/cpu\n0,1\n"))
}

func TestDemoRefusals(t *testing.T) {
	dir := t.TempDir()
	outputOf(t, "import", "--storage.path", dir, fileWith(t, "time,a/cpu\n0,1\n"))
	wantRefusal(t, "a real host's history", "demo", "--storage.path", dir, "--web.listen-address=127.0.0.1:0")
	wantRefusal(t, "cannot be negative", "demo", "--vms=-1")
	wantRefusal(t, "over the limit", "demo", "--vms=100000")
}
