package prometheus

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/model/textparse"
	"google.golang.org/protobuf/encoding/protowire"
)

// Limits on one reply.
const (
	maxReply      = 16 << 20
	maxMetrics    = 20_000
	maxLines      = 100_000 // that may be about requests or the JVM, or that a rule reads
	maxLineLength = 4096
	maxMalformed  = 100 // lines, each of which may make the parser read to the end
)

// reply is the body of a scrape.
type reply struct {
	body        []byte
	contentType string
}

// sample is one line of a reply, and is valid until the next. A native histogram
// is given as the three lines NAME_count, NAME_sum and NAME_bucket.
type sample struct {
	name   []byte
	text   []byte // its name and labels, as written
	value  float64
	native *histogram.FloatHistogram // on the line NAME_bucket
	family []byte                    // the name in the latest TYPE comment
	kind   string                    // and its type

	parser  textparse.Parser
	escaped bool
}

// labelSet is the labels of a line.
type labelSet struct {
	labels.Labels
	escaped bool
}

func (s *sample) labels() labelSet {
	l := labelSet{escaped: s.escaped}
	s.parser.Labels(&l.Labels)
	return l
}

// get returns the value of a label, whose name may be in either case.
func (l labelSet) get(name string) (value string) {
	l.Range(func(label labels.Label) {
		if strings.EqualFold(label.Name, name) {
			value = label.Value
		}
	})
	if l.escaped {
		value, _ = url.PathUnescape(value) // escape made it valid
	}
	return value
}

// malformed is a line that the parser refused.
type malformed struct {
	name    string // of its metric, as far as that can be told
	problem string
}

// each visits the samples, read with the parser that Prometheus scrapes with.
// In text it goes on after a malformed line, and returns those.
func (r reply) each(visit func(*sample) error) (skipped []malformed, err error) {
	defer func() { // the parser was written for targets that are trusted
		if problem := recover(); problem != nil {
			err = fmt.Errorf("malformed data: %v", problem)
		}
	}()
	var s sample
	var rest []byte // from the line that the parser is at
	if rest, s.escaped, err = r.clean(); err != nil {
		return nil, err
	}
	s.parser = r.parser(rest)
	for err == nil {
		rest, s.text = bytes.TrimLeft(rest, " \t\n"), nil
		var entry textparse.Entry
		switch entry, err = s.parser.Next(); {
		case errors.Is(err, io.EOF):
			return skipped, nil
		case err != nil && !r.isProtobuf() && len(rest) > 0 && len(skipped) < maxMalformed:
			skipped, err = append(skipped, malformed{leadingName(rest), fmt.Sprintf("%.200s", err)}), nil
			s.parser = r.parser(afterLines(rest, 1))
		case err != nil:
		case entry == textparse.EntryType:
			family, kind := s.parser.Type()
			s.family, s.kind = append(s.family[:0], family...), string(kind)
		case entry == textparse.EntrySeries:
			s.text, _, s.value = s.parser.Series()
			s.name, s.native = s.metricName(), nil
			err = visit(&s)
		case entry == textparse.EntryHistogram:
			err = s.visitNative(visit)
		}
		rest = afterLines(rest, 1+bytes.Count(s.text, []byte("\n"))) // a label may hold line breaks
	}
	return skipped, err
}

func afterLines(text []byte, n int) []byte {
	for range n {
		_, text, _ = bytes.Cut(text, []byte("\n"))
	}
	return text
}

// leadingName returns the name that a line starts with, bare or quoted.
func leadingName(text []byte) string {
	text = bytes.TrimLeft(text[:min(len(text), maxLineLength)], `{" `)
	return string(text[:max(0, bytes.IndexAny(text, "{\" \t\n"))])
}

func (r reply) isProtobuf() bool { return strings.Contains(strings.ToLower(r.contentType), "protobuf") }

func (r reply) parser(body []byte) textparse.Parser {
	// The error only says that the fallback was used.
	p, _ := textparse.New(body, r.contentType, nil, textparse.ParserOptions{FallbackContentType: "text/plain"})
	return p
}

// clean returns the body as the parser can take it.
func (r reply) clean() (body []byte, escaped bool, err error) {
	body = r.body
	if r.isProtobuf() {
		// The parser's stack grows with each empty family.
		for rest, families := body, 0; len(rest) > 0; families++ {
			_, size := protowire.ConsumeBytes(rest)
			if size < 0 || families == maxMetrics {
				return nil, false, fmt.Errorf("cut short, or more than %d metrics", maxMetrics)
			}
			rest = rest[size:]
		}
		return body, false, nil
	}
	if escaped = !utf8.Valid(body); escaped {
		body = escape(body)
	}
	if bytes.IndexByte(body, '\r') >= 0 {
		body = bytes.ReplaceAll(body, []byte("\r\n"), []byte("\n"))
	}
	return slices.Grow(body, 1), escaped, nil // each parser appends a line break, and would copy it
}

// metricName saves building the labels of the many lines that are not wanted.
func (s *sample) metricName() []byte {
	name := bytes.TrimLeft(s.text, " \t")
	for i, c := range name {
		if c == '{' || c == ' ' || c == '\t' || c == 0xff { // the last is protobuf's separator
			name = name[:i]
			break
		}
	}
	if len(name) == 0 { // it is among the labels, in quotes
		return []byte(s.labels().Get("__name__"))
	}
	return name
}

func (s *sample) visitNative(visit func(*sample) error) error {
	text, _, whole, h := s.parser.Histogram()
	if whole != nil {
		h = whole.ToFloat(nil)
	}
	s.text = text
	name := bytes.Clone(s.metricName())
	part := func(suffix string, value float64, native *histogram.FloatHistogram) error {
		s.name, s.value, s.native = append(name, suffix...), value, native
		s.text = append(text[:len(text):len(text)], suffix...)
		return visit(s)
	}
	return errors.Join(part("_count", h.Count, nil), part("_sum", h.Sum, nil), part("_bucket", h.Count, h))
}

// escape percent-encodes the bytes that are not UTF-8, for one of which the
// parser would refuse the whole reply.
func escape(text []byte) []byte {
	var out []byte
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		if r == utf8.RuneError && size == 1 || r == '%' {
			out = fmt.Appendf(out, "%%%02X", text[0])
		} else {
			out = append(out, text[:size]...)
		}
		text = text[size:]
	}
	return out
}
