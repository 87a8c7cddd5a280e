package forecast

// Season remembers how a series moves from each slot of a day or a week to the
// next. It holds steps and not levels, so that a busier day than usual does not
// leave a ridge in it. Slots are counted from the Unix epoch.
type Season struct {
	Slot  int64 // seconds
	Steps []float32
	Seen  []uint8 // how often each step was observed, up to a limit

	Current    int64   // the slot being filled
	Sum, Count float64 // of its values
	Previous   float64 // the mean of the slot before it
	Chained    bool    // Previous is known
}

// seasonMemory is about how many days or weeks a season averages over.
const seasonMemory = 8

func newSeason(period, slot int64) Season {
	slots := max(1, period/slot)
	for period%slots != 0 {
		slots--
	}
	return Season{Slot: period / slots, Steps: make([]float32, slots), Seen: make([]uint8, slots)}
}

func (s *Season) valid() bool { return s.Slot > 0 && len(s.Steps) > 0 && len(s.Seen) == len(s.Steps) }

func (s *Season) index(slot int64) int64 {
	n := int64(len(s.Steps))
	return (slot%n + n) % n
}

func (s *Season) observe(t int64, v float64) {
	if slot := t / s.Slot; slot != s.Current {
		mean := s.Sum / max(s.Count, 1)
		if i := s.index(s.Current); s.Chained {
			s.Seen[i] = min(s.Seen[i]+1, seasonMemory)
			s.Steps[i] += (float32(mean-s.Previous) - s.Steps[i]) / float32(s.Seen[i])
		}
		s.Previous, s.Chained = mean, s.Count > 0 && slot == s.Current+1
		s.Current, s.Sum, s.Count = slot, 0, 0
	}
	s.Sum += v
	s.Count++
}

// change returns the usual move from one time to a later one. The step into a
// slot is spread from the middle of the slot before to its own middle.
func (s *Season) change(from, to int64) float64 {
	sum := 0.0
	for t, end := from+s.Slot/2, to+s.Slot/2; t < end; {
		slot := t / s.Slot
		next := min(max((slot+1)*s.Slot, t+1), end)
		sum += float64(s.Steps[s.index(slot)]) * float64(next-t)
		t = next
	}
	return sum / float64(s.Slot)
}
