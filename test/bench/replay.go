package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"time"

	"qosd/internal/replay"
	"qosd/internal/sim"
)

// benchReplay compares the CPU of whole replay processes with that of the peer's fits and predictions alone.
func benchReplay(ctx context.Context, o options) error {
	traces, _ := filepath.Glob(filepath.Join(o.data, "traces", "rubis", "*.csv"))
	if len(traces) == 0 {
		return fmt.Errorf("no traces in %s", filepath.Join(o.data, "traces", "rubis"))
	}
	var total time.Duration
	intervals := 0
	for _, trace := range traces {
		text, err := os.ReadFile(trace)
		if err != nil {
			return err
		}
		_, cpu, err := runToEnd(ctx, o.qosd, "replay", trace, "--metric", "response_time", "--predictions", os.DevNull)
		if err != nil {
			return err
		}
		// As the peer counts them: without the warm-up, although qosd works through that too.
		total, intervals = total+cpu, intervals+strings.Count(string(text), "\n")-1-replay.Warmup
	}
	ours, theirs := milliseconds(total)/float64(intervals), 0.0
	for _, task := range []string{"expected", "forecast"} {
		args := append([]string{filepath.Join(o.data, "peers", "online.py"), "--task", task, "--only", "lightgbm-tuned"}, traces...)
		out, _, err := runToEnd(ctx, o.python, args...)
		if err != nil {
			return err
		}
		found := regexp.MustCompile(`lightgbm-tuned.*cpu +([\d.]+) ms`).FindStringSubmatch(out)
		if found == nil {
			return fmt.Errorf("no time in the peer's output:\n%s", out)
		}
		ms, _ := strconv.ParseFloat(found[1], 64)
		theirs += ms
	}
	fmt.Printf("\nReplay, CPU an interval: qosd %.2f ms, tuned LightGBM %.2f ms, ratio %.3f\n", ours, theirs, ours/theirs)
	return nil
}

// benchWideReplay replays many simulated services at once, on one core and on all, which must answer alike.
func benchWideReplay(ctx context.Context, o options) error {
	const rows, servicesEach = 600, 5
	dir, err := os.MkdirTemp("", "qosd-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	trace, predictions := filepath.Join(dir, "trace.csv"), filepath.Join(dir, "predictions.csv")
	fmt.Println()
	for _, vms := range []int{4, 40} {
		if _, err := writeTrace(trace, rows, realInterval, sim.New(sim.Options{Seed: 11, VMs: vms, Services: servicesEach}).Step); err != nil {
			return err
		}
		var first []byte
		for _, cores := range []int{1, runtime.NumCPU()} {
			began := time.Now()
			_, cpu, err := runToEnd(ctx, "env", fmt.Sprint("GOMAXPROCS=", cores), o.qosd, "replay", trace, "--predictions", predictions)
			if err != nil {
				return err
			}
			fmt.Printf("Replay of %d services over %d rows with GOMAXPROCS=%d: CPU %s, elapsed %s\n", vms*servicesEach, rows, cores, rounded(cpu), rounded(time.Since(began)))
			answers, err := os.ReadFile(predictions)
			if err != nil {
				return err
			}
			if first != nil && !bytes.Equal(first, answers) {
				return errors.New("the answers depend on the number of cores")
			}
			first = answers
		}
	}
	return nil
}
