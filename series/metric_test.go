package series

import (
	"math"
	"testing"
)

func TestDescribe(t *testing.T) {
	declared := Declared{"hit_rate": LowerIsWorse}
	for metric, want := range map[string]struct {
		role      Role
		unit      Unit
		direction Direction
	}{
		ResponseTimeP99: {QoS, Seconds, HigherIsWorse},
		Availability:    {QoS, Ratio, LowerIsWorse},
		Workload:        {Load, PerSecond, HigherIsWorse},
		QueueWait:       {Derived, Seconds, HigherIsWorse},
		MemoryLimit:     {Limit, Bytes, LowerIsWorse},
		"sessions":      {Control, NoUnit, HigherIsWorse},
		"queue_limit":   {Limit, NoUnit, LowerIsWorse},
		"hit_rate":      {QoS, NoUnit, LowerIsWorse},
	} {
		if got := declared.Describe(metric); got.Name != metric || got.Role != want.role || got.Unit != want.unit || got.Direction != want.direction {
			t.Errorf("%s is %+v, want %+v", metric, got, want)
		}
	}
}

func TestMatters(t *testing.T) {
	declared := Declared{"hit_rate": LowerIsWorse}
	for _, c := range []struct {
		metric       string
		value, usual float64
		want         bool
	}{
		{ResponseTime, 0.14, 0.1, true},
		{ResponseTime, 0.12, 0.1, false},
		{ResponseTime, 0.002, 0.001, false},
		{ResponseTime, 0.01, 0.1, false},
		{ResponseTime, math.NaN(), 0.1, false},
		{Availability, 0.97, 1, true},
		{Availability, 0.99, 1, false},
		{Throughput, 0, 4, true},
		{"hit_rate", 0.8, 0.99, true},
		{"hit_rate", 0.97, 0.99, false},
	} {
		if got := declared.Describe(c.metric).Matters(c.value, c.usual); got != c.want {
			t.Errorf("%s at %v, usually %v: matters is %v", c.metric, c.value, c.usual, got)
		}
	}
}

func TestExpUndoesLog(t *testing.T) {
	for _, v := range []float64{-3, 0, 1e-7, 0.25, 4e9} {
		if got := Exp(Log(v, 0.01), 0.01); !(math.Abs(got-v) <= 1e-9*math.Abs(v)) {
			t.Errorf("%v came back as %v", v, got)
		}
	}
}
