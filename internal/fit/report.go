package fit

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"qosd/internal/render"
	"qosd/sheet"
)

// Write prints each model's error, and names the winner.
func (c *Comparison) Write(w io.Writer, p *Problem) error {
	table := render.NewTable("MODEL", "RMSE", "SMAPE", "SETTING")
	for _, e := range c.Entries {
		table.Row(e.Name, fmt.Sprintf("%.5g", e.Error), render.Percent(e.SMAPE), e.Setting)
	}
	fmt.Fprintf(w, "Cross-validated error of %s, on %d of %d rows:\n\n", sheet.Quote(p.Target), c.Held, len(p.Y))
	if err := table.Write(w); err != nil {
		return err
	}
	verdict := "Winner: " + c.Winner.Name
	if best := slices.MinFunc(c.Entries, byError); len(c.Entries) == 1 {
		verdict = "Model: " + c.Winner.Name
	} else if best.Error < c.Winner.Error {
		verdict += fmt.Sprintf(" (the lead of %s is small enough to be chance)", best.Name)
	}
	_, err := fmt.Fprintf(w, "\n%s\n", verdict)
	return err
}

// WritePredictions prints the rows of a table as CSV, with a last column "prediction".
func WritePredictions(w io.Writer, t *sheet.Table, predictions []float64) error {
	out := sheet.NewWriter(w)
	if err := out.Write(append(t.Names(), "prediction")); err != nil {
		return err
	}
	for i, y := range predictions {
		for _, text := range t.Row(i) {
			out.Text(text)
		}
		out.Number(y)
		if err := out.EndRow(); err != nil {
			return err
		}
	}
	return out.Flush()
}

// describe says what validation chose for an ensemble.
func describe(e Entry, parts []Entry) string {
	switch e.Name {
	case knn, probing:
		return fmt.Sprintf("cut-off %g", e.Cutoff)
	case hyboost:
		return fmt.Sprintf("chain of %d", len(e.Weights))
	case blend:
		shares := map[string]float64{}
		for m, w := range e.Weights {
			if w > 0 {
				shares[parts[m].Name] += w
			}
		}
		names := slices.SortedFunc(maps.Keys(shares), func(a, b string) int {
			return cmp.Or(cmp.Compare(shares[b], shares[a]), cmp.Compare(a, b))
		})
		for i, name := range names {
			names[i] = fmt.Sprintf("%.0f%% %s", 100*shares[name], name)
		}
		return list(names...)
	}
	return ""
}

// list joins the items that are not empty.
func list(items ...string) string {
	return strings.Join(slices.DeleteFunc(items, func(s string) bool { return s == "" }), ", ")
}
