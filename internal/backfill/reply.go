package backfill

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	jsoniter "github.com/json-iterator/go"

	"qosd/collector/source"
)

const (
	maxValues = 32 << 20 // in the result of one query
	maxListed = 1 << 20  // names or series in one reply
)

var (
	errNotPrometheus = errors.New("the reply is not from Prometheus's query API; is --prometheus.url right?")
	errTooMuch       = errors.New("the result is over the limit of a million series or 32 million values; narrow it with --match or --from")
)

// labels identify a series.
type labels map[string]string

// key returns a text that is the same only for equal labels.
func (l labels) key() string { return l.keyOf(slices.Sorted(maps.Keys(l))) }

// keyOf is key for some of the labels.
func (l labels) keyOf(names []string) string {
	var key []byte
	for _, name := range names {
		if l[name] != "" {
			key = strconv.AppendQuote(append(key, name...), l[name])
		}
	}
	return string(key)
}

// dataReader reads the field "data" of a reply. Replies are read as they arrive, since a fleet's add up to gigabytes.
type dataReader func(*jsoniter.Iterator)

// readReply refuses an answer that the server says may be incomplete.
func readReply(body io.Reader, data dataReader) error {
	var status, kind, message, warning string
	tracked := &trackedReader{Reader: body}
	it := jsoniter.Parse(jsoniter.ConfigDefault, tracked, 64<<10)
	it.ReadObjectCB(func(it *jsoniter.Iterator, field string) bool {
		switch field {
		case "status":
			status = it.ReadString()
		case "errorType":
			kind = it.ReadString()
		case "error":
			message = it.ReadString()
		case "data":
			data(it)
		case "isPartial":
			if it.ReadBool() {
				warning = "some storage nodes did not answer"
			}
		case "warnings":
			it.ReadArrayCB(func(it *jsoniter.Iterator) bool {
				// Prometheus 2 lists remarks on style here, such as on a counter's name.
				if text := it.ReadString(); !strings.HasPrefix(text, "PromQL info:") {
					warning = text
				}
				return it.Error == nil
			})
		default:
			it.Skip()
		}
		return it.Error == nil
	})
	switch {
	case tracked.err != nil:
		return fmt.Errorf("the reply broke off: %w", tracked.err)
	case errors.Is(it.Error, errTooMuch):
		return errTooMuch
	case status == "error":
		return &refusal{status: 200, message: source.Excerpt(kind + ": " + message)}
	case it.Error != nil || status != "success":
		return errNotPrometheus
	case warning != "":
		return fmt.Errorf("the server warns that its answer may be incomplete, so it is not used: %s", source.Excerpt(warning))
	}
	_, _ = io.CopyN(io.Discard, body, 1<<10) // so that the connection can be used again
	return nil
}

// trackedReader keeps the error of a read, which the parser would report as bad syntax.
type trackedReader struct {
	io.Reader
	err error
}

func (r *trackedReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		r.err = err
	}
	return n, err
}

// readMessage returns what a failed request's body says.
func readMessage(body io.Reader) string {
	text, _ := io.ReadAll(io.LimitReader(body, 64<<10))
	var reply struct{ Error string }
	if json.Unmarshal(text, &reply) == nil {
		text = []byte(reply.Error)
	}
	// VictoriaMetrics repeats the query first, and gives the cause last.
	const longest = 180
	line, _, _ := strings.Cut(strings.TrimSpace(string(text)), "\n")
	if cause := overLimit.FindStringIndex(line); cause != nil && cause[1] > longest {
		line = line[max(0, cause[0]-longest/2):]
	}
	return source.Excerpt(line)
}

func readList(it *jsoniter.Iterator, item func()) {
	n := 0
	it.ReadArrayCB(func(it *jsoniter.Iterator) bool {
		if n++; n > maxListed {
			it.Error = errTooMuch
			return false
		}
		item()
		return it.Error == nil
	})
}

func readNames(names map[string]bool) dataReader {
	return func(it *jsoniter.Iterator) { readList(it, func() { names[it.ReadString()] = true }) }
}

func readSeries(each func(labels)) dataReader {
	return func(it *jsoniter.Iterator) { readList(it, func() { each(readLabels(it)) }) }
}

func readLabels(it *jsoniter.Iterator) labels {
	l := labels{}
	it.ReadMapCB(func(it *jsoniter.Iterator, name string) bool {
		l[name] = it.ReadString()
		return it.Error == nil
	})
	return l
}

// bucket is the bounds of one bucket of a native histogram. It is zero for a plain value.
type bucket struct{ low, high string }

// readResult reads a matrix. It passes each point to point, and then the labels of their series to done.
// A native histogram is a point for each of its buckets.
func readResult(it *jsoniter.Iterator, point func(seconds, value float64, b bucket), done func(labels)) {
	readPoint := func(it *jsoniter.Iterator) bool {
		it.ReadArray()
		seconds := it.ReadFloat64()
		it.ReadArray()
		value, err := strconv.ParseFloat(string(it.ReadStringAsSlice()), 64)
		if it.ReadArray() || err != nil {
			it.ReportError("read a point", "not a time and a number")
		}
		point(seconds, value, bucket{})
		return it.Error == nil
	}
	readHistogram := func(it *jsoniter.Iterator) bool {
		var histogram struct{ Buckets [][4]json.Number } // which ends belong to it, both ends, and its count
		it.ReadArray()
		seconds := it.ReadFloat64()
		it.ReadArray()
		it.ReadVal(&histogram)
		it.ReadArray()
		for _, b := range histogram.Buckets {
			point(seconds, number(b[3].String()), bucket{b[1].String(), b[2].String()})
		}
		return it.Error == nil
	}
	readOne := func() {
		var l labels
		it.ReadObjectCB(func(it *jsoniter.Iterator, field string) bool {
			switch field {
			case "metric":
				l = readLabels(it)
			case "values":
				it.ReadArrayCB(readPoint)
			case "histograms":
				it.ReadArrayCB(readHistogram)
			default:
				it.Skip()
			}
			return it.Error == nil
		})
		if it.Error == nil {
			done(l)
		}
	}
	it.ReadObjectCB(func(it *jsoniter.Iterator, field string) bool {
		if field == "result" {
			readList(it, readOne)
		} else {
			it.Skip()
		}
		return it.Error == nil
	})
}

// readLongest keeps the times of the series that has the most points.
func readLongest(longest *[]float64) dataReader {
	return func(it *jsoniter.Iterator) {
		var times []float64
		readResult(it, func(seconds, _ float64, _ bucket) { times = append(times, seconds) }, func(labels) {
			if times = slices.Compact(times); len(times) > len(*longest) {
				*longest = times
			}
			times = nil
		})
	}
}

// stream is one series of a result, with a value for each row of its grid: NaN where it has none.
type stream struct {
	labels labels
	values []float64
}

// matrix gathers a result from the replies for parts of a grid.
type matrix struct {
	grid    grid
	streams map[string]stream
}

func newMatrix(g grid) *matrix { return &matrix{g, map[string]stream{}} }

func (m *matrix) read(it *jsoniter.Iterator) {
	start, step := float64(m.grid.start.UnixMilli())/1000, m.grid.step.Seconds()
	plain, buckets := m.grid.unknown(), map[bucket][]float64{}
	checkSize := func() {
		if (len(m.streams)+len(buckets))*m.grid.rows > maxValues {
			it.Error = errTooMuch
		}
	}
	readResult(it, func(seconds, value float64, b bucket) {
		values := plain
		if b.high != "" && it.Error == nil {
			if buckets[b] == nil {
				buckets[b] = m.grid.unknown()
				checkSize()
			}
			values = buckets[b]
		}
		if row := math.Round((seconds - start) / step); row >= 0 && row < float64(len(values)) && !math.IsInf(value, 0) {
			values[int(row)] = value
		}
	}, func(l labels) {
		for b, values := range buckets {
			ofBucket := labels{bucketLow: b.low, bucketHigh: b.high}
			maps.Copy(ofBucket, l)
			m.add(ofBucket, values)
		}
		if len(buckets) == 0 {
			m.add(l, plain)
		}
		plain = m.grid.unknown()
		clear(buckets)
		checkSize()
	})
}

func (m *matrix) add(l labels, values []float64) {
	if earlier, ok := m.streams[l.key()]; ok {
		fillGaps(earlier.values, values)
	} else {
		m.streams[l.key()] = stream{l, values}
	}
}

func (m *matrix) sorted() (all []stream) {
	for _, key := range slices.Sorted(maps.Keys(m.streams)) {
		all = append(all, m.streams[key])
	}
	return all
}
