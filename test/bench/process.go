package main

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"qosd/test/rig"
)

// server is a program under measurement.
type server struct {
	cmd *exec.Cmd
	url string
	log bytes.Buffer
}

// startServer runs a program that takes --web.listen-address, on a free port of loopback.
func startServer(ctx context.Context, program string, args ...string) (*server, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	address := listener.Addr().String()
	listener.Close()
	s := &server{cmd: exec.CommandContext(ctx, program, append(args, "--web.listen-address="+address)...), url: "http://" + address}
	s.cmd.Stderr = &s.log
	return s, s.cmd.Start()
}

// stop ends the program as systemd would.
func (s *server) stop() {
	_ = s.cmd.Process.Signal(syscall.SIGTERM)
	_ = s.cmd.Wait() // the measurements are taken by now
}

// awaitMetric waits until a scrape holds the given text.
func (s *server) awaitMetric(ctx context.Context, text string) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	for {
		if page, err := rig.Get(ctx, s.url+"/metrics"); err == nil && bytes.Contains(page, []byte(text)) {
			return nil
		}
		if err := rig.Sleep(ctx, 50*time.Millisecond); err != nil {
			s.stop()
			return fmt.Errorf("no %s from %s: %w\n%s", text, s.cmd.Path, err, &s.log)
		}
	}
}

// cpuOf returns the CPU time of a process, from the clock that clock_getcpuclockid(3) names.
func cpuOf(pid int) time.Duration {
	var t unix.Timespec
	_ = unix.ClockGettime(int32(^pid<<3|2), &t) // a process that has ended reads as zero, and its scrapes fail
	return time.Duration(t.Nano())
}

// peakMemory returns the most that the program has held so far, in MiB.
func (s *server) peakMemory(name string) figure {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.cmd.Process.Pid)) // without it, there is nothing to scan
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kib float64
	if _, err := fmt.Sscan(rest, &kib); err != nil {
		return figure{name, failed}
	}
	return figure{name, fmt.Sprintf("%.0f", kib/1024)}
}

// runToEnd runs a program, and returns its output and its CPU time.
func runToEnd(ctx context.Context, program string, args ...string) (string, time.Duration, error) {
	cmd := exec.CommandContext(ctx, program, args...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		return "", 0, fmt.Errorf("%s: %w\n%s", program, err, out)
	}
	return string(out), cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(), nil
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }
