package anomaly

// Evidence detects a change by Page's CUSUM. Each interval adds how far it is
// past what chance allows, in standard deviations, or takes off how far it is short of that.
type Evidence float32

// Enough is the evidence at which a change is taken to be real.
const Enough = 2

// Add reports whether there is enough evidence now.
func (e *Evidence) Add(amount float64) bool {
	*e = Evidence(max(0, min(float64(*e)+amount, Enough)))
	return *e >= Enough
}
