package endpoint

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"syscall"

	"qosd/collector/source"
)

func (c *Client) networkFault(err error) error {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return &source.Fault{
			Problem: c.url.Host + " did not answer in time",
			Advice: "Check that it is reachable from this host. If this happens under load, " +
				"serve monitoring on a connector of its own, or raise timeout.",
		}
	case errors.Is(err, syscall.ECONNREFUSED):
		return &source.Fault{
			Problem: c.url.Host + " refused the connection",
			Advice:  "Check that the server is running, and listens on this address and not only on its loopback.",
			Refused: true,
		}
	case untrusted:
		return &source.Fault{
			Problem: c.Excerpt(err.Error()),
			Advice:  "Set tls.ca_file in the credentials, and tls.server_name if the certificate names another host.",
		}
	}
	return &source.Fault{
		Problem: c.url.Host + ": " + c.Excerpt(err.Error()),
		Advice:  "Check the URL's scheme, address and port, and any firewall on the way.",
	}
}

func (c *Client) statusFault(response *http.Response) error {
	status, advice := response.StatusCode, "Look in the server's log."
	switch {
	case status == http.StatusUnauthorized && c.secrets == nil:
		advice = "The server wants a login: name credentials for this URL."
	case status == http.StatusUnauthorized:
		advice = "Check the user name and the secret. qosd tries seldom, so as not to lock the account, and at once when the secret changes."
	case status == http.StatusForbidden:
		advice = "Allow this user and this host's address on the server."
	case status == http.StatusNotFound:
		advice = "Check the URL's path."
	case status >= 300 && status < 400:
		advice = "qosd follows no redirects: configure the final URL."
	}
	return &source.Fault{
		Problem: fmt.Sprintf("%s answered HTTP %d %s", c.url.Host, status, http.StatusText(status)),
		Advice:  cmp.Or(c.options.Advice[status], advice),
	}
}
