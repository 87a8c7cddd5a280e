package main

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"

	"qosd/internal/replay"
)

// fault is one that was injected while a trace was recorded.
type fault struct {
	start int64 // Unix seconds
	slows bool  // only CPU and network faults can slow a service
}

type faultList []fault

// readFaults reads a list of time, service and kind, if there is one.
func readFaults(path string) (faults faultList, err error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	rows, err := csv.NewReader(file).ReadAll()
	if err != nil || len(rows) < 2 || len(rows[0]) < 3 {
		return nil, errors.Join(fmt.Errorf("%s is not a list of faults", path), err)
	}
	for _, row := range rows[1:] {
		start, err := strconv.ParseInt(row[0], 10, 64)
		if err != nil {
			return nil, err
		}
		faults = append(faults, fault{start, strings.HasPrefix(row[2], "cpu") || strings.HasPrefix(row[2], "network")})
	}
	return faults, nil
}

// cover reports whether a time lies from a minute before some fault to six minutes after its start.
func (l faultList) cover(unix int64) bool {
	return slices.ContainsFunc(l, func(f fault) bool { return f.start-60 <= unix && unix <= f.start+360 })
}

// faultRecord compares the anomaly flags with the injected faults.
type faultRecord struct{ found, falseFlags, outsideBand average }

func (r *faultRecord) add(faults faultList, h histories) {
	const within, quietAfter = 5 * 60, 15 * 60
	var last int64
	for _, f := range faults {
		last = max(last, f.start)
		flagged, early := false, false
		h.each(func(at interval) {
			flagged = flagged || (at.Anomaly && at.unix >= f.start && at.unix <= f.start+within)
			early = early || (at.number == replay.Warmup && f.start < at.unix)
		})
		if f.slows && !early {
			r.found.addShare(flagged)
		}
	}
	h.each(func(at interval) {
		if at.Actual > 0 && at.Anomaly {
			r.outsideBand.addShare(at.Actual > at.Expected.High)
		}
		if at.Actual > 0 && at.unix >= last+quietAfter {
			r.falseFlags.addShare(at.Anomaly)
		}
	})
}

func (r faultRecord) String() string {
	return fmt.Sprintf("flagged %.0f of the %.0f CPU and network faults after the warm-up, and %s%% of quiet service-intervals; %s%% of flagged values are outside their band",
		r.found.sum, r.found.count, r.falseFlags, r.outsideBand)
}

func (h histories) each(visit func(interval)) {
	for _, history := range h {
		for _, at := range history {
			visit(at)
		}
	}
}
