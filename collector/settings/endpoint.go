package settings

import (
	"cmp"
	"errors"
	"net/url"
)

// Endpoint is what all sources inside a guest have in common.
type Endpoint struct {
	URL         URL      `yaml:"url"`
	Name        string   `yaml:"name"` // of the application server, if the VM has several
	Credentials string   `yaml:"credentials"`
	StallAfter  Duration `yaml:"stall_after"` // zero to judge by each service's usual time
}

// Tomcat is a Jolokia or jmxproxy endpoint.
type Tomcat struct {
	Endpoint `yaml:",inline"`
	Origin   string            `yaml:"origin"`
	Paths    map[string]string `yaml:"paths"` // the start of a URL path -> its service
	MBeans   List[MBean]       `yaml:"mbeans"`
}

// Prometheus is an endpoint that serves Prometheus metrics.
type Prometheus struct {
	Endpoint `yaml:",inline"`
	Preset   string         `yaml:"preset"` // empty for whichever the endpoint has
	Requests List[Requests] `yaml:"requests"`
	Metrics  List[Metric]   `yaml:"metrics"`
}

// Peer is the agent of another host.
type Peer struct {
	URL         URL    `yaml:"url"`
	Credentials string `yaml:"credentials"`
}

// Requests names the metric that measures an endpoint's requests, in place of
// those that would be recognised. What it leaves unset is recognised as usual.
type Requests struct {
	From         Selector `yaml:"from"` // a histogram, a summary or a counter
	Service      string   `yaml:"service"`
	ServiceLabel string   `yaml:"service_label"`
	Failed       Matchers `yaml:"failed"` // the lines that count failures
	Scale        Float    `yaml:"scale"`  // seconds in the unit of From
}

// Extra says which series a number of the operator's choice becomes.
type Extra struct {
	Metric  string `yaml:"metric"`
	Service string `yaml:"service"` // empty for a series of the VM
	Scale   Float  `yaml:"scale"`   // zero for 1
}

// Scaled converts a value to the series' unit.
func (e Extra) Scaled(v float64) float64 { return v * cmp.Or(float64(e.Scale), 1) }

// MBean is an extra attribute. The matches of a pattern are added up.
type MBean struct {
	Extra     `yaml:",inline"`
	Counter   Bool   `yaml:"counter"` // record its rise a second
	MBean     string `yaml:"mbean"`
	Attribute string `yaml:"attribute"`
	Key       string `yaml:"key"` // of a composite attribute
}

// Metric is an extra Prometheus metric. Matching lines are added up.
type Metric struct {
	Extra        `yaml:",inline"`
	Counter      *Bool             `yaml:"counter"` // record its rise a second; nil to go by its type
	From         Selector          `yaml:"from"`
	Labels       map[string]string `yaml:"labels"` // that the lines of From must have as well
	Per          Selector          `yaml:"per"`    // a counter by whose rise the rise of From is divided
	ServiceLabel string            `yaml:"service_label"`
}

// Credentials name the files that hold a secret.
type Credentials struct {
	Username        string `yaml:"username"`
	PasswordFile    string `yaml:"password_file"`
	BearerTokenFile string `yaml:"bearer_token_file"`
	TLS             TLS    `yaml:"tls"`
}

// TLS holds the client's side of an HTTPS connection.
type TLS struct {
	CAFile             string `yaml:"ca_file"`
	CertFile           string `yaml:"cert_file"`
	KeyFile            string `yaml:"key_file"`
	ServerName         string `yaml:"server_name"`
	InsecureSkipVerify Bool   `yaml:"insecure_skip_verify"`
}

// URL is an http or https URL that holds no password.
type URL string

// UnmarshalText checks the URL. Its errors never repeat it, as it may hold a secret.
func (u *URL) UnmarshalText(text []byte) error {
	parsed, err := url.Parse(string(text))
	switch {
	case err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Hostname() == "":
		return errors.New("expected a URL like http://192.0.2.10:8778/jolokia")
	case parsed.User != nil:
		return errors.New("a URL may not hold a user or password; name credentials instead")
	}
	*u = URL(text)
	return nil
}

// Parsed returns the parts of the URL, which are empty if it is not valid.
func (u URL) Parsed() *url.URL {
	parsed, err := url.Parse(string(u))
	if err != nil {
		return &url.URL{}
	}
	return parsed
}
