package agent

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"time"

	"github.com/winch-operator/winch/internal/hostspec"
)

const (
	// networkDeletionTimeout is how long a deleted network may stay listed.
	networkDeletionTimeout = time.Minute
	// The overlay has networkMakingTime from its start to make the pod network, and networkMendingTime to replace
	// one that it has dropped. It drops that of a deleted Node, and may make none for the next until it is restarted.
	networkMakingTime, networkMendingTime = 2 * time.Minute, 10 * time.Second
)

// builtNetwork is the pod network for which the CNI file, the leases and kube-proxy were set up.
type builtNetwork struct {
	ID           string       `json:"id"`
	Subnet       netip.Prefix `json:"subnet"`
	ManagementIP netip.Addr   `json:"managementIP"`
	VIP          netip.Addr   `json:"vip"`
	Boot         string       `json:"boot,omitempty"`
}

func (b builtNetwork) is(network HNSNetwork) bool {
	return network == HNSNetwork{ID: b.ID, Subnet: b.Subnet, ManagementIP: b.ManagementIP}
}

// podNetwork gives the zero network while there is none, or only half of one.
func (h *host) podNetwork(name string) (HNSNetwork, error) {
	network, err := h.sys.HNSNetwork(name)
	if err != nil || !network.Subnet.IsValid() || !network.ManagementIP.IsValid() {
		return HNSNetwork{}, wrap("querying the pod network", ignoreAbsent(err))
	}
	return network, nil
}

// followPodNetwork rebuilds what depends on the overlay's network whenever that is not the one it was built for.
func (p *pass) followPodNetwork(ctx context.Context) {
	if p.core.PodNetwork == nil {
		return
	}
	network, err := p.podNetwork(p.core.PodNetwork.Name)
	if err != nil {
		// HNS fails queries while it is busy. That keeps the gate shut, and is no reason to tear anything down.
		p.network, p.networkTrouble = builtNetwork{}, err
		return
	}
	if p.network.ID != "" && !p.network.is(network) {
		lost := p.network.Boot == p.facts.BootID // None outlives its boot.
		p.network = builtNetwork{}
		if !p.changeOrRepair(lost, hostspec.Change{Kind: hostspec.ClearNetwork}, func() error {
			p.expectNetwork(networkMendingTime)
			return p.clearNetwork(ctx)
		}) {
			return
		}
	}
	if p.dry {
		if network.ID != "" && p.network.ID == "" && p.networkTrouble == nil {
			p.changes = append(p.changes, hostspec.Change{Kind: hostspec.AttachNetwork})
		}
		return
	}
	p.networkTrouble = nil
	if network.ID != "" && (p.network.ID == "" || p.thorough) {
		p.attach(ctx, network)
		// The node is of use without that route, so its lack fails no pass. The next thorough one tries again.
		if err := p.restoreRoute(ctx, p.core); err != nil {
			p.log.Error(err, "the metadata service may be out of reach")
		}
	}
	if due := p.state.NetworkDue; network.ID == "" && !due.IsZero() && p.facts.Now.After(due) {
		p.repair(hostspec.Change{Kind: hostspec.RestartOverlay}, func() error {
			p.expectNetwork(networkMakingTime)
			return p.stopBehind(ctx, hostspec.CertificateGate)
		})
	}
}

func (h *host) expectNetwork(patience time.Duration) {
	h.state.NetworkDue, h.unsaved = h.facts.Now.Add(patience), true
}

// clearNetwork removes the CNI file before the leases, so that no pod takes an address in between.
func (p *pass) clearNetwork(ctx context.Context) error {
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
	if err := p.removeNamed(p.core.PodNetwork.Leases); err != nil {
		return err
	}
	p.state.Network, p.unsaved = builtNetwork{}, true
	return nil
}

func (p *pass) attach(ctx context.Context, network HNSNetwork) {
	vip, err := p.sys.HostEndpoint(network, p.core.PodNetwork.VIPEndpoint)
	if err != nil {
		// A young network refuses endpoints for a while, so this keeps the gate shut and is not yet a failure.
		p.networkTrouble = wrap("could not create the endpoint for kube-proxy", err)
		return
	}
	if vip == p.network.VIP {
		return
	}
	p.attached = p.change(hostspec.AttachNetwork.Of(network.Subnet.String()), func() error {
		if p.network.ID != "" {
			if err := p.stopBehind(ctx, hostspec.PodNetworkGate); err != nil {
				return err
			}
		}
		p.network = builtNetwork{ID: network.ID, Subnet: network.Subnet, ManagementIP: network.ManagementIP, VIP: vip, Boot: p.facts.BootID}
		p.state.Network, p.unsaved = p.network, true
		return nil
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
			err = errors.Join(p.deleteNetwork(ctx, p.core.PodNetwork.Name), p.clearNetwork(ctx))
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
