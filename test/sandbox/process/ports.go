package process

import (
	"errors"
	"math/rand/v2"
	"net"
	"net/netip"
	"sync"
)

// Ports come from below the range that the kernel hands to outgoing connections.
const (
	firstPort = 12000
	portCount = 20000
)

var (
	loopback = netip.MustParseAddr("127.0.0.1")
	// claims is where a port is held, so that no other sandbox takes it while its server is down.
	claims = netip.MustParseAddr("127.0.0.2")
)

// Ports hands out ports that stay this sandbox's until Close.
type Ports struct {
	mu   sync.Mutex
	held []net.Listener
}

// Reserve sets each address to a free port of 127.0.0.1.
func (p *Ports) Reserve(addresses ...*netip.AddrPort) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, address := range addresses {
		port, err := p.claim()
		if err != nil {
			return err
		}
		*address = netip.AddrPortFrom(loopback, port)
	}
	return nil
}

func (p *Ports) claim() (uint16, error) {
	for range 100 {
		port := uint16(firstPort + rand.IntN(portCount))
		claim, err := net.Listen("tcp", netip.AddrPortFrom(claims, port).String())
		if err != nil {
			continue
		}
		trial, err := net.Listen("tcp", netip.AddrPortFrom(loopback, port).String())
		if err != nil {
			claim.Close()
			continue
		}
		p.held = append(p.held, claim)
		return port, trial.Close()
	}
	return 0, errors.New("found no free port: the sandbox needs all of 127.0.0.0/8 on loopback, as Linux has it")
}

// Close gives all the ports back.
func (p *Ports) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, claim := range p.held {
		claim.Close()
	}
	p.held = nil
}
