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

// readResult reads a matrix. It passes each point to point, and then the labels of their series to done.
func readResult(it *jsoniter.Iterator, point func(seconds, value float64), done func(labels)) {
	readPoint := func(it *jsoniter.Iterator) bool {
		it.ReadArray()
		seconds := it.ReadFloat64()
		it.ReadArray()
		value, err := strconv.ParseFloat(string(it.ReadStringAsSlice()), 64)
		if it.ReadArray() || err != nil {
			it.ReportError("read a point", "not a time and a number")
		}
		point(seconds, value)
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
		readResult(it, func(seconds, _ float64) { times = append(times, seconds) }, func(labels) {
			if len(times) > len(*longest) {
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
	values := m.grid.unknown()
	readResult(it, func(seconds, value float64) {
		if row := math.Round((seconds - start) / step); row >= 0 && row < float64(len(values)) && !math.IsInf(value, 0) {
			values[int(row)] = value
		}
	}, func(l labels) {
		if earlier, ok := m.streams[l.key()]; ok {
			fillGaps(earlier.values, values)
		} else {
			m.streams[l.key()] = stream{l, values}
		}
		if values = m.grid.unknown(); len(m.streams)*m.grid.rows > maxValues {
			it.Error = errTooMuch
		}
	})
}

func (m *matrix) sorted() (all []stream) {
	for _, key := range slices.Sorted(maps.Keys(m.streams)) {
		all = append(all, m.streams[key])
	}
	return all
}
