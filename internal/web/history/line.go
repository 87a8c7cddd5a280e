// Package history turns the past of a series, however long, into as many points
// as a chart can draw. It keeps real intervals, and among them every extreme.
package history

import (
	"math"
	"slices"
	"time"

	"qosd/internal/web/api"
	"qosd/series"
	"qosd/store"
)

// Line is the past of one series, in bounded memory. Once it has more than
// Limit points, it divides time into equal steps, and keeps of each step the
// lowest value, the highest and the first anomaly.
type Line struct {
	Name     series.Name
	Limit    int           // of the points before Exact
	Interval time.Duration // between samples
	Exact    time.Time     // no interval after this is left out; zero for no such time

	points  []point
	step    int64         // in seconds; zero while every interval is kept
	spacing time.Duration // between the last two intervals
	drivers drivers
}

type point struct {
	store.Point
	workload float64
}

func (p point) known() bool { return !math.IsNaN(p.Measured) }

func missing(t time.Time) point {
	nan := math.NaN()
	none := store.Estimate{Value: nan, Low: nan, High: nan}
	return point{store.Point{Time: t, Measured: nan, Expected: none, Forecast: none}, nan}
}

// Add takes the next interval. If the clock has stepped back, it replaces those that were later.
func (l *Line) Add(p store.Point, workload float64) {
	for len(l.points) > 0 && l.points[len(l.points)-1].Time.Unix() >= p.Time.Unix() {
		l.points = l.points[:len(l.points)-1]
	}
	if n := len(l.points); n > 0 {
		// A missing point keeps a chart from drawing a line across a time without samples.
		const gap = 3 // times the usual spacing
		since := p.Time.Sub(l.points[n-1].Time)
		if l.spacing > 0 && since > gap*max(l.spacing, l.Interval) {
			l.points = append(l.points, missing(p.Time.Add(-since/2)))
		}
		l.spacing = since
	}
	if l.points = append(l.points, point{p, workload}); len(l.points) > 2*l.Limit && !l.exact(l.points[2*l.Limit]) {
		l.thin()
	}
}

func (l *Line) exact(p point) bool { return !l.Exact.IsZero() && p.Time.After(l.Exact) }

// thin doubles the step until the points fit. Each step is two earlier ones, so no extreme is lost on the way.
func (l *Line) thin() {
	for l.keepExtremes(); len(l.points) > l.Limit && !l.exact(l.points[l.Limit]); l.keepExtremes() {
		l.step = max(2*l.step, int64(2*l.Interval/time.Second), 1)
	}
}

func (l *Line) keepExtremes() {
	if l.step == 0 {
		return
	}
	kept := l.points[:0]
	for rest := l.points; len(rest) > 0; {
		n := 1
		for n < len(rest) && !l.exact(rest[n]) && rest[n].Time.Unix()/l.step == rest[0].Time.Unix()/l.step {
			n++
		}
		low, high, anomaly := extremes(rest[:n])
		for i, p := range rest[:n] {
			// The latest stays too, since the next interval is measured from it.
			if i == low || i == high || i == anomaly || i == len(rest)-1 {
				kept = append(kept, p)
			}
		}
		rest = rest[n:]
	}
	l.points = kept
}

// extremes returns where the lowest and the highest value are, and an anomaly if neither is one, or else -1.
func extremes(points []point) (low, high, anomaly int) {
	for i, p := range points {
		if p.Measured < points[low].Measured || p.known() && !points[low].known() {
			low = i
		}
		if p.Measured > points[high].Measured || p.known() && !points[high].known() {
			high = i
		}
	}
	if points[low].Anomaly || points[high].Anomaly {
		return low, high, -1
	}
	return low, high, slices.IndexFunc(points, func(p point) bool { return p.Anomaly })
}

// Measured reports whether the line has any value.
func (l *Line) Measured() bool { return slices.ContainsFunc(l.points, point.known) }

// Track returns the line by column. Only a QoS has more than measurements.
func (l *Line) Track(d series.Declared) api.Track {
	l.thin()
	column := func(value func(point) float64) []api.Number {
		values := make([]api.Number, len(l.points))
		for i, p := range l.points {
			values[i] = api.Number(value(p))
		}
		return values
	}
	t := api.Track{
		Series: l.Name, Metric: l.Name.Metric(), Step: l.step, Time: make([]int64, len(l.points)),
		Measured: column(func(p point) float64 { return p.Measured }),
	}
	for i, p := range l.points {
		t.Time[i] = p.Time.Unix()
	}
	if d.Role(t.Metric) != series.QoS && !slices.ContainsFunc(l.points, func(p point) bool { return !math.IsNaN(p.Forecast.Value) }) {
		return t
	}
	// Five digits are more than a model knows, and keep a report small.
	estimate := func(value func(point) float64) []api.Number {
		return column(func(p point) float64 { return api.Round(value(p), 5) })
	}
	t.Answers = &api.Answers{
		Workload:     column(func(p point) float64 { return p.workload }),
		Expected:     estimate(func(p point) float64 { return p.Expected.Value }),
		ExpectedLow:  estimate(func(p point) float64 { return p.Expected.Low }),
		ExpectedHigh: estimate(func(p point) float64 { return p.Expected.High }),
		Forecast:     estimate(func(p point) float64 { return p.Forecast.Value }),
		ForecastLow:  estimate(func(p point) float64 { return p.Forecast.Low }),
		ForecastHigh: estimate(func(p point) float64 { return p.Forecast.High }),
		Anomaly:      make([]bool, len(l.points)),
		Episodes:     []api.Episode{},
		Drivers:      l.drivers.document(),
	}
	for i, p := range l.points {
		t.Anomaly[i] = p.Anomaly
	}
	return t
}
