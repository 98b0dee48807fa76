package agent

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"slices"
	"time"

	"github.com/winch-operator/winch/internal/hostspec"
)

// networkDeletionTimeout is how long a deleted network may stay listed.
const networkDeletionTimeout = time.Minute

// builtNetwork is the pod network for which the CNI file, the leases and kube-proxy were set up.
type builtNetwork struct {
	ID           string       `json:"id"`
	Subnet       netip.Prefix `json:"subnet"`
	ManagementIP netip.Addr   `json:"managementIP"`
	VIP          netip.Addr   `json:"vip"`
	// Boot is the one in which it was last seen.
	Boot string `json:"boot,omitempty"`
	// Detached says that it went missing. Only its leases are left, in case it comes back with its pods.
	Detached bool `json:"detached,omitempty"`
}

// is takes a network that lacks its subnet for the same, as HNS may answer with half of one.
func (b builtNetwork) is(network HNSNetwork) bool {
	return b.ID == network.ID && (b.Subnet == network.Subnet || !network.Subnet.IsValid())
}

func (n HNSNetwork) isWhole() bool { return n.Subnet.IsValid() && n.ManagementIP.IsValid() }

// podNetwork gives the zero network while there is none.
func (h *host) podNetwork(name string) (HNSNetwork, error) {
	network, err := h.sys.HNSNetwork(name)
	return network, wrap("querying the pod network", ignoreAbsent(err))
}

// followPodNetwork rebuilds what depends on the overlay's network whenever that is not the one it was built for.
func (p *pass) followPodNetwork(ctx context.Context) {
	if p.core.PodNetwork == nil || p.networkIsSettled() {
		return
	}
	network, err := p.podNetwork(p.core.PodNetwork.Name)
	if err != nil {
		// HNS fails queries while it is busy. That keeps the gate shut, and is no reason to tear anything down.
		p.network, p.networkTrouble = builtNetwork{}, err
		return
	}
	p.followHNS(ctx)
	if p.network.ID != "" && !p.network.is(network) {
		lost := p.network.Boot == p.facts.BootID // None outlives its boot.
		p.network = builtNetwork{}
		if !p.changeOrRepair(lost, hostspec.Change{Kind: hostspec.ClearNetwork}, func() error {
			if lost {
				p.expectNetwork(networkMendingTime)
			}
			return p.detach(ctx)
		}) {
			return
		}
	}
	usable := network.isWhole() && (p.overlayRuns() || !p.isUnfinished(network))
	if p.dry {
		if usable && p.network.ID == "" && p.networkTrouble == nil {
			p.changes = append(p.changes, hostspec.Change{Kind: hostspec.AttachNetwork})
		}
		return
	}
	p.networkTrouble, p.addressesSeen = nil, p.facts.Addresses
	switch {
	case usable:
		p.attach(ctx, network)
		// The node is of use without that route, so its lack fails no pass. The next thorough one tries again.
		if err := p.restoreRoute(ctx, p.core); err != nil {
			p.log.Error(err, "the metadata service may be out of reach")
		}
	case p.network.ID == "":
		p.awaitOverlay(ctx, network)
	}
}

// networkIsSettled spares HNS, which is slow on a busy node, a query between thorough passes.
// A network that goes takes the VIP from among the host's addresses.
func (p *pass) networkIsSettled() bool {
	attached := p.network.Boot == p.facts.BootID && p.networkTrouble == nil
	unchanged := slices.Equal(p.facts.Addresses, p.addressesSeen) && p.facts.HNSProcess == p.state.Boot.HNSProcess
	return !p.thorough && attached && unchanged && p.allRunning
}

// followHNS restarts kube-proxy after HNS, which loses kube-proxy's policies when it crashes.
func (p *pass) followHNS(ctx context.Context) {
	known, now := p.state.Boot.HNSProcess, p.facts.HNSProcess
	if now == known || now == 0 {
		return
	}
	for _, service := range p.core.Services {
		stale := known != 0 && service.After == hostspec.PodNetworkGate && p.sys.ServiceRuns(service.Name)
		if stale && !p.repair(hostspec.RefreshProxy.Of(service.Name), func() error { return p.stop(ctx, service.Name) }) {
			return
		}
	}
	if !p.dry {
		p.state.Boot.HNSProcess, p.unsaved = now, true
	}
}

// detach removes the CNI file, so that no pod takes an address until the next network is known.
func (p *pass) detach(ctx context.Context) error {
	if err := p.stopBehind(ctx, hostspec.PodNetworkGate); err != nil {
		return err
	}
	for _, file := range p.core.Files {
		if needsNetwork(file) {
			if err := p.removeFile(file.Path); err != nil {
				return err
			}
		}
	}
	p.state.Network.Detached, p.unsaved = true, true
	return nil
}

func (p *pass) attach(ctx context.Context, network HNSNetwork) {
	vip, err := p.sys.HostEndpoint(network, p.core.PodNetwork.VIPEndpoint)
	if err != nil {
		// A young network refuses endpoints for a while, so this keeps the gate shut and is not yet a failure.
		p.networkTrouble = wrap("could not create the endpoint for kube-proxy", err)
		return
	}
	last := p.state.Network
	built := builtNetwork{ID: network.ID, Subnet: network.Subnet, ManagementIP: network.ManagementIP, VIP: vip, Boot: p.facts.BootID}
	if built == last && p.state.Boot.NetworkDue.IsZero() {
		return
	}
	p.attached = p.change(hostspec.AttachNetwork.Of(network.Subnet.String()), func() error {
		switch {
		case last.ID == "":
		case !last.is(network):
			err = p.removeNamed(p.core.PodNetwork.Leases)
		case last.VIP != vip:
			err = p.stopBehind(ctx, hostspec.PodNetworkGate)
		}
		if err != nil {
			return err
		}
		// Stored before the CNI file is written: were it lost, the leases of the first pods would be wiped again.
		err = p.update(func(s *state) { s.Network, s.Boot.NetworkDue = built, time.Time{} })
		if err == nil {
			p.network = built
		}
		return err
	})
}

// rejoin stops the kubelet, which registers only as it starts, and deletes the network of the Node that is gone.
func (p *pass) rejoin(ctx context.Context) {
	if !p.state.Rejoin || p.state.Core == nil {
		return
	}
	p.change(hostspec.Change{Kind: hostspec.RegisterAgain}, func() error {
		err := errors.Join(p.stopBehind(ctx, hostspec.PodNetworkGate), p.stopBehind(ctx, hostspec.CertificateGate), p.stop(ctx, kubeletService))
		if err == nil && p.core.PodNetwork != nil {
			p.network = builtNetwork{}
			err = errors.Join(p.deleteNetwork(ctx, p.core.PodNetwork.Name), p.detach(ctx))
		}
		if err != nil {
			return err
		}
		return p.update(func(s *state) { s.Rejoin = false })
	})
}

func (h *host) deleteNetwork(ctx context.Context, name string) error {
	gone := func() bool {
		_, err := h.sys.HNSNetwork(name)
		return errors.Is(err, fs.ErrNotExist)
	}
	if gone() {
		return nil
	}
	if err := ignoreAbsent(h.sys.DeleteHNSNetwork(name)); err != nil {
		return wrap("deleting the network "+name, err)
	}
	if !poll(ctx, networkDeletionTimeout, gone) {
		return fmt.Errorf("the network %s is still listed after its deletion", name)
	}
	return nil
}
