package collector

import (
	"strings"
	"testing"

	"github.com/prometheus/common/promslog"

	"qosd/series"
)

func TestJournalLogsOnlyChanges(t *testing.T) {
	var log strings.Builder
	j := healthLog{logger: promslog.New(&promslog.Config{Writer: &log})}
	for _, problem := range []string{"", "refused", "timed out", "", ""} {
		j.changes([]series.Source{{Kind: "jolokia", VM: "web", Up: problem == "", Problem: problem}})
	}
	if text := log.String(); strings.Count(text, " kind=jolokia vm=web ") != 2 || !strings.Contains(text, "refused") || !strings.Contains(text, "recovered") {
		t.Errorf("got\n%s", text)
	}
}
