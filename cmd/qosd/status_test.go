package main

import (
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"qosd/internal/web"
	"qosd/internal/web/api"
	"qosd/internal/web/webtest"
)

func TestStatusOfTheDaemon(t *testing.T) {
	const hostile = "vm/\x1b[2J\u009bslow"
	snap := webtest.Named(0, "a/fine", hostile)
	webtest.Target(snap, hostile+"/response_time").Actual = 2
	daemon := web.New(web.Options{})
	daemon.Publish(snap)
	server := httptest.NewServer(daemon.Handler())
	defer server.Close()

	table := outputOf(t, "status", "--url", server.URL)
	if !regexp.MustCompile(`slow" +missed +2 s .*\na/fine +ok +100 ms +98 ms +100 ms +20/s +s-ann +5% +8% +a/cpu, a/steal, a/threads\n`).MatchString(table) {
		t.Errorf("got\n%s", table)
	}
	text := outputOf(t, "status", "--url", server.URL, "--format", "json")
	var status api.Status
	if err := json.Unmarshal([]byte(text), &status); err != nil || status.Services[0].ID != hostile {
		t.Errorf("got %v\n%s", err, text)
	}
	if strings.ContainsAny(table+text, "\x1b\u009b") {
		t.Error("a control character reached the terminal")
	}
	wantRefusal(t, `no service has a QoS named "latency"`, "status", "--url", server.URL, "--metric", "latency")
}

func TestStatusOfATrace(t *testing.T) {
	trace := "time,app/cpu,app/shop/workload,app/shop/response_time\n"
	for i := range 5 {
		trace += fmt.Sprintf("%d,0.5,10,0.%d\n", 1_700_000_000+30*i, i+1)
	}
	if got := outputOf(t, "status", "--trace", fileWith(t, trace)); !regexp.MustCompile(`app/shop +learning +500 ms`).MatchString(got) {
		t.Errorf("got\n%s", got)
	}
}

func TestStatusSaysSinceWhenAndWhy(t *testing.T) {
	trace := troubleTrace(t, "web", 20, 1_700_000_000)
	got := outputOf(t, "status", "--trace", trace, "--to", "1700006200")
	if !regexp.MustCompile(`(?s)Incident since 23:53:20 UTC: app/web took 2 s.*\napp/web +\w+ +23:53:20 +app \(service\) +2 s`).MatchString(got) {
		t.Errorf("got\n%s", got)
	}
	if got := outputOf(t, "status", "--trace", trace); strings.Contains(got, "SINCE") {
		t.Errorf("after the incident:\n%s", got)
	}
}
