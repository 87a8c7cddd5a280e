package replay

import (
	"io"
	"strconv"

	"qosd/internal/snapshot"
	"qosd/sheet"
)

// Predictions writes a row for each target and interval.
type Predictions struct{ out *sheet.Writer }

// NewPredictions starts the file. Errors are reported by Add and Flush.
func NewPredictions(w io.Writer) *Predictions {
	out := sheet.NewWriter(w)
	_ = out.Write([]string{
		"time", "series", "actual", "expected", "expected_low", "expected_high",
		"forecast", "forecast_low", "forecast_high", "anomaly",
	})
	return &Predictions{out}
}

// Add writes one interval.
func (p *Predictions) Add(s *snapshot.Snapshot) error {
	at := strconv.FormatInt(s.Sample.Time.Unix(), 10)
	for i := range s.Targets {
		t := &s.Targets[i]
		p.out.Text(at)
		p.out.Text(string(t.Name))
		p.out.Number(t.Actual)
		for _, e := range []snapshot.Estimate{t.Expected.Estimate, t.Forecast.Estimate} {
			for _, v := range []float64{e.Value, e.Low, e.High} {
				p.out.Number(rounded(v))
			}
		}
		if t.Anomaly {
			p.out.Text("1")
		} else {
			p.out.Text("0")
		}
		if err := p.out.EndRow(); err != nil {
			return err
		}
	}
	return nil
}

// rounded keeps nine digits of an answer, which drops the noise of going through logarithms.
func rounded(v float64) float64 {
	var digits [32]byte
	v, _ = strconv.ParseFloat(string(strconv.AppendFloat(digits[:0], v, 'e', 8, 64)), 64) // NaN reads back too
	return v
}

// Flush ends the file.
func (p *Predictions) Flush() error { return p.out.Flush() }

// WriteDrivers writes the inputs of each target's expectation.
func WriteDrivers(w io.Writer, scores []*Score) error {
	out := sheet.NewWriter(w)
	if err := out.Write([]string{"series", "primitive", "su", "share"}); err != nil {
		return err
	}
	for _, s := range scores {
		for _, d := range s.Last.Drivers {
			out.Text(string(s.Last.Name))
			out.Text(string(d.Primitive))
			out.Number(d.SU)
			out.Number(d.Share)
			if err := out.EndRow(); err != nil {
				return err
			}
		}
	}
	return out.Flush()
}
