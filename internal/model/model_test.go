package model

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"qosd/series"
)

// bentSet has a target that the queueing model gets wrong by a bend in one input, and whose past says nothing.
func bentSet(rows int) *Set {
	rng, w := rand.New(rand.NewPCG(1, 2)), series.NewWindow(rows)
	for i := range rows {
		w.Append(series.Sample{Time: time.Unix(int64(i), 0), Values: map[series.Name]float64{"db/cpu": math.Exp(2 * rng.Float64())}})
	}
	input, _ := NewInput(w.Column("db/cpu"), 0, 0, rows)
	in := &Inputs{Congestion: 1, Selected: []Input{input}, Fixed: []Input{input}}
	s := &Set{Features: in.AppendFeatures(nil), Logs: true}
	var past, errors Past
	past.Observe(5)
	for row := range rows {
		outcome := 5 + 2*max(0, math.Log(input.at(row))-1) + 0.02*rng.NormFloat64()
		s.Rows = append(s.Rows, in.AppendRow(nil, row, Context{Past: &past, AnalyticalErrors: &errors, Baseline: 5, Analytical: 5}))
		s.Outcomes = append(s.Outcomes, outcome)
		past.Observe(outcome)
		errors.Observe(outcome - 5)
	}
	return s
}

func TestEveryLearnerBeatsTheQueueingModelThatItCanCorrect(t *testing.T) {
	all := bentSet(260)
	for _, k := range Kinds() {
		if !k.Learns {
			continue
		}
		m := k.New()
		if work := m.Fit(&Set{Features: all.Features, Rows: all.Rows[:200], Outcomes: all.Outcomes[:200], Logs: true}, true); !(work > 0) {
			t.Errorf("%s reports %v of work", k.Name, work)
		}
		var own, analyticalError float64
		for i, row := range all.Rows[200:] {
			outcome := all.Outcomes[200+i]
			own, analyticalError = own+math.Abs(m.Predict(row)-outcome), analyticalError+math.Abs(row[analytical]-outcome)
			m.Observe(row, outcome)
		}
		if !(own < 0.7*analyticalError) {
			t.Errorf("%s is off by %.1f, and the queueing model by %.1f", k.Name, own, analyticalError)
		}
	}
}

func TestHyBoostsChainGrowsWhereAPlaneDoesNotFit(t *testing.T) {
	if links := len(newGrayBoxStudy(bentSet(160)).hyBoost().Weights); links < 2 {
		t.Errorf("the chain has %d links", links)
	}
}

func TestABaselineStopsLearningAndExcusesOnlyNewQueues(t *testing.T) {
	var b Baseline
	seen := Conditions{Load: 1, Congestion: 0.1, Queueing: 0.1, MostQueueing: 0.1}
	for i := range 2000 {
		b.Learn(seen, 5+float64(i/1000), math.NaN(), 0, 30*time.Second)
	}
	recalibrated, busier := seen, Conditions{Load: 2, Congestion: 10, Queueing: 1, MostQueueing: 1.5}
	recalibrated.Queueing, recalibrated.MostQueueing = 1, 1
	if usual, slack := b.At(recalibrated, 1); !(math.Abs(usual-5) < 0.01 && slack < 0.01) {
		t.Errorf("at the load seen it is %v, with %v of slack", usual, slack)
	}
	if usual, slack := b.At(busier, 1); !(math.Abs(usual-6) < 0.05 && slack > 0.9) {
		t.Errorf("at a new load it is %v, with %v of slack", usual, slack)
	}
}
