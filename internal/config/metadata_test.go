package config

import (
	"fmt"
	"strings"
	"testing"

	"qosd/collector/settings"
)

const discovering = `
discovery: {allow: ["192.0.2.0/24:8778", "198.51.100.0/24", web.example.org]}
credentials:
  tomcat: {username: u, password_file: p, addresses: 192.0.2.0/25}
  private: {username: u, password_file: p}
  secure: {username: u, password_file: p, addresses: 192.0.2.0/24, tls: {ca_file: c}}`

func TestMetadataEndpointsNeedTheHostsConsent(t *testing.T) {
	c := mustParse(t, discovering)
	for _, tc := range []struct{ kind, url, credentials, refusal string }{
		{"jolokia", "http://192.0.2.1:8778/jolokia", "tomcat", ""},
		{"prometheus", "http://WEB.example.org/actuator/prometheus", "", ""},
		{"jmxproxy", "https://192.0.2.200:8778/manager/jmxproxy/", "secure", ""},
		{"jolokia", "http://192.0.2.1:22/jolokia", "", "not listed under discovery.allow"},
		{"jolokia", "http://203.0.113.1:8778/jolokia", "", "not listed under discovery.allow"},
		{"jolokia", "http://192.0.2.1.example.org:8778/jolokia", "", "not listed under discovery.allow"},
		{"jolokia", "http://192.0.2.200:8778/jolokia", "tomcat", "not among the addresses"},
		{"jolokia", "http://192.0.2.1:8778/jolokia", "private", "list no addresses"},
		{"jolokia", "http://192.0.2.1:8778/jolokia", "unknown", "no credentials are named"},
		{"jolokia", "http://192.0.2.1:8778/jolokia", "secure", "must be https"},
		{"jmxproxy", "http://192.0.2.1:8778/manager/jmxproxy?x=y", "tomcat", "with no query"},
		{"prometheus", "http://192.0.2.1:8778/manager/text/list", "tomcat", "must end in /metrics or /prometheus"},
		{"prometheus", "http://192.0.2.1:8778/a/../metrics", "tomcat", "must end in"},
	} {
		vm, err := c.ParseMetadata(fmt.Sprintf(`<%s url=%q credentials=%q/><depends_on vm="db"/>`, tc.kind, tc.url, tc.credentials))
		if accepted := tc.refusal == ""; accepted != (err == nil) || accepted != (vm.endpoints() == 1) || !accepted && !strings.Contains(err.Error(), tc.refusal) {
			t.Errorf("%s with %q: %d endpoints, error %v, want %q", tc.url, tc.credentials, vm.endpoints(), err, tc.refusal)
		}
		if len(vm.DependsOn) != 1 {
			t.Errorf("%s cost the rest of the metadata", tc.url)
		}
	}
	if vm, err := Default().ParseMetadata(`<jolokia url="http://192.0.2.1:8778/jolokia"/>`); err == nil || vm.endpoints() > 0 {
		t.Error("the defaults follow an endpoint in metadata")
	}
}

func TestAddresses(t *testing.T) {
	for _, tc := range []struct {
		address string
		url     settings.URL
		want    bool
	}{
		{"0.0.0.0/0", "http://192.0.2.1", true},
		{"0.0.0.0/0", "http://127.0.0.1", false},
		{"0.0.0.0/0", "http://[::ffff:127.0.0.1]", false},
		{"0.0.0.0/0", "http://0.0.0.0", false},
		{"0.0.0.0/0", "http://169.254.7.7", false},
		{"0.0.0.0/0", "http://localhost", false},
		{"127.0.0.1", "http://127.0.0.1:9", true},
		{"192.0.2.1:443", "https://192.0.2.1", true},
		{"192.0.2.1:443", "http://192.0.2.1", false},
		{"[2001:db8::/64]:80", "http://[2001:db8::7]", true},
		{"2001:db8::7", "http://[2001:db8::8]", false},
	} {
		var a Address
		if err := a.UnmarshalText([]byte(tc.address)); err != nil || (Addresses{a}).Allow(tc.url) != tc.want {
			t.Errorf("%s on %s: want %v (error %v)", tc.address, tc.url, tc.want, err)
		}
	}
}

func TestBadMetadata(t *testing.T) {
	c := mustParse(t, discovering)
	endpoint := `<jolokia url="http://192.0.2.1:8778/jolokia"/>`
	for text, want := range map[string]string{
		`<dependson vm="db"/>`:                           "<dependson>: unknown element",
		`<depends_on vm="db" host="x"/>`:                 "<depends_on>: unknown attribute host",
		`<objective metric="availability" value="99"/>`:  "<objective>: expected a share",
		endpoint + endpoint:                              "<jolokia>: this endpoint is listed twice",
		strings.Repeat(`<depends_on vm="db"/>`, 100):     "more than the limit of 32",
		strings.Repeat(`<depends_on vm="db"/>`, 100_000): "larger than the limit of 64 KiB",
	} {
		if _, err := c.ParseMetadata(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s: got %v, want %s", text, err, want)
		}
	}
}

func TestMisspeltAttributeRefusesItsElement(t *testing.T) {
	vm, err := mustParse(t, discovering).ParseMetadata(`<objective servce="shop/cart" metric="response_time" value="1ms"/>` +
		`<jolokia url="http://192.0.2.1:8778/jolokia" credential="tomcat"/>`)
	if err == nil || len(vm.Objectives) > 0 || vm.endpoints() > 0 {
		t.Errorf("got %+v, %v", vm, err)
	}
}

func FuzzParseMetadata(f *testing.F) {
	c, err := Parse([]byte(discovering), "")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(`<jolokia url="http://192.0.2.1:8778/jolokia" credentials="tomcat"/><objective metric="availability" value="99%"/><depends_on vm="a"/>`)
	f.Fuzz(func(t *testing.T, text string) {
		vm, _ := c.ParseMetadata(text)
		for _, e := range vm.Jolokia {
			if !c.Discovery.Allow.Allow(e.URL) || e.Credentials != "" && !c.Credentials[e.Credentials].Addresses.Allow(e.URL) {
				t.Errorf("accepted %+v", e)
			}
		}
	})
}
