//go:build e2e

package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"
)

const alerts = "deploy/prometheus/alerts.yml"

// testRules runs the alerts' own tests. Those make up their input, so it also
// checks that the daemon really exports every metric that an alert reads.
func (w *world) testRules(t *testing.T) {
	w.run(t, "promtool", "test", "rules", "deploy/prometheus/alerts_test.yml")
	w.run(t, "promtool", "check", "config", "deploy/prometheus/prometheus.yml")

	text, err := os.ReadFile(w.path(alerts))
	check(t, err)
	var file struct {
		Groups []struct{ Rules []struct{ Expr string } }
	}
	check(t, yaml.Unmarshal(text, &file))
	var selectors []string
	pattern := regexp.MustCompile(`qosd_\w+(\{[^}]*\})?`)
	for _, group := range file.Groups {
		for _, rule := range group.Rules {
			selectors = append(selectors, pattern.FindAllString(rule.Expr, -1)...)
		}
	}
	w.runQueries(t, selectors)
}

// testDashboards runs the query of every panel and variable of the packaged dashboards.
func (w *world) testDashboards(t *testing.T) {
	paths, err := filepath.Glob(filepath.Join(w.installed, "usr/share/qosd/grafana/dashboards/*.json"))
	check(t, err)
	choose := strings.NewReplacer("$host", w.jolokia.Name, "$vm", w.web.Name, "$service", "shop/orders", "$__rate_interval", "30s", "$__interval", "30s")
	var queries []string
	for _, path := range paths {
		for _, query := range dashboardQueries(t, path) {
			queries = append(queries, choose.Replace(query))
		}
	}
	w.runQueries(t, queries)
	t.Logf("ran %d queries of %d dashboards", len(queries), len(paths))
}

// runQueries wants data from each query, but for those of what this VM need
// not have: an incident, days of history, a histogram, a disk, a balloon or a cgroup.
// Prometheus must still accept those, and internal/web tests that their metrics exist.
func (w *world) runQueries(t *testing.T, queries []string) {
	occasional := regexp.MustCompile(`qosd_incident_|_exhaustion_|_advised_|_p\d+_|_disk_latency_|qosd_domain_memory_bytes|_throttled_`)
	for _, query := range queries {
		_, err := w.prometheus.Query(w.ctx, query, time.Now())
		check(t, err)
	}
	w.awaitData(t, slices.DeleteFunc(queries, occasional.MatchString)...)
}

func dashboardQueries(t *testing.T, path string) (queries []string) {
	text, err := os.ReadFile(path)
	check(t, err)
	var dashboard struct {
		Panels []struct {
			Title, Type string
			Targets     []struct{ Expr string }
		}
		Annotations struct{ List []struct{ Expr string } }
		Templating  struct {
			List []struct{ Type, Query string }
		}
	}
	check(t, json.Unmarshal(text, &dashboard))

	for _, panel := range dashboard.Panels {
		if len(panel.Targets) == 0 && panel.Type != "row" && panel.Type != "text" {
			t.Errorf("panel %q has no query", panel.Title)
		}
		for _, target := range panel.Targets {
			queries = append(queries, target.Expr)
		}
	}
	for _, annotation := range dashboard.Annotations.List {
		queries = append(queries, annotation.Expr)
	}
	labelValues := regexp.MustCompile(`^label_values\((.*), *(\w+)\)$`)
	for _, variable := range dashboard.Templating.List {
		if variable.Type == "query" {
			// The series that have the label.
			queries = append(queries, labelValues.ReplaceAllString(variable.Query, `$1 and on ($2) {$2!=""}`))
		}
	}
	return queries
}
