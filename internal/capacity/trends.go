package capacity

import (
	"cmp"
	"math"
	"slices"

	"qosd/series"
)

// trends is the growth of a VM's or the host's demands. A nil trend means that none was found.
type trends struct {
	*record
	bursty              bool // its peaks are short, so that half an hour's mean hides them
	cores, rate, memory *trend
}

func newTrends(r *record) *trends {
	const wholeDay, burstRatio = 0.75 * daySeconds, 1.3
	o := &trends{record: r}
	var ratios []float64
	for _, d := range r.daysSince(r.Last - weekDays*daySeconds) {
		if d.Sustained.ByCores.Cores > 0 {
			ratios = append(ratios, d.Burst.ByCores.Cores/d.Sustained.ByCores.Cores)
		}
	}
	o.bursty = median(ratios) > burstRatio
	of := func(period int, value func(*day) (at int64, v float64)) *trend {
		var days []dailyPeak
		for i := range r.Days {
			if at, v := value(&r.Days[i]); v > 0 && r.Days[i].Seconds >= wholeDay {
				number := r.Days[i].Number
				within := min(max(float64(at)/daySeconds-float64(number), 0), 0.999)
				days = append(days, dailyPeak{day: float64(number) + within, log: math.Log(v), phase: int(number) % period})
			}
		}
		return findTrend(days, period, o.today())
	}
	o.cores = of(weekDays, func(d *day) (int64, float64) { p := o.peaksOf(d).ByCores; return p.Time, p.Cores })
	o.rate = of(weekDays, func(d *day) (int64, float64) { p := o.peaksOf(d).ByRate; return p.Time, p.Rate })
	period := weekDays
	if len(r.Days) < 3*weekDays {
		period = 1 // memory varies little by weekday, and a leak should show early
	}
	o.memory = of(period, func(d *day) (int64, float64) { return (d.Number + 1) * daySeconds, d.Memory })
	return o
}

func (o *trends) today() float64 { return float64(o.Last) / daySeconds }

func (o *trends) peaksOf(d *day) peaks {
	if o.bursty {
		return d.Burst
	}
	return d.Sustained
}

// weeklyPeaks returns the usual peaks of a week, by CPU and by requests, that there are.
func (o *trends) weeklyPeaks() []peak {
	if o.measured(o.Last-weekDays*daySeconds) < leastHistory {
		return nil
	}
	return slices.DeleteFunc([]peak{
		o.weeklyPeak(o.cores, func(ps peaks) (peak, float64) { return ps.ByCores, ps.ByCores.Cores }),
		o.weeklyPeak(o.rate, func(ps peaks) (peak, float64) { return ps.ByRate, ps.ByRate.Rate }),
	}, func(p peak) bool { return p.Rate == 0 })
}

// weeklyPeak returns the median of the last three weeks' peaks, each scaled by the trend to the latest week. One
// odd day does not move it, but it is never below the second busiest day of the latest week.
func (o *trends) weeklyPeak(t *trend, pick func(peaks) (peak, float64)) peak {
	const weeks, week = 3, weekDays * daySeconds
	type sized struct {
		peak
		size float64
	}
	var tops [weeks]sized
	var second sized
	for _, d := range o.daysSince(o.Last - weeks*week) {
		p, size := pick(o.peaksOf(&d))
		age := (o.Last - p.Time) / week
		if size == 0 || age >= weeks {
			continue
		}
		s := sized{p, size}
		if size > tops[age].size {
			s, tops[age] = tops[age], s
		}
		if age == 0 && s.size > second.size {
			second = s
		}
	}
	latest := tops[0]
	if latest.size == 0 {
		return peak{}
	}
	var all []sized
	for _, s := range tops {
		if f := t.factor(float64(s.Time)/daySeconds, float64(latest.Time)/daySeconds); s.size > 0 {
			all = append(all, sized{peak{latest.Time, f * s.Cores, f * s.Rate}, f * s.size})
		}
	}
	slices.SortFunc(all, func(a, b sized) int { return cmp.Compare(a.size, b.size) })
	if usual := all[len(all)/2]; usual.size >= second.size {
		return usual.peak
	}
	return second.peak
}

// measured returns for how many seconds there are measurements on the days since a time.
func (r *record) measured(from int64) (seconds float64) {
	for _, d := range r.daysSince(from) {
		seconds += d.Seconds
	}
	return seconds
}

// shortages returns the dates on which the CPU and the memory run out.
func (o *trends) shortages(vm string) (all []Shortage) {
	if s, ok := o.cores.reaches(o.Size.VCPUs); ok {
		s.VM, s.What = vm, series.CPU
		all = append(all, s)
	}
	if s, ok := o.memory.reaches(o.Size.Memory); ok {
		s.VM, s.What = vm, series.Memory
		all = append(all, s)
	}
	return all
}

// scaling multiplies what was measured.
type scaling struct {
	workload            float64 // the requests, and the CPU that they use
	cores, rate, memory float64 // growth until a date
}

// scalingFor returns the growth from the latest week to the peak of the week that ends on a day.
func (o *trends) scalingFor(q SizeQuestion) scaling {
	s := scaling{cmp.Or(q.WorkloadFactor, 1), 1, 1, 1}
	if until := float64(q.Date.Unix()) / daySeconds; !q.Date.IsZero() && until > o.today() {
		// The latest peak lies up to a week back.
		from := o.today() - weekDays
		if peaks := o.weeklyPeaks(); len(peaks) > 0 {
			from = float64(peaks[0].Time) / daySeconds
		}
		s.cores, s.rate, s.memory = o.cores.factor(from, until), o.rate.factor(from, until), o.memory.factor(o.today(), until)
	}
	return s
}
