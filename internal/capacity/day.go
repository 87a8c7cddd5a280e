package capacity

import (
	"cmp"
	"slices"

	"qosd/series"
)

const (
	daySeconds = 86400
	trendDays  = 91 // kept for trends, even if sizing forgets sooner
	maxDays    = 400

	sustainedSeconds = 1800
	burstSeconds     = 60
)

// peak is a VM's load at one time. A zero is unknown.
type peak struct {
	Time  int64
	Cores float64 // in use or waited for
	Rate  float64 // arrivals a second
}

func (p peak) compare(other peak) int {
	return cmp.Or(cmp.Compare(p.Cores, other.Cores), cmp.Compare(p.Rate, other.Rate))
}

// peaks are the times of most CPU and of most requests, which batch work sets apart.
type peaks struct{ ByCores, ByRate peak }

func (ps *peaks) add(p peak) {
	if p.Cores > ps.ByCores.Cores {
		ps.ByCores = p
	}
	if p.Rate > ps.ByRate.Rate {
		ps.ByRate = p
	}
}

// day is the summary of one day in UTC. Sizes are in bytes.
type day struct {
	Number  int64   // since 1970
	Seconds float64 // that were measured

	Sustained peaks // the busiest half hour
	Burst     peaks // the most that lasted a minute

	Memory      float64 // the most in use
	MemoryNeed  float64 // the same, had the heap grown to its limit
	MemoryLeast float64 // the least in use
	Collecting  float64 // seconds in which a full heap kept the garbage collector busy
	FullHeap    float64 // the heap's limit then
	HeapLimit   float64 // and its latest
	Swapping    float64 // seconds of it while memory was short
	SwapLimit   float64 // the memory that the VM had then
	DiskRead    float64 // in all
}

func (d *day) add(row []float64, seconds float64) {
	// Under this share of its memory, a guest that swaps is only moving idle pages.
	const short = 0.7
	const collecting = 0.1 // of the time
	d.Seconds += seconds
	d.DiskRead += seconds * zeroIfUnknown(row[colDiskRead])
	if memory := row[colMemory]; memory > 0 {
		d.Memory, d.MemoryLeast = max(d.Memory, memory), min(cmp.Or(d.MemoryLeast, memory), memory)
		d.MemoryNeed = max(d.MemoryNeed, memory+max(0, zeroIfUnknown(row[colHeapLimit]-row[colHeap])))
	}
	if limit := row[colHeapLimit]; limit > 0 {
		if d.HeapLimit = limit; row[colGCTime] > collecting && row[colHeap] > short*limit {
			d.Collecting, d.FullHeap = d.Collecting+seconds, max(d.FullHeap, limit)
		}
	}
	if swapped := zeroIfUnknown(row[colSwapIn]) + zeroIfUnknown(row[colSwapOut]); swapped > 0 && !(row[colMemory] < short*row[colMemoryLimit]) &&
		swapped >= series.Describe(series.SwapIn).LeastChange {
		d.Swapping, d.SwapLimit = d.Swapping+seconds, max(d.SwapLimit, zeroIfUnknown(row[colMemoryLimit]))
	}
}

// startDay ends the present day. Frozen records share Days, so no element is ever changed.
func (r *recorder) startDay(number int64, keep float64) {
	if r.Today.Seconds > 0 {
		r.Days = append(r.Days, r.Today)
	}
	oldest := number - min(max(trendDays, int64(keep/daySeconds)), maxDays)
	first, _ := slices.BinarySearchFunc(r.Days, oldest, func(d day, n int64) int { return cmp.Compare(d.Number, n) })
	r.Days, r.Today = r.Days[first:], day{Number: number}
}

// daysSince returns the days that end after a time, the present one included.
func (r *record) daysSince(from int64) []day {
	return slices.DeleteFunc(append(slices.Clone(r.Days), r.Today), func(d day) bool { return (d.Number+1)*daySeconds <= from })
}

// peakMeter turns intervals into a day's peaks.
type peakMeter struct {
	sum     peak // of the half hour so far, weighted by seconds, with the time of its latest interval
	seconds float64
	least   peak // of the minute so far
	held    float64
}

// advance ends the half hour if an interval at some time lies beyond it. Half hours follow the
// clock, so that the peaks do not depend on when the history began or the daemon last started.
func (m *peakMeter) advance(d *day, now int64) {
	last := m.sum.Time
	if (now-1)/sustainedSeconds == (last-1)/sustainedSeconds {
		return
	}
	if m.seconds >= sustainedSeconds/2 {
		d.Sustained.add(peak{last - int64(m.seconds/2), m.sum.Cores / m.seconds, m.sum.Rate / m.seconds})
	}
	if m.sum, m.seconds = (peak{}), 0; now-last > sustainedSeconds {
		m.held = 0
	}
}

func (m *peakMeter) add(d *day, p peak, seconds float64) {
	m.sum, m.seconds = peak{p.Time, m.sum.Cores + seconds*p.Cores, m.sum.Rate + seconds*p.Rate}, m.seconds+seconds
	if m.held == 0 {
		m.least = p
	}
	m.least, m.held = peak{p.Time, min(m.least.Cores, p.Cores), min(m.least.Rate, p.Rate)}, m.held+seconds
	if m.held >= burstSeconds {
		d.Burst.add(m.least)
		// The next minute overlaps this one, so that a burst is seen wherever it begins.
		if m.least, m.held = p, seconds; seconds >= burstSeconds {
			m.held = 0
		}
	}
}
