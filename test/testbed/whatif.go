package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"maps"
	"math"
	"os"
	"slices"
	"strconv"
	"text/tabwriter"
	"time"

	"qosd/series"
	"qosd/test/rig"
)

const (
	step     = 24 * time.Second // how long each level of the training load lasts
	settling = 8 * time.Second  // what is left out after a change of load
	measured = 100 * time.Second
	factor   = 2
)

// levels are the training loads, as shares of the capacity. The last is the highest.
func levels() []float64 {
	return []float64{0.20, 0.12, 0.26, 0.14, 0.32, 0.18, 0.28, 0.16, 0.22, 0.32, 0.32}
}

// whatIf records low loads in SERVER.csv. It then doubles the last, and records both parts in SERVER-doubled.csv.
func (b *testbed) whatIf(ctx context.Context, server string, boot booter) error {
	s, err := b.start(ctx, boot)
	if err != nil {
		return err
	}
	agent, highest, err := b.train(ctx, s, server+".csv")
	if err != nil {
		return err
	}
	if err := b.measure(ctx, s, factor*highest, measured); err != nil {
		return err
	}
	if err := b.save(ctx, agent, server+"-doubled.csv"); err != nil {
		return err
	}
	return b.compare(ctx, server)
}

// train records the low loads and saves them. It returns the last rate, too.
func (b *testbed) train(ctx context.Context, s *subject, name string) (a rig.Agent, rate float64, err error) {
	shares := levels()
	load := s.offer(ctx, func(elapsed time.Duration) (float64, mix) {
		return s.capacity * shares[min(int(elapsed/step), len(shares)-1)], s.mix
	})
	defer load.Stop()
	if a, _, err = b.record(ctx, "training", s); err == nil {
		err = errors.Join(rig.Sleep(ctx, time.Duration(len(shares))*step), b.save(ctx, a, name))
	}
	return a, s.capacity * shares[len(shares)-1], err
}

// measure offers a steady load, and logs what the generator saw of it.
func (b *testbed) measure(ctx context.Context, s *subject, rate float64, d time.Duration) error {
	log.Printf("measuring at %.1f requests a second", rate)
	load, from := s.steady(ctx, rate), time.Now().Add(settling)
	defer load.Stop()
	err := rig.Sleep(ctx, settling+d)
	for _, request := range s.requests {
		seen := load.Seen(request.Name, from, time.Now())
		log.Printf("the generator saw %s at %.1f/s: %.1f ms, availability %.4f", request.URL, seen.Rate, 1000*seen.ResponseTime, seen.Availability)
	}
	return err
}

type estimate struct{ Value, Low, High float64 }

// answer is the part of "qosd whatif" that is compared.
type answer struct {
	Workload float64
	Mean     estimate `json:"response_time"`
	P99      estimate `json:"response_time_p99"`
}

// compare prints the answers from the low loads beside what qosd then measured.
func (b *testbed) compare(ctx context.Context, server string) error {
	training, errTraining := b.read(server + ".csv")
	all, errAll := b.read(server + "-doubled.csv")
	if err := errors.Join(errTraining, errAll); err != nil {
		return err
	}
	before, after := lastPart(training, 2*step-settling), lastPart(all, measured)
	fmt.Printf("CPU went from %.3f to %.3f cores.\n", before.mean("web/cpu", ""), after.mean("web/cpu", ""))

	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "series\tasked/s\tmeasured/s\tbefore, ms\tmeasured, ms\tpredicted, ms\tband, ms\terror")
	var failures error
	for _, workload := range after.busyServices() {
		var got answer
		err := b.ask(ctx, &got, "whatif", "--trace", b.path(server+".csv"), "--service", workload.Owner(), "--workload-factor", strconv.Itoa(factor))
		failures = errors.Join(failures, err)
		for i, e := range []estimate{got.Mean, got.P99} {
			name := workload.WithMetric([]string{series.ResponseTime, series.ResponseTimeP99}[i])
			if truth := after.mean(name, workload); truth > 0 {
				fmt.Fprintf(table, "%s\t%.1f\t%.1f\t%.1f\t%.1f\t%.1f\t%.1f to %.1f\t%+.0f%%\n", name, got.Workload, after.mean(workload, ""),
					1000*before.mean(name, workload), 1000*truth, 1000*e.Value, 1000*e.Low, 1000*e.High, 100*(e.Value/truth-1))
			}
		}
	}
	return errors.Join(failures, table.Flush())
}

// ask runs a command of qosd, and decodes what it prints.
func (b *testbed) ask(ctx context.Context, into any, args ...string) error {
	text, err := rig.Run(ctx, "", b.binary, append(args, "--format", "json")...)
	if err != nil {
		return err
	}
	return json.Unmarshal([]byte(text), into)
}

func (b *testbed) read(name string) (*series.Trace, error) {
	file, err := os.Open(b.path(name))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return series.ReadTrace(file)
}

// period is some samples in a row.
type period []series.Sample

func lastPart(trace *series.Trace, d time.Duration) (p period) {
	from := trace.Sample(trace.Len() - 1).Time.Add(-d)
	for s := range trace.Samples() {
		if s.Time.After(from) {
			p = append(p, s)
		}
	}
	return p
}

// busyServices returns the workloads of the services that the generator drives.
func (p period) busyServices() []series.Name {
	busy := map[series.Name]bool{}
	for _, s := range p {
		for name := range s.Values {
			if name.Metric() == series.Workload && !busy[name] && p.mean(name, "") > 2 {
				busy[name] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(busy))
}

// mean averages the known values of a series, weighted by another series unless its name is empty.
func (p period) mean(name, weight series.Name) float64 {
	var sum, total float64
	for _, s := range p {
		w := 1.0
		if weight != "" {
			w = s.Value(weight)
		}
		if term := w * s.Value(name); !math.IsNaN(term) {
			sum, total = sum+term, total+w
		}
	}
	return sum / total
}
