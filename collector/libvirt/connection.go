package libvirt

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	virt "github.com/digitalocean/go-libvirt"
	"github.com/digitalocean/go-libvirt/socket/dialers"

	"qosd/collector/source"
)

// errTimeout means that a call is still waiting for its reply.
var errTimeout = errors.New("libvirt did not answer in time")

// connection is one client, which is never connected twice. The client's calls
// have no deadline, and only closing the socket ends them.
type connection struct {
	socket net.Conn
	client *virt.Libvirt
	xen    bool
	calls  sync.WaitGroup
	late   chan struct{} // closed when the call that timed out returns
}

// call runs f, and waits for it until ctx ends or limit has passed.
func call[T any](ctx context.Context, c *connection, limit time.Duration, f func(*virt.Libvirt) (T, error)) (T, error) {
	var result, none T
	var err error
	done := make(chan struct{})
	c.calls.Go(func() {
		defer close(done)
		result, err = f(c.client)
	})
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	select {
	case <-done:
		return result, err
	case <-ctx.Done():
		c.late = done
		return none, errTimeout
	}
}

// waiting reports whether the call that timed out has yet to return.
func (c *connection) waiting() bool {
	select {
	case <-c.late:
		return false
	default:
		return true
	}
}

func (c *connection) close() {
	c.socket.Close()
	c.calls.Wait()
}

// refused reports whether an error is the daemon's answer, which leaves the
// connection sound.
func refused(err error) bool {
	_, ok := errors.AsType[virt.Error](err)
	return ok || errors.Is(err, virt.ErrUnsupported)
}

func unsupported(err error) bool {
	e, _ := errors.AsType[virt.Error](err)
	return e.Code == uint32(virt.ErrNoSupport) || errors.Is(err, virt.ErrUnsupported)
}

// route is a socket and the URI to open through it.
type route struct{ socket, uri string }

// routes lists the ways to reach a URI: its driver's own daemon, then the
// monolithic one. Unless the URI names a socket, only read-only ones are used.
func routes(uri, dir string) []route {
	if uri == "" { // Xen's driver opens only on a Xen host, where QEMU's opens too but has no VMs
		return slices.Concat(routes("xen:///system", dir), routes("qemu:///system", dir))
	}
	u, err := url.Parse(uri)
	if err != nil {
		return nil
	}
	remote := string(virt.RemoteURI(u))
	if socket := u.Query().Get("socket"); socket != "" {
		return []route{{socket, remote}}
	}
	suffix := "-sock-ro"
	if u.Path == "/session" { // a user's own daemon has no read-only socket
		dir, suffix = filepath.Join(os.Getenv("XDG_RUNTIME_DIR"), "libvirt"), "-sock"
	}
	driver, _, _ := strings.Cut(u.Scheme, "+")
	return []route{{filepath.Join(dir, "virt"+driver+"d"+suffix), remote}, {filepath.Join(dir, "libvirt"+suffix), remote}}
}

// connect takes the first route that works, or explains the last that exists.
func connect(ctx context.Context, routes []route, limit time.Duration) (*connection, error) {
	var fault error
	var missing []string
	for _, r := range routes {
		c, err := r.open(ctx, limit)
		switch {
		case err == nil:
			return c, nil
		case errors.Is(err, errTimeout):
			return nil, timeoutFault()
		case errors.Is(err, fs.ErrNotExist):
			if !slices.Contains(missing, r.socket) {
				missing = append(missing, r.socket)
			}
		default:
			fault = r.explain(err)
		}
	}
	if fault != nil {
		return nil, fault
	}
	return nil, &source.Fault{
		Problem: "no libvirt socket at " + strings.Join(missing, ", "),
		Advice:  "Start libvirtd or virtqemud with its read-only socket, or set libvirt.uri. On a host without libvirt, set libvirt.disabled.",
	}
}

func (r route) open(ctx context.Context, limit time.Duration) (*connection, error) {
	socket, err := new(net.Dialer).DialContext(ctx, "unix", r.socket)
	if err != nil {
		return nil, err
	}
	c := &connection{socket: socket, client: virt.NewWithDialer(dialers.NewAlreadyConnected(socket))}
	driver, err := call(ctx, c, limit, func(l *virt.Libvirt) (string, error) {
		if err := l.ConnectToURI(virt.ConnectURI(r.uri)); err != nil {
			return "", err
		}
		return l.ConnectGetType()
	})
	if err != nil {
		c.close()
		return nil, err
	}
	c.xen = strings.HasPrefix(strings.ToLower(driver), "xen") // "Xen", or "xenlight" in old versions
	return c, nil
}

func (r route) explain(err error) error {
	advice := "Check that the libvirt daemon is running."
	switch {
	case errors.Is(err, fs.ErrPermission):
		advice = "Let the user who runs qosd use this socket: see unix_sock_ro_perms, or SocketMode and SocketGroup in its systemd unit."
	case refused(err):
		advice = "Check libvirt.uri, and that polkit grants org.libvirt.unix.monitor to the user who runs qosd."
	}
	return &source.Fault{Problem: fmt.Sprintf("cannot open %s through %s: %s", r.uri, r.socket, source.Excerpt(err.Error())), Advice: advice}
}

func timeoutFault() error {
	return &source.Fault{Problem: errTimeout.Error(), Advice: "See whether `virsh -r list` answers, and look in the libvirt daemon's log."}
}
