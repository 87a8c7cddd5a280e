package settings

import (
	"encoding"
	"fmt"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	"go.yaml.in/yaml/v3"
)

// Types that hold settings of their own take a function to decode with, and not
// a node, because only then does the decoder go on refusing unknown keys.

// kind is the kind of the YAML node that is decoded into it.
type kind yaml.Kind

func (k *kind) UnmarshalYAML(n *yaml.Node) error {
	*k = kind(n.Kind)
	return nil
}

func is(decode func(any) error, want yaml.Kind) bool {
	var k kind
	return decode(&k) == nil && k == kind(want)
}

// ShortOrLong decodes a single value into short, and anything else into long.
func ShortOrLong[S, L any](decode func(any) error, short *S, long *L) error {
	if is(decode, yaml.ScalarNode) {
		return decode(short)
	}
	return decode(long)
}

// FromText decodes a single value, and gives any error its line.
func FromText(n *yaml.Node, v encoding.TextUnmarshaler) error {
	if n.Kind != yaml.ScalarNode {
		return fmt.Errorf("line %d: expected a single value; put quotes around one that starts with { or [", n.Line)
	}
	if err := v.UnmarshalText([]byte(strings.TrimSpace(n.Value))); err != nil {
		return fmt.Errorf("line %d: %w", n.Line, err)
	}
	return nil
}

// List is a list for which one item can stand.
type List[T any] []T

// UnmarshalYAML reads a list or one item.
func (l *List[T]) UnmarshalYAML(decode func(any) error) error {
	if is(decode, yaml.SequenceNode) {
		return decode((*[]T)(l))
	}
	*l = make(List[T], 1)
	return decode(&(*l)[0])
}

// Duration is written as in Prometheus (30d) or as in Go (1.5s).
type Duration time.Duration

// UnmarshalText reads a duration that is not negative.
func (d *Duration) UnmarshalText(text []byte) error {
	compact := strings.ReplaceAll(string(text), " ", "")
	if (*model.Duration)(d).UnmarshalText([]byte(compact)) == nil {
		return nil
	}
	parsed, err := time.ParseDuration(compact)
	if err != nil || parsed < 0 {
		return fmt.Errorf("%q is not a duration like 500ms, 30s, 24h or 30d", text)
	}
	*d = Duration(parsed)
	return nil
}

// UnmarshalYAML reads the text.
func (d *Duration) UnmarshalYAML(n *yaml.Node) error { return FromText(n, d) }

// UnmarshalYAML reads the text.
func (u *URL) UnmarshalYAML(n *yaml.Node) error { return FromText(n, u) }

// UnmarshalYAML reads the text.
func (s *Selector) UnmarshalYAML(n *yaml.Node) error { return FromText(n, s) }

// UnmarshalYAML reads the text.
func (ms *Matchers) UnmarshalYAML(n *yaml.Node) error { return FromText(n, ms) }

// UnmarshalYAML reads the settings, or a URL alone.
func (t *Tomcat) UnmarshalYAML(decode func(any) error) error {
	type long Tomcat
	return ShortOrLong(decode, &t.URL, (*long)(t))
}

// UnmarshalYAML reads the settings, or a URL alone.
func (p *Prometheus) UnmarshalYAML(decode func(any) error) error {
	type long Prometheus
	return ShortOrLong(decode, &p.URL, (*long)(p))
}

// UnmarshalYAML reads the settings, or a URL alone.
func (p *Peer) UnmarshalYAML(decode func(any) error) error {
	type long Peer
	return ShortOrLong(decode, &p.URL, (*long)(p))
}

// UnmarshalYAML reads the settings, or a metric alone.
func (r *Requests) UnmarshalYAML(decode func(any) error) error {
	type long Requests
	return ShortOrLong(decode, &r.From, (*long)(r))
}
