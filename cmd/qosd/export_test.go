package main

import "testing"

func TestExportRefusals(t *testing.T) {
	wantRefusal(t, "there is no store in", "export", "--storage.path", t.TempDir())
	wantExit(t, 2, "is not an age", "export", "--from=yesterday")
	wantRefusal(t, "--to is before --from", "export", "--from=1h", "--to=2026-01-01")
}
