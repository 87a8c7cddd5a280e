package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/alecthomas/kingpin/v2"

	"qosd/ensemble"
	"qosd/internal/fit"
	"qosd/sheet"
)

type fitFlags struct {
	train, test, model string
	columns            fit.Columns
}

func fitCommand(cmd *kingpin.CmdClause) action {
	var f fitFlags
	cmd.Arg("table", "Training rows, as CSV or ARFF.").Required().StringVar(&f.train)
	cmd.Flag("target", "The column to predict.").Required().PlaceHolder("COL").StringVar(&f.columns.Target)
	cmd.Flag("analytical", "A column with the answers of your own model or simulator.").PlaceHolder("COL").StringVar(&f.columns.Analytical)
	cmd.Flag("law", "Calibrate a built-in analytical model: "+fit.LawSyntax+".").PlaceHolder("NAME=COLS").StringVar(&f.columns.Law)
	cmd.Flag("ignore", "A column that is not an input. May be repeated.").PlaceHolder("COL").StringsVar(&f.columns.Ignore)
	cmd.Flag("model", "auto, which compares them all, or one of "+strings.Join(fit.Models(), ", ")+".").Default(fit.Auto).StringVar(&f.model)
	cmd.Flag("predict", "Print the rows of this table with a last column, prediction. The report then goes to standard error.").
		PlaceHolder("TEST.csv").StringVar(&f.test)
	return f.run
}

func (f *fitFlags) run(ctx context.Context, stdout, stderr io.Writer) error {
	var problem *fit.Problem
	err := withTable(f.train, func(t *sheet.Table) (err error) {
		if problem, err = fit.NewProblem(t, f.columns); err == nil {
			printFitNotes(stderr, f.train, problem.Notes)
		}
		return err
	})
	if err != nil {
		return err
	}
	if f.test == "" {
		_, err := f.compare(ctx, problem, stdout)
		return err
	}
	// The test rows are read first, so that a fault in them shows before the long part.
	var test *sheet.Table
	var rows ensemble.Data
	err = withTable(f.test, func(t *sheet.Table) (err error) {
		test = t
		var notes []string
		rows, notes, err = problem.Read(t)
		printFitNotes(stderr, f.test, notes)
		return err
	})
	if err != nil {
		return err
	}
	comparison, err := f.compare(ctx, problem, stderr)
	if err != nil {
		return err
	}
	predictions, err := comparison.Predict(ctx, rows)
	if err != nil {
		return err
	}
	return fit.WritePredictions(stdout, test, predictions)
}

func (f *fitFlags) compare(ctx context.Context, problem *fit.Problem, report io.Writer) (*fit.Comparison, error) {
	comparison, err := fit.Compare(ctx, problem, strings.ToLower(f.model))
	if err != nil {
		return nil, err
	}
	return comparison, comparison.Write(report, problem)
}

// withTable calls use with the table in a file, and names the file in any error.
func withTable(path string, use func(*sheet.Table) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	t, err := sheet.ReadTable(file)
	if err == nil {
		err = use(t)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func printFitNotes(w io.Writer, path string, notes []string) {
	for _, note := range notes {
		fmt.Fprintf(w, "%s: %s\n", path, note)
	}
}
