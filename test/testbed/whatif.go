package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"math"
	"os"
	"strconv"
	"text/tabwriter"
	"time"

	"qosd/series"
	"qosd/test/rig"
)

const (
	step     = 30 * time.Second // how long each level of the training load lasts
	measured = 75               // intervals at the higher load
	factor   = 2
	recent   = 10 // the intervals whose mean load --workload-factor multiplies
)

// levels are the training loads, as shares of the capacity. The last is the highest.
func levels() []float64 {
	return []float64{0.20, 0.10, 0.26, 0.14, 0.32, 0.18, 0.28, 0.12, 0.24, 0.16, 0.22, 0.32}
}

func (b *testbed) whatIf(ctx context.Context) error {
	agent, training, err := b.train(ctx)
	if err != nil {
		return err
	}

	var rates mix
	for i, s := range servlets() {
		rates[i] = factor * mean(training, training.Len()-recent, b.series(s, series.Workload), "")
	}
	log.Printf("measuring at %.1f requests a second", rates)
	load := b.offer(ctx, func(time.Duration) (float64, mix) { return 1, rates })
	defer load.Stop()
	if err := rig.Sleep(ctx, (measured+3)*interval); err != nil {
		return err
	}
	all, err := agent.History(ctx)
	if err != nil {
		return err
	}
	load.Stop()
	return b.compare(ctx, agent.Binary, training, all)
}

// train records the low loads, and saves them.
func (b *testbed) train(ctx context.Context) (rig.Agent, *series.Trace, error) {
	shares := levels()
	load := b.offer(ctx, func(elapsed time.Duration) (float64, mix) {
		return b.capacity * shares[min(int(elapsed/step), len(shares)-1)], bidding()
	})
	defer load.Stop()
	agent, _, err := b.record(ctx, "whatif", b.web.Source(rig.Jolokia))
	if err != nil {
		return agent, nil, err
	}
	if err := errors.Join(rig.Sleep(ctx, time.Duration(len(shares))*step), b.save(ctx, agent, b.output)); err != nil {
		return agent, nil, err
	}
	saved, err := os.Open(b.output)
	if err != nil {
		return agent, nil, err
	}
	defer saved.Close()
	training, err := series.ReadTrace(saved)
	return agent, training, err
}

// compare prints the answers from the saved trace beside the last intervals of all.
func (b *testbed) compare(ctx context.Context, binary string, training, all *series.Trace) error {
	before, after := training.Len()-recent, all.Len()-measured
	cpu := series.Join(b.web.Name, "", series.CPU)
	fmt.Printf("CPU went from %.3f to %.3f cores.\n", mean(training, before, cpu, ""), mean(all, after, cpu, ""))

	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "servlet\tasked/s\tmeasured/s\tbefore, ms\tmeasured, ms\tpredicted, ms\tband, ms\terror")
	var failures error
	for _, s := range servlets() {
		workload, responseTime := b.series(s, series.Workload), b.series(s, series.ResponseTime)
		truth := mean(all, after, responseTime, workload)
		answer, err := b.ask(ctx, binary, responseTime.Owner())
		failures = errors.Join(failures, err)
		fmt.Fprintf(table, "%s\t%.2f\t%.2f\t%.1f\t%.1f\t%.1f\t%.1f to %.1f\t%+.0f%%\n", s.Name,
			factor*mean(training, before, workload, ""), mean(all, after, workload, ""),
			1000*mean(training, before, responseTime, workload), 1000*truth,
			1000*answer.Value, 1000*answer.Low, 1000*answer.High, 100*(answer.Value/truth-1))
	}
	return errors.Join(failures, table.Flush())
}

type band struct{ Value, Low, High float64 }

// ask returns the response time that "qosd whatif" predicts from the saved trace.
func (b *testbed) ask(ctx context.Context, binary, service string) (band, error) {
	text, err := rig.Run(ctx, "", binary, "whatif", "--trace", b.output, "--service", service,
		"--workload-factor", strconv.Itoa(factor), "--format", "json")
	if err != nil {
		return band{math.NaN(), math.NaN(), math.NaN()}, err
	}
	var answer struct {
		ResponseTime band `json:"response_time"`
	}
	err = json.Unmarshal([]byte(text), &answer)
	return answer.ResponseTime, err
}

func (b *testbed) series(s rig.Servlet, metric string) series.Name {
	return series.Join(b.web.Name, "shop/"+s.Name, metric)
}

// mean averages the known values of a series from one row on, weighted by
// another series unless its name is empty.
func mean(trace *series.Trace, from int, name, weight series.Name) float64 {
	var sum, total float64
	for i := max(0, from); i < trace.Len(); i++ {
		sample, w := trace.Sample(i), 1.0
		if weight != "" {
			w = sample.Value(weight)
		}
		if term := w * sample.Value(name); !math.IsNaN(term) {
			sum, total = sum+term, total+w
		}
	}
	return sum / total
}
