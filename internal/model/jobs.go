package model

import (
	"cmp"
	"math"
	"slices"
	"time"

	"qosd/series"
)

// Jobs remembers the faults of one target that came and went with a visible
// cause, such as a nightly backup. It is plain data, so that it can be saved.
type Jobs []Job

// Job is a fault that may come again.
type Job struct {
	Signs  []Sign     // those that showed every time, clearest first
	Sizes  [3]float32 // of the latest runs, on the target's scale, had the signs been at these levels
	Count  int
	Last   int64 // Unix seconds
	Doubt  int   // intervals in which its signs showed and nothing was wrong, less those in which something was
	Paused bool  // its signs have been absent since then
}

// Sign is a series that is away from its usual level while a job runs.
type Sign struct {
	Name          series.Name
	Usual, During float32
}

const (
	timesToExplain = 3
	mostJobs       = 6
	mostDoubt      = 10
	strongest      = 2 // times the strongest run so far, past which a job explains no more
	leastEffect    = 0.1
	mostSigns      = 4
	jobMemory      = 100 * 24 * time.Hour // a monthly job comes three times in it
	// A job is running once each sign is this share of the way to its level, and running fully from the second.
	barelyRunning, fullyRunning = 0.2, 0.6
)

// FindSign reports whether a series was clearly worse during a fault than before it, and was on its way back after it.
func FindSign(name series.Name, m series.Descriptor, before, during []float32, after float32) (Sign, bool) {
	edge := 0.8
	if m.Direction == series.LowerIsWorse {
		edge = 1 - edge
	}
	level := quantile(during, 0.5)
	s := Sign{name, quantile(before, 0.5), level}
	return s, m.Matters(float64(level), float64(quantile(before, edge))) && (after-s.Usual)/(level-s.Usual) < fullyRunning
}

func quantile(values []float32, q float64) float32 {
	known := slices.DeleteFunc(slices.Clone(values), func(v float32) bool { return v != v })
	if len(known) == 0 {
		return float32(math.NaN())
	}
	slices.Sort(known)
	return known[int(q*float64(len(known)-1)+0.5)]
}

// clearness runs from 0 to 1, for a series that is usually zero.
func (s Sign) clearness() float64 {
	return math.Abs(float64(s.During-s.Usual)) / (math.Abs(float64(s.During)) + math.Abs(float64(s.Usual)))
}

// Record takes in a fault that has ended, with the signs that it came with.
func (jobs *Jobs) Record(now time.Time, signs []Sign, size float64) {
	*jobs = slices.DeleteFunc(*jobs, func(j Job) bool { return now.Sub(time.Unix(j.Last, 0)) > jobMemory })
	if len(signs) == 0 {
		return
	}
	slices.SortStableFunc(signs, func(a, b Sign) int { return cmp.Compare(b.clearness(), a.clearness()) })
	signs = signs[:min(len(signs), mostSigns)]
	i := slices.IndexFunc(*jobs, func(j Job) bool { return has(signs, j.Signs[0]) && has(j.Signs, signs[0]) })
	if i < 0 {
		if len(*jobs) == mostJobs {
			// The one that is furthest from being explained gives way, and of those the oldest.
			slices.SortStableFunc(*jobs, func(a, b Job) int {
				return cmp.Or(cmp.Compare(min(b.Count, timesToExplain), min(a.Count, timesToExplain)), cmp.Compare(b.Last, a.Last))
			})
			*jobs = (*jobs)[:mostJobs-1]
		}
		i, *jobs = len(*jobs), append(*jobs, Job{Signs: signs, Paused: true})
	}
	j := &(*jobs)[i]
	if j.Paused { // otherwise this is still the same run
		j.add(slices.DeleteFunc(slices.Clone(signs), func(s Sign) bool { return !has(j.Signs, s) }), size)
	}
	j.Last, j.Paused = now.Unix(), false
}

// add takes in a run. Sizes are kept for the levels of the strongest run.
func (j *Job) add(signs []Sign, size float64) {
	share := j.running(func(name series.Name) (now, before float64) {
		i := slices.IndexFunc(signs, func(s Sign) bool { return s.Name == name })
		if i < 0 {
			return math.Inf(1), math.Inf(-1) // it is no sign any longer
		}
		return float64(signs[i].During), math.NaN()
	})
	if share > 1 {
		for i, old := range j.Sizes {
			j.Sizes[i] = float32(scaled(float64(old), share))
		}
		j.Signs = signs
	} else {
		j.Signs = slices.DeleteFunc(j.Signs, func(s Sign) bool { return !has(signs, s) })
		size = scaled(size, 1/max(share, barelyRunning))
	}
	j.Sizes[j.Count%len(j.Sizes)] = float32(size)
	j.Count++
}

// scaled returns the slowdown of a job that adds so many times as much time.
func scaled(size, times float64) float64 { return math.Log1p(times * math.Expm1(size)) }

func has(signs []Sign, s Sign) bool {
	return slices.ContainsFunc(signs, func(o Sign) bool { return o.Name == s.Name })
}

// running returns how far the least advanced of a job's signs has gone towards its level.
func (j *Job) running(read func(series.Name) (now, before float64)) float64 {
	least := math.Inf(1)
	for _, s := range j.Signs {
		share := 0.0
		// The work that a job leaves behind slows the next interval too.
		now, before := read(s.Name)
		for _, v := range []float64{now, before} {
			if v := (v - float64(s.Usual)) / float64(s.During-s.Usual); v > share {
				share = v
			}
		}
		least = min(least, share)
	}
	return least
}

// Effect returns how much worse the running jobs usually make the target, and how much more than that they might.
func (jobs Jobs) Effect(read func(series.Name) (now, before float64)) (usual, slack float64) {
	most := 0.0
	for i := range jobs {
		if j := &jobs[i]; j.Count >= timesToExplain {
			share, size := j.running(read), float64(quantile(j.Sizes[:], 0.5))
			if worst := scaled(size, 1.5*min(share, strongest)); worst > max(most, leastEffect) {
				most, usual = worst, scaled(size, min(share, strongest))
			}
		}
	}
	return usual, most - usual
}

// Observe takes in how much worse than its baseline without jobs the target was in an
// interval. A job is forgotten once its signs have often shown with nothing wrong.
func (jobs *Jobs) Observe(read func(series.Name) (now, before float64), distance float64) {
	for i := range *jobs {
		j := &(*jobs)[i]
		switch share := j.running(read); {
		case share < barelyRunning:
			j.Paused = true
		case share < fullyRunning:
		case distance < float64(j.Sizes[0])/4:
			j.Doubt++
		default:
			j.Doubt = max(0, j.Doubt-1)
		}
	}
	*jobs = slices.DeleteFunc(*jobs, func(j Job) bool { return j.Doubt > mostDoubt })
}
