package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestBackupOfARunningDaemonCanBeRestored(t *testing.T) {
	dir, restored := t.TempDir(), t.TempDir()
	url, _ := startDaemon(t, smallDemo("--storage.path", dir)...)
	awaitMetrics(t, url, "qosd_store_intervals 13")
	backup := filepath.Join(restored, "qosd.db")
	outputOf(t, "backup", "--url", url, backup)
	if got, live := outputOf(t, "export", "--storage.path", restored), outputOf(t, "export", "--url", url); strings.Count(got, "\n") < 14 || !strings.HasPrefix(live, got) {
		t.Errorf("the backup holds\n%sand the daemon\n%s", got, live)
	}
	wantRefusal(t, "exists; name a new file", "backup", "--url", url, backup)
	wantRefusal(t, "leave out --storage.path", "backup", "--storage.path", dir, backup+"2")
	if files, _ := os.ReadDir(restored); len(files) != 1 {
		t.Errorf("a failed backup left %v", files)
	}
}
