package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestCommittedDashboardsAreCurrent(t *testing.T) {
	fresh := t.TempDir()
	if err := write(fresh); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(readAll(t, "../dashboards"), readAll(t, fresh)); diff != "" {
		t.Errorf("run make dashboards (-committed +generated):\n%s", diff)
	}
}

func TestPanelsAreToldApartAndLinksAreInView(t *testing.T) {
	for name, text := range readAll(t, "../dashboards") {
		var d struct {
			Panels []struct{ ID int }
			Links  []struct{ Placement string }
		}
		if err := json.Unmarshal([]byte(text), &d); err != nil {
			t.Fatal(err)
		}
		taken := map[int]bool{0: true}
		for _, p := range d.Panels {
			if taken[p.ID] {
				t.Errorf("%s: a panel has the ID %d, which is zero or taken", name, p.ID)
			}
			taken[p.ID] = true
		}
		if placement := d.Links[0].Placement; placement != "" {
			t.Errorf("%s: the link is placed %s", name, placement)
		}
	}
}

func readAll(t *testing.T, directory string) map[string]string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(directory, "*.json"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no dashboards in %s: %v", directory, err)
	}
	files := map[string]string{}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		files[filepath.Base(path)] = string(text)
	}
	return files
}
