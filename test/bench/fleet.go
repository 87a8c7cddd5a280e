package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"qosd/test/fleetsim"
)

// benchFleet times a report on 14 days of a simulated fleet, read from a real
// VictoriaMetrics. A tenth of the fleet shows how the time grows.
func benchFleet(ctx context.Context, o options) error {
	dir, err := os.MkdirTemp("", "qosd-fleet-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	settings := filepath.Join(dir, "qosd.yml")
	if err := os.WriteFile(settings, []byte("objectives: {response_time_p99: 500ms, availability: 99.9%}\n"), 0o600); err != nil {
		return err
	}
	const hosts = 50
	server, err := fleetsim.StartVictoriaMetrics(ctx, dir, fleetsim.Random(hosts, 14, 1).Run().Metrics())
	if err != nil {
		return err
	}
	defer server.Stop()
	fmt.Println("\nA report on 14 days at 5 minutes. The server shares the cores, so the elapsed time has its work too.")
	for _, size := range []struct {
		hosts int
		match string
	}{{hosts / 10, `instance=~"(hv|vm)0[0-4].*"`}, {hosts, ""}} {
		cmd := exec.CommandContext(ctx, o.qosd, "report", "--prometheus.url", server.URL, "--match", size.match, "--config.file", settings, "--output", filepath.Join(dir, "report.html"))
		began := time.Now()
		if out, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("%w:\n%s", err, out)
		}
		// The kernel counts what this process held when it started the command into that one's peak.
		cpu := cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
		fmt.Printf("%2d hosts, %4d VMs, %3d services: CPU %.1f s (%.2f s a host), elapsed %.1f s, peak memory at most %d MiB\n", size.hosts, 20*size.hosts, 10*size.hosts,
			cpu.Seconds(), cpu.Seconds()/float64(size.hosts), time.Since(began).Seconds(), cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss>>10)
	}
	return nil
}
