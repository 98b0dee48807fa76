package simhost

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"

	"github.com/winch-operator/winch/internal/agent"
)

type network struct {
	agent.HNSNetwork
	name       string
	persistent bool
	// deleted says that the network is gone and only still listed.
	deleted   bool
	endpoints map[string]netip.Addr
}

// CreateHNSNetwork makes an overlay network. The first one makes the vSwitch, which cuts every connection.
func (p *Process) CreateHNSNetwork(name string, subnet netip.Prefix, persistent bool) (made agent.HNSNetwork, err error) {
	err = p.call(func(h *Host) error {
		if h.networks[fold(name)] != nil {
			return fmt.Errorf("network %s: %w", name, fs.ErrExist)
		}
		if !h.hasSwitch() {
			h.moveAdapter()
		}
		made = agent.HNSNetwork{ID: rand.Text(), Subnet: subnet.Masked(), ManagementIP: h.defaultAddress()}
		h.networks[fold(name)] = &network{HNSNetwork: made, name: name, persistent: persistent, endpoints: map[string]netip.Addr{}}
		h.record(Event{Kind: NetworkCreated, Subject: name})
		return nil
	})
	return made, err
}

func (p *Process) onNetwork(name string, act func(h *Host, n *network) error) error {
	return p.call(func(h *Host) error {
		n := h.networks[fold(name)]
		if n == nil {
			return fmt.Errorf("network %s: %w", name, fs.ErrNotExist)
		}
		return act(h, n)
	})
}

// HNSNetwork implements agent.Network.
func (p *Process) HNSNetwork(name string) (found agent.HNSNetwork, err error) {
	err = p.onNetwork(name, func(_ *Host, n *network) error {
		found = n.HNSNetwork
		return nil
	})
	return found, err
}

// DeleteHNSNetwork implements agent.Network. The last network takes the vSwitch with it, which cuts every connection.
func (p *Process) DeleteHNSNetwork(name string) error {
	return p.onNetwork(name, func(h *Host, n *network) error {
		if n.deleted {
			return nil
		}
		n.deleted, n.endpoints = true, nil
		h.record(Event{Kind: NetworkDeleted, Subject: name})
		h.disconnectPods(n)
		if !h.hasSwitch() {
			h.moveAdapter()
		}
		h.after(h.knobs.NetworkLinger, func() {
			delete(h.networks, fold(name))
			h.notify()
		})
		return nil
	})
}

// HostEndpoint implements agent.Network.
func (p *Process) HostEndpoint(on agent.HNSNetwork, name string) (address netip.Addr, err error) {
	err = p.call(func(h *Host) error {
		for _, n := range h.networks {
			if n.ID == on.ID && !n.deleted {
				address, err = h.endpoint(n, name)
				return err
			}
		}
		return fmt.Errorf("network %s: %w", on.ID, fs.ErrNotExist)
	})
	return address, err
}

func (h *Host) endpoint(n *network, name string) (netip.Addr, error) {
	if address, found := n.endpoints[name]; found {
		return address, nil
	}
	if h.knobs.EndpointFailures > 0 {
		h.knobs.EndpointFailures--
		return netip.Addr{}, errors.New("HNS failed with an unspecified error")
	}
	// The subnet's first address is its gateway.
	address := n.Subnet.Addr().Next().Next()
	for range n.endpoints {
		address = address.Next()
	}
	n.endpoints[name] = address
	h.record(Event{Kind: EndpointCreated, Subject: name})
	return address, nil
}

// HNSEndpoints gives the addresses of the endpoints on a network. One that is only still listed does not exist.
func (p *Process) HNSEndpoints(name string) (addresses []netip.Addr, err error) {
	err = p.onNetwork(name, func(_ *Host, n *network) error {
		if n.deleted {
			return fmt.Errorf("network %s: %w", name, fs.ErrNotExist)
		}
		for _, address := range n.endpoints {
			addresses = append(addresses, address)
		}
		return nil
	})
	return addresses, err
}

// CrashHNS gives the Host Networking Service a new process, which has the old one's networks.
func (h *Host) CrashHNS() {
	h.mu.Lock()
	defer h.unlock()
	if h.boot != nil {
		h.boot.hnsCrashes++
	}
}

func (h *Host) hasSwitch() bool {
	for _, n := range h.networks {
		if !n.deleted {
			return true
		}
	}
	return false
}

// moveAdapter is the host's address moving to the vSwitch or back.
func (h *Host) moveAdapter() {
	h.cutLinks()
	h.metadataRouteLost = h.config.Cloud == AWS
}
