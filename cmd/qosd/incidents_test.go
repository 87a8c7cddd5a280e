package main

import (
	"encoding/json"
	"strings"
	"testing"

	"qosd/internal/incident"
)

func onTestbed(command string, more ...string) []string {
	return append([]string{command, "--trace", "../../examples/testbed.csv", "--config.file", "../../examples/testbed.yml"}, more...)
}

func decoded[T any](t *testing.T, args ...string) (answer T) {
	t.Helper()
	if err := json.Unmarshal([]byte(outputOf(t, append(args, "--format", "json")...)), &answer); err != nil {
		t.Fatal(err)
	}
	return answer
}

func TestAnIncidentOfATraceIsExplainedByItsOwnTimes(t *testing.T) {
	all := decoded[incident.List](t, onTestbed("incidents")...).Incidents
	var neighbour incident.Incident
	for _, in := range all {
		if in.Cause().Kind == incident.Neighbour {
			neighbour = in
		}
	}
	if neighbour.Cause().VM != "batch" || neighbour.Open() {
		t.Fatalf("got %+v", all)
	}
	window := []string{"--from", neighbour.Start.Format("2006-01-02T15:04:05Z"), "--to", neighbour.End.Format("2006-01-02T15:04:05Z")}
	if text := outputOf(t, onTestbed("incidents", window...)...); !strings.Contains(text, neighbour.Cause().Text) || !strings.Contains(text, "Incidents: 1,") {
		t.Errorf("got\n%s", text)
	}
	if text := outputOf(t, onTestbed("explain", append(window, "--service", "web/shop/home")...)...); !strings.Contains(text, "1. batch, neighbour") {
		t.Errorf("got\n%s", text)
	}
	wantRefusal(t, "no such service", onTestbed("explain", append(window, "--service", "web/none")...)...)
	wantRefusal(t, "no sample in the window", onTestbed("explain", "--from", "1", "--to", "2")...)
	wantRefusal(t, "--from", onTestbed("explain")...)
}

func TestAQuietTraceGivesEmptyLists(t *testing.T) {
	trace := fileWith(t, "time,a/cpu\n0,1\n30,1\n60,1\n90,1\n120,1\n")
	for list, args := range map[string][]string{"incidents": {"incidents"}, "causes": {"explain", "--from", "90"}} {
		if got := outputOf(t, append(args, "--trace", trace, "--format", "json")...); !strings.Contains(got, `"`+list+`": []`) {
			t.Errorf("got\n%s", got)
		}
	}
}

func TestTheDemoStartsInAnIncident(t *testing.T) {
	url, _ := startDaemon(t, "demo", "--vms=1", "--services=2", "--history=60")
	open := decoded[incident.List](t, "incidents", "--url", url).Incidents
	causes := decoded[incident.Explanation](t, "explain", "--url", url, "--from", "4m").Causes
	if len(open) != 1 || !open[0].Open() || open[0].Cause().VM != "batch" || len(causes) == 0 || causes[0].VM != "batch" {
		t.Errorf("incidents %+v, causes %+v", open, causes)
	}
}
