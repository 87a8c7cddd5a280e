package store

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"
	"time"

	"qosd/series"
)

// Track is a stretch of one series, with what the models said of it.
type Track struct {
	Name    series.Name
	Points  []Point // in the order of recording
	Drivers []Drivers
}

// Point is one interval of a Track. What is unknown is NaN.
type Point struct {
	Time     time.Time
	Measured float64
	Expected Estimate
	Forecast Estimate // made one interval before
	Anomaly  bool
}

// Drivers are the shares of a QoS's inputs, from a time until the next.
type Drivers struct {
	Time   time.Time
	Shares map[series.Name]float64
}

// Tracks passes each the intervals of a few series from one time to another,
// both included, oldest block first. A zero time is an open end. For each block
// it gives one Track for each name of which there is any record. The points are
// valid until each returns. The time taken hardly depends on the host's size.
func (s *Store) Tracks(ctx context.Context, names []series.Name, from, to time.Time, each func(Track) error) error {
	wanted := spanOf(from, to)
	return s.view(func(r *records, c *contents) error {
		t := newTrackReader(r, c.names(), names, wanted.blocks(c.answers))
		for _, e := range wanted.blocks(c.blocks) {
			if err := cmp.Or(ctx.Err(), t.block(e, wanted, each)); err != nil {
				return err
			}
		}
		return nil
	})
}

// trackReader joins measurements and answers by their times.
type trackReader struct {
	records *records
	names   vmNames
	columns []column // sorted
	answers []answerBlock

	measurements, estimates blockReader
	cells                   []cell
	points                  []Point
	spare                   [][]Point
}

// answerBlock has its tracks, one for each column, while blocks of measurements overlap it.
type answerBlock struct {
	entry
	span   span
	tracks []Track
}

func newTrackReader(r *records, vms vmNames, names []series.Name, answers []entry) *trackReader {
	t := &trackReader{records: r, names: vms}
	for id, vm := range vms {
		for _, name := range names {
			if name.VM() == vm {
				t.columns = append(t.columns, columnOf(id, name))
			}
		}
	}
	slices.SortFunc(t.columns, column.compare)
	t.columns = slices.Compact(t.columns)
	for _, e := range answers {
		t.answers = append(t.answers, answerBlock{entry: e, span: e.span()})
	}
	return t
}

func (t *trackReader) block(e entry, wanted span, each func(Track) error) error {
	answers, err := t.answersWithin(e.span())
	if err != nil {
		return err
	}
	reader := t.records.open(&t.measurements, e)
	for i, c := range t.columns {
		track, found := Track{Name: t.names.series(c), Points: t.points[:0]}, reader.seek(c) && reader.column == c
		t.cells = append(t.cells[:0], make([]cell, len(e.times))...)
		if found {
			reader.decode(t.cells)
		}
		if reader.err != nil {
			return reader.err
		}
		next := 0
		for row, at := range e.times {
			if !wanted.has(at) {
				continue
			}
			p, answered := answerAt(answers, i, at, &next)
			p.Time, p.Measured = time.UnixMilli(at), t.cells[row].value()
			track.Points, found = append(track.Points, p), found || answered
		}
		for _, b := range answers {
			for _, d := range b.tracks[i].Drivers {
				if at := d.Time.UnixMilli(); wanted.has(at) && slices.Contains(e.times, at) {
					track.Drivers = append(track.Drivers, d)
				}
			}
		}
		if t.points = track.Points; found {
			if err := each(track); err != nil {
				return err
			}
		}
	}
	return nil
}

// answerAt returns the latest answer for a time. It looks first in the row after the one that it found last.
func answerAt(blocks []*answerBlock, column int, at int64, row *int) (Point, bool) {
	for _, b := range slices.Backward(blocks) {
		points := b.tracks[column].Points
		if len(points) == 0 || !b.span.has(at) {
			continue
		}
		if *row >= len(b.times) || b.times[*row] != at {
			*row = slices.Index(b.times, at)
		}
		if *row++; *row > 0 {
			return points[*row-1], true
		}
	}
	unknown := Estimate{math.NaN(), math.NaN(), math.NaN()}
	return Point{Expected: unknown, Forecast: unknown}, false
}

// answersWithin decodes the blocks that overlap a span, and lets go of the others.
func (t *trackReader) answersWithin(s span) (found []*answerBlock, err error) {
	for i := range t.answers {
		b := &t.answers[i]
		if !b.span.overlaps(s) {
			for _, track := range b.tracks {
				t.spare = append(t.spare, track.Points)
			}
			b.tracks = nil
			continue
		}
		if found = append(found, b); b.tracks == nil {
			reader := t.records.open(&t.estimates, b.entry)
			for _, c := range t.columns {
				b.tracks = append(b.tracks, t.decodeAnswers(reader, c))
			}
			if reader.err != nil {
				return nil, reader.err
			}
		}
	}
	return found, nil
}

// decodeAnswers returns a point for each time of a block, or none if the block has no answers for the column.
func (t *trackReader) decodeAnswers(r *blockReader, c column) (track Track) {
	if n := len(t.spare); n > 0 {
		track.Points, t.spare = t.spare[n-1][:0], t.spare[:n-1]
	}
	const anomaly, other = 6, 7
	rows, prefix := len(r.times), c.rest+answerMark
	t.cells = append(t.cells[:0], make([]cell, (other+1)*rows)...)
	found := false
	for r.seek(column{c.vm, prefix}); r.valid && r.column.vm == c.vm && strings.HasPrefix(r.column.rest, prefix); r.next() {
		found = true
		switch part := r.column.rest[len(c.rest):]; {
		case len(part) == 2 && strings.Contains(estimateParts, part):
			r.decode(t.cells[strings.Index(estimateParts, part)/2*rows:][:rows])
		case part == anomalyPart:
			r.decode(t.cells[anomaly*rows:][:rows])
		case strings.HasPrefix(part, driversPart):
			r.decode(t.cells[other*rows:])
			track.addShares(part[len(driversPart):], r.times, t.cells[other*rows:], t.names)
		}
	}
	for row := 0; found && row < rows; row++ {
		at := func(part int) cell { return t.cells[part*rows+row] }
		track.Points = append(track.Points, Point{
			Expected: estimateOf(at(0), at(1), at(2)), Forecast: estimateOf(at(3), at(4), at(5)), Anomaly: at(anomaly) != missing,
		})
	}
	return track
}

// addShares takes the column of one input. That of no input comes first, and gives the times.
func (t *Track) addShares(input string, times []int64, cells []cell, names vmNames) {
	in := scanner{data: input}
	vm := in.number()
	name := names.series(column{vm, in.data})
	for row, c := range cells {
		if c == missing {
			continue
		}
		at := time.UnixMilli(times[row])
		if input == "" {
			t.Drivers = append(t.Drivers, Drivers{at, map[series.Name]float64{}})
		} else if i := slices.IndexFunc(t.Drivers, func(d Drivers) bool { return d.Time.Equal(at) }); i >= 0 {
			t.Drivers[i].Shares[name] = c.value() / 100
		}
	}
}
