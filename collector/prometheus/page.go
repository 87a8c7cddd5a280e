package prometheus

import (
	"bytes"
	"fmt"
	"math"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"qosd/collector/source"
)

// Limits on the part of a page that is wanted.
const (
	maxLines      = 20_000
	maxLineLength = 4096
)

// page holds the wanted lines of one scrape, by metric. Names of metrics and
// labels are in lower case, as jmx_exporter writes them either way.
type page map[string][]line

type line struct {
	labels map[string]string
	id     string // tells it from the other lines of the page
	value  float64
	rise   float64 // since the last full reading, or NaN
}

// parsePage skips what is not wanted before the parser sees it, which is most
// of a page. Without the comments every metric is a plain list of values.
func parsePage(text []byte, wanted map[string]bool) (page, error) {
	var kept bytes.Buffer
	count, lower := 0, make([]byte, 0, 128)
	for l := range bytes.Lines(text) {
		l = bytes.TrimSpace(l)
		lower = append(lower[:0], l[:max(0, bytes.IndexAny(l, "{ \t"))]...)
		for i, c := range lower {
			if 'A' <= c && c <= 'Z' {
				lower[i] += 'a' - 'A'
			}
		}
		if !wanted[string(lower)] {
			continue
		}
		if count++; count > maxLines || len(l) > maxLineLength {
			return nil, fmt.Errorf("more than %d wanted lines, or one longer than %d bytes", maxLines, maxLineLength)
		}
		kept.Write(l)
		kept.WriteByte('\n')
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(bytes.NewReader(escape(kept.Bytes())))
	if err != nil {
		return nil, err
	}
	p := page{}
	for name, family := range families {
		name = strings.ToLower(name)
		for _, m := range family.GetMetric() {
			l := line{labels: make(map[string]string, len(m.GetLabel())), value: source.Within(m.GetUntyped().GetValue(), -1<<64, 1<<64)}
			id := []string{name}
			for _, label := range m.GetLabel() {
				l.labels[strings.ToLower(label.GetName())], _ = url.PathUnescape(label.GetValue()) // escape made it valid
				id = append(id, label.GetName()+"="+label.GetValue())
			}
			slices.Sort(id[1:])
			l.id = strings.Join(id, "\xff")
			p[name] = append(p[name], l)
		}
	}
	return p, nil
}

// escape percent-encodes the bytes that are not UTF-8, for one of which the
// parser would refuse the whole page.
func escape(text []byte) []byte {
	if utf8.Valid(text) && !bytes.Contains(text, []byte("%")) {
		return text
	}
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

// totals holds the values of a page, by metric and line.
type totals map[string]map[string]float64

// subtract fills in each line's rise, and returns the totals for the next call.
// Clients create a line at its first event, so a new one has risen from zero,
// unless its whole metric was absent, as from an error page sent with status 200.
func (p page) subtract(before totals) totals {
	now := make(totals, len(p))
	for name, lines := range p {
		now[name] = make(map[string]float64, len(lines))
		for i, l := range lines {
			now[name][l.id], lines[i].rise = l.value, math.NaN()
			if last, ok := before[name]; ok {
				lines[i].rise = source.Within(l.value-last[l.id], 0, math.MaxFloat64)
			}
		}
	}
	return now
}

// first returns the lines of the first of the metrics that the page has.
func (p page) first(names ...string) []line {
	for _, name := range names {
		if lines := p[name]; lines != nil {
			return lines
		}
	}
	return nil
}

func (l line) has(labels map[string]string) bool {
	for name, value := range labels {
		if l.labels[strings.ToLower(name)] != value {
			return false
		}
	}
	return true
}
