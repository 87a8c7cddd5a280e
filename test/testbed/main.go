// Command testbed records qosd's view of a real Tomcat guest under load.
//
// The experiment "faults" causes one fault after another, and notes their times.
// The experiment "paper" follows section IV of Chen and Bahsoon (SEAMS 2013).
// The experiment "whatif" trains at low load, and compares the answer for
// twice that load with a measurement.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"qosd/test/rig"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) (err error) {
	name := flag.String("experiment", "faults", "faults (17 minutes), paper (25 minutes) or whatif (11 minutes)")
	output := flag.String("output", "", "where to write the trace (default .cache/EXPERIMENT.csv)")
	core := flag.String("core", "1", "the host's core that the guests share")
	otherCore := flag.String("other-core", "0", "the core of the database")
	flag.Parse()
	experiment, ok := map[string]func(*testbed, context.Context) error{
		"faults": (*testbed).causeFaults,
		"paper":  (*testbed).paper,
		"whatif": (*testbed).whatIf,
	}[*name]
	if !ok {
		return fmt.Errorf("no experiment is named %q", *name)
	}

	r, err := rig.New(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, r.Close()) }()
	b := &testbed{rig: r, core: *core, otherCore: *otherCore, binary: filepath.Join(r.Checkout, "bin/qosd"), output: *output}
	if b.output == "" {
		b.output = filepath.Join(r.Checkout, ".cache", *name+".csv")
	}
	log.Print("booting")
	if b.host, err = r.StartHost(ctx, "testbed"); err != nil {
		return err
	}
	return experiment(b, ctx)
}
