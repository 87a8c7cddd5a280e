package series

import (
	"math"
	"testing"
)

func TestObjectivesAreJudgedWithTheWaitForAThread(t *testing.T) {
	s := Sample{Values: map[Name]float64{
		"shop/queue_wait": 0.5, "shop/cart/response_time": 0.25, "shop/cart/response_time_p99": 1,
		"shop/cart/availability": 0.75, "shop/cart/response_time_payment": 2, "db/sql/response_time": 0.25,
	}}
	for name, want := range map[Name]float64{
		"shop/cart/response_time": 0.75, "shop/cart/response_time_p99": 1.5,
		"shop/cart/availability": 0.75, "shop/cart/response_time_payment": 2, "db/sql/response_time": 0.25,
	} {
		if got := s.Felt(name); got != want {
			t.Errorf("%s is felt as %v, want %v", name, got, want)
		}
	}
	if got := s.Felt("shop/idle/response_time"); !math.IsNaN(got) {
		t.Errorf("a service without requests is felt as %v", got)
	}
}

func TestAPercentilePastTheTopBucketMissesAnObjectiveThere(t *testing.T) {
	s := Sample{Values: map[Name]float64{"shop/cart/response_time_p99_at_least": 10}}
	felt := s.Felt("shop/cart/response_time_p99")
	if !Declared(nil).Misses(ResponseTimeP99, felt, 10) || Declared(nil).Misses(ResponseTimeP99, felt, 11) {
		t.Errorf("it is felt as %v", felt)
	}
}

func TestMisses(t *testing.T) {
	for _, c := range []struct {
		metric          string
		felt, threshold float64
		want            bool
	}{
		{ResponseTime, 0.31, 0.3, true},
		{ResponseTime, float64(float32(0.3)), 0.3, false},
		{ResponseTime, math.NaN(), 0.3, false},
		{ResponseTime, 1, math.NaN(), false},
		{Availability, 0.998, 0.999, true},
		{Availability, 0.999, 0.999, false},
	} {
		if got := Declared(nil).Misses(c.metric, c.felt, c.threshold); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestSlowerThan(t *testing.T) {
	for seconds, want := range map[float64]string{0.3: "slower_than_300ms", 0.0025: "slower_than_2.5ms", 1.1: "slower_than_1100ms"} {
		if got := SlowerThan(seconds); got != want || Describe(got).Role != Derived {
			t.Errorf("%v: got %s, want %s", seconds, got, want)
		}
	}
}
