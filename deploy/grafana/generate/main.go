// Command generate writes the Grafana dashboards. Run it from the repository's root.
package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
)

func main() {
	if err := write("deploy/grafana/dashboards"); err != nil {
		fmt.Fprintln(os.Stderr, "generate:", err)
		os.Exit(1)
	}
}

func write(directory string) error {
	for _, builder := range []*board{fleetDashboard(), serviceDashboard()} {
		d, err := build(builder)
		if err != nil {
			return err
		}
		text, err := json.MarshalIndent(d, "", "  ")
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(directory, *d.Uid+".json"), append(text, '\n'), 0o644); err != nil {
			return err
		}
	}
	return nil
}
