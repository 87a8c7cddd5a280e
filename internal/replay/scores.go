package replay

import (
	"maps"
	"math"
	"slices"

	"qosd/ensemble"
	"qosd/internal/engine"
	"qosd/internal/snapshot"
	"qosd/series"
)

// Warmup is how many intervals pass before answers are scored, in a trace that is long enough.
const Warmup = 20

// Scores add up how each model did on each target.
type Scores struct {
	Skip      int // intervals at the start that are not scored
	Intervals int

	targets map[series.Name]*Score
}

// Score is the record of one target.
type Score struct {
	Last               snapshot.Target // as of the last interval in which it was present
	Expected, Forecast Tally
	Anomalies          int
}

// Tally is the record of one question.
type Tally struct {
	Count        int
	answer, held float64
	models       map[string]*difference
}

// difference adds up a model's error less that of the answers given, over the intervals in which it answered.
type difference struct{ sum, count float64 }

// NewScores returns empty scores for a trace of so many intervals.
func NewScores(intervals int) *Scores {
	s := &Scores{targets: map[series.Name]*Score{}}
	if intervals > Warmup {
		s.Skip = Warmup
	}
	return s
}

// Add scores one interval. As in the paper, a response time of zero means that there were no requests.
func (s *Scores) Add(snap *snapshot.Snapshot) {
	s.Intervals++
	for _, t := range snap.Targets {
		score := s.targets[t.Name]
		if score == nil {
			score = &Score{}
			s.targets[t.Name] = score
		}
		if score.Last = t; t.Anomaly {
			score.Anomalies++
		}
		if s.Intervals > s.Skip && !math.IsNaN(t.Actual) && (t.Actual > 0 || series.Describe(t.Name.Metric()).Basis != series.TimeOfRequests) {
			score.Expected.add(t.Expected, t.Actual)
			score.Forecast.add(t.Forecast, t.Actual)
		}
	}
}

// All returns every target's score, in order of name.
func (s *Scores) All() []*Score {
	var all []*Score
	for _, name := range slices.Sorted(maps.Keys(s.targets)) {
		all = append(all, s.targets[name])
	}
	return all
}

func (t *Tally) add(a snapshot.Answer, actual float64) {
	if len(a.Models) == 0 {
		return
	}
	if t.Count++; t.Count == 1 {
		t.models = map[string]*difference{}
	}
	given := ensemble.SMAPE(actual, a.Value)
	t.answer += given
	if a.Low <= actual && actual <= a.High {
		t.held++
	}
	for _, m := range a.Models {
		d := t.models[m.Model.String()]
		if d == nil {
			d = &difference{}
			t.models[m.Model.String()] = d
		}
		d.sum, d.count = d.sum+ensemble.SMAPE(actual, float64(m.Value))-given, d.count+1
	}
}

// SMAPE returns a model's mean error, or for engine.Auto that of the answers given.
// It is NaN for a model that never answered. One that rested for some intervals
// is taken to have been as much better or worse than the answers in those as in the others.
func (t *Tally) SMAPE(name string) float64 {
	given := t.answer / float64(t.Count)
	if d := t.models[name]; d != nil {
		return max(0, given+d.sum/d.count)
	} else if name != engine.Auto {
		return math.NaN()
	}
	return given
}

// Coverage returns the share of outcomes that the bands held.
func (t *Tally) Coverage() float64 { return t.held / float64(t.Count) }
