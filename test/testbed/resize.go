package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"runtime"
	"time"

	"qosd/series"
	"qosd/test/rig"
)

const objective = 200 * time.Millisecond

// resize asks from low loads what size a higher one needs, and then offers
// that load before and after following the advice.
func (b *testbed) resize(ctx context.Context) error {
	s, err := b.start(ctx, tomcat)
	if err != nil {
		return err
	}
	agent, highest, err := b.train(ctx, s, "resize.csv")
	if err != nil {
		return err
	}
	growth, vCPUs, err := b.advice(ctx, s.Name)
	if err != nil {
		return err
	}
	if err := b.judge(ctx, s, agent, growth*highest); err != nil {
		return err
	}
	if err := s.Resize(ctx, vCPUs, s.requests[0].URL); err != nil {
		return err
	}
	if _, _, err := s.cost(ctx, highest, time.Minute); err != nil { // the new JVM warms up
		return err
	}
	return errors.Join(b.judge(ctx, s, agent, growth*highest), b.save(ctx, agent, "resize-applied.csv"))
}

// advice returns the highest load, as a multiple of that recorded, whose advised size this machine has the cores for.
func (b *testbed) advice(ctx context.Context, vm string) (growth float64, vCPUs int, err error) {
	for growth = 3; growth > 1; growth -= 0.25 {
		var advice []struct {
			Feasible    bool
			Recommended struct{ VCPUs int }
		}
		if err := b.ask(ctx, &advice, "recommend", "--trace", b.path("resize.csv"), "--vm", vm,
			"--workload-factor", fmt.Sprint(growth), "--objective", objective.String()); err != nil {
			return 0, 0, err
		}
		log.Printf("the advice for %v times the load is %+v", growth, advice)
		if vCPUs = advice[0].Recommended.VCPUs; advice[0].Feasible && vCPUs <= runtime.NumCPU() {
			return growth, vCPUs, nil
		}
	}
	return 0, 0, errors.New("this machine has too few cores to follow any advice")
}

// judge offers a load, and prints in how many intervals every service met the objective. One without an answer counts against it.
func (b *testbed) judge(ctx context.Context, s *subject, a rig.Agent, rate float64) error {
	const d = time.Minute
	if err := b.measure(ctx, s, rate, d); err != nil {
		return err
	}
	trace, err := a.History(ctx)
	if err != nil {
		return err
	}
	p, met := lastPart(trace, d), 0
	services := p.busyServices()
	for _, sample := range p {
		worst := 0.0
		for _, workload := range services {
			worst = max(worst, sample.Felt(workload.WithMetric(series.ResponseTime)))
		}
		if worst > 0 && worst <= objective.Seconds() {
			met++
		}
	}
	fmt.Printf("With %.0f vCPUs and %.2f cores in use, %d of %d intervals met the objective of %s.\n",
		p.mean("web/cpu_limit", ""), p.mean("web/cpu", ""), met, len(p), objective)
	return nil
}
