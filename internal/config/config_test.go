package config

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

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
		{"\nintervall: 5s", "line 2: intervall: unknown setting; here you can set interval, timeout,"},
		{"vms:\n  web:\n    jolokia:\n      uri: x", "line 4: vms.web.jolokia.uri: unknown setting; here you can set url, name,"},
		{"interval: 30", `line 1: interval: "30" is not a duration like 500ms, 30s, 24h or 30d`},
		{"interval: 10ms", "line 1: interval: 10ms is not between 1s and 1h0m0s"},
		{"interval:", "line 1: interval: the value is missing"},
		{"interval: [1s]", "line 1: interval: expected a single value"},
		{"interval: 5s\ninterval: 6s", "line 2: interval: already set on line 1"},
		{"interval: 5s\n---\ntimeout: 1s", "line 3: a second document starts here"},
		{"interval: 2s\ntimeout: 2s", "line 2: timeout: 2s is not between 10ms and 1.6s"},
		{"interval:5s", `line 1: expected settings, each as "key: value"`},
		{"vms:\n\tweb: {}", "line 2: indented with a tab; YAML needs spaces"},
		{"vms:\u00a0\n  web: {}", "line 1: has a no-break space"},
		{"```yaml\nvms:\n```", "line 1: remove the Markdown fence"},
		{"vms: {web: [", "not valid YAML: line 1"},
		{"# caf\xe9\n", "save the file as UTF-8"},
		{"storage:\n  max_size: 1,5GB", `line 2: storage.max_size: "1,5GB" is not a size like 500MB or 2GiB`},
		{"storage:\n  max_size: 500", "line 2: storage.max_size: must be at least 1MB"},
		{"training: {budget: .nan}", `line 1: training.budget: ".nan" is not a number`},
		{"libvirt:\n  uri: qemu+ssh://other/system", "line 2: libvirt.uri: qosd reads the libvirt of its own host"},
		{"objectives:\n  availability: 99.9", "line 2: objectives.availability: expected a share like 0.999 or 99.9%"},
		{"objectives:\n  response_time: 500", "line 2: objectives.response_time: write 500ms or 500s"},
		{"objectives:\n  shop/latency: 1s", `line 2: objectives.shop/latency: "latency" is not response_time,`},
		{"qos: {cpu_limit: higher_is_worse}", "line 1: qos.cpu_limit: cpu_limit already has a meaning"},
		{"qos: {Lag: higher_is_worse}", `line 1: qos.Lag: "Lag" is not a metric name`},
		{"vms:\n  a/b: {}", `line 2: vms.a/b: "a/b" is not a VM's name; write / as %2F`},
		{"vms:\n  a:\n    depends_on: b, c", "line 3: vms.a.depends_on: write a list in brackets: [b, c]"},
		{"vms:\n  a:\n    jolokia: 192.0.2.1:8778", "line 3: vms.a.jolokia: expected a URL like"},
		{"vms:\n  a:\n    jolokia:\n    - http://a/jolokia\n    - http://b/jolokia", "line 5: vms.a.jolokia.2: give each jolokia endpoint of a VM a name"},
		{"vms:\n  a:\n    jmxproxy: {url: 'http://a', credentials: x}", `line 3: vms.a.jmxproxy: no credentials are named "x"`},
		{"credentials: {x: {addresses: b}}\npeers: {url: 'http://a', credentials: x}", `line 2: peers: a is not among the addresses of credentials "x"`},
		{"credentials: {x: {tls: {ca_file: c}}}\npeers: {url: 'http://a', credentials: x}", "line 2: peers: credentials \"x\" have tls settings, so the url must be https"},
		{"credentials:\n  x: {username: u}", "line 2: credentials.x: username and password_file go together"},
		{"mbeans:\n- {metric: m, mbean: Memory, attribute: a}", "line 2: mbeans.mbean: an MBean name is one line, like domain:key=value"},
		{"mbeans: {metric: throughput, mbean: 'a:b=c', attribute: a}", "line 1: mbeans: throughput is a QoS, so it needs a service"},
		{"vms: &a {x: {<<: *a}}", "unknown setting"},
		{"storage: &a {<<: *a}", "more than 200000 values or 16 levels"},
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
	if _, err := Parse([]byte(text), ""); err == nil || !strings.Contains(err.Error(), "more than 200000 values") {
		t.Errorf("got %v", err)
	}
}

func TestErrorsHoldNoPassword(t *testing.T) {
	for _, text := range []string{"peers: http://me:hunter2@a", "peers: 'http://me:hunter2@a b'", "credentials: {x: {password: hunter2}}"} {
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

func TestGlob(t *testing.T) {
	for _, tc := range []struct {
		glob Glob
		name string
		want bool
	}{
		{"shop/*", "shop/a/b", true}, {"*/default", "shop/default", true}, {"a*b*c", "abbc", true}, {"*", "", true},
		{"shop", "shop/a", false}, {"ab*bc", "abc", false}, {"a*x*c", "abc", false},
	} {
		if got := tc.glob.Match(tc.name); got != tc.want {
			t.Errorf("%q on %q: %v", tc.glob, tc.name, got)
		}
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
