package lifecycle

import (
	"context"
	"errors"
	"reflect"

	corev1 "k8s.io/api/core/v1"

	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/reason"
	"github.com/winch-operator/winch/internal/ssh/remote"
	"github.com/winch-operator/winch/statemachine"
)

// errNoProgress keeps an agent that says the same every time from being asked without pause.
var errNoProgress = errors.New(`the host stays as it was; read the log in C:\var\log\winch-agent`)

// learnOutcome takes in the end of an operation.
func (h *host) learnOutcome(ctx context.Context, action statemachine.Action, result outcome) error {
	s := h.session
	if action == statemachine.Apply || action == statemachine.Reboot {
		s.node.staleUntil = h.now.Add(nodeGraceTime)
	}
	switch {
	case result.err != nil:
		return h.learnError(ctx, action, result.err)
	case result.status != nil:
		return h.learnStatus(ctx, action, *result.status)
	case result.link != nil:
		s.hangUp()
		s.link = result.link
		h.warnOfOldImage()
	case action == statemachine.Drain:
		s.drained, s.answer, s.failure = true, nil, failure{}
	default:
		s.hangUp()
		s.answer = nil
	}
	s.succeeded(action)
	return nil
}

func (h *host) learnError(ctx context.Context, action statemachine.Action, err error) error {
	s := h.session
	why := h.explain(action, err)
	if usesLink(action) {
		s.hangUp()
		// After an expected cut the same order is simply given again, and the agent says where it got to.
		if !errors.Is(err, remote.ErrCut) || why.Reason != "" {
			s.answer = nil
		}
	}
	failed := h.fail(ctx, action, why)
	if mismatch, ok := errors.AsType[*remote.HostKeyError](err); ok {
		s.failure.offered = mismatch.Offered
	}
	return failed
}

func (h *host) learnStatus(ctx context.Context, action statemachine.Action, status hostspec.Status) error {
	s := h.session
	if status.Problem != nil && action == statemachine.Plan && status.Installed && len(status.Live) > 0 {
		// A core that the host cannot take holds up no live change. Apply makes them, and meets the problem again.
		status = hostspec.Status{Identity: status.Identity, Installed: true, Live: status.Live}
	}
	unchanged := s.answer != nil && reflect.DeepEqual(s.answer.Status, status)
	s.answer = &answer{Status: status, at: h.now, login: s.link.login}
	if !status.Installed || status.RebootNeeded && !h.joined() {
		s.noKubeletAt = s.askedAt
	}
	switch {
	case status.Problem != nil:
		if h.oldKey() {
			// The next login proves the new key, which the problem would otherwise put off.
			s.hangUp()
		}
		return h.fail(ctx, action, reason.Cause{Reason: reason.Reason(status.Problem.Kind), Message: status.Problem.Message})
	case unchanged && action == statemachine.Apply:
		return h.fail(ctx, action, h.explain(action, errNoProgress))
	case status.Converged() && usesLink(s.failure.action):
		s.failure = failure{}
	}
	s.succeeded(action)
	return nil
}

// usesLink reports whether an action's failure says anything about the connection or the agent's last answer.
func usesLink(action statemachine.Action) bool {
	return action != statemachine.Drain && action != statemachine.ProveKey && action != claiming
}

func (h *host) warnOfOldImage() {
	if h.oldKey() && !h.key.Listed && h.record.State == statemachine.Provisioning && !h.joined() {
		h.events.Eventf(h.object, nil, corev1.EventTypeWarning, "OldKeyInImage", "Connect",
			"This new Machine accepts only a previous %s (%.12s), and will be moved to the current one. If its image or template "+
				"holds that key, update it before the key is retired.", names.PrivateKeySecret, h.session.link.login)
	}
}
