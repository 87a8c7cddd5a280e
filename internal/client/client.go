// Package client is how commands reach the running daemon.
package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/alecthomas/kingpin/v2"
	"github.com/prometheus/common/config"

	"qosd/internal/render"
	"qosd/internal/web/api"
)

// DefaultURL is where the daemon listens by default.
const DefaultURL = "http://127.0.0.1:19477"

const (
	queryTimeout = 30 * time.Second
	maxDocument  = 256 << 20 // bytes
	maxMessage   = 4 << 10   // bytes
)

// Client calls one daemon.
type Client struct {
	URL        string
	ConfigFile string // TLS and authentication, in Prometheus's http_config format; may be empty
	Named      bool   // --url is on the command line
}

// Flags declares --url and --http.config.file. The client is usable once they are parsed.
func Flags(cmd *kingpin.CmdClause) *Client {
	c := &Client{}
	cmd.Flag("url", "Address of the running daemon.").Envar("QOSD_URL").Default(DefaultURL).IsSetByUser(&c.Named).StringVar(&c.URL)
	cmd.Flag("http.config.file", "TLS and authentication for the server, in Prometheus's HTTP client format.").
		PlaceHolder("FILE").StringVar(&c.ConfigFile)
	return c
}

// Get decodes the JSON of an endpoint under /api/v1/, such as "status". The query may be nil.
func Get[T any](ctx context.Context, c *Client, endpoint string, query url.Values) (T, error) {
	var document T
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	body, err := c.open(ctx, endpoint, query)
	if err != nil {
		return document, err
	}
	defer body.Close()
	if err := json.NewDecoder(io.LimitReader(body, maxDocument)).Decode(&document); err != nil {
		return document, fmt.Errorf("the reply is not qosd's (is --url right?): %w", err)
	}
	return document, nil
}

// Export copies the daemon's history to w as a trace. A zero time is an open end.
func (c *Client) Export(ctx context.Context, w io.Writer, from, to time.Time) error {
	query := url.Values{}
	for name, t := range map[string]time.Time{"from": from, "to": to} {
		if !t.IsZero() {
			query.Set(name, t.Format(time.RFC3339))
		}
	}
	return c.download(ctx, w, "export", query)
}

// Backup copies the daemon's store to w. After an error, what was written is incomplete.
func (c *Client) Backup(ctx context.Context, w io.Writer) error {
	return c.download(ctx, w, "backup", nil)
}

func (c *Client) download(ctx context.Context, w io.Writer, endpoint string, query url.Values) error {
	body, err := c.open(ctx, endpoint, query)
	if err != nil {
		return err
	}
	defer body.Close()
	if _, err := io.Copy(w, body); err != nil {
		return fmt.Errorf("the %s is incomplete: %w", endpoint, err)
	}
	return nil
}

// open returns the body of a successful reply.
func (c *Client) open(ctx context.Context, endpoint string, query url.Values) (io.ReadCloser, error) {
	base, err := c.base()
	if err != nil {
		return nil, err
	}
	client, err := HTTP(c.ConfigFile)
	if err != nil {
		return nil, fmt.Errorf("--http.config.file: %w", err)
	}
	address := base.JoinPath(api.Prefix, endpoint)
	address.RawQuery = query.Encode()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, err
	}
	response, err := client.Do(request)
	if errors.Is(err, syscall.ECONNREFUSED) {
		return nil, fmt.Errorf("no daemon answers at %s: start qosd run or qosd demo, or give its address with --url", base.Redacted())
	}
	if err != nil {
		return nil, fmt.Errorf("cannot reach the daemon (TLS and authentication are set with --http.config.file): %w", err)
	}
	if response.StatusCode != http.StatusOK {
		defer response.Body.Close()
		return nil, refusal(response)
	}
	return response.Body, nil
}

// base accepts "host:port" too, as --web.listen-address has it.
func (c *Client) base() (*url.URL, error) {
	address := c.URL
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	base, err := url.Parse(address)
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		// The address is not repeated, since it may hold a password.
		return nil, fmt.Errorf("--url must look like %s", DefaultURL)
	}
	return base, nil
}

// HTTP returns a client with the TLS and authentication of a file in
// Prometheus's HTTP client format, or a plain one if the path is empty.
func HTTP(path string) (*http.Client, error) {
	settings := config.DefaultHTTPClientConfig
	if path != "" {
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		loaded, err := config.LoadHTTPConfig(string(text))
		if err != nil {
			return nil, err
		}
		settings = *loaded
		settings.SetDirectory(filepath.Dir(path))
	}
	// Credentials are for the server that the user named, and no other.
	settings.FollowRedirects = false
	return config.NewClientFromConfig(settings, "qosd")
}

func refusal(response *http.Response) error {
	var body api.Error
	if json.NewDecoder(io.LimitReader(response.Body, maxMessage)).Decode(&body) == nil && body.Error != "" {
		return errors.New(render.Text(body.Error))
	}
	hint := "is --url right?"
	switch response.StatusCode {
	case http.StatusUnauthorized:
		hint = "give credentials with --http.config.file"
	case http.StatusBadRequest:
		hint = "if the daemon uses TLS, begin --url with https://"
	}
	return fmt.Errorf("the server answered %d %s (%s)", response.StatusCode, http.StatusText(response.StatusCode), hint)
}
