package engine

import (
	"bytes"
	"encoding/gob"
	"fmt"
	"slices"

	"qosd/forecast"
	"qosd/series"
)

// stateVersion changes whenever stored models would mean something else. All
// that a state holds can be learned again from the history.
const stateVersion = 1

type state struct {
	Version int
	Time    int64 // of the last sample, in Unix seconds
	Targets map[series.Name]*target
	Rates   map[series.Name]*forecast.Rate
}

// State encodes what the models have learned beyond the history itself: their
// inputs, weights, records and bands, and the seasons of each workload.
func (e *Engine) State() ([]byte, error) {
	s := state{Version: stateVersion, Targets: e.targets, Rates: make(map[series.Name]*forecast.Rate, len(e.loads))}
	if rows := e.window.Len(); rows > 0 {
		s.Time = e.window.Time(rows - 1).Unix()
	}
	for name, l := range e.loads {
		s.Rates[name] = l.rate
	}
	var out bytes.Buffer
	if err := gob.NewEncoder(&out).Encode(s); err != nil {
		return nil, fmt.Errorf("encoding the models: %w", err)
	}
	return out.Bytes(), nil
}

// Restore takes up a State, before any history is loaded. After an error the
// engine is as new, and learns again from the history.
func (e *Engine) Restore(encoded []byte) error {
	if len(encoded) == 0 {
		return nil
	}
	var s state
	if err := gob.NewDecoder(bytes.NewReader(encoded)).Decode(&s); err != nil {
		return fmt.Errorf("decoding the models: %w", err)
	}
	if s.Version != stateVersion {
		return fmt.Errorf("the models are of version %d, not %d", s.Version, stateVersion)
	}
	e.savedAt = s.Time
	for name, t := range s.Targets {
		if t.valid() {
			e.targets[name] = t
		}
	}
	for name, rate := range s.Rates {
		// One that was learned at another interval does not apply.
		if rate.Valid() && slices.Equal(rate.Horizons, e.horizons) {
			e.loads[name] = e.newLoad()
			e.loads[name].rate = rate
		}
	}
	return nil
}

// valid reports whether the parts of a decoded target fit together.
func (t *target) valid() bool {
	for _, q := range t.questions() {
		switch {
		case q.Layout == nil:
			return q.Filter == nil && q.Network == nil && t.Forecast.Layout == nil && len(t.Explanation.Parts) == 0
		case t.Scale == nil,
			q.Filter != nil && !q.Filter.Valid(q.Layout.core()-firstAverage),
			q.Network != nil && !q.Network.Valid(q.Layout.core()):
			return false
		}
	}
	return len(t.Explanation.Parts) == len(t.Expected.Layout.Selected)
}
