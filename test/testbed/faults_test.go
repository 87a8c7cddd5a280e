package main

import (
	"encoding/csv"
	"flag"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"qosd/internal/config"
	"qosd/internal/incident"
	"qosd/internal/replay"
	"qosd/internal/snapshot"
)

var recording = flag.String("recording", "../../examples", "the directory of testbed.csv and testbed-faults.csv")

// caused is a row of testbed-faults.csv.
type caused struct {
	name       string
	start, end time.Time
	vm         string
	kinds      []string // none for a disturbance that was not planned, which is not judged

	named time.Time // when an open incident first had the right cause
}

func (f *caused) explains(in incident.Incident) bool {
	return in.Cause().VM == f.vm && slices.Contains(f.kinds, string(in.Cause().Kind))
}

func TestEachFaultGivesOneIncidentWithItsCauseInTime(t *testing.T) {
	b := &testbed{output: *recording}
	trace, err := b.read("testbed.csv")
	check(t, err)
	c, err := config.Load("../../examples/testbed.yml")
	check(t, err)
	faults := readFaults(t, b.path("testbed-faults.csv"))

	var incidents []incident.Incident
	check(t, replay.Run(t.Context(), trace, replay.Options{Config: c}, func(s *snapshot.Snapshot) error {
		incidents = incident.Update(incidents, s.Incidents...)
		for _, f := range faults {
			if now := s.Sample.Time; f.named.IsZero() && now.After(f.start) && slices.ContainsFunc(s.Incidents, f.explains) {
				f.named = now
			}
		}
		return nil
	}))

	for _, f := range faults {
		during := func(in incident.Incident) bool { return in.Overlaps(f.start, f.end) }
		others := slices.DeleteFunc(slices.Clone(incidents), during)
		if n := len(incidents) - len(others); len(f.kinds) == 0 {
			t.Logf("%s: %d incidents", f.name, n)
		} else if n != 1 {
			t.Errorf("%s: %d incidents", f.name, n)
		} else if in := incidents[slices.IndexFunc(incidents, during)]; !f.explains(in) || in.Open() {
			t.Errorf("%s: open %v, cause %+v", f.name, in.Open(), in.Cause())
		} else if took := int(f.named.Sub(f.start) / interval); took > 3 {
			t.Errorf("%s: named after %d intervals", f.name, took)
		} else {
			t.Logf("%s: named after %d intervals", f.name, took)
		}
		incidents = others
	}
	for _, in := range incidents {
		t.Errorf("an incident without a fault, at %d: %s %s", in.Start.Unix(), in.Summary, in.Cause().Text)
	}
}

func readFaults(t *testing.T, path string) (faults []*caused) {
	text, err := os.ReadFile(path)
	check(t, err)
	rows, err := csv.NewReader(strings.NewReader(string(text))).ReadAll()
	check(t, err)
	unix := func(cell string) time.Time {
		seconds, err := strconv.ParseInt(cell, 10, 64)
		check(t, err)
		return time.Unix(seconds, 0)
	}
	for _, row := range rows[1:] {
		faults = append(faults, &caused{name: row[0], start: unix(row[1]), end: unix(row[2]), vm: row[3], kinds: strings.Fields(row[4])})
	}
	return faults
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
