package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/alecthomas/kingpin/v2"

	"qosd/internal/fleet"
	"qosd/internal/report"
)

func reportCommand(cmd *kingpin.CmdClause) action {
	source := declareSourceWithSpan(cmd, defaultSpanNote)
	output := cmd.Flag("output", "The HTML file to write.").Short('o').PlaceHolder("FILE.html").Required().String()
	return func(ctx context.Context, stdout, stderr io.Writer) error {
		if err := source.validate(); err != nil {
			return err
		}
		// A fleet takes minutes, so a path that cannot work is refused first.
		for _, input := range []string{source.trace, source.configFile, source.daemon.ConfigFile} {
			if sameRegularFile(*output, input) {
				return fmt.Errorf("writing %s would overwrite %s; name another file", *output, input)
			}
		}
		if dir, err := os.Stat(filepath.Dir(*output)); err != nil || !dir.IsDir() {
			return fmt.Errorf("there is no directory %s for --output", filepath.Dir(*output))
		}
		reviews, err := review(ctx, source, stderr)
		if err != nil {
			return err
		}
		r := report.New(reviews)
		r.Source, r.Findings = source.name(), source.findings
		var page bytes.Buffer
		if err := r.Write(&page); err != nil {
			return err
		}
		if err := os.WriteFile(*output, page.Bytes(), 0o666); err != nil {
			return err
		}
		if err := r.WriteSummary(stdout); err != nil {
			return err
		}
		_, err = fmt.Fprintf(stdout, "Wrote %s.\n", *output)
		return err
	}
}

// review returns the review of each host that has any history in the span. There is at least one.
func review(ctx context.Context, source *dataSource, stderr io.Writer) (reviews []fleet.Review, err error) {
	from, to := source.span.from.Time, source.span.to.Time
	if source.recorded() {
		reviews, err = eachHost(ctx, source, stderr, func(ctx context.Context, h *fleet.Host) (fleet.Review, error) { return h.Review(ctx, from, to) })
	} else {
		reviews = make([]fleet.Review, 1)
		reviews[0], err = fleet.ReviewDaemon(ctx, source.daemon, from, to)
	}
	if err != nil {
		return nil, err
	}
	if reviews = slices.DeleteFunc(reviews, func(r fleet.Review) bool { return r.To.IsZero() }); len(reviews) == 0 {
		return nil, errors.New("there is no history between --from and --to")
	}
	return reviews, nil
}

// name says where the answers come from. A report is passed around, so it leaves out all of a URL but its host.
func (s *dataSource) name() string {
	if s.trace != "" {
		return filepath.Base(s.trace)
	}
	kind, address := "the daemon", s.daemon.URL
	if s.prometheus.URL != "" {
		kind, address = "Prometheus", s.prometheus.URL
	}
	if u, err := url.Parse(address); err == nil && strings.Contains(address, "://") {
		return kind + " at " + u.Host
	}
	return kind
}
