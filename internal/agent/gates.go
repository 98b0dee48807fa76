package agent

import (
	"context"
	"time"

	"github.com/winch-operator/winch/internal/hostspec"
)

const (
	firstPoll   = 5 * time.Millisecond
	slowestPoll = 100 * time.Millisecond
)

func (p *pass) isOpen(gate hostspec.Gate) bool {
	switch gate {
	case hostspec.CertificateGate:
		return p.isAdmitted(p.core)
	case hostspec.PodNetworkGate:
		return p.network.ID != ""
	}
	return true
}

// stopBehind stops the services that wait behind a gate.
func (p *pass) stopBehind(ctx context.Context, gate hostspec.Gate) error {
	for _, service := range p.core.Services {
		if service.After == gate {
			if err := p.stop(ctx, service.Name); err != nil {
				return err
			}
		}
	}
	return nil
}

// rest leaves the lock to others while it waits for limit to pass or for the gate of the last pass to open.
func (h *host) rest(ctx context.Context, limit time.Duration) {
	if h.waitingAt == "" || h.networkTrouble != nil {
		sleep(ctx, limit)
		return
	}
	core, began := orEmpty(h.state.Core), time.Now()
	poll(ctx, limit, func() bool {
		switch {
		case !h.exists(stateDir):
			return true // The node was removed, and a command must let go of the inbox.
		case h.waitingAt == hostspec.SetupGate:
			return h.stepEnded()
		case h.waitingAt == hostspec.CertificateGate:
			return h.isAdmittedUnderLock(ctx, core)
		case core.PodNetwork == nil:
			return false
		case !h.overlayRuns():
			// Under a young kubelet it has come too early for its Node, which may be there by now.
			return time.Since(began) > earlyRetry && h.facts.Now.Sub(h.state.Boot.Runs[kubeletService].Since) < steadyTime
		}
		network, _ := h.podNetwork(core.PodNetwork.Name)
		return network.isWhole()
	})
}

// isAdmittedUnderLock takes the lock because it opens the certificate, which no other process can then delete.
func (h *host) isAdmittedUnderLock(ctx context.Context, core *hostspec.Core) (admitted bool) {
	err := h.locked(ctx, func() error {
		admitted = h.isAdmitted(core)
		return nil
	})
	return err == nil && admitted
}

// poll asks, ever more slowly, until the answer is yes or limit has passed. It gives the last answer.
func poll(ctx context.Context, limit time.Duration, done func() bool) bool {
	deadline := time.Now().Add(limit)
	for delay := firstPoll; ; delay = min(2*delay, slowestPoll) {
		sleep(ctx, min(delay, time.Until(deadline)))
		if done() {
			return true
		}
		if ctx.Err() != nil || !time.Now().Before(deadline) {
			return false
		}
	}
}

func sleep(ctx context.Context, duration time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(duration):
	}
}
