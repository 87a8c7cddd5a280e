//go:build chaos

package chaos

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"qosd/store"
)

// fastDemo spends most of its time committing.
func fastDemo(t *testing.T, dir string) *daemon {
	return start(t, "demo", "--storage.path", dir, "--vms=1", "--services=1", "--history=0", "--pace=4ms",
		"--config.file", configFile(t, "training: {history: 30m}"))
}

func intervalsOf(trace string) float64 { return float64(strings.Count(trace, "\n") - 1) }

func TestKillsLoseNoCommittedInterval(t *testing.T) {
	dir, random := t.TempDir(), rand.New(rand.NewPCG(1, 1))
	first := fastDemo(t, dir).serving()
	first.rises("qosd_store_intervals", 100) // by now every series has had a value
	first.stop()
	before := command(t, "export", "--storage.path", dir)
	for kill := range 200 {
		d, committed := fastDemo(t, dir), 0.0
		if kill%4 == 0 { // during the start
			time.Sleep(time.Duration(random.Int64N(int64(60 * time.Millisecond))))
		} else {
			d.serving().rises("qosd_store_intervals", float64(1+random.IntN(25)))
			committed = d.metric("qosd_store_intervals")
			time.Sleep(time.Duration(random.Int64N(int64(8 * time.Millisecond))))
		}
		d.kill()
		after := command(t, "export", "--storage.path", dir) // which checks the whole file
		if !strings.HasPrefix(after, before) || intervalsOf(after) < committed {
			t.Fatalf("kill %d: %v intervals before, %v reported as committed, %v after", kill, intervalsOf(before), committed, intervalsOf(after))
		}
		before = after
	}
	if files := must(os.ReadDir(dir)); len(files) != 1 {
		t.Errorf("the directory holds %v", files)
	}
	t.Logf("%v intervals through 200 kills", intervalsOf(before))
}

// limitFiles makes writes past a size fail, as they do on a full disk.
func (d *daemon) limitFiles(size uint64) {
	check(d.t, unix.Prlimit(d.cmd.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: unix.RLIM_INFINITY}, nil))
}

func TestFullDiskStopsWritesButNotPredictions(t *testing.T) {
	dir := t.TempDir()
	d := fastDemo(t, dir).serving()
	d.rises("qosd_store_intervals", 100)
	d.limitFiles(uint64(d.metric("qosd_store_size_bytes")))
	d.rises("qosd_store_write_failures_total", 20)
	d.reaches("qosd_store_up", 0)
	before := command(t, "export", "--url", d.url)
	d.rises("qosd_sample_timestamp_seconds", 20*30)
	if !(d.metric("qosd_response_time_forecast_seconds{") > 0) {
		t.Error("there is no forecast")
	}
	d.limitFiles(unix.RLIM_INFINITY)
	d.rises("qosd_store_intervals", 200)
	d.reaches("qosd_store_up", 1)
	d.stop()
	if !strings.HasPrefix(command(t, "export", "--storage.path", dir), before) {
		t.Error("history from before the disk filled is lost")
	}
}

func TestStartOnAFullDisk(t *testing.T) {
	// The daemon inherits the limit, which is less than the smallest store.
	var limit unix.Rlimit
	check(t, unix.Getrlimit(unix.RLIMIT_FSIZE, &limit))
	check(t, unix.Setrlimit(unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 8192, Max: limit.Max}))
	dir := t.TempDir()
	d := fastDemo(t, dir)
	check(t, unix.Setrlimit(unix.RLIMIT_FSIZE, &limit))
	d.serving().reaches("qosd_store_up", 0)
	d.has("qosd_response_time_forecast_seconds{")
	d.limitFiles(unix.RLIM_INFINITY)
	d.rises("qosd_store_intervals", 20)
	d.stop()
	if n := intervalsOf(command(t, "export", "--storage.path", dir)); n < 20 {
		t.Errorf("%v intervals were stored once there was room", n)
	}
}

func TestDamagedStoreIsSalvagedAndKept(t *testing.T) {
	dir := t.TempDir()
	d := fastDemo(t, dir).serving()
	d.rises("qosd_store_intervals", 200)
	d.stop()
	before, path := command(t, "export", "--storage.path", dir), filepath.Join(dir, store.FileName)
	damaged := must(os.ReadFile(path))
	clear(damaged[:8192])
	check(t, os.WriteFile(path, damaged, 0o600))

	d = fastDemo(t, dir).serving()
	d.reaches("qosd_store_salvaged", 1)
	d.rises("qosd_store_intervals", 5)
	if !strings.HasPrefix(command(t, "export", "--url", d.url), before) {
		t.Error("history is lost although every page of it could be read")
	}
	if aside := must(filepath.Glob(path + ".damaged-*")); len(aside) != 1 || !bytes.Equal(must(os.ReadFile(aside[0])), damaged) {
		t.Errorf("the damaged file is not kept as it was: %v", aside)
	}
}

func TestBackupsOfABusyDaemonAreWhole(t *testing.T) {
	d := fastDemo(t, t.TempDir()).serving()
	d.rises("qosd_store_intervals", 100)
	for range 20 {
		dir, committed := t.TempDir(), d.metric("qosd_store_intervals")
		command(t, "backup", "--url", d.url, filepath.Join(dir, store.FileName))
		backup := command(t, "export", "--storage.path", dir)
		if intervalsOf(backup) < committed || !strings.HasPrefix(command(t, "export", "--url", d.url), backup) {
			t.Fatalf("a backup holds %v intervals of %v, or others than the daemon", intervalsOf(backup), committed)
		}
	}
}
