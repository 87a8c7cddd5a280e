package store

import (
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"qosd/series"
)

// Answer is what the models said of one QoS in one interval.
type Answer struct {
	Name     series.Name
	Expected Estimate
	Forecast Estimate // made one interval before
	Anomaly  bool
	// Drivers are the shares of the inputs. Nil means as before, and costs nothing.
	Drivers map[series.Name]float64
}

// In a block of answers, a column's name is that of its series, a zero byte and
// one of these. An input's share has the input's column after the letter.
const (
	answerMark    = "\x00"
	estimateParts = "\x000\x001\x002\x003\x004\x005" // expected, low, high; forecast, low, high
	anomalyPart   = "\x00a"
	driversPart   = "\x00d" // alone, it says that the shares were recorded
)

// Findings are the answers and incidents of one interval, made ready for Record.
type Findings struct {
	answers   block // without data if there are none
	incidents []encodedIncident
}

// PrepareFindings encodes what was found at a time, and does no I/O. VMs are named
// as in the given interval, or as they are now if it is zero. Incidents replace
// the stored ones with their IDs.
func (s *Store) PrepareFindings(in Interval, t time.Time, answers []Answer, incidents []Incident) Findings {
	vms := s.vms.known(in.block.vms)
	var f Findings
	for _, incident := range incidents {
		f.incidents = append(f.incidents, s.codec.encodeIncident(incident, vms))
	}
	if len(answers) == 0 {
		return f
	}
	type placed struct {
		column
		*Answer
	}
	sorted := make([]placed, 0, len(answers))
	for i, a := range answers {
		if vm, ok := vms[a.Name.VM()]; ok {
			sorted = append(sorted, placed{columnOf(vm.id, a.Name), &answers[i]})
		}
	}
	slices.SortFunc(sorted, func(a, b placed) int { return a.compare(b.column) })
	w := s.codec.newWriter(len(sorted)*len(estimateParts)/2, 1)
	for _, p := range sorted {
		w.addAnswer(p.column, p.Answer, vms)
	}
	f.answers = w.finish(head{times: []int64{t.UnixMilli()}})
	return f
}

func (w *blockWriter) addAnswer(c column, a *Answer, vms map[string]identity) {
	for i, estimate := range [...]Estimate{a.Expected, a.Forecast} {
		for j, cell := range estimate.cells() {
			if cell != missing {
				w.add(c, estimateParts[2*(3*i+j):][:2], cell)
			}
		}
	}
	if a.Anomaly {
		w.add(c, anomalyPart, newCell(whole, 1))
	}
	if a.Drivers == nil {
		return
	}
	percent := map[string]int64{driversPart: 1}
	for name, share := range a.Drivers {
		if vm, ok := vms[name.VM()]; ok && share >= 0.005 {
			part := string(binary.AppendUvarint([]byte(driversPart), vm.id)) + columnOf(vm.id, name).rest
			percent[part] = int64(math.Round(100 * min(share, 1)))
		}
	}
	for _, part := range slices.Sorted(maps.Keys(percent)) {
		w.add(c, part, newCell(whole, percent[part]))
	}
}

// Record commits the findings of some intervals together, in order. After an
// error they are left out, and the store remains sound.
func (s *Store) Record(findings ...Findings) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	err := s.update(func(r *records, c *contents) (err error) {
		for _, f := range findings {
			if f.answers.data != nil {
				k := keyAfter(answersKind, last(c.answers).last, 1)
				if c.answers, err = r.extend(c.answers, k, f.answers, s.limits.Load().MaxBytes/answersShare/2); err != nil {
					return err
				}
			}
			if c.incidents, err = r.putIncidents(c.incidents, f.incidents); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("storing answers and incidents: %w", err)
	}
	return nil
}
