package api

import (
	"math"
	"slices"

	"qosd/internal/incident"
	"qosd/series"
)

// History is the past of one service, as the charts draw it.
type History struct {
	ID  string  `json:"id"`
	QoS []Track `json:"qos"`
}

// Series is the past of the series that a query names.
type Series struct {
	Series []Track `json:"series"`
}

// Track is the past of one series, by column.
type Track struct {
	Series series.Name `json:"series"`
	Metric string      `json:"metric"`
	// Step is zero if every interval is there. Otherwise each step has its lowest value, its highest and an anomaly.
	Step     int64    `json:"step_seconds"`
	Time     []int64  `json:"time"` // Unix seconds, rising
	Measured []Number `json:"measured"`
	*Answers          // only of a QoS
}

// Answers are what the models said in each interval of a Track.
type Answers struct {
	Workload     []Number `json:"workload"`
	Expected     []Number `json:"expected"`
	ExpectedLow  []Number `json:"expected_low"`
	ExpectedHigh []Number `json:"expected_high"`
	Forecast     []Number `json:"forecast"` // made one interval before
	ForecastLow  []Number `json:"forecast_low"`
	ForecastHigh []Number `json:"forecast_high"`
	Anomaly      []bool   `json:"anomaly"`

	Episodes []Episode    `json:"episodes"` // oldest first
	Drivers  DriverShares `json:"drivers"`
}

// Episode is the part that one QoS had in an incident. The values are those of its worst interval.
type Episode struct {
	Incident string  `json:"incident"`
	Start    int64   `json:"start"`
	End      int64   `json:"end"`
	Worst    int64   `json:"worst"`
	Anomaly  bool    `json:"anomaly"`
	Measured Number  `json:"measured"`
	Expected Number  `json:"expected"`
	Causes   []Cause `json:"causes"`
}

// DriverShares says how much each input mattered, from each time until the next.
type DriverShares struct {
	Time   []int64                  `json:"time"`
	Shares map[series.Name][]Number `json:"shares"`
}

// AddEpisodes lists the incidents in which the track's QoS was a symptom.
func (t Track) AddEpisodes(incidents []incident.Incident, d series.Declared) {
	sign := Number(d.Direction(t.Metric).Sign())
	for _, in := range incidents {
		at := slices.IndexFunc(in.Symptoms, func(s incident.Symptom) bool { return s.Series == t.Series })
		if at < 0 || t.Answers == nil {
			continue
		}
		s, nan := in.Symptoms[at], Number(math.NaN())
		e := Episode{Incident: in.ID, Start: s.Since.Unix(), End: s.Last.Unix(), Worst: s.Since.Unix(), Measured: nan, Expected: nan, Causes: evidence(in)}
		for i, _ := slices.BinarySearch(t.Time, e.Start); i < len(t.Time) && t.Time[i] <= e.End; i++ {
			e.Anomaly = e.Anomaly || t.Anomaly[i]
			if sign*t.Measured[i] > sign*e.Measured || !e.Measured.Known() {
				e.Worst, e.Measured, e.Expected = t.Time[i], t.Measured[i], t.Expected[i]
			}
		}
		t.Episodes = append(t.Episodes, e)
	}
}
