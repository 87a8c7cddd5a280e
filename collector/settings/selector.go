package settings

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Selector picks lines of a Prometheus metric, and is written as in PromQL:
// http_requests_total{code!~"5.."}.
type Selector struct {
	Metric   string
	Matchers Matchers
}

var selectorText = regexp.MustCompile(`(?s)^\s*([^\s{}()\[\]"]+)\s*(\{.*\})?\s*$`)

// UnmarshalText reads a metric's name, with or without label matchers.
func (s *Selector) UnmarshalText(text []byte) error {
	m := selectorText.FindSubmatch(text)
	if m == nil {
		return fmt.Errorf(`%q is not a metric like jobs_total or jobs_total{result!="ok"}`, text)
	}
	s.Metric = string(m[1])
	return s.Matchers.UnmarshalText(m[2])
}

func (s Selector) String() string { return s.Metric + s.Matchers.String() }

// Matcher is a condition on one label. An absent label is empty.
type Matcher struct {
	Label, Operator, Value string
	pattern                *regexp.Regexp
}

// Matchers are conditions that must all hold.
type Matchers []Matcher

var matcherText = regexp.MustCompile(`^\s*([\w.]+)\s*(=~|!~|!=|=)\s*("(?:[^"\\]|\\.)*"|'[^']*')\s*(?:,\s*|$)`)

// UnmarshalText reads matchers such as {code!="200",path=~"/api/.*"}. The braces are optional.
func (ms *Matchers) UnmarshalText(text []byte) (err error) {
	*ms = nil
	rest := strings.TrimSpace(strings.TrimSuffix(strings.TrimPrefix(strings.TrimSpace(string(text)), "{"), "}"))
	for rest != "" {
		part := matcherText.FindStringSubmatch(rest)
		if part == nil {
			return fmt.Errorf(`%q is not a label matcher like code="200", code!="200", code=~"5.." or code!~"5.."`, rest)
		}
		m := Matcher{Label: part[1], Operator: part[2], Value: part[3][1 : len(part[3])-1]}
		if part[3][0] == '"' {
			if m.Value, err = strconv.Unquote(part[3]); err != nil {
				return fmt.Errorf("%s: write a backslash twice", part[3])
			}
		}
		if strings.HasSuffix(m.Operator, "~") {
			if m.pattern, err = regexp.Compile("^(?s:" + m.Value + ")$"); err != nil {
				return fmt.Errorf("%s: %w", m.Label, err)
			}
		}
		*ms, rest = append(*ms, m), rest[len(part[0]):]
	}
	return nil
}

// Match reports whether a line, whose labels the function gives, meets every condition.
func (ms Matchers) Match(label func(name string) string) bool {
	return !slices.ContainsFunc(ms, func(m Matcher) bool {
		value := label(m.Label)
		same := m.pattern == nil && value == m.Value || m.pattern != nil && m.pattern.MatchString(value)
		return same == strings.HasPrefix(m.Operator, "!")
	})
}

func (ms Matchers) String() string {
	if len(ms) == 0 {
		return ""
	}
	parts := make([]string, len(ms))
	for i, m := range ms {
		parts[i] = m.Label + m.Operator + strconv.Quote(m.Value)
	}
	return "{" + strings.Join(parts, ",") + "}"
}
