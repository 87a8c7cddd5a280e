package prometheus

import (
	"fmt"
	"hash/maphash"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/model/labels"

	"qosd/collector/convention"
)

// Numbers of readings.
const (
	expectedBackFor = 5    // for which what has vanished is expected back
	rememberedFor   = 2880 // for which a line that has vanished is remembered
)

// metric is what is known of one name.
type metric struct {
	name     string
	labels   []string
	counter  bool // by its type, or else by its name
	followed bool // its lines are kept track of
	bounded  bool // it has had a bucket other than +Inf, or a native one
	seen     int  // the latest reading that had it
	counted  int  // the latest reading in which its lines were followed
	// The rise of its lines in the latest reading and the one before, to judge a new line by.
	rise, riseBefore float64
}

// line is what is known of one series.
type line struct {
	metric   *metric
	identity uint64 // of its labels, in whatever order they come
	value    float64
	native   *histogram.FloatHistogram
	sinks    []sink
	pass     int32 // the latest parse that met it
	seen     int32 // the latest reading that had it, or 0
	bound    bool  // sinks is up to date
	rose     bool  // in that reading
}

// found is a line of one reply.
type found struct {
	*line
	now       float64
	nowNative *histogram.FloatHistogram
	labels    *labelSet // only if the line is not bound
}

// lines follows an endpoint's series from one reading to the next. A line that
// it has met costs one lookup, and its labels are not built again.
type lines struct {
	follow func(name string) bool

	seed     maphash.Seed
	metrics  map[string]*metric
	byText   map[uint64]*line
	pass     int32
	readings int
	changed  bool        // the catalog has changed since the last plan
	skipped  []malformed // in the latest parse
}

func newLines(follow func(string) bool) *lines {
	return &lines{follow: follow, seed: maphash.MakeSeed(), metrics: map[string]*metric{}, byText: map[uint64]*line{}}
}

// parse returns the followed lines of a reply. A poll returns only the gauges that are polled, and learns nothing new.
func (ls *lines) parse(r reply, poll bool) (all []found, err error) {
	ls.pass++
	if !poll {
		all = make([]found, 0, len(ls.byText))
	}
	m, size := &metric{}, 0
	ls.skipped, err = r.each(func(s *sample) error {
		if len(s.text) > maxLineLength && len(s.name) > maxLineLength/4 {
			return fmt.Errorf("a metric's name is longer than %d bytes", maxLineLength/4)
		}
		if m.name != string(s.name) {
			if m = ls.metric(s, poll); len(ls.metrics) > maxMetrics {
				return fmt.Errorf("more than %d metrics", maxMetrics)
			}
		}
		if !m.followed {
			return nil
		}
		if size++; s.native != nil {
			size += len(s.native.PositiveBuckets) + len(s.native.NegativeBuckets)
		}
		if size > maxLines || len(s.text) > maxLineLength {
			return fmt.Errorf("more than %d wanted lines, or one longer than %d bytes", maxLines, maxLineLength)
		}
		f := found{line: ls.line(s, m, poll), now: s.value, nowNative: s.native}
		if f.line == nil || f.pass == ls.pass { // Prometheus too takes the first of two that are the same
			return nil
		}
		if f.pass = ls.pass; !f.bound && !poll {
			l := s.labels()
			f.labels, f.identity = &l, l.Hash()^maphash.String(ls.seed, m.name)
			ls.noteLabels(m, l, s.native != nil)
		}
		if !poll || f.polled() {
			all = append(all, f)
		}
		return nil
	})
	if err != nil {
		ls.forget(func(l *line) bool { return l.seen == 0 })
		maps.DeleteFunc(ls.metrics, func(_ string, m *metric) bool { return m.seen > ls.readings && m.counted == 0 })
	}
	return all, err
}

func (ls *lines) metric(s *sample, poll bool) *metric {
	m := ls.metrics[string(s.name)]
	switch {
	case m == nil && poll:
		return &metric{name: string(s.name)}
	case poll:
		return m
	case m == nil:
		m = &metric{name: string(s.name), seen: -expectedBackFor}
		m.followed, m.counter = ls.follow(m.name), isCounter(m.name, string(s.family), s.kind)
		ls.metrics[m.name] = m
	}
	ls.changed = ls.changed || ls.readings-m.seen >= expectedBackFor
	m.seen = ls.readings + 1
	return m
}

// isCounter goes by the latest TYPE comment if that is about this metric, and otherwise by its name.
func isCounter(name, family, kind string) bool {
	suffix, typed := strings.CutPrefix(name, family)
	switch {
	case typed && (kind == "histogram" || kind == "summary") && slices.Contains([]string{"_count", "_sum", "_bucket"}, suffix):
		return true
	case typed && suffix == "" && (kind == "counter" || kind == "gauge"):
		return kind == "counter"
	}
	return strings.HasSuffix(convention.Normal(name), "_total")
}

func (ls *lines) line(s *sample, m *metric, poll bool) *line {
	key := maphash.Bytes(ls.seed, s.text)
	l := ls.byText[key]
	if (l == nil || l.metric != m) && !poll {
		l = &line{metric: m}
		ls.byText[key] = l
	}
	return l
}

func (ls *lines) noteLabels(m *metric, l labelSet, native bool) {
	const maxLabels = 64
	l.Range(func(label labels.Label) {
		if label.Name != "__name__" && len(m.labels) < maxLabels && !slices.Contains(m.labels, label.Name) {
			m.labels, ls.changed = append(m.labels, strings.Clone(label.Name)), true
		}
	})
	m.bounded = m.bounded || native || l.Get("le") != "+Inf"
}

// catalog lists the metrics of the latest few replies.
func (ls *lines) catalog() convention.Catalog {
	c := convention.Catalog{}
	for name, m := range ls.metrics {
		if ls.readings-m.seen < expectedBackFor && (m.followed || isPart(name)) {
			c[name] = m.labels
		}
	}
	return c
}

// isPart reports whether a name is that of a timer's sum or buckets, which say
// nothing that its count does not, until it is chosen.
func isPart(name string) bool {
	return strings.HasSuffix(name, "_sum") || strings.HasSuffix(name, "_bucket")
}

func (ls *lines) forget(gone func(*line) bool) {
	maps.DeleteFunc(ls.byText, func(_ uint64, l *line) bool { return gone(l) })
}

// absent reports whether the latest reply lacked a line.
func (ls *lines) absent(l *line) bool { return l.pass != ls.pass }

// matchReordered gives each new line the last value of an absent one with the same labels,
// which some exporters write in a different order each time.
func (ls *lines) matchReordered(all []found) {
	if !slices.ContainsFunc(all, func(f found) bool { return f.seen == 0 }) {
		return
	}
	absent := map[uint64]uint64{}
	for key, l := range ls.byText {
		if ls.absent(l) {
			absent[l.identity] = key
		}
	}
	for _, f := range all {
		if old := ls.byText[absent[f.identity]]; f.seen == 0 && old != nil {
			f.value, f.native, f.seen = old.value, old.native, old.seen
			delete(ls.byText, absent[f.identity])
		}
	}
}

// fell reports whether a counter was reset.
func (f found) fell() bool { return f.seen > 0 && f.change() < 0 }

// change returns the difference from the line's last value. Tomcat's counts have 32 bits and a sign.
func (f found) change() float64 {
	if f.value > 1<<30 && f.value < 1<<31 && f.now < -1<<30 && f.now >= -1<<31 {
		return f.now - f.value + 1<<32
	}
	return f.now - f.value
}

// rise returns a counter's increase since the last reading, or NaN.
func (ls *lines) rise(f found) float64 {
	m, change := f.metric, f.change()
	switch {
	case !(change >= 0):
	case f.seen > 0 && (int(f.seen) == ls.readings || change == 0):
		return change
	case f.seen > 0: // it was absent, so its rise belongs to several intervals
	case m.counted != ls.readings || ls.readings == 0:
	case isPart(m.name) || change <= 100+10*max(m.rise, m.riseBefore):
		// Clients create a line at its first event. But one that starts far above all traffic was counting before.
		return change
	}
	return math.NaN()
}

// advance ends a reading: it gives every line's value or rise to its sinks.
func (ls *lines) advance(all []found, restarted bool) {
	ls.matchReordered(all)
	for _, m := range ls.metrics {
		m.rise, m.riseBefore = 0, m.rise
	}
	for _, f := range all {
		if f.seen > 0 && int(f.seen) == ls.readings && f.change() > 0 {
			f.metric.rise += f.change()
		}
		restarted = restarted || f.fell() && f.counts()
	}
	for _, f := range all {
		rise := ls.rise(f)
		f.feed(rise)
		f.value, f.native, f.seen, f.rose = f.now, f.nowNative, int32(ls.readings+1), rise != 0
	}
	ls.readings++
	for _, f := range all {
		f.metric.counted = ls.readings
	}
	mostlyStale := len(ls.byText) > 2*len(all)+maxLines/10
	ls.forget(func(l *line) bool {
		gone := ls.readings - int(l.seen)
		if gone > 0 && gone <= expectedBackFor && l.rose && !restarted {
			l.miss() // without it, the others would pass for the whole
		}
		return gone > 0 && (restarted || mostlyStale || gone > rememberedFor)
	})
	maps.DeleteFunc(ls.metrics, func(_ string, m *metric) bool {
		gone := ls.readings - m.seen
		ls.changed = ls.changed || gone == expectedBackFor
		return gone > rememberedFor || gone > expectedBackFor && len(ls.metrics) > maxMetrics/2
	})
}
