package report

import (
	"fmt"
	"math"
	"strings"
	"time"

	"qosd/internal/fleet"
	"qosd/internal/render"
	"qosd/series"
)

// Chart is a line in a box of 1,000 by 100, which the page stretches.
type Chart struct {
	Title, Top, Bottom string // the last two are the ends of its scale
	From, To           time.Time
	Path               string
	MarkX, MarkWidth   float64 // of the incident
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
		c := draw(t, x)
		c.From, c.To, c.MarkX = from, to, x(p.Worst.Start.Add(-p.Interval/2))
		c.MarkWidth = x(p.Worst.Last.Add(p.Interval/2)) - c.MarkX
		charts = append(charts, c)
	}
	return charts
}

func draw(t fleet.Track, x func(time.Time) float64) Chart {
	metric, top := t.Series.Metric(), 0.0
	for _, v := range t.Values {
		if v > top {
			top = v
		}
	}
	if top == 0 {
		top = 1
	}
	owner := strings.Replace(t.Series.Owner(), series.Host, "the host", 1)
	c := Chart{Title: series.Describe(metric).Title + " of " + owner, Top: render.Value(metric, top), Bottom: "0"}
	if series.Describe(metric).Unit == series.Cores {
		c.Title, c.Top = c.Title+", in cores", render.Number(top)
	}
	c.Path = path(len(t.Values), func(i int) (float64, float64) { return x(t.Times[i]), t.Values[i] / top })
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

// profile draws the highest share of a host's cores that was in use in each hour of the week.
func profile(l *fleet.Load) string {
	const hours = 7 * 24
	busy := l.BusyInOrder()
	return path(hours, func(hour int) (float64, float64) {
		most := math.NaN()
		for _, cores := range busy[hour*len(busy)/hours : (hour*len(busy)+len(busy)+hours-1)/hours] {
			if v := float64(cores); v > most || math.IsNaN(most) {
				most = v
			}
		}
		return 1000 * float64(hour) / (hours - 1), most / l.Cores
	})
}
