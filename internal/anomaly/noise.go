package anomaly

import (
	"math"

	"qosd/series"
)

// Noise is how far a healthy QoS strays from its baseline. All but Last are standard deviations.
type Noise struct {
	Count      int
	Last       float32 // the latest distance from the baseline
	Distance   float32 // of those distances, from the worse side alone
	Jitter     float32 // what their change from one interval to the next implies
	PerRequest float32 // the jitter that one request alone would have
}

const (
	noiseMemory = 200 // intervals
	// A slow fault adds to the distance from the baseline and not to the jitter,
	// so with this bound it cannot widen the noise enough to hide in it.
	mostWander = 1.3
	// These bound the spread of single requests' logarithms. PerRequest overstates
	// it for a busy service, and a histogram's buckets hide it.
	narrowestRequest, widestRequest = 0.3, 1.5
)

// observe takes in how much worse than its baseline an interval was. An outlier counts only as a large error.
func (n *Noise) observe(distance, requests float64) {
	if n.Count++; n.Count > 1 {
		// The first intervals count for less, since their baseline was rough.
		pace := max(1.0/noiseMemory, 2/float64(n.Count))
		bounded := func(v float64, times float64, sigma float32) float64 {
			return min(v, times*float64(sigma)+0.03+2*pace*pace)
		}
		worse := bounded(max(0, distance), 3, n.Distance)
		n.Distance = float32(math.Sqrt((1-pace)*float64(n.Distance*n.Distance) + pace*2*worse*worse))
		jitter := math.Abs(distance-float64(n.Last)) * math.Sqrt(math.Pi) / 2
		n.Jitter += float32(pace) * (float32(bounded(jitter, 2.5, n.Jitter)) - n.Jitter)
		if requests > 0 {
			n.PerRequest += float32(pace) * (float32(bounded(jitter*math.Sqrt(requests), 2.5, n.PerRequest)) - n.PerRequest)
		}
	}
	n.Last = float32(distance)
}

// Sigma returns the standard deviation of a healthy interval with so many requests, which may be NaN.
func (n *Noise) Sigma(m *Metric, requests float64) float64 {
	sigma := float64(min(n.Distance, mostWander*n.Jitter)) * (1 + 2/float64(n.Count+1))
	if !(requests > 0) || m.Basis == series.ShareOfRequests {
		return sigma
	}
	least := narrowestRequest
	if m.Basis == series.RateOfRequests {
		least = 1 // counts are Poisson
	}
	return max(sigma, max(least, min(float64(n.PerRequest), widestRequest))/math.Sqrt(max(requests, 1)))
}
