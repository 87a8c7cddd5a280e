package capacity

import (
	"cmp"
	"fmt"
	"time"

	"qosd/queueing"
)

const (
	mostVCPUs = 256
	// leastHistory is the seconds of measurements that shrinking needs: a day, less a few gaps.
	leastHistory = 0.9 * daySeconds
)

// Recommend sizes one VM for the load that was seen, or every VM if vm is empty.
func (h *Host) Recommend(vm string) ([]Recommendation, error) {
	return h.RecommendFor(SizeQuestion{VM: vm})
}

// RecommendFor sizes one VM, or every VM of the host.
func (h *Host) RecommendFor(q SizeQuestion) ([]Recommendation, error) {
	if h == nil {
		return nil, errNothing
	}
	if err := checkFactor(q.WorkloadFactor); err != nil {
		return nil, err
	}
	all, names := []Recommendation{}, []string{}
	for g := range h.sized {
		if names = append(names, g.Name); q.VM == "" || q.VM == g.Name {
			if !q.Date.IsZero() && q.Date.Unix() < g.record.Last-daySeconds {
				return nil, fmt.Errorf("the date must not be before the end of the history, %s", showTime(g.record.Last))
			}
			all = append(all, g.recommend(q, newTrends(g.record)))
		}
	}
	if len(all) == 0 && q.VM != "" {
		return nil, fmt.Errorf("VM %q %w; those measured are: %s", q.VM, ErrUnknown, list(names))
	}
	return all, nil
}

// sizing works out the size of one VM. It starts from what was measured in each
// regime. The model can only make the answer larger.
type sizing struct {
	*guest
	current    Size
	scaling    scaling
	sharing    queueing.Sharing
	contention float64
	days       float64 // measured, up to one

	all               []demand // the busiest first
	usualResponseTime float64
	byUtilisation     bool // no objective says how long a request may take

	atLeast bool
	noteList
}

func showTime(seconds int64) string { return unixTime(seconds).Format("2006-01-02 15:04 UTC") }

func showDuration(seconds float64) string {
	switch {
	case seconds < 120:
		return fmt.Sprintf("%.0f seconds", seconds)
	case seconds < 7200:
		return fmt.Sprintf("%.0f minutes", seconds/60)
	}
	return fmt.Sprintf("%.0f hours", seconds/3600)
}

func (g *guest) recommend(q SizeQuestion, o *trends) Recommendation {
	s := sizing{guest: g, current: g.record.Size, scaling: scaling{cmp.Or(q.WorkloadFactor, 1), 1, 1, 1}, contention: 1}
	measured := g.record.measured(g.from)
	s.days = min(1, measured/daySeconds)
	if g.model != nil {
		s.sharing, s.contention = g.model.Sharing, max(1, g.model.Contention)
	}
	if !q.Date.IsZero() {
		s.growUntil(q, o)
	}
	s.all = s.demands()
	r := Recommendation{
		VM: g.Name, Current: s.current, Recommended: s.current, Services: []Change{}, Date: q.Date,
		WorkloadFactor: s.scaling.workload * max(s.scaling.rate, s.scaling.cores),
		Basis:          Basis{From: unixTime(g.from), To: unixTime(g.record.Last)},
	}
	if len(s.all) > 0 {
		top := s.all[0].Peak
		r.Basis.Peak, r.Basis.PeakCPU, r.PeakWorkload = unixTime(top.Time), top.Cores, top.Rate*s.scaling.workload*s.scaling.rate
	}
	if vCPUs, ok := s.vCPUs(); ok {
		r.Recommended.VCPUs, r.Feasible = vCPUs, true
		s.sizeThreads(&r.Recommended)
	}
	s.sizeMemory(&r)
	s.keepSizeOnShortHistory(&r, measured)
	s.predictPeak(&r)
	if q.Date.IsZero() {
		s.noteGrowth(o)
	}
	r.AtLeast, r.Notes = s.atLeast, s.notes
	return r
}

// growUntil lets the load follow its trend until the question's date, or until the trend's horizon if that is earlier.
func (s *sizing) growUntil(q SizeQuestion, o *trends) {
	var horizon float64
	for _, t := range []*trend{o.cores, o.rate, o.memory} {
		if t != nil {
			horizon = max(horizon, t.horizon)
		}
	}
	switch last := s.record.Last + int64(horizon*daySeconds); {
	case horizon == 0:
		s.note("No growth was found, which takes two weeks of history, so the date changes nothing.")
	case q.Date.Unix() > last:
		q.Date, s.atLeast = unixTime(last), true
		s.note("The history cannot say how growth goes on after %s, so the size is for that day.", q.Date.Format(time.DateOnly))
	}
	s.scaling = o.scalingFor(q)
}

// noteGrowth says what a size for the past leaves out.
func (s *sizing) noteGrowth(o *trends) {
	note := func(what string, t *trend) {
		if t != nil {
			s.note("Its use of %s is growing by %.1f%% a week, which this size leaves out. Give a date to size for that.", what, 100*t.weeklyGrowth())
		}
	}
	note("CPU", o.cores)
	note("memory", o.memory)
}

// keepSizeOnShortHistory keeps the present size where the history is too short to shrink by.
func (s *sizing) keepSizeOnShortHistory(r *Recommendation, measured float64) {
	smaller := r.Recommended.VCPUs < r.Current.VCPUs || r.Recommended.Memory < r.Current.Memory
	switch {
	case smaller && (measured < leastHistory || float64(s.record.Last-s.from) < daySeconds-2*s.interval):
		s.note("Nothing is shrunk on less than a day of history, and this has %s.", showDuration(measured))
		r.Recommended.VCPUs, r.Recommended.Memory = max(r.Recommended.VCPUs, r.Current.VCPUs), max(r.Recommended.Memory, r.Current.Memory)
	case smaller && measured < (weekDays-1)*daySeconds:
		s.note("The history is shorter than a week, so it may lack the weekly peak.")
	}
}
