// Command testbed records qosd's view of real guests under load. See docs/testing.md.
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
	b := &testbed{}
	name := flag.String("experiment", "faults", `faults: one fault after another (17 minutes)
paper: section IV of Chen and Bahsoon, SEAMS 2013 (25 minutes)
whatif: the answer for twice the load, against a measurement (9 minutes)
resize: the advice for a higher load, applied (10 minutes)
compare: whatif's comparison again, from its traces`)
	server := flag.String("server", "tomcat", "for whatif and compare: tomcat, tomcat-histogram, caddy or etcd")
	flag.StringVar(&b.output, "output", ".cache", "the directory for the traces")
	flag.StringVar(&b.binary, "qosd", "bin/qosd", "the binary")
	flag.StringVar(&b.core, "core", "1", "the host's core for the guest under load, and for its neighbour")
	flag.StringVar(&b.otherCore, "other-core", "0", "the core for its database")
	flag.Parse()
	if b.binary, err = filepath.Abs(b.binary); err != nil {
		return err
	}
	boot, ok := map[string]booter{"tomcat": tomcat, "tomcat-histogram": tomcatHistogram, "caddy": caddy, "etcd": etcd}[*server]
	if !ok {
		return fmt.Errorf("no server is named %q", *server)
	}
	if *name == "compare" {
		return b.compare(ctx, *server)
	}
	experiment, ok := map[string]func(context.Context) error{
		"faults": b.causeFaults,
		"paper":  b.paper,
		"whatif": func(ctx context.Context) error { return b.whatIf(ctx, *server, boot) },
		"resize": b.resize,
	}[*name]
	if !ok {
		return fmt.Errorf("no experiment is named %q", *name)
	}

	if b.rig, err = rig.New(ctx); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.rig.Close()) }()
	log.Print("booting")
	if b.host, err = b.rig.StartHost(ctx, "testbed"); err != nil {
		return err
	}
	return experiment(ctx)
}
