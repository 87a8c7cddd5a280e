// Package endpoint makes HTTP requests to servers that cannot be trusted to be
// quick, brief or honest.
package endpoint

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
	"weak"

	promconfig "github.com/prometheus/common/config"

	"qosd/collector/settings"
	"qosd/collector/source"
)

// MaxReply is the size in bytes of the largest reply that is read by default.
const MaxReply = 4 << 20

// maxPause outlasts the five minutes for which Tomcat locks an account.
const maxPause = 6 * time.Minute

// Options describe a server.
type Options struct {
	URL         settings.URL
	Credentials settings.Credentials
	Header      http.Header
	Interval    time.Duration // sets the first pause after a refusal
	MaxReply    int64         // zero for the default
	// Advice for HTTP statuses that mean something particular to this server.
	Advice map[int]string
}

// Client talks to one server. It follows no redirect and uses no proxy, so
// credentials reach that address alone. A reply is valid until the next request.
// It is not safe for concurrent use.
type Client struct {
	options   Options
	url       *url.URL
	transport *http.Transport
	lastSize  int64    // of a reply, as a guess at the next
	secrets   []string // as last sent, to keep out of messages
	// buffer held the last reply. It is used again until the next garbage collection,
	// so frequent polls allocate little and a host's many clients keep no memory.
	buffer weak.Pointer[bytes.Buffer]

	pause   time.Duration
	until   time.Time
	refusal error
}

// New returns a client. It reads no file and opens no connection yet.
func New(o Options) *Client {
	o.MaxReply = cmp.Or(o.MaxReply, MaxReply)
	return &Client{options: o, url: o.URL.Parsed()}
}

// Close drops the connection.
func (c *Client) Close() {
	if c.transport != nil {
		c.transport.CloseIdleConnections()
		c.transport = nil
	}
}

// Get returns the reply to a request for the URL with suffix added to its path
// and query to its query. Errors are *source.Fault.
func (c *Client) Get(ctx context.Context, suffix string, query url.Values) ([]byte, error) {
	reply, _, err := c.do(ctx, http.MethodGet, c.resolve(suffix, query), "", nil)
	return reply, err
}

// Post is Get with a body.
func (c *Client) Post(ctx context.Context, suffix string, query url.Values, body []byte) ([]byte, error) {
	reply, _, err := c.do(ctx, http.MethodPost, c.resolve(suffix, query), "", body)
	return reply, err
}

// Negotiate is Get for the URL itself, in a format that it accepts.
func (c *Client) Negotiate(ctx context.Context, accept string) (reply []byte, contentType string, err error) {
	return c.do(ctx, http.MethodGet, c.resolve("", nil), accept, nil)
}

func (c *Client) resolve(suffix string, query url.Values) string {
	u := *c.url
	if suffix != "" {
		u.Path, u.RawPath = strings.TrimRight(u.Path, "/")+suffix, ""
	}
	u.RawQuery = strings.Trim(u.RawQuery+"&"+query.Encode(), "&")
	return u.String()
}

func (c *Client) do(ctx context.Context, method, target, accept string, body []byte) (reply []byte, contentType string, err error) {
	request, err := http.NewRequestWithContext(ctx, method, target, bytes.NewReader(body))
	if err != nil {
		return nil, "", c.networkFault(err)
	}
	if accept != "" {
		request.Header.Set("Accept", accept)
	}
	response, err := c.send(request)
	if err != nil {
		return nil, "", err
	}
	defer response.Body.Close()
	reply, err = c.read(response)
	return reply, response.Header.Get("Content-Type"), err
}

func (c *Client) send(request *http.Request) (*http.Response, error) {
	if err := c.prepare(request); err != nil {
		return nil, err
	}
	if time.Now().Before(c.until) {
		return nil, c.refusal
	}
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		c.Close() // so that renewed certificates are read
		return nil, c.networkFault(err)
	}
	return response, nil
}

func (c *Client) read(response *http.Response) ([]byte, error) {
	limit := c.options.MaxReply
	switch {
	case response.StatusCode == http.StatusUnauthorized:
		return nil, c.backOff(c.statusFault(response))
	case response.StatusCode != http.StatusOK:
		return nil, c.statusFault(response)
	case response.ContentLength > limit:
		return nil, c.backOff(tooLarge(limit))
	}
	size := response.ContentLength
	if size < 0 {
		size = c.lastSize + c.lastSize/16
	}
	reply := c.buffer.Value()
	if reply == nil {
		reply = new(bytes.Buffer)
		c.buffer = weak.Make(reply)
	}
	reply.Reset()
	reply.Grow(int(max(size, 8<<10)) + bytes.MinRead)
	if _, err := reply.ReadFrom(io.LimitReader(response.Body, limit+1)); err != nil {
		return nil, c.networkFault(err)
	}
	if int64(reply.Len()) > limit {
		return nil, c.backOff(tooLarge(limit))
	}
	c.pause, c.lastSize = 0, int64(reply.Len())
	return reply.Bytes(), nil
}

// backOff stops requests for a while. Wrong passwords lock Tomcat's accounts,
// and endless replies are costly.
func (c *Client) backOff(fault error) error {
	c.pause = min(max(4*c.pause, c.options.Interval*3/2), maxPause)
	c.until, c.refusal = time.Now().Add(c.pause), fault
	return fault
}

// prepare reads the secret anew, so that changing it needs no reload.
func (c *Client) prepare(request *http.Request) error {
	if err := c.connect(); err != nil {
		return err
	}
	request.Header.Set("User-Agent", "qosd")
	// Every request only reads. This empty key, which is not sent, lets the
	// transport repeat a POST on a kept connection that the server has just closed.
	request.Header["Idempotency-Key"] = nil
	for key, values := range c.options.Header {
		request.Header[key] = values
	}
	credentials := c.options.Credentials
	file := credentials.PasswordFile + credentials.BearerTokenFile // at most one is set
	if file == "" {
		return nil
	}
	secret, err := promconfig.NewFileSecret(file).Fetch(request.Context())
	if err != nil {
		return unreadable(err)
	}
	if secret = strings.TrimPrefix(secret, "\ufeff"); credentials.PasswordFile != "" {
		request.SetBasicAuth(credentials.Username, secret)
	} else {
		request.Header.Set("Authorization", "Bearer "+secret)
	}
	if _, token, _ := strings.Cut(request.Header.Get("Authorization"), " "); c.secrets == nil || c.secrets[0] != token {
		c.secrets, c.until = []string{token, secret}, time.Time{}
	}
	return nil
}

func (c *Client) connect() error {
	if c.transport != nil {
		return nil
	}
	t := c.options.Credentials.TLS
	tlsConfig, err := promconfig.NewTLSConfig(&promconfig.TLSConfig{
		CAFile: t.CAFile, CertFile: t.CertFile, KeyFile: t.KeyFile,
		ServerName: t.ServerName, InsecureSkipVerify: bool(t.InsecureSkipVerify),
	})
	if err != nil {
		return unreadable(err)
	}
	c.transport = &http.Transport{
		TLSClientConfig: tlsConfig, TLSHandshakeTimeout: 10 * time.Second,
		MaxConnsPerHost: 1, MaxResponseHeaderBytes: 32 << 10, DisableCompression: true,
	}
	return nil
}

// Excerpt makes a message from the server safe to show, even one that repeats
// the credentials.
func (c *Client) Excerpt(message string) string {
	for _, secret := range c.secrets {
		if secret != "" {
			message = strings.ReplaceAll(message, secret, "<secret>")
		}
	}
	return source.Excerpt(message)
}

func tooLarge(limit int64) error {
	return &source.Fault{
		Problem: fmt.Sprintf("the reply is larger than the limit of %d MiB", limit>>20),
		Advice:  "Check that the URL is the right one, and that the server does not list far more than it serves.",
	}
}

func unreadable(err error) error {
	return &source.Fault{
		Problem: "cannot use the credentials: " + err.Error(),
		Advice:  "Check that the file exists and that the user who runs qosd can read it.",
	}
}
