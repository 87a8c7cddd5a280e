package fit

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"qosd/sheet"
)

const (
	maxCategories = 32   // of a column; the rarer ones are taken as one
	maxMagnitude  = 1e30 // trees keep their values in 32 bits
)

// input is how a column turns into numbers: itself, or a 0 or 1 for each of its categories.
type input struct {
	name       string
	median     float64 // stands in for a missing number
	categories []string
}

// width returns the number of inputs, without the analytical answer.
func (p *Problem) width() int {
	n := 0
	for _, in := range p.inputs {
		n += max(len(in.categories), 1)
	}
	return n
}

// describeInputs keeps the columns that there is something to learn from.
func (p *Problem) describeInputs(columns []*sheet.Column, rows []int) error {
	for j, c := range columns {
		required := p.law != nil && j < len(p.law.columns)
		values, err := c.Numbers()
		switch {
		case err == nil:
			p.describeNumbers(c.Name, pick(values, rows), required)
		case !c.Nominal || required:
			return err
		default:
			if !p.describeCategories(c.Name, pick(c.Labels(), rows)) {
				return fmt.Errorf("%w; --ignore leaves a column out", err)
			}
		}
	}
	switch n := p.width(); {
	case n > maxInputs:
		return fmt.Errorf("%d inputs are more than the limit of %d; leave out some columns", n, maxInputs)
	case n == 0 && p.analytical == "":
		return fmt.Errorf("no column to predict %s from: the others must vary, and hold numbers or categories", sheet.Quote(p.Target))
	}
	return nil
}

func (p *Problem) describeNumbers(name string, values []float64, required bool) {
	values = slices.DeleteFunc(values, math.IsNaN)
	slices.Sort(values)
	switch {
	case len(values) > 0 && (required || values[0] < values[len(values)-1]):
		p.inputs = append(p.inputs, input{name: name, median: values[len(values)/2]})
	case required:
		p.inputs = append(p.inputs, input{name: name})
	default:
		p.notef("%s never varies, and is left out.", sheet.Quote(name))
	}
}

// describeCategories reports false for many different measurements, such as "3 cores", which must not be lost.
func (p *Problem) describeCategories(name string, labels []string) bool {
	counts, quantities := map[string]int{}, 0
	for _, label := range labels {
		counts[label]++
		if sheet.IsMeasurement(label) {
			quantities++
		}
	}
	unique := 2*len(counts) > len(labels)
	if 2*quantities > len(labels) && (unique || len(counts) > maxCategories) {
		return false
	}
	common := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
	switch {
	case len(common) == 1:
		p.notef("%s never varies, and is left out.", sheet.Quote(name))
	case unique && counts[common[0]] <= max(2, len(labels)/100):
		p.notef("%s holds text that hardly repeats, and is left out.", sheet.Quote(name))
	default:
		p.notef("%s holds categories: %s.", sheet.Quote(name), sheet.List(common))
		p.inputs = append(p.inputs, input{name: name, categories: common[:min(len(common), maxCategories)]})
	}
	return true
}

// encode appends an input to each row of X.
func (p *Problem) encode(in input, t *sheet.Table, rows []int) error {
	c, err := t.Column(in.name)
	if err != nil {
		return err
	}
	if in.categories != nil {
		p.encodeCategories(in, t, c.Labels(), rows)
		return nil
	}
	values, err := numbers(t, c)
	if err != nil {
		return err
	}
	var missing []int
	for k, i := range rows {
		v := values[i]
		if math.IsNaN(v) {
			v, missing = in.median, append(missing, i)
		}
		p.X[k] = append(p.X[k], v)
	}
	if len(missing) > 0 {
		p.notef("%s has no number %s; the training median, %g, stands in.", sheet.Quote(in.name), where(t, missing[0], len(missing)), in.median)
	}
	return nil
}

func (p *Problem) encodeCategories(in input, t *sheet.Table, labels []string, rows []int) {
	var unknown []int
	for k, i := range rows {
		from := len(p.X[k])
		p.X[k] = p.X[k][:from+len(in.categories)]
		if at := slices.Index(in.categories, labels[i]); at >= 0 {
			p.X[k][from+at] = 1
		} else {
			unknown = append(unknown, i)
		}
	}
	if len(unknown) > 0 {
		p.notef("%s has a rare or new category %s, such as %s; these are taken as one.",
			sheet.Quote(in.name), where(t, unknown[0], len(unknown)), sheet.Quote(labels[unknown[0]]))
	}
}

// numbers returns a column's values, with NaN for the missing ones.
func numbers(t *sheet.Table, c *sheet.Column) ([]float64, error) {
	values, err := c.Numbers()
	if i := slices.IndexFunc(values, func(v float64) bool { return math.Abs(v) > maxMagnitude }); err == nil && i >= 0 {
		err = cell(t, c, i).Errorf("is beyond the limit of %g; use a larger unit", maxMagnitude)
	}
	return values, err
}

func cell(t *sheet.Table, c *sheet.Column, row int) sheet.Cell {
	return sheet.Cell{Text: c.Cells[row], Line: t.Line(row), Column: c.Name}
}

// where names the first of some rows.
func where(t *sheet.Table, first, count int) string {
	if count == 1 {
		return fmt.Sprintf("on line %d", t.Line(first))
	}
	return fmt.Sprintf("on line %d and %d more", t.Line(first), count-1)
}

func everyRow(t *sheet.Table) []int {
	rows := make([]int, t.Len())
	for i := range rows {
		rows[i] = i
	}
	return rows
}

func shuffled(n int) []int { return rand.New(rand.NewPCG(1, 2)).Perm(n) }

func pick[T float64 | int | string](values []T, rows []int) []T {
	out := make([]T, len(rows))
	for k, i := range rows {
		out[k] = values[i]
	}
	return out
}
