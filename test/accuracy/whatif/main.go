// Command whatif measures what-if answers and recommendations against
// simulated truth, and prints the tables of docs/methods-capacity.md.
package main

import (
	"flag"
	"fmt"
	"io"
	"os"
	"slices"

	"qosd/internal/render"
	"qosd/series"
)

// options set the size of the study.
type options struct {
	seeds, intervals, days int
	seconds                float64
}

func main() {
	var o options
	flag.IntVar(&o.seeds, "seeds", 3, "runs of each simulation")
	flag.IntVar(&o.intervals, "intervals", 240, "intervals of 30 s to train on")
	flag.Float64Var(&o.seconds, "seconds", 6000, "seconds simulated for each truth")
	flag.IntVar(&o.days, "days", 100, "random days to size for, and histories of growth")
	only := flag.Int("table", 0, "print only this table, from 1 to 5")
	flag.Parse()
	for i, report := range []func(io.Writer, options) error{reportBuiltIn, reportSizing, reportVariants, reportDays, reportGrowth} {
		if *only != 0 && *only != i+1 {
			continue
		}
		if err := report(os.Stdout, o); err != nil {
			fmt.Fprintln(os.Stderr, "whatif:", err)
			os.Exit(1)
		}
		fmt.Println()
	}
}

// errorTable shows the worst error over services and seeds.
type errorTable struct {
	*render.Table
	all result
}

func newErrorTable(title string) *errorTable {
	header := []string{title}
	for _, t := range trials() {
		header = append(header, t.name)
	}
	return &errorTable{Table: render.NewTable(header...)}
}

func (t *errorTable) row(name string, seeds int, run func(seed uint64) ([]result, error)) error {
	totals := make([]result, len(trials()))
	for seed := range uint64(seeds) {
		results, err := run(seed + 1)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		for i, r := range results {
			totals[i], t.all = totals[i].add(r), t.all.add(r)
		}
	}
	cells := []string{name}
	for _, r := range totals {
		if r.cases == 0 {
			cells = append(cells, render.Unknown)
		} else {
			cells = append(cells, fmt.Sprintf("%+.0f%%", 100*r.worst))
		}
	}
	t.Row(cells...)
	return nil
}

func (t *errorTable) write(w io.Writer) error {
	if err := t.Write(w); err != nil {
		return err
	}
	_, err := fmt.Fprintf(w, "Bands held the truth in %d of %d cases, and their median width was %s of the value.\n",
		t.all.covered, t.all.cases, render.Percent(slices.Sorted(slices.Values(t.all.widths))[t.all.cases/2]))
	return err
}

// builtInVMs is how many of the demo's VMs are studied. The next one is near the end of its threads at 80% of its CPU.
const builtInVMs = 3

func reportBuiltIn(w io.Writer, o options) error {
	table := newErrorTable("worst error, built-in simulator")
	for index := range builtInVMs {
		err := table.row(newBuiltIn(0, index, 0).vm.Name, o.seeds, func(seed uint64) ([]result, error) {
			return newBuiltIn(seed, index, o.seconds).study(o.intervals)
		})
		if err != nil {
			return err
		}
	}
	return table.write(w)
}

func reportSizing(w io.Writer, o options) error {
	table := render.NewTable("sizing", "objective", "seed", "vCPUs", "threads", "worst over objective", "with three vCPUs fewer")
	for index := range builtInVMs {
		for seed := range uint64(o.seeds) {
			b := newBuiltIn(seed+1, index, o.seconds)
			history := train(b, o.intervals)
			for _, slack := range []float64{1.15, 2} {
				s, err := b.size(history, slack)
				if err != nil {
					return err
				}
				table.Row(s.VM, fmt.Sprintf("%gx", slack), fmt.Sprint(seed+1), fmt.Sprint(s.Recommended.VCPUs), fmt.Sprint(s.Recommended.Threads),
					fmt.Sprintf("%.2f", s.applied), fmt.Sprintf("%.2f", s.smaller))
			}
		}
	}
	return table.Write(w)
}

func reportVariants(w io.Writer, o options) error {
	table := newErrorTable("worst error, other assumptions")
	for _, v := range variants() {
		err := table.row(v.name, o.seeds, func(seed uint64) ([]result, error) {
			v := v
			v.seconds = o.seconds
			v.seed(seed)
			return study(&v, series.VM{Name: "app"}, float64(v.cores), train(&v, o.intervals))
		})
		if err != nil {
			return err
		}
	}
	return table.write(w)
}
