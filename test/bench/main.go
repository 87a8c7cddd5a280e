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
	qosd, data, python, rscript string
	interval                    time.Duration
	intervals                   int
}

func main() {
	var o options
	flag.StringVar(&o.qosd, "qosd", "bin/qosd", "the binary")
	flag.StringVar(&o.data, "data", "", "directory with traces/rubis, tables/ and peers/online.py")
	flag.StringVar(&o.python, "python", "python3", "Python with lightgbm, scikit-learn and pandas")
	flag.StringVar(&o.rscript, "rscript", "Rscript", "R with Cubist")
	flag.DurationVar(&o.interval, "interval", 0, "real time in which a host does the work of one 30 s interval (default 2s for host, 5s for scale)")
	flag.IntVar(&o.intervals, "intervals", 0, "how many intervals each host runs for (default 480 for host, 80 for scale)")
	only := flag.String("only", "host,scale,replay,learners,libvirt", "the parts to run")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	parts := strings.Split(*only, ",")
	var err error
	for _, part := range []struct {
		name string
		run  func(context.Context, options) error
	}{
		{"host", benchReference},
		{"scale", benchScale},
		{"replay", benchReplay},
		{"learners", benchLearners},
		{"libvirt", benchLibvirt},
	} {
		if !slices.Contains(parts, part.name) {
			continue
		}
		if failure := part.run(ctx, o); failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", part.name, failure))
		}
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// benchLearners runs the paper's case, the model tree against Cubist, and the page's overview in a browser.
func benchLearners(ctx context.Context, o options) (err error) {
	for _, args := range [][]string{
		{"test", "./trainer", "-run=^$", "-bench=ANN|ARMAX"},
		{"run", "./test/accuracy/tables", "-data", o.data, "-speed", "-rscript", o.rscript},
		{"test", "-tags=browser", "./test/browser", "-run=^$", "-bench=Overview", "-benchtime=10x"},
	} {
		fmt.Println("\ngo", strings.Join(args, " "))
		cmd := exec.CommandContext(ctx, "go", args...)
		cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
		err = errors.Join(err, cmd.Run())
	}
	return err
}
