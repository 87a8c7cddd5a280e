package config

import (
	"errors"
	"fmt"
	"net/netip"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"qosd/collector/settings"
)

// Credentials name the files that hold a secret, and say where it may be sent.
type Credentials struct {
	settings.Credentials `yaml:",inline"`
	Addresses            Addresses `yaml:"addresses"` // if empty, only where the file itself uses them
}

func (c Credentials) within(dir string) Credentials {
	for _, path := range []*string{&c.PasswordFile, &c.BearerTokenFile, &c.TLS.CAFile, &c.TLS.CertFile, &c.TLS.KeyFile} {
		if *path != "" && !filepath.IsAbs(*path) {
			*path = filepath.Join(dir, *path)
		}
	}
	return c
}

func (c Credentials) validate() error {
	switch {
	case (c.Username == "") != (c.PasswordFile == ""):
		return errors.New("username and password_file go together")
	case c.PasswordFile != "" && c.BearerTokenFile != "":
		return errors.New("give password_file or bearer_token_file, not both")
	case (c.TLS.CertFile == "") != (c.TLS.KeyFile == ""):
		return errors.New("tls: cert_file and key_file go together")
	}
	return nil
}

// checkAccess says why the named credentials, if any, may not go to a URL.
func (c *Config) checkAccess(u settings.URL, name string) error {
	credentials, ok := c.Credentials[name]
	switch {
	case u == "":
		return errors.New("url is missing")
	case name == "":
		return nil
	case !ok:
		return fmt.Errorf("no credentials are named %q", name)
	case len(credentials.Addresses) > 0 && !credentials.Addresses.Allow(u):
		return fmt.Errorf("%s is not among the addresses of credentials %q", u.Parsed().Host, name)
	case credentials.TLS != settings.TLS{} && u.Parsed().Scheme != "https":
		return fmt.Errorf("credentials %q have tls settings, so the url must be https", name)
	}
	return nil
}

// Address is a network, an IP address or a host name, with or without a port.
type Address struct {
	network netip.Prefix
	host    string
	port    string
}

var hostName = regexp.MustCompile(`^([a-z0-9_-]+\.)*[a-z][a-z0-9_-]*$`)

// UnmarshalText reads forms such as 192.0.2.0/24, 192.0.2.0/24:8778,
// [2001:db8::/64]:8778 and web.example.org:8778.
func (a *Address) UnmarshalText(text []byte) error {
	host, port := strings.ToLower(string(text)), ""
	if colon := strings.LastIndexByte(host, ':'); strings.Count(host, ":") == 1 || strings.Contains(host, "]:") {
		number, err := strconv.ParseUint(host[colon+1:], 10, 16)
		if err != nil {
			return fmt.Errorf("%q does not end in a port", text)
		}
		host, port = host[:colon], strconv.FormatUint(number, 10)
	}
	host = strings.Trim(host, "[]")
	*a = Address{port: port}
	if ip, err := netip.ParseAddr(host); err == nil {
		a.network = netip.PrefixFrom(ip, ip.BitLen())
	} else if network, err := netip.ParsePrefix(host); err == nil {
		a.network = network
	} else if hostName.MatchString(host) {
		a.host = host
	} else {
		return fmt.Errorf("%q is not an address like 192.0.2.0/24 or 192.0.2.0/24:8778", text)
	}
	return nil
}

// UnmarshalYAML reads the text.
func (a *Address) UnmarshalYAML(n *yaml.Node) error { return settings.FromText(n, a) }

// Addresses is a list of places that may be contacted.
type Addresses []Address

// UnmarshalYAML reads a list or one address.
func (list *Addresses) UnmarshalYAML(decode func(any) error) error {
	return decode((*settings.List[Address])(list))
}

// Allow reports whether a URL is on the list. Names are compared and never
// resolved, so whoever controls a name cannot move it into an allowed network.
// A network includes the host's own or link-local addresses only if it starts
// among them, which 0.0.0.0/0 does not.
func (list Addresses) Allow(u settings.URL) bool {
	parsed := u.Parsed()
	host, port := strings.ToLower(parsed.Hostname()), parsed.Port()
	if port == "" {
		port = map[string]string{"http": "80", "https": "443"}[parsed.Scheme]
	}
	ip, err := netip.ParseAddr(host)
	return slices.ContainsFunc(list, func(a Address) bool {
		if a.port != "" && a.port != port {
			return false
		}
		if err != nil {
			return a.host != "" && a.host == host
		}
		ip, first := ip.Unmap(), a.network.Addr()
		return a.network.Contains(ip) && !ip.IsUnspecified() &&
			ip.IsLoopback() == first.IsLoopback() && ip.IsLinkLocalUnicast() == first.IsLinkLocalUnicast()
	})
}
