package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"qosd/internal/client"
)

// troubleTrace has a service that is slow from its 200th row on, for so many of its 260.
func troubleTrace(t *testing.T, service string, slowRows int, start int64) string {
	text := strings.ReplaceAll("time,app/cpu,app/cpu_limit,app/S/workload,app/S/response_time\n", "S", service)
	for i := range 260 {
		took := 0.1 + 0.001*float64(i%7)
		if i >= 200 && i < 200+slowRows {
			took = 2
		}
		text += fmt.Sprintf("%d,0.5,2,%d,%g\n", start+30*int64(i), 20+i%5, took)
	}
	return fileWith(t, text)
}

func reportOf(t *testing.T, args ...string) (summary, page string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "report.html")
	summary = outputOf(t, append([]string{"report", "--output", path}, args...)...)
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return summary, string(text)
}

func TestAReportIsAboutItsWholePeriod(t *testing.T) {
	source := []string{"--trace", troubleTrace(t, "<script>\x1b", 20, 1_700_000_000), "--config.file", fileWith(t, "objectives: {response_time: 500ms}")}
	summary, page := reportOf(t, source...)
	for _, want := range []string{"1 incident", "1 SLO at risk", "Once, for 10 min", "app/&lt;script&gt;", "<svg", "No advice on moves"} {
		if !strings.Contains(page, want) {
			t.Errorf("want %q in:\n%s", want, page)
		}
	}
	for _, unwanted := range []string{"<script", "NaN", "ZgotmplZ", "http://", "%!"} {
		if strings.Contains(page, unwanted) {
			t.Errorf("the report holds %q:\n%s", unwanted, page)
		}
	}
	if !strings.HasPrefix(summary, "1 incident. app ") || strings.Contains(summary, "\x1b") {
		t.Errorf("the summary is %q", summary)
	}
	for _, span := range [][]string{{"--to", "1700005000"}, {"--from", "1700007500"}} {
		if summary, _ := reportOf(t, append(source, span...)...); !strings.HasPrefix(summary, "No incidents.") {
			t.Errorf("with %v the summary is %q", span, summary)
		}
	}
}

func TestAReportFromTheDaemon(t *testing.T) {
	dir, settings := t.TempDir(), fileWith(t, "libvirt: {disabled: true}\nobjectives: {response_time: 500ms}\n")
	outputOf(t, "import", "--storage.path", dir, "--config.file", settings, troubleTrace(t, "web", 20, time.Now().Unix()-260*30))
	url, _ := startDaemon(t, "run", "--storage.path", dir, "--config.file", settings)
	awaitMetrics(t, url, "qosd_sample_timestamp_seconds")
	_, page := reportOf(t, "--url", url)
	for _, want := range []string{"1 incident", "1 SLO at risk", "Once, for 10 min", "response time of app/web"} {
		if !strings.Contains(page, want) {
			t.Errorf("want %q in:\n%s", want, page)
		}
	}
}

func TestAReportRefusesWhatCannotWork(t *testing.T) {
	trace, output := troubleTrace(t, "web", 0, 1_700_000_000), filepath.Join(t.TempDir(), "report.html")
	wantRefusal(t, "would overwrite", "report", "--trace", trace, "--output", trace)
	wantRefusal(t, "there is no directory", "report", "--trace", trace, "--output", filepath.Join(output, "x.html"))
	wantRefusal(t, "no history between", "report", "--trace", trace, "--output", output, "--from", "1h")
	wantRefusal(t, "only one of", "report", "--trace", trace, "--output", output, "--prometheus.url", "http://127.0.0.1:1")
	wantRefusal(t, "need --prometheus.url", "report", "--trace", trace, "--output", output, "--host", "hv1")
	wantRefusal(t, "knows only one host", "placement", "--trace", trace)
	if _, err := os.Stat(output); err == nil {
		t.Error("a report was written all the same")
	}
}

func TestAReportKeepsCredentialsOut(t *testing.T) {
	s := dataSource{daemon: &client.Client{}, prometheus: &prometheusFlags{}}
	s.prometheus.URL = "https://user:secret@metrics.example:9090/secret?token=secret"
	if got := s.name(); got != "Prometheus at metrics.example:9090" {
		t.Errorf("got %q", got)
	}
}
