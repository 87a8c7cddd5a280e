package engine

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"qosd/series"
)

func TestAFullHostKeepsLearnersWhereTheyPay(t *testing.T) {
	const services, room = 40, 30
	samples := shop(700, func(_ int, v values, rng *rand.Rand) {
		for k := range services {
			v[series.Name(fmt.Sprint("noise/s", k, "/response_time"))] = 0.1 * math.Exp(0.3*rng.NormFloat64())
		}
	})
	e := newEngine(t, latencyOnly())
	e.leastTrialRoom = room
	history := follow(e, samples, latency)
	awake := 0
	for name, target := range e.targets {
		if name != latency {
			awake += target.expected.awake(e) + target.forecast.awake(e)
		}
	}
	// A batch may overrun the room, and a few gain by chance.
	if awake == 0 || awake > 2*room {
		t.Errorf("%d learners run on noise, with room for %d", awake, room)
	}
	alone := follow(newEngine(t, latencyOnly()), shop(700, nil), latency)
	if got, want := expectedError(history[500:]), expectedError(alone[500:]); !(got < 1.25*want) {
		t.Errorf("SMAPE is %v on the full host, and %v alone", got, want)
	}
}
