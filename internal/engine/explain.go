package engine

import (
	"cmp"
	"math"
	"slices"
	"time"

	"qosd/internal/snapshot"
	"qosd/series"
	"qosd/trainer"
)

// explanation says how a target goes with each selected input of its expectation. It is stored.
type explanation struct {
	Parts   []part // in the order of the layout's selected inputs
	Changed time.Time
}

type part struct {
	SU, Share float64
	Slope     float64 // of the target on the input, both on their scales
}

func (x *explanation) update(old *layout, chosen []choice, now time.Time) {
	var before []input
	if old != nil {
		before = old.Selected
	}
	if !slices.EqualFunc(before, chosen, func(in input, c choice) bool { return in.Name == c.column.Name }) {
		x.Changed = now
	}
	x.Parts = make([]part, len(chosen))
	for i, c := range chosen {
		x.Parts[i] = part{SU: c.SU, Share: c.Share}
	}
}

// fit regresses the target on its inputs: first on the causes, then what is left on the symptoms.
func (x *explanation) fit(l *lesson, inputs []input, declared series.Declared) {
	if len(l.Y) < leastLesson {
		return
	}
	left := slices.Clone(l.Y)
	for _, symptoms := range []bool{false, true} {
		var members []int
		for i, in := range inputs {
			if isSymptom(declared, in.Name) == symptoms {
				members = append(members, i)
			}
		}
		if len(members) == 0 {
			continue
		}
		d, cells := trainer.Data{X: make([][]float64, len(left)), Y: left}, make([]float64, 0, len(left)*len(members))
		for r, row := range l.X {
			for _, i := range members {
				cells = append(cells, row[firstSelected+i])
			}
			d.X[r] = cells[r*len(members):]
		}
		m := trainer.Ridge{Penalty: float64(len(left)) / 20, Reweights: -1}.Fit(d).(*trainer.Linear)
		for k, i := range members {
			x.Parts[i].Slope = m.Weights[k]
		}
		for r, row := range d.X {
			left[r] -= m.Predict(row)
		}
	}
}

// isSymptom reports whether a series follows from the causes of a slow service
// more than it is one. The host's CPU is the sum of its guests', and would hide which.
func isSymptom(declared series.Declared, name series.Name) bool {
	return declared.Role(name.Metric()) == series.QoS || holdsRequests(name.Metric()) || name == series.Join(series.Host, "", series.CPU)
}

func (x *explanation) drivers(l *layout) []snapshot.Driver {
	if len(x.Parts) == 0 {
		return nil
	}
	out := make([]snapshot.Driver, len(x.Parts))
	for i, p := range x.Parts {
		out[i] = snapshot.Driver{Primitive: l.Selected[i].Name, Lag: l.Selected[i].Lag, SU: p.SU, Share: p.Share}
	}
	slices.SortStableFunc(out, func(a, b snapshot.Driver) int { return cmp.Compare(b.Share, a.Share) })
	return out
}

// causes lists the inputs that moved the expectation the bad way, if the interval is clearly worse than usual.
func (t *target) causes(row int, outcome float64) (out []snapshot.Cause) {
	usual, least := t.Expected.past.long.value, math.Log(leastRatio)
	if t.Scale.Unit == 0 {
		least = leastAvailability
	}
	if t.congestion() == 0 || (outcome-usual)*t.worse() < least {
		return nil
	}
	for i, p := range t.Explanation.Parts {
		in := &t.Expected.Layout.Selected[i]
		if push := p.Slope * (in.log(row) - compress(in.Usual, in.Unit)); push*t.worse() > least/5 {
			out = append(out, snapshot.Cause{Primitive: in.Name, Value: in.at(row), Usual: in.Usual, Factor: math.Exp(push)})
		}
	}
	slices.SortStableFunc(out, func(a, b snapshot.Cause) int { return cmp.Compare(b.Factor*t.worse(), a.Factor*t.worse()) })
	return out
}
