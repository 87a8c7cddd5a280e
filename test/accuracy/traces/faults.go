package main

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"qosd/internal/replay"
)

// scoreFaults compares the anomaly flags with a list of injected faults (time,
// service, kind), if there is one. Only CPU and network faults can slow a service.
func scoreFaults(path string, h histories) (string, error) {
	const within, quietAfter = 5 * 60, 15 * 60
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	defer file.Close()
	rows, err := csv.NewReader(file).ReadAll()
	if err != nil || len(rows) < 2 || len(rows[0]) < 3 {
		return "", errors.Join(fmt.Errorf("%s is not a list of faults", path), err)
	}
	var all, scored, falseAlarms average
	var last int64
	for _, row := range rows[1:] {
		start, err := strconv.ParseInt(row[0], 10, 64)
		if err != nil {
			return "", err
		}
		if last = max(last, start); !strings.HasPrefix(row[2], "cpu") && !strings.HasPrefix(row[2], "network") {
			continue
		}
		flagged, early := false, false
		h.each(func(at interval) {
			flagged = flagged || (at.Anomaly && at.unix >= start && at.unix <= start+within)
			early = early || (at.number == replay.Warmup && start < at.unix)
		})
		if all.addShare(flagged); !early {
			scored.addShare(flagged)
		}
	}
	h.each(func(at interval) {
		if at.unix >= last+quietAfter && at.Actual > 0 {
			falseAlarms.addShare(at.Anomaly)
		}
	})
	return fmt.Sprintf("%s: flagged %.0f of the %.0f CPU and network faults after the warm-up (%s%%), and %.0f of all %.0f; %s%% of quiet service-intervals",
		filepath.Base(path), scored.sum, scored.count, scored, all.sum, all.count, falseAlarms), nil
}

func (h histories) each(visit func(interval)) {
	for _, history := range h {
		for _, at := range history {
			visit(at)
		}
	}
}
