package config

import (
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"qosd/collector/settings"
	"qosd/series"
)

func mustParse(t *testing.T, text string) *Config {
	t.Helper()
	c, err := Parse([]byte(text), "/etc/qosd")
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func diff(a, b *Config) string {
	return cmp.Diff(a, b, cmp.AllowUnexported(Threshold{}), cmp.Comparer(func(a, b Address) bool { return a == b }))
}

func TestShippedFile(t *testing.T) {
	const path = "../../deploy/qosd.yml"
	c, err := Load(path)
	if err != nil {
		t.Fatal(err)
	}
	if d := diff(Default(), c); d != "" {
		t.Errorf("as shipped it is not the defaults:\n%s", d)
	}
	text, _ := os.ReadFile(path)
	_, settings, _ := strings.Cut(string(text), "\n\n")
	c = mustParse(t, regexp.MustCompile(`(?m)^#`).ReplaceAllString(settings, ""))
	if got := c.Credentials["tomcat"].PasswordFile; got != "/etc/qosd/tomcat.password" {
		t.Errorf("password_file = %q", got)
	}
	want := Default()
	if c.Interval != want.Interval || c.Timeout != want.Timeout || c.GaugeReadings != want.GaugeReadings ||
		c.Storage != want.Storage || c.Training != want.Training || c.Services.Max != want.Services.Max {
		t.Errorf("the defaults that it shows are not the real ones: %+v", c)
	}
}

func TestDocumentedExamples(t *testing.T) {
	text, err := os.ReadFile("../../docs/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	guide, err := os.ReadFile("../../docs/services.md")
	if err != nil {
		t.Fatal(err)
	}
	text = append(text, guide...)
	examples := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(string(text), -1)
	if len(examples) == 0 {
		t.Fatal("no examples")
	}
	for _, example := range examples {
		mustParse(t, example[1])
	}
}

func TestBadFilesNameTheLineAndTheCause(t *testing.T) {
	for _, tc := range [][2]string{
		{"\nintervall: 5s", "line 2: intervall: unknown setting"},
		{"vms:\n  web:\n    jolokia:\n      uri: x", "line 4: uri: unknown setting"},
		{"vms:\n  web:\n    prometheus:\n    - metrics: [{form: x}]", "line 4: form: unknown setting"},
		{"interval: 30", `line 1: "30" is not a duration like 500ms, 30s, 24h or 30d`},
		{"interval: 10ms", "line 1: interval: 10ms is not between 1s and 1h0m0s"},
		{"objectives:\n  availability:", "line 2: objectives.availability: the threshold is missing"},
		{"objectives:\n  response_time_p99: 99%", "line 2: objectives.response_time_p99: expected a duration"},
		{"objectives:\n  response_time_p99: {threshold: 1s, share: 95%}", "already says what share"},
		{"objectives:\n  response_time: {threshold: 1s, share: 99.5}", "share: expected a share below 100%"},
		{"error_budget: {window: 30m}", "line 1: error_budget.window: the window must be between 1d and 365d"},
		{"percentiles: [p99, p75]", `line 1: "p75" is not p50, p90, p95 or p99`},
		{"gauge_readings: many", "line 1: expected a whole number"},
		{"vms:\n  a:\n    prometheus: {url: 'http://a', preset: spring}", `line 3: vms.a.prometheus.preset: "spring" is not one of caddy,`},
		{"vms:\n  a:\n    prometheus: {url: 'http://a', requests: 'rate(a[1m])'}", `line 3: "rate(a[1m])" is not a metric like`},
		{"vms:\n  a:\n    prometheus: {url: 'http://a', requests: 'a{code=200}'}", `line 3: "code=200" is not a label matcher`},
		{"vms:\n  a:\n    prometheus: {url: 'http://a', requests: 'a{code=~\"(\"}'}", `line 3: code: error parsing regexp`},
		{"interval: [1s]", "line 1: expected a single value"},
		{"interval: 5s\ninterval: 6s", `line 2: mapping key "interval" already defined at line 1`},
		{"interval: 5s\n---\ntimeout: 1s", "line 3: a second document starts here"},
		{"interval: 2s\ntimeout: 2s", "line 2: timeout: 2s is not between 10ms and 1.6s"},
		{"interval:5s", `line 1: expected settings, each as "key: value"`},
		{"vms:\n\tweb: {}", "line 2: indented with a tab; YAML needs spaces"},
		{"vms:\u00a0\n  web: {}", "line 1: has a no-break space"},
		{"```yaml\nvms:\n```", "line 1: remove the Markdown fence"},
		{"vms: {web: [", "not valid YAML: line 1"},
		{"# caf\xe9\n", "save the file as UTF-8"},
		{"storage:\n  max_size: 1,5GB", `line 2: "1,5GB" is not a size like 500MB or 2GiB`},
		{"storage:\n  max_size: 500", "line 2: storage.max_size: must be at least 1MB"},
		{"training: {budget: .nan}", "line 1: expected a number"},
		{"libvirt:\n  uri: qemu+ssh://other/system", "line 2: libvirt.uri: qosd reads the libvirt of its own host"},
		{"objectives:\n  availability: 99.9", "line 2: objectives.availability: expected a share like 0.999 or 99.9%"},
		{"objectives:\n  response_time: 500", "line 2: objectives.response_time: write 500ms or 500s"},
		{"objectives:\n  shop/latency: 1s", `line 2: objectives.shop/latency: "latency" is not response_time,`},
		{"qos: {cpu_limit: higher_is_worse}", "line 1: qos.cpu_limit: cpu_limit already has a meaning"},
		{"qos: {Lag: higher_is_worse}", `line 1: qos.Lag: "Lag" is not a metric name`},
		{"vms:\n  a/b: {}", `line 2: vms.a/b: "a/b" is not a VM's name; write / as %2F`},
		{"vms:\n  a:\n    depends_on: b, c", "line 3: vms.a.depends_on: write a list in brackets: [b, c]"},
		{"vms:\n  a:\n    jolokia: 192.0.2.1:8778", "line 3: expected a URL like"},
		{"vms:\n  a:\n    jolokia:\n    - http://a/jolokia\n    - http://a/jolokia", "line 5: vms.a.jolokia.2: this endpoint is listed twice"},
		{"vms:\n  a:\n    jmxproxy: {url: 'http://a', credentials: x}", `line 3: vms.a.jmxproxy: no credentials are named "x"`},
		{"credentials: {x: {addresses: b}}\npeers: {url: 'http://a', credentials: x}", `line 2: peers: a is not among the addresses of credentials "x"`},
		{"credentials: {x: {tls: {ca_file: c}}}\npeers: {url: 'http://a', credentials: x}", "line 2: peers: credentials \"x\" have tls settings, so the url must be https"},
		{"credentials:\n  x: {username: u}", "line 2: credentials.x: username and password_file go together"},
		{"mbeans:\n- {metric: m, mbean: Memory, attribute: a}", "line 2: mbeans.mbean: an MBean name is one line, like domain:key=value"},
		{"mbeans: {metric: throughput, mbean: 'a:b=c', attribute: a}", "line 1: mbeans: throughput is a QoS, so it needs a service"},
		{"vms: &a {x: {<<: *a}}", "unknown setting"},
		{"storage: &a {<<: *a}", "contains itself"},
		{"#" + strings.Repeat("x", maxFileSize), "the file is larger than the limit of 1 MiB"},
		{"vms: " + strings.Repeat("[", 100_000), "exceeded max depth"},
	} {
		if _, err := Parse([]byte(tc[0]), ""); err == nil || !strings.Contains(err.Error(), tc[1]) {
			t.Errorf("%.80q:\n got %v\nwant %s", tc[0], err, tc[1])
		}
	}
}

func TestAliasesCannotMultiplyTheWork(t *testing.T) {
	text := "vms:\n  a: &a {depends_on: [" + strings.Repeat("x,", 1000) + "]}\n"
	for i := range 1000 {
		text += fmt.Sprintf("  v%d: *a\n", i)
	}
	if _, err := Parse([]byte(text), ""); err == nil || !strings.Contains(err.Error(), "excessive aliasing") {
		t.Errorf("got %v", err)
	}
}

func TestErrorsHoldNoPassword(t *testing.T) {
	for _, text := range []string{"peers: http://me:hunter2@a", "peers: 'http://me:hunter2@a b'", "credentials: {x: {password: hunter2}}", "credentials: {x: hunter2}"} {
		if _, err := Parse([]byte(text), ""); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func TestSpellingsOfOneConfiguration(t *testing.T) {
	const clean = "interval: 90s\nstorage: {max_size: 1536MiB}\nvms:\n  web:\n    jolokia: http://a/jolokia\n    depends_on: db\n    external: true\n"
	want := mustParse(t, clean)
	utf16 := []byte{0xff, 0xfe}
	for _, c := range []byte(clean) {
		utf16 = append(utf16, c, 0)
	}
	for name, text := range map[string]string{
		"Windows":   "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16":    string(utf16),
		"markers":   "---\n" + clean + "...\n---\n",
		"long form": "interval: 1m30s\nstorage: {max_size: 1.5 gib}\nvms: {web: {jolokia: [{url: 'http://a/jolokia'}], depends_on: [db], external: yes}}",
		"JSON":      `{"interval": "1.5m", "storage": {"max_size": 1610612736}, "vms": {"web": {"jolokia": "http://a/jolokia", "depends_on": ["db"], "external": true}}}`,
		"merge":     strings.Replace(clean, "external: true", "<<: {external: true, depends_on: other}", 1),
	} {
		if d := diff(want, mustParse(t, text)); d != "" {
			t.Errorf("%s:\n%s", name, d)
		}
	}
}

func TestLoad(t *testing.T) {
	if c, err := Load(""); err != nil || c.Interval != 30*time.Second || c.Timeout != 5*time.Second {
		t.Errorf("defaults: %+v, %v", c, err)
	}
	path := filepath.Join(t.TempDir(), "qosd.yml")
	if _, err := Load(path); err == nil || !strings.Contains(err.Error(), path) {
		t.Errorf("missing file: %v", err)
	}
}

func TestTheFileOverridesMetadataWhichOverridesTheHost(t *testing.T) {
	c := mustParse(t, `
qos: {hit_rate: lower_is_worse}
objectives: {response_time: 1s, availability: 99.9%, throughput: 1}
vms: {web: {depends_on: [db, web], objectives: {shop/cart/hit_rate: 80%, throughput: 3}}}`)
	metadata, err := c.ParseMetadata(`<q:depends_on vm="cache"/><objective metric="response_time" value="250ms"/><objective metric="throughput" value="2"/>`)
	if err != nil {
		t.Fatal(err)
	}
	want := series.VM{Name: "web", DependsOn: []string{"db", "cache"}, Objectives: []series.Objective{
		{Metric: "availability", Threshold: 0.999}, {Metric: "response_time", Threshold: 0.25},
		{Service: "shop/cart", Metric: "hit_rate", Threshold: 0.8}, {Metric: "throughput", Threshold: 3},
	}}
	if d := cmp.Diff(want, c.Guest("web", "", metadata).VM); d != "" {
		t.Error(d)
	}
	if threshold, _ := c.Describe("other").Objective("any", series.ResponseTime); threshold != 1 {
		t.Errorf("the host's objective is %v", threshold)
	}
	if c.Declared().Direction("hit_rate") != series.LowerIsWorse {
		t.Error("hit_rate has the wrong direction")
	}
}

func TestErrorBudgets(t *testing.T) {
	c := mustParse(t, `
error_budget: {window: 28d}
objectives: {response_time_p99: 300ms, response_time: {threshold: 1.5s, share: 99.5%, window: 1w}}`)
	metadata, err := c.ParseMetadata(`<objective metric="throughput" value="2" share="90%" window="1d"/>`)
	if err != nil {
		t.Fatal(err)
	}
	const day = 24 * time.Hour
	want := []series.Objective{
		{Metric: "response_time", Threshold: 1.5, Share: 0.995, Window: 7 * day},
		{Metric: "response_time_p99", Threshold: 0.3, Window: 28 * day},
		{Metric: "throughput", Threshold: 2, Share: 0.9, Window: day},
	}
	if d := cmp.Diff(want, c.Guest("web", "", metadata).VM.Objectives); d != "" {
		t.Error(d)
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte("interval: 5s\nvms: {a: &a {jolokia: 'http://a/jolokia', objectives: {availability: 99%}}, b: {<<: *a}}"))
	f.Add([]byte("discovery: {allow: ['[::1/64]:80']}\nstorage: {max_size: 1GB}\nmbeans: {metric: m, mbean: 'a:b=c', attribute: x}"))
	f.Fuzz(func(t *testing.T, text []byte) {
		c, err := Parse(text, "")
		if err != nil {
			return
		}
		if c.Interval < time.Second || c.Timeout >= c.Interval {
			t.Errorf("accepted interval %v with timeout %v", c.Interval, c.Timeout)
		}
		for name := range c.VMs {
			c.Describe(name)
		}
	})
}

func TestNumbersAndBooleansMayBeQuoted(t *testing.T) {
	const quoted = `
gauge_readings: "3"
training: {budget: "0.5"}
libvirt: {disabled: "true"}
credentials: {c: {tls: {insecure_skip_verify: "yes"}}}
mbeans: {metric: m, mbean: 'a:b=c', attribute: x, counter: "true", scale: "1e-3"}
vms: {a: {external: "true", services: {max: "7"}, prometheus: {url: 'http://a', metrics: {metric: m, from: m, counter: "false"}}}}`
	c := mustParse(t, quoted)
	if d := diff(mustParse(t, strings.ReplaceAll(quoted, `"`, "")), c); d != "" || c.GaugeReadings != 3 || c.Training.Budget != 0.5 || !c.Libvirt.Disabled {
		t.Errorf("got %+v\n%s", c, d)
	}
	for _, text := range []string{"services: {max: 2.5}", "gauge_readings: [1]", `libvirt: {disabled: ""}`, "training: {budget: NaN}"} {
		if _, err := Parse([]byte(text), ""); err == nil || !strings.Contains(err.Error(), "line 1: expected") {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func TestADeclaredQoSMayHaveAFamiliarName(t *testing.T) {
	declared := mustParse(t, "qos: {response_time_p95: higher_is_worse, queue: higher_is_worse}\nobjectives: {queue: 10}").Declared()
	if len(declared) != 1 || declared.Role(series.Queue) != series.QoS || declared.Describe(series.ResponseTimeP95).Quantile != 0.95 {
		t.Errorf("got %v", declared)
	}
	if _, err := Parse([]byte("qos: {response_time_p95: lower_is_worse}"), ""); err == nil {
		t.Error("a percentile was turned round")
	}
}

func FuzzAddress(f *testing.F) {
	f.Add("0.0.0.0/0", "http://127.0.0.1/metrics")
	f.Add("[2001:db8::/64]:8778", "http://[2001:db8::1]:8778/jolokia")
	f.Add("web.example.org:443", "https://WEB.example.org/metrics")
	f.Fuzz(func(t *testing.T, address, text string) {
		var a Address
		var u settings.URL
		if a.UnmarshalText([]byte(address)) != nil || u.UnmarshalText([]byte(text)) != nil || !(Addresses{a}).Allow(u) {
			return
		}
		host := u.Parsed().Hostname()
		if ip, err := netip.ParseAddr(host); err == nil && !a.network.Contains(ip.Unmap()) || err != nil && strings.ToLower(host) != a.host {
			t.Errorf("%+v allows %s", a, host)
		}
	})
}
