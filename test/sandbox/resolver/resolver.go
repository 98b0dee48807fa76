// Package resolver is the sandbox's DNS server. It knows only the names that it is given, and forwards nothing.
package resolver

import (
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/miekg/dns"
)

// Domain holds the name of every simulated host.
const Domain = "sandbox.test"

// Resolver answers over UDP.
type Resolver struct {
	conn    net.PacketConn
	failing atomic.Bool
	delay   atomic.Int64
	mu      sync.Mutex
	records map[string][]netip.Addr
}

// Start serves until Close.
func Start(address netip.AddrPort) (*Resolver, error) {
	conn, err := net.ListenPacket("udp", address.String())
	if err != nil {
		return nil, err
	}
	r := &Resolver{conn: conn, records: map[string][]netip.Addr{}}
	go func() { _ = (&dns.Server{PacketConn: conn, Handler: r}).ActivateAndServe() }()
	return r, nil
}

// Address is the host and port of the server.
func (r *Resolver) Address() string { return r.conn.LocalAddr().String() }

// Set gives a name its addresses. With none, the name no longer exists.
func (r *Resolver) Set(name string, addresses ...netip.Addr) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.records[dns.CanonicalName(name)] = addresses
}

// SetFailing makes every query end in SERVFAIL, or ends that.
func (r *Resolver) SetFailing(failing bool) { r.failing.Store(failing) }

// SetDelay makes every answer take that long.
func (r *Resolver) SetDelay(delay time.Duration) { r.delay.Store(int64(delay)) }

// Close stops the server.
func (r *Resolver) Close() { r.conn.Close() }

// ServeDNS answers one query. The library has already refused any without exactly one question.
func (r *Resolver) ServeDNS(w dns.ResponseWriter, query *dns.Msg) {
	time.Sleep(time.Duration(r.delay.Load()))
	question := query.Question[0]
	r.mu.Lock()
	addresses := r.records[dns.CanonicalName(question.Name)]
	r.mu.Unlock()

	reply := new(dns.Msg).SetReply(query)
	reply.Authoritative, reply.RecursionAvailable = true, true
	switch {
	case r.failing.Load():
		reply.Rcode = dns.RcodeServerFailure
	case len(addresses) == 0:
		reply.Rcode = dns.RcodeNameError
	default:
		reply.Answer = answers(question, addresses)
	}
	_ = w.WriteMsg(reply)
}

func answers(question dns.Question, addresses []netip.Addr) []dns.RR {
	header := dns.RR_Header{Name: question.Name, Rrtype: question.Qtype, Class: dns.ClassINET}
	var records []dns.RR
	for _, address := range addresses {
		switch {
		case question.Qtype == dns.TypeA && address.Is4():
			records = append(records, &dns.A{Hdr: header, A: address.AsSlice()})
		case question.Qtype == dns.TypeAAAA && address.Is6():
			records = append(records, &dns.AAAA{Hdr: header, AAAA: address.AsSlice()})
		}
	}
	return records
}
