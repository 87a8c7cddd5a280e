package replay

import (
	"maps"
	"math"
	"slices"

	"qosd/ensemble"
	"qosd/internal/engine"
	"qosd/internal/model"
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
	last         float64
	beyondLast   map[string]float64 // each model's error less last-value's
}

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
		t.beyondLast = map[string]float64{}
	}
	t.answer += ensemble.SMAPE(actual, a.Value)
	if a.Low <= actual && actual <= a.High {
		t.held++
	}
	last := 1.0
	if i := slices.IndexFunc(a.Models, func(m snapshot.Record) bool { return m.Model == model.LastValue }); i >= 0 {
		last = ensemble.SMAPE(actual, a.Models[i].Value)
	}
	t.last += last
	for _, m := range a.Models {
		t.beyondLast[m.Model] += ensemble.SMAPE(actual, m.Value) - last
	}
}

// SMAPE returns a model's mean error, or for engine.Auto that of the answers given.
// It is NaN for a model that never answered. Where a model had no answer yet, the
// last value is scored in its place, as it would answer in its place.
func (t *Tally) SMAPE(name string) float64 {
	if name == engine.Auto {
		return t.answer / float64(t.Count)
	}
	beyond, ok := t.beyondLast[name]
	if !ok {
		return math.NaN()
	}
	return max(0, t.last+beyond) / float64(t.Count)
}

// Coverage returns the share of outcomes that the bands held.
func (t *Tally) Coverage() float64 { return t.held / float64(t.Count) }
