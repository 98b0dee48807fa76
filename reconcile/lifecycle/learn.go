package lifecycle

import (
	"context"
	"encoding/base64"
	"errors"
	"reflect"
	"time"

	"golang.org/x/crypto/ssh"
	corev1 "k8s.io/api/core/v1"

	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/record"
	"github.com/winch-operator/winch/internal/remote"
	"github.com/winch-operator/winch/reconcile/fleet"
	"github.com/winch-operator/winch/statemachine"
)

// How long an answer is trusted while the host waits on its Node, and while it waits for a slot.
const (
	statusLife        = 10 * time.Second
	waitingStatusLife = 5 * time.Minute
)

// errNoProgress keeps an agent that says the same every time from being asked without pause.
var errNoProgress = errors.New("the host stays as it was; read C:\\var\\log\\winch-agent")

// learn brings the session and the record up to date with all that happened since the last pass.
func (h *host) learn(ctx context.Context) error {
	s := h.session
	if action, result, ok := s.finished(); ok {
		if err := h.learnOutcome(ctx, action, result); err != nil {
			return err
		}
	}
	h.forgetStale()
	if s.link != nil && h.record.HostKey == "" {
		h.record.HostKey = pin(s.link.HostKey())
	}
	if s.failure.offered != nil {
		h.record.OfferedHostKey = ssh.FingerprintSHA256(s.failure.offered)
	} else if s.link != nil {
		h.record.OfferedHostKey = ""
	}
	if s.status == nil || h.record.State == statemachine.Deleting {
		return nil
	}
	return h.learnStatus(ctx, s.status)
}

func (h *host) learnOutcome(ctx context.Context, action statemachine.Action, result outcome) error {
	s := h.session
	if result.err != nil {
		s.fail(action, h.explain(action, result.err))
		if mismatch, ok := errors.AsType[*remote.HostKeyError](result.err); ok {
			s.failure.offered = mismatch.Offered
		}
		if action != statemachine.Drain && action != statemachine.ProveKey {
			s.hangUp()
		}
		// After a cut the same order is simply given again, and the agent says where it got to.
		if !errors.Is(result.err, remote.ErrCut) || s.failure.Reason != "" {
			s.status = nil
		}
		return h.learnFailure(ctx)
	}
	switch action {
	case statemachine.Connect, statemachine.ProveKey:
		s.hangUp()
		s.link = result.link
		h.warnOfOldImage()
		if action == statemachine.ProveKey || s.failure.action == statemachine.Connect && s.failure.Reason != "" {
			s.status = nil
		}
	case statemachine.Drain:
		s.drained, s.status = true, nil
	default:
		stuck := action == statemachine.Apply && reflect.DeepEqual(s.status, result.status) && result.status.Problem == nil
		s.status, s.statusAt = result.status, time.Now()
		if s.status == nil {
			// The host is restarting.
			s.hangUp()
		}
		if stuck {
			s.fail(action, h.explain(action, errNoProgress))
			return nil
		}
	}
	if status := result.status; status != nil && status.Problem != nil {
		return h.learnProblem(ctx, action, status)
	}
	if action == s.failure.action || action == statemachine.Drain || s.failure.action != claiming && s.status != nil && s.status.Converged() {
		s.failure = failure{}
	}
	return nil
}

// learnProblem backs off from a host that cannot take its core, without holding up its live changes or its key.
func (h *host) learnProblem(ctx context.Context, action statemachine.Action, status *hostspec.Status) error {
	s := h.session
	if action == statemachine.Plan && status.Installed && len(status.Live) > 0 {
		// Apply makes them, and then meets the problem again.
		s.status = &hostspec.Status{Identity: status.Identity, Installed: true, Live: status.Live}
		return nil
	}
	s.fail(action, fleet.Refusal{Reason: statemachine.Reason(status.Problem.Kind), Message: status.Problem.Message})
	if h.oldKey() && status.Problem.Kind != hostspec.ServiceFailed {
		s.hangUp()
	}
	return h.learnFailure(ctx)
}

// learnFailure tells the fleet how a trial of a new agent ended.
func (h *host) learnFailure(ctx context.Context) error {
	switch reason := h.session.failure.Reason; {
	case reason == statemachine.Reason(hostspec.AgentFailed) && h.joined():
		return h.fleet.AgentFailed(ctx, h.key)
	case reason != "":
		h.fleet.PassCanary(h.key)
	}
	return nil
}

// forgetStale drops whatever the session knows that may no longer be true.
func (h *host) forgetStale() {
	s := h.session
	ready := record.NodeReady(h.node)
	lostNode := s.nodeWasReady && !ready || s.nodeExisted && h.node == nil
	s.nodeWasReady, s.nodeExisted = ready, h.node != nil
	if h.node != nil && !h.node.Spec.Unschedulable || !h.record.Slot {
		s.drained = false
	}
	if goal := h.goal(); s.goal != goal {
		if s.interrupt(); s.op != nil && !s.op.abandoned {
			// What is in flight is about the old goal: the new one begins when it ends.
			return
		}
		s.goal, s.status, s.failure = goal, nil, failure{}
	}
	if lostNode {
		s.interrupt()
	}
	if s.op != nil {
		return
	}
	if s.link != nil && (closed(s.link) || s.link.route != h.route()) {
		s.hangUp()
		s.status = nil
	}
	if s.status != nil && (lostNode || h.due(h.statusExpiry())) {
		s.status = nil
	}
}

func (h *host) goal() string { return h.want().Spec + h.target.Applied.Agent }

func (h *host) statusExpiry() time.Time {
	s := h.session
	switch {
	case s.status.Problem != nil:
		return s.failure.retryAt
	case len(s.status.Disruptive) > 0 && record.NodeReady(h.node):
		return s.statusAt.Add(waitingStatusLife)
	default:
		return s.statusAt.Add(statusLife)
	}
}

func (h *host) learnStatus(ctx context.Context, status *hostspec.Status) error {
	s := h.session
	if status.Problem != nil && status.Problem.Kind != hostspec.ServiceFailed {
		return nil
	}
	conflict, err := h.claim(ctx, status.Identity)
	if err != nil {
		return err
	}
	if conflict != "" {
		s.fail(claiming, fleet.Refusal{Reason: statemachine.NodeNameTaken, Message: conflict})
		s.status = nil
		return nil
	}
	if s.failure.action == claiming {
		s.failure = failure{}
	}
	if h.blank() {
		h.record.Applied = record.Applied{}
	}
	if h.joined() {
		h.record.Pending = status.Disruptive
		if len(status.Live) == 0 && s.goal == h.goal() {
			// These two are done even if the rest waits for a drain.
			h.record.Applied.Agent = h.target.Applied.Agent
			if s.link != nil && !h.oldKey() {
				h.record.Applied.Key = h.target.Applied.Key
			}
		}
	}
	return nil
}

// blank reports whether the host is new or was rebuilt. It runs no pods, even if an old Node is left.
func (h *host) blank() bool {
	return h.session.status != nil && !h.session.status.Installed && !record.NodeReady(h.node)
}

func (h *host) warnOfOldImage() {
	if h.oldKey() && !h.key.Listed && h.record.State == statemachine.Provisioning && !h.joined() {
		h.events.Eventf(h.object, nil, corev1.EventTypeWarning, "OldKeyInImage", "Connect",
			"This new Machine accepts only a previous %s (%.12s), and will be moved to the current one. If its image or template "+
				"holds that key, update it before the key is retired.", names.PrivateKeySecret, h.session.link.login)
	}
}

func closed(l *link) bool {
	select {
	case <-l.Closed():
		return true
	default:
		return false
	}
}

func pin(key ssh.PublicKey) string { return base64.StdEncoding.EncodeToString(key.Marshal()) }

func unpin(text string) (ssh.PublicKey, error) {
	wire, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return nil, err
	}
	return ssh.ParsePublicKey(wire)
}
