// Command bench measures what qosd costs, through its real binary and beside its
// peers. The simulated sources run in this process, so their cost is not qosd's.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"
)

type options struct {
	qosd, data, python, rscript, keep string
	interval                          time.Duration
	intervals                         int
}

func main() {
	var o options
	flag.StringVar(&o.qosd, "qosd", "bin/qosd", "the binary")
	flag.StringVar(&o.data, "data", "", "directory with traces/rubis, tables/ and peers/online.py")
	flag.StringVar(&o.python, "python", "python3", "Python with lightgbm, scikit-learn and pandas")
	flag.StringVar(&o.rscript, "rscript", "Rscript", "R with Cubist")
	flag.DurationVar(&o.interval, "interval", 0, "real time in which a host does the work of one 30 s interval; each part has its default")
	flag.IntVar(&o.intervals, "intervals", 0, "how many intervals a host runs for; each part has its default")
	flag.StringVar(&o.keep, "keep", "", "directory in which to leave a host's store and configuration, for profiling")
	only := flag.String("only", "", "the parts to run, separated by commas; by default all")
	flag.Parse()
	if err := run(o, *only); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

type part struct {
	name string
	run  func(context.Context, options) error
}

func parts() []part {
	return []part{
		{"host", host{vms: 20, storedDays: 1, trainingDays: 1, interval: time.Second, intervals: 300}.bench},
		{"month", host{vms: 20, storedDays: 30, trainingDays: 1, interval: realInterval, intervals: 1}.bench},
		{"scale", host{vms: 200, storedDays: 1, trainingDays: 1, interval: 5 * time.Second, intervals: 80}.bench},
		{"window", host{vms: 20, storedDays: 10, trainingDays: 10, interval: time.Second, intervals: 80}.bench},
		{"fleet", benchFleet},
		{"demo", benchDemo},
		{"wide", benchWideReplay},
		{"replay", benchReplay},
		{"learners", benchLearners},
		{"page", benchPage},
		{"libvirt", benchLibvirt},
	}
}

func run(o options, only string) (err error) {
	chosen := parts()
	if only != "" {
		chosen = nil
		for name := range strings.SplitSeq(only, ",") {
			i := slices.IndexFunc(parts(), func(p part) bool { return p.name == name })
			if i < 0 {
				return fmt.Errorf("there is no part %q", name)
			}
			chosen = append(chosen, parts()[i])
		}
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	for _, p := range chosen {
		began := time.Now()
		if failure := p.run(ctx, o); failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", p.name, failure))
		}
		fmt.Printf("The part %s took %v.\n", p.name, time.Since(began).Round(time.Second))
	}
	return err
}

// benchLearners runs the paper's case, and the model tree against Cubist.
func benchLearners(ctx context.Context, o options) error {
	return errors.Join(
		runGo(ctx, "test", "./trainer", "-run=^$", "-bench=ANN|ARMAX"),
		runGo(ctx, "run", "./test/accuracy/tables", "-data", o.data, "-speed", "-rscript", o.rscript))
}

// benchPage times the views of the page in a browser.
func benchPage(ctx context.Context, _ options) error {
	return runGo(ctx, "test", "-tags=browser", "./test/browser", "-run=^$", "-bench=.", "-benchtime=10x")
}

func runGo(ctx context.Context, args ...string) error {
	fmt.Println("\ngo", strings.Join(args, " "))
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	return cmd.Run()
}
