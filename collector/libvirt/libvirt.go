// Package libvirt reads the host and its VMs through libvirt's read-only socket.
//
// One frozen QEMU process blocks a call for all domains. When that happens the
// domains are read one by one. A call that does not return is left waiting on
// a connection of its own, and the same question is not asked until it has.
package libvirt

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"time"

	virt "github.com/digitalocean/go-libvirt"

	"qosd/collector/host"
	"qosd/collector/source"
)

const (
	socketDir  = "/run/libvirt"
	maxBackoff = 30 * time.Second
	// Each call left waiting holds one of the daemon's 20 workers. With this many,
	// as when shared storage hangs, nothing more is asked that could block.
	maxWaiting = 5
	// A running domain's definition, which holds its cap and metadata, seldom changes
	// and is costly for the daemon to write out. It is read once in so many readings,
	// and at every one while the domain is at its quota.
	definitionEvery = 5
)

// Reading is one interval of the host.
type Reading struct {
	Host    source.Values
	Domains []Domain // by name
}

// Source reads one libvirt daemon. It is not safe for concurrent use.
type Source struct {
	routes            []route
	interval, timeout time.Duration
	kernel            host.Kernel

	conn    *connection
	waiting map[virt.UUID]*connection // the zero UUID stands for the call for all domains
	noBulk  bool
	xen     bool
	failure error
	backoff time.Duration
	retry   time.Time

	guests map[virt.UUID]*guest
	node   node
}

// New returns a source for a URI, or for whichever local daemon answers if that
// is empty. Each reading should be given about timeout.
func New(uri string, interval, timeout time.Duration) *Source {
	return &Source{
		routes: routes(uri, socketDir), interval: interval, timeout: timeout, kernel: host.Kernel{Root: os.DirFS("/")},
		waiting: map[virt.UUID]*connection{}, node: node{watch: source.Stopwatch{Interval: interval}},
	}
}

// Close ends every call and connection.
func (s *Source) Close() {
	s.disconnect()
	for _, c := range s.waiting {
		c.close()
	}
	clear(s.waiting)
}

func (s *Source) disconnect() {
	if s.conn != nil {
		s.conn.close()
		s.conn = nil
	}
}

// Read ends an interval. It fails only if the daemon cannot be reached; trouble
// with one domain is that domain's.
func (s *Source) Read(ctx context.Context) (*Reading, error) {
	if time.Now().Before(s.retry) {
		return nil, s.failure
	}
	maps.DeleteFunc(s.waiting, func(_ virt.UUID, c *connection) bool {
		if c.waiting() {
			return false
		}
		c.close()
		return true
	})
	if err := s.list(ctx); err != nil {
		s.backoff = min(max(2*s.backoff, time.Second/2), maxBackoff)
		s.failure, s.retry = err, time.Now().Add(s.backoff-s.timeout)
		return nil, err
	}
	s.backoff = 0
	size := s.node.size()
	whole, hostErr := ask(ctx, s, nil, s.timeout/4, func(l *virt.Libvirt) (nodeStats, error) { return readNode(l, size) })
	stalls := s.kernel.Stalls()
	r, bulk := &Reading{}, s.bulk(ctx)
	for _, g := range slices.SortedFunc(maps.Values(s.guests), func(a, b *guest) int { return cmp.Compare(a.domain.Name, b.domain.Name) }) {
		r.Domains = append(r.Domains, s.readGuest(ctx, g, bulk))
	}
	setPinning(r.Domains)
	if hostErr == nil {
		r.Host = s.node.advance(whole, stalls, r.Domains)
	}
	return r, nil
}

// ask makes calls on the current connection, or a new one. If they time out and
// key is not nil, they are left waiting under it.
func ask[T any](ctx context.Context, s *Source, key *virt.UUID, limit time.Duration, f func(*virt.Libvirt) (T, error)) (result T, err error) {
	if ctx.Err() != nil || key != nil && s.waiting[*key] != nil {
		return result, errTimeout
	}
	if s.conn == nil {
		if s.conn, err = connect(ctx, s.routes, s.timeout); err != nil {
			return result, err
		}
		s.xen = s.conn.xen
	}
	result, err = call(ctx, s.conn, limit, f)
	switch {
	case errors.Is(err, errTimeout) && key != nil && len(s.waiting) < maxWaiting:
		s.waiting[*key], s.conn = s.conn, nil
	case err != nil && !refused(err):
		s.disconnect()
	}
	return result, err
}

// list finds the domains, and so also whether the daemon is there at all.
func (s *Source) list(ctx context.Context) error {
	list := func(l *virt.Libvirt) ([]virt.Domain, error) {
		domains, _, err := l.ConnectListAllDomains(1, 0)
		return domains, err
	}
	wasConnected := s.conn != nil
	domains, err := ask(ctx, s, nil, s.timeout, list)
	if wasConnected && s.conn == nil && !errors.Is(err, errTimeout) { // it restarted since the last reading
		s.noBulk = false
		domains, err = ask(ctx, s, nil, s.timeout, list)
	}
	if errors.Is(err, errTimeout) {
		return timeoutFault()
	} else if err != nil {
		return err
	}
	guests := make(map[virt.UUID]*guest, len(domains))
	for _, d := range domains {
		g := s.guests[d.UUID]
		if g == nil {
			g = &guest{watch: source.Stopwatch{Interval: s.interval}}
		}
		if g.domain != d { // each start brings a new ID, and new counters
			g.domain, g.last, g.cgroup, g.xml, g.state = d, stats{}, cgroup{}, "", Running
		}
		guests[d.UUID] = g
	}
	s.guests = guests
	return nil
}

// bulk returns nil if the domains must be read one by one.
func (s *Source) bulk(ctx context.Context) map[virt.UUID]stats {
	if s.noBulk || s.xen || len(s.waiting) > 0 {
		return nil
	}
	read := func(limit time.Duration, domains ...virt.Domain) (map[virt.UUID]stats, error) {
		return ask(ctx, s, &virt.UUID{}, limit, func(l *virt.Libvirt) (map[virt.UUID]stats, error) { return readBulk(l, domains...) })
	}
	all, err := read(s.timeout * 2 / 5)
	if s.noBulk = unsupported(err); err != nil {
		return nil
	}
	// A domain that another monitor is reading just now is skipped in part. The
	// random pause gets us out of step with that monitor.
	for range 3 {
		var skipped []virt.Domain
		for uuid, g := range s.guests {
			if got := all[uuid]; got.granted.parts > 0 && got.rss.parts == 0 {
				skipped = append(skipped, g.domain)
			}
		}
		if len(skipped) == 0 {
			break
		}
		time.Sleep(rand.N(min(s.timeout/20, 100*time.Millisecond)))
		again, _ := read(s.timeout/5, skipped...) // after an error the first answer stands
		maps.Copy(all, again)
	}
	return all
}
