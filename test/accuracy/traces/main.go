// Command traces measures the daemon's predictions: on directories of recorded
// traces, on the testbed's trace, and against the simulator's ground truth.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"qosd/internal/replay"
	"qosd/internal/snapshot"
	"qosd/series"
)

func main() {
	data := flag.String("data", "", "directory whose traces/ holds a directory of traces for each set, and traces of workload alone")
	testbed := flag.String("testbed", "examples/worldcup.csv", "the testbed's trace")
	only := flag.String("only", "", "run just one study: sets, workload, testbed, horizons, graybox, or summary, which is not among the default ones")
	flag.Parse()
	traces := filepath.Join(*data, "traces")
	var err error
	for _, study := range []struct {
		name string
		run  func() error
	}{
		{"sets", func() error { return studySets(traces) }},
		{"workload", func() error { return studyWorkload(traces) }},
		{"testbed", func() error { return studyTestbed(*testbed) }},
		{"horizons", studyHorizons},
		{"graybox", studyGrayBox},
		{"summary", func() error { return studySummary(traces) }},
	} {
		if (*only == "" && study.name != "summary") || *only == study.name {
			err = errors.Join(err, study.run())
		}
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func readTrace(path string) (*series.Trace, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return series.ReadTrace(file)
}

// interval is what was said of a target at one time.
type interval struct {
	snapshot.Target
	number int
	unix   int64
}

// histories holds each target's intervals, in order.
type histories map[series.Name][]interval

func (h histories) add(s *snapshot.Snapshot, number int) {
	for _, t := range s.Targets {
		t.Expected.Models, t.Forecast.Models = nil, nil
		h[t.Name] = append(h[t.Name], interval{t, number, s.Sample.Time.Unix()})
	}
}

// play replays a trace, as the replay command does.
func play(trace *series.Trace, o replay.Options) (histories, *replay.Scores, error) {
	h, scores := histories{}, replay.NewScores(trace.Len())
	err := replay.Run(context.Background(), trace, o, func(s *snapshot.Snapshot) error {
		h.add(s, scores.Intervals)
		scores.Add(s)
		return nil
	})
	return h, scores, err
}

// average is a mean that is being added up.
type average struct{ sum, count float64 }

func (a *average) add(v float64) {
	if v == v {
		a.sum, a.count = a.sum+v, a.count+1
	}
}

func (a *average) addShare(yes bool) {
	if a.count++; yes {
		a.sum++
	}
}

func (a average) value() float64 { return a.sum / a.count }

func (a average) String() string { return percent(a.value()) }

func percent(share float64) string { return strconv.FormatFloat(100*share, 'f', 2, 64) }

func matches(pattern string) ([]string, error) {
	paths, err := filepath.Glob(pattern)
	if err == nil && len(paths) == 0 {
		err = fmt.Errorf("nothing matches %s; name the data's directory with -data", pattern)
	}
	slices.Sort(paths)
	return paths, err
}
