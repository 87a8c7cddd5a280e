package forecast

import (
	"math"
	"time"
)

// Lengths holds how long the latest faults lasted, in seconds.
type Lengths []int32

const mostLengths = 24

// Add records a fault that has ended.
func (l *Lengths) Add(length time.Duration) {
	*l = append((*l)[max(0, len(*l)+1-mostLengths):], int32(length.Seconds()))
}

// Survival returns the probability that a fault of some age is still on after a further time.
// It goes by the faults that got as old. Where those are few, it goes by a
// power law, under which the older a fault is, the longer it is likely to go on.
func (l Lengths) Survival(age, further time.Duration) float64 {
	const start, priorWeight = 20 * time.Minute, 2
	lasted, reached := priorWeight*math.Pow(float64(age+start)/float64(age+start+further), 2), float64(priorWeight)
	for _, seconds := range l {
		if length := time.Duration(seconds) * time.Second; length > age {
			reached++
			if length > age+further {
				lasted++
			}
		}
	}
	return lasted / reached
}
