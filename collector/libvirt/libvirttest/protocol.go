package libvirttest

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"html"
	"maps"
	"slices"
	"strings"
	"time"
)

// Procedures of libvirt's remote protocol.
const (
	connectOpen      = 1
	connectType      = 3
	nodeInfo         = 6
	domainXML        = 14
	domainInfo       = 16
	domainScheduler  = 57
	domainBlocks     = 64
	domainInterface  = 65
	authList         = 66
	nodeFreeMemory   = 102
	domainMemory     = 159
	domainState      = 212
	nodeCPUStats     = 227
	nodeMemoryStats  = 228
	listAllDomains   = 273
	allDomainStats   = 344
	errNoSupport     = 3
	errNoDriver      = 5
	errInvalidArg    = 8
	errNoSuchDomain  = 42
	hostKiB, usedKiB = 64 << 20, 16 << 20
)

type call struct {
	procedure uint32
	arguments []byte
	toXen     bool // the connection was opened to Xen's driver
}

type reply struct {
	body    []byte
	status  uint32
	blocked bool
}

// xdr encodes values: an int takes four bytes, an int64 eight, and bytes go as they are.
func xdr(values ...any) []byte {
	var b []byte
	for _, value := range values {
		switch v := value.(type) {
		case int:
			b = binary.BigEndian.AppendUint32(b, uint32(v))
		case int64:
			b = binary.BigEndian.AppendUint64(b, uint64(v))
		case string:
			b = append(append(append(b, xdr(len(v))...), v...), make([]byte, -len(v)&3)...)
		case []byte:
			b = append(b, v...)
		}
	}
	return b
}

func ok(values ...any) reply { return reply{body: xdr(values...)} }

func failure(code int, message string) reply {
	return reply{body: xdr(code, 0, 1, message, 2), status: 1}
}

func (s State) answer(c call) reply {
	procedure, arguments := c.procedure, c.arguments
	if s.Xen && !c.toXen {
		s = State{}
	}
	bulk := procedure == allDomainStats
	switch {
	case s.Hung:
		return reply{blocked: true}
	case c.toXen && !s.Xen:
		return failure(errNoDriver, "no connection driver available for xen:///system")
	case s.NoBulk && bulk, s.Xen && (bulk || procedure == nodeCPUStats || procedure == nodeMemoryStats):
		return failure(errNoSupport, "this function is not supported by the connection driver")
	case bulk:
		return s.bulk(arguments)
	}
	switch procedure {
	case authList:
		return ok(1, 0)
	case connectOpen:
		return ok()
	case connectType:
		if s.Xen {
			return ok("Xen")
		}
		return ok("QEMU")
	case nodeInfo:
		return ok(make([]byte, 32*4), int64(hostKiB), 8, 2000, 1, 1, 8, 1)
	case nodeCPUStats:
		return figures(arguments[4:], "kernel", int64(s.Busy/4), "user", int64(s.Busy-s.Busy/4), "idle", int64(0), "iowait", int64(0))
	case nodeMemoryStats:
		return figures(arguments, "total", int64(hostKiB), "free", int64(hostKiB-usedKiB-3), "buffers", int64(1), "cached", int64(2),
			"available", int64(hostKiB-usedKiB))
	case nodeFreeMemory:
		if !s.Xen { // Linux does not count its cache as free
			return ok(int64(hostKiB/2) << 10)
		}
		return ok(int64(hostKiB-usedKiB) << 10)
	case listAllDomains:
		body := xdr(len(s.Domains))
		for _, d := range s.Domains {
			body = append(body, d.reference()...)
		}
		return ok(body, len(s.Domains))
	}
	if i := slices.IndexFunc(s.Domains, func(d Domain) bool { return d.namedIn(arguments) && !d.Vanishing }); i >= 0 {
		return s.Domains[i].answer(c)
	}
	return failure(errNoSuchDomain, "Domain not found")
}

// figures gives names and values to a caller that asks for just as many as there
// are, and their number to one that asks for none.
func figures(asked []byte, pairs ...any) reply {
	switch n := len(pairs) / 2; int(binary.BigEndian.Uint32(asked)) {
	case 0:
		return ok(0, n)
	case n:
		return ok(n, xdr(pairs...), n)
	}
	return failure(errInvalidArg, "wrong number of parameters")
}

func (s State) bulk(arguments []byte) reply {
	all, count, body := binary.BigEndian.Uint32(arguments) == 0, 0, []byte{}
	for _, d := range s.Domains {
		switch {
		case d.State == ShutOff || !all && !d.namedIn(arguments):
		case d.Vanishing:
			return failure(errNoSuchDomain, "Domain not found")
		case d.Frozen:
			return reply{blocked: true}
		default:
			count, body = count+1, append(body, d.record()...)
		}
	}
	return ok(count, body)
}

func (d Domain) uuid() []byte {
	if d.UUID != [16]byte{} {
		return d.UUID[:]
	}
	hash := sha256.Sum256([]byte(d.Name))
	return hash[:16]
}

func (d Domain) namedIn(arguments []byte) bool { return bytes.Contains(arguments, d.uuid()) }

func (d Domain) reference() []byte {
	if d.State == ShutOff {
		d.ID = -1
	}
	return xdr(d.Name, d.uuid(), int(d.ID))
}

func (d Domain) state() int { return int(cmp.Or(d.State, 1)) }
func (d Domain) vcpus() int { return cmp.Or(d.VCPUs, 1) }
func (d Domain) kib() int64 { return cmp.Or(d.Memory, 1<<30) >> 10 }

func (d Domain) record() []byte {
	values := map[string]int64{
		"state.state": int64(d.state()), "state.reason": int64(d.Reason), "cpu.time": int64(d.CPU),
		"vcpu.current": int64(d.vcpus()), "vcpu.0.time": int64(d.CPU), "vcpu.0.delay": int64(d.Steal),
		"balloon.current": d.kib(), "balloon.rss": d.kib() / 2, "balloon.last-update": 0,
		"block.count": 1, "block.0.rd.bytes": d.DiskRead, "block.0.wr.bytes": d.DiskWrite,
		"block.0.rd.reqs": d.DiskRequests / 2, "block.0.fl.reqs": d.DiskRequests - d.DiskRequests/2,
		"block.0.rd.times": int64(d.DiskTime / 4), "block.0.fl.times": int64(d.DiskTime - d.DiskTime/4),
		"net.count": 1, "net.0.rx.bytes": d.NetRx, "net.0.tx.bytes": d.NetTx,
	}
	if d.Used != 0 {
		values["balloon.available"], values["balloon.usable"] = d.kib(), d.kib()-d.Used>>10
		values["balloon.swap_in"], values["balloon.swap_out"], values["balloon.major_fault"] = d.SwapIn>>10, d.SwapOut>>10, d.MajorFaults
		values["balloon.last-update"] = cmp.Or(d.Reported, time.Now()).Unix()
	}
	if d.Held {
		maps.DeleteFunc(values, func(field string, _ int64) bool {
			return strings.HasPrefix(field, "block.0") || strings.HasPrefix(field, "balloon.") && field != "balloon.current"
		})
	}
	const unsigned64, text = 4, 7
	b := xdr(d.reference(), len(values)+1, "block.0.name", text, "vda")
	for field, v := range values {
		b = append(b, xdr(field, unsigned64, v)...)
	}
	return b
}

func (d Domain) answer(c call) reply {
	switch c.procedure {
	case domainXML:
		return ok(fmt.Sprintf(`<domain><name>%s</name>%s<devices>%s<disk><driver name="phy" type="raw"/><target dev="vda"/></disk>`+
			`<interface><target dev="vnet0"/></interface></devices></domain>`, html.EscapeString(strings.ToValidUTF8(d.Name, "?")), d.XML, d.Devices))
	case domainState:
		return ok(d.state(), int(d.Reason))
	case domainInfo:
		return ok(d.state(), d.kib(), d.kib(), d.vcpus(), int64(cmp.Or(d.ProcessCPU, d.CPU)))
	case domainMemory: // what is granted, and the maximum
		return reply{body: xdr(2, 6, d.kib(), 5, d.kib()), blocked: d.Frozen || c.toXen && d.Held}
	case domainBlocks:
		if bytes.HasSuffix(c.arguments, xdr("vda")) {
			return ok(d.DiskRequests, d.DiskRead, int64(0), d.DiskWrite, int64(-1))
		}
	case domainInterface:
		return ok(d.NetRx, make([]byte, 3*8), d.NetTx, make([]byte, 3*8))
	case domainScheduler:
		if c.toXen {
			const unsigned32 = 2
			return ok(2, "weight", unsigned32, 256, "cap", unsigned32, int(d.CapPercent))
		}
	}
	return failure(errNoSupport, "this function is not supported by the connection driver")
}
