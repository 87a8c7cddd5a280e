// Package mbean parses JMX object names.
package mbean

import (
	"errors"
	"strings"
)

// maxKeys is far above the five keys of Tomcat's longest names.
const maxKeys = 32

// Name is an object name or a pattern: "domain:key=value,key=value".
type Name struct {
	Domain  string
	Pattern bool // it holds a wildcard
	keys    []property
}

type property struct{ key, value string }

// Key returns the value of a key, unquoted, or "" if the name lacks it.
func (n Name) Key(key string) string {
	for _, p := range n.keys {
		if p.key == key {
			return p.value
		}
	}
	return ""
}

// Parse follows the grammar of javax.management.ObjectName.
func Parse(s string) (Name, error) {
	domain, rest, ok := strings.Cut(s, ":")
	if !ok || strings.Contains(s, "\n") {
		return Name{}, errors.New("an MBean name is one line, like domain:key=value")
	}
	n := Name{Domain: domain, Pattern: strings.ContainsAny(domain, "*?"), keys: make([]property, 0, 5)}
	for range maxKeys {
		var err error
		if rest, err = n.parseProperty(rest); err != nil {
			return Name{}, err
		}
		if rest == "" {
			return n, nil
		}
		if rest, ok = strings.CutPrefix(rest, ","); !ok {
			return Name{}, errors.New("a comma must follow a quoted value")
		}
	}
	return Name{}, errors.New("too many keys")
}

// parseProperty takes one "key=value" or "*" from the start of s.
func (n *Name) parseProperty(s string) (rest string, err error) {
	if s == "*" || strings.HasPrefix(s, "*,") {
		n.Pattern = true
		return s[1:], nil
	}
	key, s, ok := strings.Cut(s, "=")
	if !ok || key == "" || strings.ContainsAny(key, ",:*?") {
		return "", errors.New("expected key=value")
	}
	if n.Key(key) != "" {
		return "", errors.New("a key is given twice")
	}
	value := s
	if strings.HasPrefix(s, `"`) {
		if value, rest, err = n.unquote(s[1:]); err != nil {
			return "", err
		}
	} else {
		if comma := strings.IndexByte(s, ','); comma >= 0 {
			value, rest = s[:comma], s[comma:]
		}
		if strings.ContainsAny(value, `=:"`) {
			return "", errors.New(`a value that holds =, : or " must be quoted`)
		}
		n.Pattern = n.Pattern || strings.ContainsAny(value, "*?")
	}
	n.keys = append(n.keys, property{key, value})
	return rest, nil
}

// unquote reads up to and including the closing quote.
func (n *Name) unquote(s string) (value, rest string, err error) {
	if i := strings.IndexAny(s, `"\*?`); i >= 0 && s[i] == '"' {
		return s[:i], s[i+1:], nil
	}
	var b strings.Builder
	for i := 0; i < len(s); i++ {
		c := s[i]
		switch c {
		case '"':
			return b.String(), s[i+1:], nil
		case '*', '?':
			n.Pattern = true
		case '\\':
			if i++; i == len(s) || !strings.Contains(`"\*?n`, s[i:i+1]) {
				return "", "", errors.New("bad escape in a quoted value")
			}
			if c = s[i]; c == 'n' {
				c = '\n'
			}
		}
		b.WriteByte(c)
	}
	return "", "", errors.New("a quote is not closed")
}

// Quote writes a value so that Parse reads it back, whatever it holds.
func Quote(value string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, `*`, `\*`, `?`, `\?`, "\n", `\n`).Replace(value) + `"`
}
