package api

import "qosd/series"

// History is the past of one service, as the charts draw it.
type History struct {
	ID  string  `json:"id"`
	QoS []Track `json:"qos"`
}

// Track is the past of one QoS, by column. Older intervals are thinned out.
type Track struct {
	Metric       string   `json:"metric"`
	Time         []int64  `json:"time"` // Unix seconds, rising
	Workload     []Number `json:"workload"`
	Measured     []Number `json:"measured"`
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

// Episode is a run of intervals that were anomalous, or that inputs made
// worse than usual. The values are those of its worst interval.
type Episode struct {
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
