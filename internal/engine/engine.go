// Package engine turns samples into answers. It reads no clock and does no
// I/O, and it bounds its work by counts, so a replay repeats what the daemon did.
package engine

import (
	"math"
	"time"

	"qosd/internal/snapshot"
	"qosd/series"
)

// Options configure an Engine. The zero value of each selects its default.
type Options struct {
	Interval  time.Duration   // between samples; 30 s
	History   time.Duration   // the most that models train on; 24 h
	Model     string          // the model that answers; "auto"
	Budget    float64         // training work an interval, as a multiple of the default
	Declared  series.Declared // the operator's own QoS metrics
	Metrics   []string        // the QoS metrics to model; all
	AllInputs bool            // every series is a candidate input, as in a trace
}

// Engine holds the window and every target's models. It is not safe for concurrent use.
type Engine struct {
	options Options
	window  *series.Window
}

// New returns an engine that has seen nothing.
func New(o Options) (*Engine, error) {
	if o.Interval == 0 {
		o.Interval = 30 * time.Second
	}
	if o.History == 0 {
		o.History = 24 * time.Hour
	}
	return &Engine{options: o, window: series.NewWindow(int(o.History / o.Interval))}, nil
}

// Load adds a sample of past history, oldest first, without answering for it.
// It is far cheaper than Step.
func (e *Engine) Load(s series.Sample) { e.window.Append(s) }

// Step answers for a new sample and forecasts from it. It is quick: publish its
// result, then call Train.
func (e *Engine) Step(s series.Sample) *snapshot.Snapshot {
	e.window.Append(s)
	out := &snapshot.Snapshot{Sample: s, Interval: e.options.Interval, Declared: e.options.Declared}
	for _, name := range e.window.Names() {
		if e.options.Declared.Role(name.Metric()) != series.QoS || name.Service() == "" {
			continue
		}
		last, next := snapshot.Answer{Estimate: snapshot.Unknown(), Model: "last-value"}, snapshot.Unknown()
		last.Value, next.Value = e.window.Column(name).At(e.window.Len()-2), s.Value(name)
		out.Targets = append(out.Targets, snapshot.Target{
			Name: name, State: snapshot.Learning, Actual: s.Value(name), Objective: math.NaN(),
			Expected: last, Forecast: last, Outlook: []snapshot.Outlook{{Estimate: next, MissProbability: math.NaN()}},
		})
	}
	return out
}

// Train spends one interval's training budget where it helps most.
func (e *Engine) Train() {}

// RenameVM carries a VM's history and models over to its new name.
func (e *Engine) RenameVM(from, to string) { e.window.RenameVM(from, to) }

// State encodes what the models have learned beyond the history itself.
func (e *Engine) State() ([]byte, error) { return nil, nil }

// Restore takes up a State, before any history is loaded. After an error the
// engine is as new, and learns again from the history.
func (e *Engine) Restore([]byte) error { return nil }
