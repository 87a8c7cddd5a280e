package main

import (
	"fmt"
	"iter"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"qosd/internal/incident"
	"qosd/series"
	"qosd/store"
)

const incidentsADay = 20

// writeDay records a day of the simulator as a trace that ends now.
func (s *sources) writeDay(path string, interval time.Duration) (width int, err error) {
	return writeTrace(path, dayRows, interval, func() series.Sample {
		s.current = s.step()
		return s.current
	})
}

// writeTrace records samples as a trace that ends now, and returns how many series it has.
func writeTrace(path string, rows int, interval time.Duration, next func() series.Sample) (width int, err error) {
	file, err := os.Create(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	names := map[series.Name]float64{}
	for range 20 { // a quiet service may have no request in one interval
		maps.Copy(names, next().Values)
	}
	out, start := series.NewTraceWriter(file, slices.Sorted(maps.Keys(names))), time.Now().Add(-time.Duration(rows)*interval)
	for i := range rows {
		s := next()
		s.Time = start.Add(time.Duration(i) * interval)
		maps.DeleteFunc(s.Values, func(name series.Name, _ float64) bool { _, known := names[name]; return !known })
		if err := out.Write(s); err != nil {
			return 0, err
		}
	}
	return len(names), out.Flush()
}

// storeEarlierDays fills a store with copies of a day before that day. Running the
// models over them would take an hour, so their incidents are made up, and so are
// the answers for the services of one VM.
func storeEarlierDays(dir, trace string, days int, vm string) error {
	file, err := os.Open(trace)
	if err != nil {
		return err
	}
	defer file.Close()
	day, err := series.ReadTrace(file)
	if err != nil {
		return err
	}
	st, err := store.Open(dir, store.Limits{})
	if err != nil {
		return err
	}
	defer st.Close()
	length := time.Duration(dayRows) * day.Interval()
	earlier := func(b series.Block) iter.Seq2[series.Sample, error] {
		return func(yield func(series.Sample, error) bool) {
			for back := days; back > 0; back-- {
				for s := range b.Samples() {
					if s.Time = s.Time.Add(-time.Duration(back) * length); !yield(s, nil) {
						return
					}
				}
			}
		}
	}
	whole := day.Block()
	if _, err := st.Import(earlier(whole), 0); err != nil {
		return err
	}
	answered := series.Block{Times: whole.Times, Columns: maps.Clone(whole.Columns)}
	maps.DeleteFunc(answered.Columns, func(name series.Name, _ []float64) bool {
		return name.VM() != vm || series.Describe(name.Metric()).Role != series.QoS
	})
	var found []store.Findings
	for s := range earlier(answered) {
		var incidents []store.Incident
		if len(found) == 0 {
			incidents = madeUpIncident(s, vm)
		}
		if found = append(found, st.PrepareFindings(store.Interval{}, s.Time, madeUpAnswers(s), incidents)); len(found) == dayRows/incidentsADay {
			if err := st.Record(found...); err != nil {
				return err
			}
			found = nil
		}
	}
	return nil
}

func madeUpAnswers(s series.Sample) (answers []store.Answer) {
	for name, v := range s.Values {
		near := func(v float64) store.Estimate { return store.Estimate{Value: v, Low: 0.7 * v, High: 1.5 * v} }
		answers = append(answers, store.Answer{Name: name, Expected: near(v * 0.97), Forecast: near(v * 0.9)})
	}
	return answers
}

func madeUpIncident(s series.Sample, vm string) []store.Incident {
	end, value := s.Time.Add(5*time.Minute), 0.123456
	in := incident.Incident{ID: fmt.Sprint("made-up-", s.Time.Unix()), Start: s.Time, Last: end, End: &end, Summary: strings.Repeat("word ", 20)}
	for _, name := range slices.Sorted(maps.Keys(s.Values))[:12] {
		in.Services = append(in.Services, name.Owner())
		in.Symptoms = append(in.Symptoms, incident.Symptom{Series: name, Reason: incident.Anomaly, Since: s.Time, Last: end, Usual: &value, Worst: &value})
	}
	cause := incident.Cause{VM: vm, Kind: incident.CPU, Series: series.Join(vm, "", series.CPU), Text: strings.Repeat("word ", 40)}
	cause.Evidence = slices.Repeat([]incident.Evidence{{Series: cause.Series, Value: &value, Usual: &value}}, 3)
	in.Services, in.Causes = slices.Compact(in.Services), slices.Repeat([]incident.Cause{cause}, 3)
	data, _ := in.Encode() // it holds nothing that JSON cannot
	return []store.Incident{{ID: in.ID, Start: in.Start, Last: in.Last, VMs: in.VMs(), Data: data}}
}
