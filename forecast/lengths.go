package forecast

import "time"

// Lengths holds how long the latest faults lasted, in seconds.
type Lengths []int32

const mostLengths = 24

// Add records a fault that has ended.
func (l *Lengths) Add(length time.Duration) {
	*l = append((*l)[max(0, len(*l)+1-mostLengths):], int32(length.Seconds()))
}

// Survival returns the probability that a fault of some age is still on after a further time.
// It goes by the faults that got as old. Where those are few, it takes a fault
// to be as likely as not to last as long again, or ten minutes if it is new.
func (l Lengths) Survival(age, further time.Duration) float64 {
	const start, priorWeight = 10 * time.Minute, 2
	lasted, reached := priorWeight*float64(age+start)/float64(age+start+further), float64(priorWeight)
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
