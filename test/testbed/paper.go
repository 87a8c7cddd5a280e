package main

import (
	"context"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"time"

	"qosd/test/rig"
)

const (
	day  = 105 * time.Second
	half = 6 * day // the tournament runs once for each mix
)

// tournament gives the load as a share of the capacity. Like the traffic of the
// 1998 World Cup's site, it has a daily swing that grows, with a sharp peak for each match.
func tournament(elapsed time.Duration) float64 {
	days := float64(elapsed%half) / float64(day)
	load := (0.22 + 0.02*days) * (1 - 0.35*math.Cos(2*math.Pi*days))
	for _, match := range []struct{ day, height float64 }{
		{0.65, 0.25}, {1.55, 0.40}, {1.80, 0.55}, {3.60, 0.75}, {4.50, 0.35}, {4.75, 0.50}, {5.60, 0.95},
	} {
		const width = 0.07 // days
		z := (days - match.day) / width
		load += match.height * math.Exp(-z*z/2)
	}
	return load
}

func (b *testbed) paper(ctx context.Context) error {
	web, err := b.start(ctx, tomcat)
	if err != nil {
		return err
	}
	neighbour, err := b.host.StartWorker(ctx, rig.Domain{Name: "neighbour", Cores: b.core})
	if err != nil {
		return err
	}
	from := time.Now()
	load := web.offer(ctx, func(elapsed time.Duration) (float64, mix) {
		if elapsed < half {
			return web.capacity * tournament(elapsed), bidding()
		}
		return web.capacity * tournament(elapsed), browsing()
	})
	defer load.Stop()
	agent, _, err := b.record(ctx, "paper", web)
	if err != nil {
		return err
	}
	log.Printf("recording for %s; the mix changes at Unix time %d", 2*half, from.Add(half).Unix())
	if err := disturb(ctx, neighbour, from.Add(2*half)); err != nil {
		return err
	}

	fmt.Println("The generator saw:")
	for _, s := range servlets() {
		seen := load.Seen(s.Name, from, time.Now())
		fmt.Printf("%-7s %5.2f requests/s, %5.1f ms, availability %.4f\n", s.Name, seen.Rate, 1000*seen.ResponseTime, seen.Availability)
	}
	return b.save(ctx, agent, "worldcup.csv")
}

// disturb keeps the neighbour busy for about a quarter of the time until end,
// at times that have nothing to do with the load.
func disturb(ctx context.Context, neighbour rig.Worker, end time.Time) error {
	random := rand.New(rand.NewPCG(1998, 1))
	between := func(low, high time.Duration) time.Duration {
		return max(0, min(low+time.Duration(random.Int64N(int64(high-low))), time.Until(end)))
	}
	for time.Now().Before(end) {
		if err := rig.Sleep(ctx, between(10*time.Second, 90*time.Second)); err != nil {
			return err
		}
		if err := neighbour.Burn(ctx, between(5*time.Second, 30*time.Second)); err != nil {
			return err
		}
	}
	return nil
}
