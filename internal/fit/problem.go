// Package fit compares the learners and the gray-box ensembles on a table, and predicts new rows.
package fit

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"qosd/ensemble"
	"qosd/sheet"
)

// Limits on a table. Beyond maxRows or maxCells, a sample of the rows is used.
const (
	minRows   = 6
	maxRows   = 200_000
	maxCells  = 4_000_000
	maxInputs = 500
)

// Columns says what the columns of a table are. Those that it does not name are inputs.
type Columns struct {
	Target     string
	Analytical string // a column with an analytical model's answers, or empty
	Law        string // a built-in analytical model with its columns, such as "scalability=nodes", or empty
	Ignore     []string
}

// Problem is a training table in numbers. With an analytical model, its answer is also the last input.
type Problem struct {
	ensemble.Data
	Target string
	Notes  []string // what was left out, filled in or calibrated

	inputs     []input
	analytical string // the column, if there is one
	law        *law
}

// NewProblem reads the training rows.
func NewProblem(t *sheet.Table, c Columns) (*Problem, error) {
	target, err := t.Column(c.Target)
	if err != nil {
		return nil, fmt.Errorf("--target: %w", err)
	}
	p := &Problem{Target: target.Name}
	columns, err := p.assignRoles(t, c, target)
	if err != nil {
		return nil, err
	}
	rows, err := p.chooseRows(t, target)
	if err != nil {
		return nil, err
	}
	if err := p.describeInputs(columns, rows); err != nil {
		return nil, err
	}
	if limit := min(maxRows, maxCells/max(p.width(), 1)); len(rows) > limit {
		p.notef("A random %d of the %d rows are used.", limit, len(rows))
		kept := slices.Sorted(slices.Values(shuffled(len(rows))[:limit]))
		rows, p.Y = pick(rows, kept), pick(p.Y, kept)
	}
	if err := p.read(t, rows); err != nil {
		return nil, err
	}
	if n := distinctRows(p.Data); n < minRows {
		return nil, fmt.Errorf("too few rows: %d different ones with a value of %s, and cross-validation needs at least %d", n, sheet.Quote(p.Target), minRows)
	}
	if p.law != nil {
		if err := p.calibrate(); err != nil {
			return nil, err
		}
	}
	appendAnalytical(p.Data)
	return p, nil
}

// Read returns the inputs and the analytical answers for the rows of another
// table, which need not have the target, with notes on what was filled in.
func (p *Problem) Read(t *sheet.Table) (ensemble.Data, []string, error) {
	other := Problem{inputs: p.inputs, analytical: p.analytical}
	if err := other.read(t, everyRow(t)); err != nil {
		return ensemble.Data{}, nil, err
	}
	d := other.Data
	if p.law != nil {
		for _, x := range d.X {
			d.Analytical = append(d.Analytical, p.law.model.Predict(x))
		}
	}
	appendAnalytical(d)
	return d, other.Notes, nil
}

func (p *Problem) notef(format string, args ...any) {
	p.Notes = append(p.Notes, fmt.Sprintf(format, args...))
}

// assignRoles finds the named columns, and returns the rest.
func (p *Problem) assignRoles(t *sheet.Table, c Columns, target *sheet.Column) ([]*sheet.Column, error) {
	if c.Analytical != "" && c.Law != "" {
		return nil, errors.New("--analytical and --law each give an analytical model; use one of them")
	}
	rest := slices.DeleteFunc(slices.Clone(t.Columns), func(other *sheet.Column) bool { return other == target })
	take := func(flag, name string) (*sheet.Column, error) {
		column, err := t.Column(name)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", flag, err)
		}
		at := slices.Index(rest, column)
		if at < 0 {
			return nil, fmt.Errorf("%s: the column %s is already named by a flag", flag, sheet.Quote(column.Name))
		}
		rest = slices.Delete(rest, at, at+1)
		return column, nil
	}
	for _, name := range c.Ignore {
		if _, err := take("--ignore", name); err != nil {
			return nil, err
		}
	}
	if c.Analytical != "" {
		column, err := take("--analytical", c.Analytical)
		if err != nil {
			return nil, err
		}
		p.analytical = column.Name
	}
	if c.Law == "" {
		return rest, nil
	}
	var err error
	if p.law, err = parseLaw(c.Law); err != nil {
		return nil, err
	}
	var first []*sheet.Column
	for _, name := range p.law.columns {
		column, err := take("--law", name)
		if err != nil {
			return nil, err
		}
		first = append(first, column)
	}
	return append(first, rest...), nil
}

// chooseRows sets Y, and returns the rows that it comes from.
func (p *Problem) chooseRows(t *sheet.Table, target *sheet.Column) ([]int, error) {
	y, err := numbers(t, target)
	if err != nil {
		return nil, err
	}
	rows := slices.DeleteFunc(everyRow(t), func(i int) bool { return math.IsNaN(y[i]) })
	if len(rows) < minRows {
		return nil, fmt.Errorf("too few rows: %d with a value of %s, and cross-validation needs at least %d", len(rows), sheet.Quote(p.Target), minRows)
	}
	if missing := t.Len() - len(rows); missing > 0 {
		p.notef("%s has no value %s; such rows are left out.", sheet.Quote(p.Target), where(t, slices.IndexFunc(y, math.IsNaN), missing))
	}
	p.Y = pick(y, rows)
	return rows, nil
}

// read fills in X, and Analytical if a column holds it.
func (p *Problem) read(t *sheet.Table, rows []int) error {
	if t.Unnamed {
		p.notef("The first column has no name, and is left out; name it to keep it.")
	}
	width := p.width() + 1 // with room for the analytical answer
	cells := make([]float64, len(rows)*width)
	p.X = make([][]float64, len(rows))
	for k := range rows {
		p.X[k] = cells[k*width : k*width : (k+1)*width]
	}
	for _, in := range p.inputs {
		if err := p.encode(in, t, rows); err != nil {
			return err
		}
	}
	if p.analytical == "" {
		return nil
	}
	column, err := t.Column(p.analytical)
	if err != nil {
		return fmt.Errorf("--analytical: %w", err)
	}
	values, err := numbers(t, column)
	if err != nil {
		return err
	}
	p.Analytical = pick(values, rows)
	if k := slices.IndexFunc(p.Analytical, math.IsNaN); k >= 0 {
		return cell(t, column, rows[k]).Errorf("is not a number, and every row needs the analytical model's answer")
	}
	return nil
}

func appendAnalytical(d ensemble.Data) {
	for i, a := range d.Analytical {
		d.X[i] = append(d.X[i], a)
	}
}

// distinctRows counts no further than minRows.
func distinctRows(d ensemble.Data) int {
	var seen []int
	for i := 0; i < len(d.Y) && len(seen) < minRows; i++ {
		same := func(k int) bool { return d.Y[i] == d.Y[k] && slices.Equal(d.X[i], d.X[k]) }
		if !slices.ContainsFunc(seen, same) {
			seen = append(seen, i)
		}
	}
	return len(seen)
}
