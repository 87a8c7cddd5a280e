package engine

// traffic follows a VM's total workload, to tell when it is above any that the
// models have seen. They cannot say what is normal there, so they flag nothing and learn.
type traffic struct {
	past   memory
	peak   float64
	recent int // intervals for which the load still counts as new
}

func (t *traffic) observe(workload float64) {
	const fading, learning = 1 - 1.0/20000, 10
	if t.recent = max(0, t.recent-1); t.past.count > matureRecord && workload > 1.15*t.peak+4*t.past.short.size {
		t.recent = learning
	}
	t.past.observe(workload)
	t.peak = max(fading*t.peak, t.past.short.value)
}

func (t *traffic) unfamiliar() bool { return t.recent > 0 }
