//go:build e2e

package e2e

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"qosd/test/rig"
)

// period is how long a stretch is compared with the generator's record.
const period = 10 * interval

func (w *world) testCollection(t *testing.T, a rig.Agent) {
	t.Run("AgreesWithTheGenerator", func(t *testing.T) {
		var report []comparison
		check(t, rig.Await(w.ctx, func(ctx context.Context) (err error) {
			if report, err = w.compare(ctx, a); err != nil {
				return err
			}
			for _, c := range report {
				if !c.holds() {
					err = errors.Join(err, errors.New(c.String()))
				}
			}
			return err
		}))
		for _, c := range report {
			t.Log(c)
		}
	})
	t.Run("Predicts", func(t *testing.T) {
		for _, name := range []string{"browse", "search", "orders"} {
			for _, metric := range []string{"response_time_%s_seconds", "throughput_%s_requests_per_second", "availability_%s_ratio"} {
				w.awaitData(t, selector(a, fmt.Sprintf(metric, "expected"), name)+" > 0", selector(a, fmt.Sprintf(metric, "forecast"), name)+" > 0")
			}
		}
		search := func(metric string) string { return "avg(" + selector(a, metric, "search") + ")" }
		w.awaitData(t, fmt.Sprintf("abs(%s / %s - 1) < 0.25", search("response_time_expected_seconds"), search("response_time_seconds")))
	})
	t.Run("LeavesOutMonitoring", func(t *testing.T) {
		w.awaitData(t,
			fmt.Sprintf(`absent(qosd_workload_requests_per_second{instance=%q,service_name!~"shop/.*"})`, a.Name),
			fmt.Sprintf(`qosd_domain_threads_limit{instance=%q,domain="web"} == 20`, a.Name))
	})
	t.Run("MetricsPassLint", func(t *testing.T) {
		w.run(t, "bash", "-o", "pipefail", "-c", `busybox wget -Y off -qO- "$0" | promtool check metrics`, a.URL()+"/metrics")
	})
}

func selector(a rig.Agent, metric, servlet string) string {
	return fmt.Sprintf(`qosd_%s{instance=%q,domain="web",service_name="shop/%s"}`, metric, a.Name, servlet)
}

// comparison is one figure of qosd's beside the range in which it must lie.
type comparison struct {
	what           string
	got, low, high float64
}

func (c comparison) holds() bool { return c.low <= c.got && c.got <= c.high }

func (c comparison) String() string {
	return fmt.Sprintf("%s = %.3f, want %.3f to %.3f", c.what, c.got, c.low, c.high)
}

// compare watches the guest for one period, and sets the means that Prometheus
// has for it beside those of the generator and of virsh.
func (w *world) compare(ctx context.Context, a rig.Agent) ([]comparison, error) {
	from := time.Now()
	before, errBefore := w.web.CPUTime(ctx)
	errSleep := rig.Sleep(ctx, period)
	after, errAfter := w.web.CPUTime(ctx)
	to := time.Now()
	// A value is on show during the interval after the one that it describes.
	if err := errors.Join(errBefore, errSleep, errAfter, rig.Sleep(ctx, interval)); err != nil {
		return nil, err
	}

	var report []comparison
	var failures error
	mean := func(metric string) float64 {
		got, err := w.prometheus.Value(ctx, fmt.Sprintf("avg_over_time(%s[%s])", metric, period), to.Add(interval))
		failures = errors.Join(failures, err)
		return got
	}
	add := func(what, metric string, low, high float64) {
		report = append(report, comparison{what, mean(metric), low, high})
	}
	var computing float64
	for _, s := range servlets() {
		seen := w.load.Seen(s.Name, from, to)
		computing += seen.CPU
		add(s.Name+" workload", selector(a, "workload_requests_per_second", s.Name), 0.85*seen.Rate, 1.15*seen.Rate)
		add(s.Name+" response time", selector(a, "response_time_seconds", s.Name), 0.75*seen.ResponseTime, 1.15*seen.ResponseTime)
		add(s.Name+" availability", selector(a, "availability_ratio", s.Name), seen.Availability-0.15, seen.Availability+0.15)
		if seen.Availability == 1 {
			add(s.Name+" throughput", selector(a, "throughput_requests_per_second", s.Name), 0.85*seen.Rate, 1.15*seen.Rate)
		}
	}

	domain := func(metric string) string {
		return fmt.Sprintf(`qosd_domain_%s_cores{instance=%q,domain="web"}`, metric, a.Name)
	}
	cores := (after - before).Seconds() / to.Sub(from).Seconds()
	add("CPU beside virsh's", domain("cpu"), 0.85*cores, 1.15*cores)
	// The guest's clock runs on while its vCPU waits for the host.
	add("CPU beside the servlets' own account", domain("cpu"), computing-mean(domain("steal")), math.Inf(1))
	return report, failures
}

// testLeastPrivilege checks that deploy/tomcat lets the monitoring account read figures and nothing else.
func (w *world) testLeastPrivilege(t *testing.T) {
	jolokia, jmxproxy := w.web.Endpoint(rig.Jolokia), w.web.Endpoint(rig.JMXProxy)
	as, application := w.web.WithPassword, "http://"+rig.Address(w.web.Port)
	const refused = `"status":403`
	for _, c := range []struct{ name, url, want string }{
		{"Jolokia reads a figure", as(jolokia + "/read/java.lang:type=Memory/HeapMemoryUsage"), `"status":200`},
		{"Jolokia needs the password", jolokia + "/version", ": 401"},
		{"Jolokia hides other attributes", as(jolokia + "/read/java.lang:type=Runtime/SystemProperties"), refused},
		{"Jolokia writes nothing", as(jolokia + "/write/java.lang:type=Memory/Verbose/false"), refused},
		{"Jolokia runs nothing", as(jolokia + "/exec/java.lang:type=Memory/gc"), refused},
		{"Jolokia is not on the application's port", as(application + "/jolokia/version"), ": 404"},
		{"jmxproxy reads a figure", as(jmxproxy + "?get=java.lang:type=Runtime&att=StartTime"), "OK - "},
		{"jmxproxy needs the password", jmxproxy + "?qry=java.lang:type=Memory", ": 401"},
		{"jmxproxy writes nothing", as(jmxproxy + "?att=Verbose&set=java.lang:type=Memory&val=false"), ": 403"},
		{"jmxproxy runs nothing", as(jmxproxy + "?qry=&invoke=java.lang:type=Memory&op=gc"), ": 403"},
	} {
		body, err := rig.Get(w.ctx, c.url)
		if got := fmt.Sprint(string(body), err); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %.300s, want %s", c.name, got, c.want)
		}
	}
}
