package main

import (
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"qosd/internal/web"
	"qosd/internal/web/api"
	"qosd/internal/web/webtest"
)

func runStatus(t *testing.T, wantCode int, args ...string) string {
	t.Helper()
	var out strings.Builder
	if code := run(t.Context(), append([]string{"status"}, args...), &out, &out); code != wantCode {
		t.Fatalf("exit status %d, want %d:\n%s", code, wantCode, &out)
	}
	return out.String()
}

func TestStatusOfTheDaemon(t *testing.T) {
	const hostile = "vm/\x1b[2J\u009bslow"
	snap := webtest.Named(0, "a/fine", hostile)
	webtest.Target(snap, hostile+"/response_time").Actual = 2
	daemon := web.New(web.Options{})
	daemon.Publish(snap)
	server := httptest.NewServer(daemon.Handler())
	defer server.Close()

	table := runStatus(t, 0, "--url", server.URL)
	if !regexp.MustCompile(`slow" +missed +2 s .*\na/fine +ok +100 ms +98 ms +100 ms +20/s +s-ann +5% +8% +a/cpu, a/steal, a/threads\n`).MatchString(table) {
		t.Errorf("got\n%s", table)
	}
	text := runStatus(t, 0, "--url", server.URL, "--format", "json")
	var status api.Status
	if err := json.Unmarshal([]byte(text), &status); err != nil || status.Services[0].ID != hostile {
		t.Errorf("got %v\n%s", err, text)
	}
	if strings.ContainsAny(table+text, "\x1b\u009b") {
		t.Error("a control character reached the terminal")
	}
	if got := runStatus(t, 1, "--url", server.URL, "--metric", "latency"); !strings.Contains(got, `no service has a QoS named "latency"`) {
		t.Errorf("got %s", got)
	}
}

func TestStatusOfATrace(t *testing.T) {
	trace := "time,app/cpu,app/shop/workload,app/shop/response_time\n"
	for i := range 5 {
		trace += fmt.Sprintf("%d,0.5,10,0.%d\n", 1_700_000_000+30*i, i+1)
	}
	path := filepath.Join(t.TempDir(), "trace.csv")
	if err := os.WriteFile(path, []byte(trace), 0o600); err != nil {
		t.Fatal(err)
	}
	if got := runStatus(t, 0, "--trace", path); !regexp.MustCompile(`app/shop +learning +500 ms`).MatchString(got) {
		t.Errorf("got\n%s", got)
	}
}
