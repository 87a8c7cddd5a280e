// Command tables repeats the study of Didona et al. (ICPE 2015) on two tables of
// measurements, draws its plots, and fails if `qosd fit` misses its targets.
// With -speed it times the model tree against R's Cubist instead.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"

	"qosd/internal/fit"
	"qosd/sheet"
)

// dataset is a table with the targets that `auto` must meet on it.
type dataset struct {
	title, file string
	columns     fit.Columns // for `auto`
	law         string      // the analytical model of the ensembles, if no column holds one
	meanLimit   float64
	peer        []float64 // the least RMSE of Cubist and extra trees at each share, from peers/tables.py

	table *sheet.Table
}

func datasets() []dataset {
	return []dataset{
		{
			title: "STOB", file: "stob.csv", columns: fit.Columns{Target: "response_time", Analytical: "analytical"},
			meanLimit: 0.048, peer: []float64{0.0867, 0.0653, 0.0465, 0.0310},
		},
		{
			title: "Infinispan", file: "infinispan.csv", columns: fit.Columns{Target: "throughput"}, law: "scalability=nodes",
			meanLimit: 1280, peer: []float64{3460, 3006, 2215, 1560},
		},
	}
}

func main() {
	data := flag.String("data", "../shared", "directory that holds tables/")
	qosd := flag.String("qosd", "bin/qosd", "the built program")
	plots := flag.String("plots", "docs", "directory for the plots")
	speed := flag.Bool("speed", false, "time the model tree against Cubist")
	rscript := flag.String("rscript", "Rscript", "Rscript of an R that has Cubist, for -speed")
	flag.Parse()
	sets, err := load(*data)
	switch {
	case err != nil:
	case *speed:
		err = race(sets, *rscript)
	default:
		err = study(context.Background(), sets, *qosd, *plots)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "tables:", err)
		os.Exit(1)
	}
}

func load(dir string) ([]dataset, error) {
	sets := datasets()
	for i := range sets {
		file, err := os.Open(filepath.Join(dir, "tables", sets[i].file))
		if err != nil {
			return nil, err
		}
		sets[i].table, err = sheet.ReadTable(file)
		if err := errors.Join(err, file.Close()); err != nil {
			return nil, fmt.Errorf("%s: %w", file.Name(), err)
		}
	}
	return sets, nil
}
