package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/alecthomas/kingpin/v2"

	"qosd/collector"
)

func checkCommand(cmd *kingpin.CmdClause) action {
	path := cmd.Flag("config.file", "Configuration to check. Without one, the defaults.").PlaceHolder("FILE").String()
	offline := cmd.Flag("offline", "Only validate the file; contact no source.").Bool()
	return func(ctx context.Context, stdout, _ io.Writer) error {
		c, err := loadConfig(*path)
		if err != nil {
			return err
		}
		fmt.Fprintf(stdout, "ok    configuration: %s\n", cmp.Or(*path, "the defaults (no --config.file)"))
		if *offline {
			return nil
		}
		findings := collector.Check(ctx, c.Collector())
		if err := ctx.Err(); err != nil {
			return err
		}
		return printFindings(stdout, findings)
	}
}

// printFindings lists the host's sources and then each VM's. Warnings do not
// fail the check.
func printFindings(w io.Writer, findings []collector.Finding) error {
	slices.SortStableFunc(findings, func(a, b collector.Finding) int { return cmp.Compare(a.VM, b.VM) })
	failed := 0
	for _, f := range findings {
		verdict := "ok"
		if !f.Up {
			verdict = "FAIL"
			failed++
		} else if f.Problem != "" {
			verdict = "warn"
		}
		subject := strings.TrimSpace(f.Kind + " " + f.Name)
		if f.VM != "" {
			subject = f.VM + ", " + subject
		}
		fmt.Fprintf(w, "%-5s %s: %s\n", verdict, subject, cmp.Or(f.Problem, f.Found))
		if f.Advice != "" {
			fmt.Fprintf(w, "      %s\n", f.Advice)
		}
		for _, note := range f.Notes {
			fmt.Fprintf(w, "      %s\n", note)
		}
	}
	if failed > 0 {
		return fmt.Errorf("%d of the sources failed", failed)
	}
	return nil
}
