// Command causes measures how often explain names the VM at fault, on recordings
// of injected faults. Each set is a directory with the traces, a faults.csv of
// trace, from, to, vm and fault, and a qosd.yml if the dependencies are known.
package main

import (
	"encoding/csv"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"qosd/internal/config"
	"qosd/internal/fleet"
	"qosd/internal/incident"
	"qosd/internal/render"
	"qosd/series"
)

func main() {
	data := flag.String("data", "", "directory whose incidents/ holds the sets")
	verbose := flag.Bool("v", false, "print the causes of each fault")
	flag.Parse()
	if err := run(*data, *verbose); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(data string, verbose bool) error {
	lists, err := filepath.Glob(filepath.Join(data, "incidents", "*", "faults.csv"))
	if err != nil || len(lists) == 0 {
		return fmt.Errorf("%s has no incidents/*/faults.csv", data)
	}
	table := render.NewTable("SET", "FAULTS", "NAMED FIRST", "IN THE FIRST THREE")
	for _, list := range lists {
		ranks, err := rankSet(list, verbose)
		if err != nil {
			return fmt.Errorf("%s: %w", list, err)
		}
		within := func(n int) string {
			return fmt.Sprint(len(slices.DeleteFunc(slices.Clone(ranks), func(rank int) bool { return rank < 0 || rank >= n })))
		}
		table.Row(filepath.Base(filepath.Dir(list)), fmt.Sprint(len(ranks)), within(1), within(3))
	}
	return table.Write(os.Stdout)
}

// rankSet returns for each fault how many VMs were named before the one at fault, or -1 if it was not named.
func rankSet(list string, verbose bool) (ranks []int, err error) {
	dir, c := filepath.Dir(list), config.Default()
	if path := filepath.Join(dir, "qosd.yml"); exists(path) {
		if c, err = config.Load(path); err != nil {
			return nil, err
		}
	}
	file, err := os.Open(list)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	reader := csv.NewReader(file)
	reader.FieldsPerRecord = 5
	faults, err := reader.ReadAll()
	if err != nil {
		return nil, err
	}
	for _, fault := range faults[min(1, len(faults)):] {
		var from, to int64
		if _, err := fmt.Sscan(fault[1]+" "+fault[2], &from, &to); err != nil {
			return nil, err
		}
		answer, err := explain(filepath.Join(dir, fault[0]), c, incident.Query{From: time.Unix(from, 0), To: time.Unix(to, 0)})
		if err != nil {
			return nil, err
		}
		var vms []string
		for _, cause := range answer.Causes {
			if !slices.Contains(vms, cause.VM) {
				vms = append(vms, cause.VM)
			}
		}
		ranks = append(ranks, slices.Index(vms, fault[3]))
		if verbose {
			fmt.Printf("%s %d: %s in %s, place %d. %s\n", filepath.Base(dir), len(ranks), fault[4], fault[3], ranks[len(ranks)-1]+1, answer.Summary)
			for _, cause := range answer.Causes {
				fmt.Printf("  %.2f %s %s: %s\n", cause.Score, cause.VM, cause.Kind, cause.Text)
			}
		}
	}
	return ranks, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func explain(path string, c *config.Config, q incident.Query) (incident.Explanation, error) {
	file, err := os.Open(path)
	if err != nil {
		return incident.Explanation{}, err
	}
	defer file.Close()
	trace, err := series.ReadTrace(file)
	if err != nil {
		return incident.Explanation{}, err
	}
	h := fleet.FromTrace(trace, c)
	return incident.Explain(incident.Host{Window: h.Window(), VMs: h.VMs, Declared: c.Declared()}, q)
}
