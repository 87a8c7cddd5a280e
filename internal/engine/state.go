package engine

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"qosd/forecast"
	"qosd/series"
)

// stateVersion changes whenever saved models would mean something else. All
// that a state holds can be learned again from the history.
const stateVersion = 2

// A state is a header, and then one entry for each target and each load, so that no more than one is in memory twice.
type (
	stateHeader struct {
		Version  int
		Interval time.Duration
		Time     int64 // of the last sample, in Unix seconds
	}
	stateEntry struct {
		Name   series.Name
		Target *savedTarget
		Rate   *forecast.Rate
	}
)

// Save encodes what has been learned beyond the history in the window: baselines,
// faults and jobs, inputs, each model's record, bands, and the seasons of each workload.
func (e *Engine) Save(w io.Writer) error {
	header := stateHeader{Version: stateVersion, Interval: e.options.Interval, Time: e.savedAt}
	if rows := e.window.Len(); rows > 0 {
		header.Time = e.window.Time(rows - 1).Unix()
	}
	encoder := gob.NewEncoder(w)
	err := encoder.Encode(header)
	for _, name := range slices.Sorted(maps.Keys(e.targets)) {
		err = errors.Join(err, encoder.Encode(stateEntry{Name: name, Target: e.targets[name].save(e)}))
	}
	for _, name := range slices.Sorted(maps.Keys(e.waiting)) {
		err = errors.Join(err, encoder.Encode(stateEntry{Name: name, Target: e.waiting[name]}))
	}
	for _, name := range slices.Sorted(maps.Keys(e.loads)) {
		err = errors.Join(err, encoder.Encode(stateEntry{Name: name, Rate: e.loads[name].rate}))
	}
	if err = errors.Join(err, encoder.Encode(stateEntry{})); err != nil {
		return fmt.Errorf("encoding the models: %w", err)
	}
	return nil
}

// Restore takes up what Save wrote, before any history is loaded. After an error the
// engine is as new, and Load rebuilds the models from as much history as it is given.
func (e *Engine) Restore(r io.Reader) error {
	decoder := gob.NewDecoder(r)
	var header stateHeader
	switch err := decoder.Decode(&header); {
	case err != nil:
		return fmt.Errorf("decoding the models: %w", err)
	case header.Version != stateVersion:
		return fmt.Errorf("the models are of version %d, not %d", header.Version, stateVersion)
	case header.Interval != e.options.Interval:
		return fmt.Errorf("the models were learned at an interval of %v, not %v", header.Interval, e.options.Interval)
	}
	targets, loads := map[series.Name]*savedTarget{}, map[series.Name]*load{}
	for {
		var entry stateEntry
		switch err := decoder.Decode(&entry); {
		case errors.Is(err, io.EOF):
			return errors.New("decoding the models: their end is missing")
		case err != nil:
			return fmt.Errorf("decoding the models: %w", err)
		case entry.Name == "":
			e.waiting, e.loads, e.savedAt = targets, loads, header.Time
			return nil
		case entry.Target != nil:
			targets[entry.Name] = entry.Target
		case entry.Rate != nil && entry.Rate.Valid() && slices.Equal(entry.Rate.Horizons, e.horizons):
			loads[entry.Name] = e.newLoad()
			loads[entry.Name].rate = entry.Rate
		}
	}
}
