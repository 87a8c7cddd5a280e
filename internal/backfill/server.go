package backfill

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/klauspost/compress/gzhttp"
	"github.com/prometheus/common/model"
)

const (
	mostInFlight   = 4
	mostRows       = 5000 // in one request; Prometheus allows 11,000
	attempts       = 5
	firstPause     = 500 * time.Millisecond // doubles with each attempt
	longestPause   = time.Minute
	requestTimeout = 150 * time.Second // a little over Prometheus's own
	longestGet     = 2000              // bytes of parameters; more are sent by POST
	maxReply       = 1 << 30           // bytes
)

// server calls the query API of Prometheus, or of anything that has the same.
type server struct {
	base   *url.URL
	client *http.Client
	pause  time.Duration
	turns  chan struct{}
	rows   atomic.Int64 // the most that one request asks for; it falls when the server refuses
}

func newServer(address string, client *http.Client) (*server, error) {
	base, err := url.Parse(address)
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		// The address is not repeated, since it may hold a password.
		return nil, errors.New("--prometheus.url must look like http://prometheus:9090")
	}
	compressing := *client
	compressing.Transport = gzhttp.Transport(client.Transport)
	s := &server{base: base, client: &compressing, pause: firstPause, turns: make(chan struct{}, mostInFlight)}
	s.rows.Store(mostRows)
	return s, nil
}

// names returns the names of the metrics that have samples between two times.
func (s *server) names(ctx context.Context, from, to time.Time) (map[string]bool, error) {
	names := map[string]bool{}
	params := url.Values{"start": {seconds(from)}, "end": {seconds(to)}}
	return names, s.call(ctx, "label/__name__/values", params, readNames(names))
}

// series passes on the labels of each series that a selector matches. One may come twice.
func (s *server) series(ctx context.Context, selector string, from, to time.Time, each func(labels)) error {
	return s.call(ctx, "series", url.Values{"match[]": {selector}, "start": {seconds(from)}, "end": {seconds(to)}}, readSeries(each))
}

// scrapeTimes returns when one series of a selector was scraped, in Unix seconds.
func (s *server) scrapeTimes(ctx context.Context, selector string, length time.Duration, end time.Time) (times []float64, err error) {
	params := url.Values{"query": {selector + "[" + duration(length) + "]"}, "time": {seconds(end)}}
	return times, s.call(ctx, "query", params, readLongest(&times))
}

// evaluate returns the value of an expression in each row of a grid, sorted by labels.
// It asks for fewer rows at a time if the server finds the request too large.
func (s *server) evaluate(ctx context.Context, expression string, g grid) ([]stream, error) {
	m := newMatrix(g)
	for first := 0; first < g.rows; {
		part := g.slice(first, min(g.rows, first+int(s.rows.Load())))
		err := s.call(ctx, "query_range", url.Values{
			"query": {expression}, "start": {seconds(part.start)}, "end": {seconds(part.end())}, "step": {fmt.Sprint(g.step.Seconds())},
			"nocache": {"1"}, // or VictoriaMetrics moves the times
		}, m.read)
		var refused *refusal
		switch {
		case err == nil:
			first += part.rows
		case errors.As(err, &refused) && refused.tooLarge() && part.rows > leastRows:
			s.rows.Store(min(s.rows.Load(), int64(part.rows+1)/2))
		default:
			return nil, err
		}
	}
	return m.sorted(), nil
}

// leastRows is where halving a request stops: a server that refuses so few has another reason.
const leastRows = 16

// call makes a request, again if its failure may pass. It keeps its turn while
// it pauses, so that a busy server gets fewer requests.
func (s *server) call(ctx context.Context, endpoint string, params url.Values, data dataReader) error {
	select {
	case s.turns <- struct{}{}:
		defer func() { <-s.turns }()
	case <-ctx.Done():
		return ctx.Err()
	}
	params.Set("partial_response", "false")  // Thanos
	params.Set("deny_partial_response", "1") // VictoriaMetrics
	for attempt := 1; ; attempt++ {
		err := s.request(ctx, endpoint, params, data)
		pause, again := retry(err, s.pause<<(attempt-1))
		if !again || attempt == attempts {
			return err
		}
		select {
		case <-time.After(pause + rand.N(pause/4+1)):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func retry(err error, pause time.Duration) (time.Duration, bool) {
	var refused *refusal
	if errors.As(err, &refused) {
		busy := refused.status == http.StatusTooManyRequests || refused.status >= 500 && refused.status != http.StatusNotImplemented
		return min(max(pause, refused.retryAfter), longestPause), busy && !refused.tooLarge()
	}
	var network net.Error
	return pause, errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET) ||
		errors.As(err, &network) && network.Timeout()
}

func (s *server) request(ctx context.Context, endpoint string, params url.Values, data dataReader) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	address, method, form := s.base.JoinPath("api/v1", endpoint), http.MethodPost, params.Encode()
	if len(form) <= longestGet {
		address.RawQuery, method, form = strings.TrimPrefix(address.RawQuery+"&"+form, "&"), http.MethodGet, ""
	}
	request, err := http.NewRequestWithContext(ctx, method, address.String(), strings.NewReader(form))
	if err != nil {
		return err
	}
	if form != "" {
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	response, err := s.client.Do(request)
	if failed := (*url.Error)(nil); errors.As(err, &failed) {
		return fmt.Errorf("cannot reach %s: %w", s.base.Host, failed.Err)
	} else if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		wait, _ := strconv.Atoi(response.Header.Get("Retry-After"))
		return &refusal{status: response.StatusCode, message: readMessage(response.Body), retryAfter: time.Duration(min(wait, 3600)) * time.Second}
	}
	return readReply(io.LimitReader(response.Body, maxReply), data)
}

// refusal is a reply that says that the request failed.
type refusal struct {
	status     int
	message    string
	retryAfter time.Duration
}

func (r *refusal) Error() string {
	if r.status == http.StatusOK {
		return r.message
	}
	text := fmt.Sprintf("the server answered %d %s", r.status, http.StatusText(r.status))
	switch {
	case r.status == http.StatusUnauthorized || r.status == http.StatusForbidden:
		return text + "; give credentials, or the tenant's header, with --http.config.file"
	case r.status == http.StatusNotFound || r.status/100 == 3:
		return text + "; --prometheus.url must be the address that /api/v1/query follows"
	case r.message != "":
		return text + ": " + r.message
	}
	return text
}

// overLimit matches how Prometheus, Thanos, Mimir and VictoriaMetrics say that a query is over a limit of size or time.
var overLimit = regexp.MustCompile(`(?i)too many (samples|points|chunks|bytes)|maximum resolution|exceed|limit .*violated|-search\.max(Samples|Points|QueryDuration)|not enough memory|timed out|timeout`)

func (r *refusal) tooLarge() bool {
	return r.status != http.StatusTooManyRequests && (r.status == http.StatusGatewayTimeout || overLimit.MatchString(r.message))
}

func seconds(t time.Time) string {
	return strconv.FormatFloat(float64(t.UnixMilli())/1000, 'f', -1, 64)
}

// duration writes a duration in PromQL.
func duration(d time.Duration) string { return model.Duration(d.Round(time.Millisecond)).String() }
