package agent

import (
	"context"
	"slices"
	"time"

	"github.com/winch-operator/winch/internal/hostspec"
)

const (
	// networkMakingTime is how long the overlay is left to make a pod network. It may wait two minutes for its
	// certificate and one for each of two networks, and it copies the host's routes only straight after making one.
	networkMakingTime = 5 * time.Minute
	// networkMendingTime is how long it has to begin on another after dropping a finished one. It drops that of a
	// deleted Node, and may make none for the next until it is restarted.
	networkMendingTime = 10 * time.Second
	// earlyRetry spaces the starts of an overlay whose Node is not there yet.
	earlyRetry = 100 * time.Millisecond
)

// isOverlay knows the one service behind the first gate that pods need.
func isOverlay(service hostspec.Service) bool {
	return service.Critical && service.After == hostspec.CertificateGate
}

func (h *host) overlayRuns() bool {
	return slices.ContainsFunc(orEmpty(h.state.Core).Services, func(service hostspec.Service) bool {
		return isOverlay(service) && h.sys.ServiceRuns(service.Name)
	})
}

// expectNetwork never shortens the time that the overlay has.
func (h *host) expectNetwork(patience time.Duration) {
	if due := h.facts.Now.Add(patience); due.After(h.state.Boot.NetworkDue) {
		h.state.Boot.NetworkDue, h.unsaved = due, true
	}
}

// isUnfinished says that the overlay has begun a network, and has not been seen to run with it.
func (h *host) isUnfinished(network HNSNetwork) bool {
	return network.ID != "" && network.ID != h.state.Network.ID && !h.state.Boot.NetworkDue.IsZero()
}

// prepareOverlay deletes what an interrupted overlay left: the next would reuse that network, and never add its host route.
func (p *pass) prepareOverlay(ctx context.Context) error {
	if p.core.PodNetwork == nil {
		return nil
	}
	name := p.core.PodNetwork.Name
	network, err := p.podNetwork(name)
	switch {
	case err != nil && !p.state.Boot.NetworkDue.IsZero():
		return err
	case p.isUnfinished(network):
		if err := p.deleteNetwork(ctx, name); err != nil {
			return err
		}
	case network.ID != "":
		return nil
	}
	p.expectNetwork(networkMakingTime)
	p.check(p.flush())
	return nil
}

// awaitOverlay stops an overlay that has had its time. A later step of the pass starts it again.
func (p *pass) awaitOverlay(ctx context.Context, begun HNSNetwork) {
	switch due := p.state.Boot.NetworkDue; {
	case !p.overlayRuns():
	case due.IsZero(), begun.ID != "" && begun.ID != p.state.Boot.Begun:
		p.state.Boot.Begun = begun.ID
		p.expectNetwork(networkMakingTime)
	case p.facts.Now.After(due):
		p.repair(hostspec.Change{Kind: hostspec.RestartOverlay}, func() error { return p.stopBehind(ctx, hostspec.CertificateGate) })
	}
}
