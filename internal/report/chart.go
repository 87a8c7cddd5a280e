package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"qosd/internal/fleet"
	"qosd/internal/incident"
	"qosd/internal/render"
	"qosd/series"
)

// Chart is a line in a box of 1,000 by 100, which the page stretches.
type Chart struct {
	Title, Top, Bottom string // the last two are the ends of its scale
	From, To           time.Time
	Path               string
	MarkX, MarkWidth   float64 // of the incident

	Objective  string // empty if the series has none, or it is off the scale
	ObjectiveY float64
}

// Charts draws the worst incident's symptom and cause.
func (p Problem) Charts() (charts []Chart) {
	if len(p.Tracks) == 0 {
		return nil
	}
	from, to := p.Worst.Start.Add(-p.Interval), p.Worst.Last
	for _, t := range p.Tracks {
		if t.Times[0].Before(from) {
			from = t.Times[0]
		}
		if last := t.Times[len(t.Times)-1]; last.After(to) {
			to = last
		}
	}
	x := func(t time.Time) float64 { return math.Round(1000 * float64(t.Sub(from)) / float64(to.Sub(from))) }
	for _, t := range p.Tracks {
		objective := math.NaN()
		if i := slices.IndexFunc(p.Worst.Symptoms, func(s incident.Symptom) bool { return s.Series == t.Series && s.Objective != nil }); i >= 0 {
			objective = *p.Worst.Symptoms[i].Objective
		}
		c := draw(t, objective, x)
		c.From, c.To, c.MarkX = from, to, x(p.Worst.Start.Add(-p.Interval/2))
		c.MarkWidth = x(p.Worst.Last.Add(p.Interval/2)) - c.MarkX
		charts = append(charts, c)
	}
	return charts
}

// draw scales a track from zero, but availability from its lowest value, or a dip of 1% would not show.
func draw(t fleet.Track, objective float64, x func(time.Time) float64) Chart {
	m := series.Describe(t.Series.Metric())
	known := slices.DeleteFunc(slices.Clone(t.Values), math.IsNaN)
	bottom, top := 0.0, cmp.Or(max(0, slices.Max(known)), 1)
	if lowest := slices.Min(known); m.Basis == series.ShareOfRequests && lowest < 1 {
		bottom, top = lowest, 1
	}
	height := func(v float64) float64 { return (v - bottom) / (top - bottom) }
	c := Chart{
		Title: m.Title + " of " + strings.Replace(t.Series.Owner(), series.Host, "the host", 1),
		Top:   render.Value(m.Name, top), Bottom: "0",
		Path: path(len(t.Values), func(i int) (float64, float64) { return x(t.Times[i]), height(t.Values[i]) }),
	}
	if bottom > 0 {
		c.Bottom = render.Value(m.Name, bottom)
	}
	if m.Unit == series.Cores {
		c.Title += ", in cores"
	}
	if bottom <= objective && objective <= top {
		c.Objective, c.ObjectiveY = render.Value(m.Name, objective), math.Round(100-100*height(objective))
	}
	return c
}

// path joins points whose height is from 0 to 1. It breaks where one is unknown.
func path(points int, at func(int) (x, height float64)) string {
	var text strings.Builder
	joined := false
	for i := range points {
		x, height := at(i)
		switch y := 100 - 100*min(max(height, 0), 1); {
		case math.IsNaN(height):
		case joined:
			fmt.Fprintf(&text, "L%.0f %.0f", x, y)
		default:
			fmt.Fprintf(&text, "M%.0f %.0fh1", x, y) // so that a lone point shows
		}
		joined = !math.IsNaN(height)
	}
	return text.String()
}

// profile draws the share of a host's cores that was in use over the last part of the week. Each point is the highest of its time.
func profile(l *fleet.Load, period time.Duration) string {
	busy := l.BusyInOrder(period)
	points := min(len(busy), 7*24)
	return path(points, func(i int) (float64, float64) {
		most := math.NaN()
		for _, cores := range busy[i*len(busy)/points : (i+1)*len(busy)/points] {
			if v := float64(cores); v > most || math.IsNaN(most) {
				most = v
			}
		}
		return 1000 * float64(i) / float64(max(1, points-1)), most / l.Cores
	})
}
