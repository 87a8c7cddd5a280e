package libvirt

import (
	"context"
	"errors"

	virt "github.com/digitalocean/go-libvirt"

	"qosd/collector/source"
)

// method is a way to get one domain's statistics.
type method uint8

const (
	inBulk          method = iota
	singly                 // a call for each kind
	fromXen                // the same, for the kinds that Xen has
	withoutBlocking        // only what needs no answer from the VM's process
)

// detail is what the calls for one domain return.
type detail struct {
	fresh bool // the definition need not be read
	xml   string
	def   definition
	stats stats
}

func (s *Source) readGuest(ctx context.Context, g *guest, bulk map[virt.UUID]stats) Domain {
	if !g.active() && g.xml != "" { // nothing changes until it starts
		return g.describe()
	}
	g.readings++
	waited := g.cgroup.read(s.kernel)
	fresh := g.xml != "" && g.readings%definitionEvery != 0 && !waited.atQuota
	domain, known, how := g.domain, detail{fresh, g.xml, g.def, bulk[g.domain.UUID]}, inBulk
	switch {
	case len(s.waiting) >= maxWaiting:
		how = withoutBlocking
	case s.xen:
		how = fromXen
	case s.noBulk:
		how = singly
	}
	got, err := ask(ctx, s, &domain.UUID, s.timeout/5, func(l *virt.Libvirt) (detail, error) {
		return readDetail(l, domain, known, how)
	})
	switch {
	case err == nil:
		g.xml, g.def = got.xml, got.def
		if !fresh && g.active() && g.def.Partition != "" && !g.cgroup.Found() {
			g.cgroup.Cgroup = s.kernel.Find(g.def.Partition, int(domain.ID))
			g.cgroup.read(s.kernel) // where its counters start
		}
		return g.advance(got.stats, waited)
	case known.stats.cpu.parts > 0 && g.xml != "":
		return g.advance(known.stats, waited)
	}
	d := g.describe()
	if d.Err = err; errors.Is(err, errTimeout) {
		d.Err = &source.Fault{Problem: "libvirt did not answer for this VM in time", Advice: stuckAdvice}
	}
	return d
}

// readDetail completes what is known of a domain. It may outlive the reading,
// so it touches nothing of the Source.
func readDetail(l *virt.Libvirt, domain virt.Domain, d detail, how method) (detail, error) {
	xml, err := d.xml, error(nil)
	if !d.fresh {
		if xml, err = l.DomainGetXMLDesc(domain, 0); err != nil {
			return d, err
		}
	}
	if xml != d.xml {
		if d.def, err = parseDefinition(xml); err != nil {
			return d, err
		}
		d.xml = xml
	}
	if domain.ID < 0 {
		state, reason, err := l.DomainGetState(domain, 0)
		d.stats = stats{state: total{float64(state), 1}, reason: total{float64(reason), 1}}
		return d, err
	}
	if how == withoutBlocking {
		d.stats, err = readInfo(l, domain)
		return d, err
	}
	if d.stats.at.IsZero() && how == inBulk {
		one, err := readBulk(l, domain)
		if err != nil {
			return d, err
		}
		d.stats = one[domain.UUID]
	}
	if d.stats.cpu.parts == 0 { // some drivers have nothing but the state in bulk
		d.stats, err = readSingly(l, domain, d.def, how == fromXen)
	}
	return d, err
}
