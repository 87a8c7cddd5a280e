package backfill

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"qosd/internal/render"
)

// Findings say what was found on the server, and what could be joined. Their texts hold names from outside.
type Findings struct {
	Hosts, VMs int
	From, To   time.Time
	Step       time.Duration

	Exporters        []string // such as "node_exporter on 3 hosts"
	Joined, Unjoined []Join
	Migrated         int      // VMs that ran on several hosts
	Missing          []string // sentences on what more metrics would tell
}

// Join is what became of one target in a guest.
type Join struct {
	Instance, Job string
	Host, VM, By  string // if it was joined
	Problem, Flag string // if it was not
}

func (f *Fleet) summarise() {
	s := &f.Findings
	s.Hosts, s.VMs, s.From, s.To, s.Step = len(f.hosts), len(f.vms), f.grid.start, f.grid.end(), f.grid.step
	onHosts, inVMs, unsized := map[*exporter]int{}, map[*exporter]int{}, 0
	count := func(counts map[*exporter]int, targets []*target) {
		for _, e := range append(slices.Clone(f.exporters), nil) {
			if slices.ContainsFunc(targets, func(t *target) bool { return t.exporter == e }) {
				counts[e]++
			}
		}
	}
	for _, h := range f.hosts {
		count(onHosts, h.targets)
		if len(h.targets) > 0 && !slices.ContainsFunc(h.targets, func(t *target) bool { return t.exporter.ofHost != nil }) {
			unsized++
		}
	}
	for _, v := range f.vms {
		if count(inVMs, v.targets); len(v.stays) > 1 {
			s.Migrated++
		}
	}
	for _, e := range f.exporters {
		if n := onHosts[e]; n > 0 {
			s.Exporters = append(s.Exporters, e.title+" on "+Count(n, "host"))
		}
		if n := inVMs[e]; n > 0 {
			s.Exporters = append(s.Exporters, e.title+" in "+Count(n, "VM"))
		}
	}
	if n := inVMs[nil]; n > 0 {
		s.Exporters = append(s.Exporters, "request or JVM metrics in "+Count(n, "VM"))
	}
	if unsized > 0 && f.options.wants(nodeMetrics) {
		s.Missing = append(s.Missing, fmt.Sprintf("The cores and memory of %s are unknown. Scrape node_exporter there, under the same name as its libvirt exporter.", Count(unsized, "host")))
	}
}

// Count writes a number with its noun, as in "1 host" and "2 hosts".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Write prints the findings. Of long lists it prints the start.
func (s Findings) Write(w io.Writer) {
	if s.Hosts == 0 {
		return
	}
	const minute = "2006-01-02 15:04"
	line := func(format string, args ...string) {
		texts := make([]any, len(args))
		for i, arg := range args {
			texts[i] = render.Text(arg)
		}
		fmt.Fprintf(w, format+"\n", texts...)
	}
	list := func(joins []Join, most int, each func(Join)) {
		for _, j := range joins[:min(len(joins), most)] {
			each(j)
		}
		if len(joins) > most {
			fmt.Fprintf(w, "  and %d more, which qosd report lists\n", len(joins)-most)
		}
	}
	line("Found %s and %s: %s.", Count(s.Hosts, "host"), Count(s.VMs, "VM"), strings.Join(s.Exporters, ", "))
	if s.Migrated > 0 {
		line("Followed %s from host to host.", Count(s.Migrated, "VM"))
	}
	if len(s.Joined) > 0 {
		line("Joined %s to VMs:", Count(len(s.Joined), "target"))
		list(s.Joined, 5, func(j Join) { line("  %s is %s on %s, by %s", j.Instance, j.VM, j.Host, j.By) })
	}
	if len(s.Unjoined) > 0 {
		line("Left out %s. If a label names their VMs, give it as --vm-label.", Count(len(s.Unjoined), "target"))
		list(s.Unjoined, 10, func(j Join) { line("  %s (job %s): %s. Add %s", j.Instance, j.Job, j.Problem, j.Flag) })
	}
	for _, sentence := range s.Missing {
		line("%s", sentence)
	}
	line("Reading %s to %s UTC, in steps of %s.", s.From.Format(minute), s.To.Format(minute), duration(s.Step))
}
