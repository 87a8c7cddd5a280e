package capacity

import (
	"maps"
	"time"

	"qosd/queueing"
	"qosd/series"
)

// Assess answers for a whole recording at once, as of its last interval.
func Assess(b series.Block, interval time.Duration, vms []series.VM, declared series.Declared) *Host {
	history := NewHistory(interval, 0)
	history.AddBlock(b)
	w := series.NewWindow(queueing.MinRows + 2*fitRows)
	w.AppendBlock(sampleOlderRows(b))
	return history.Advise(NewAdvisor().update(w, vms, len(w.Names())), vms, declared)
}

// fitRows bounds the intervals that the models of a recording are fitted to.
const fitRows = 2880

// sampleOlderRows keeps the last fitRows intervals, and at most as many of the others, in short runs.
func sampleOlderRows(b series.Block) series.Block {
	const run = 12
	older := b.Len() - fitRows
	if older <= fitRows {
		return b
	}
	var rows []int
	for i := range fitRows {
		rows = append(rows, i/run*older/(fitRows/run)+i%run)
	}
	out := series.Block{Times: append(pick(b.Times, rows), b.Times[older:]...), Columns: maps.Clone(b.Columns)}
	for name, values := range b.Columns {
		out.Columns[name] = append(pick(values, rows), values[older:]...)
	}
	return out
}

func pick[T any](values []T, rows []int) []T {
	picked := make([]T, len(rows), 2*len(rows))
	for i, row := range rows {
		picked[i] = values[row]
	}
	return picked
}
