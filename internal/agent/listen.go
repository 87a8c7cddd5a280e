package agent

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/coreos/go-systemd/v22/activation"
	toolkit "github.com/prometheus/exporter-toolkit/web"
	"go.yaml.in/yaml/v3"
	"golang.org/x/sync/errgroup"
)

// drainTime is how long requests in progress may take once the agent stops.
const drainTime = 3 * time.Second

// Listeners are the sockets of the web server. They are bound before anything
// slow happens, so that a port in use is reported at once.
type Listeners struct {
	flags   *toolkit.FlagConfig
	sockets []net.Listener
	scheme  string
}

// Listen binds the addresses of the flags, or takes systemd's sockets.
func Listen(flags *toolkit.FlagConfig) (*Listeners, error) {
	scheme, err := webScheme(*flags.WebConfigFile)
	if err != nil {
		return nil, fmt.Errorf("--web.config.file: %w", err)
	}
	l := &Listeners{flags: flags, scheme: scheme}
	if flags.WebSystemdSocket != nil && *flags.WebSystemdSocket {
		l.sockets, err = activation.Listeners()
		if err == nil && (len(l.sockets) == 0 || slices.Contains(l.sockets, nil)) {
			err = errors.New("--web.systemd-socket: systemd passed no listening socket")
		}
		return l, err
	}
	for _, address := range *flags.WebListenAddresses {
		socket, err := net.Listen("tcp", address)
		if err != nil {
			l.Close()
			return nil, fmt.Errorf("%w; choose another --web.listen-address", err)
		}
		l.sockets = append(l.sockets, socket)
	}
	return l, nil
}

// webScheme validates the web configuration and says whether it turns TLS on.
func webScheme(path string) (string, error) {
	if err := toolkit.Validate(path); err != nil || path == "" {
		return "http", err
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	var file struct {
		TLS map[string]yaml.Node `yaml:"tls_server_config"`
	}
	if err := yaml.Unmarshal(text, &file); err != nil || len(file.TLS) == 0 {
		return "http", err
	}
	return "https", nil
}

// URL returns where the first socket is reached.
func (l *Listeners) URL() string { return l.scheme + "://" + l.sockets[0].Addr().String() }

// Close releases the sockets. It may be called more than once.
func (l *Listeners) Close() {
	for _, socket := range l.sockets {
		socket.Close()
	}
}

func (l *Listeners) serve(ctx context.Context, handler http.Handler, log *slog.Logger) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, socket := range l.sockets {
		// A server each, because the toolkit wraps the handler of the one it is given.
		server := &http.Server{
			Handler:           handler,
			ReadHeaderTimeout: 10 * time.Second,
			ReadTimeout:       30 * time.Second,
			IdleTimeout:       5 * time.Minute, // the handler sets write deadlines
			MaxHeaderBytes:    64 << 10,
			ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelDebug),
		}
		group.Go(func() error {
			if err := toolkit.Serve(socket, server, l.flags, log); !errors.Is(err, http.ErrServerClosed) {
				return err
			}
			return nil
		})
		group.Go(func() error {
			<-ctx.Done()
			drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTime)
			defer cancel()
			if server.Shutdown(drain) != nil {
				server.Close()
			}
			return nil
		})
	}
	return group.Wait()
}
