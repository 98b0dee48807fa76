package lifecycle

import (
	"context"
	"encoding/base64"

	"golang.org/x/crypto/ssh"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/internal/reason"
	"github.com/winch-operator/winch/statemachine"
)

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
	answer := s.answer
	if answer == nil || h.record.State == statemachine.Deleting || answer.Problem != nil && answer.Problem.Kind != hostspec.ServiceFailed {
		return nil
	}
	return h.learnAnswer(ctx, answer)
}

// forgetStale drops whatever the session knows that may no longer be true.
func (h *host) forgetStale() {
	s := h.session
	if h.node != nil && !h.node.Spec.Unschedulable || !h.record.Slot {
		s.drained = false
	}
	lostNode, newGoal := h.watchNode(), s.goal != h.goal()
	if lostNode || newGoal {
		s.interrupt()
	}
	if s.op != nil && !s.op.abandoned {
		// It is about the old goal, so the new one begins when it ends.
		return
	}
	if newGoal {
		s.goal, s.failure = h.goal(), failure{}
	}
	brokenLink := s.link != nil && (s.link.closed() || s.link.route != h.route())
	if brokenLink {
		s.hangUp()
	}
	retryDue := s.answer != nil && s.answer.Problem != nil && h.due(s.failure.retryAt)
	otherLogin := s.answer != nil && s.link != nil && s.answer.login != s.link.login
	if lostNode || newGoal || brokenLink || retryDue || otherLogin {
		s.answer = nil
	}
}

func (h *host) goal() string { return h.want().Spec + h.target.Applied.Agent }

// learnAnswer puts on the record what the agent's answer proves.
func (h *host) learnAnswer(ctx context.Context, answer *answer) error {
	s := h.session
	conflict, err := h.claim(ctx, answer.Identity)
	if err != nil {
		return err
	}
	if conflict != "" {
		s.answer = nil
		return h.fail(ctx, claiming, reason.Cause{Reason: reason.NodeNameTaken, Message: conflict})
	}
	if s.failure.action == claiming {
		s.failure = failure{}
	}
	if h.blank() {
		h.record.Applied = record.Applied{}
	}
	if !h.joined() {
		return nil
	}
	h.record.Pending = hostspec.Describe(answer.Disruptive)
	if len(answer.Live) == 0 && s.goal == h.goal() {
		// These two are done even if the rest waits for a drain.
		h.record.Applied.Agent = h.target.Applied.Agent
		if answer.login == h.target.Applied.Key {
			h.record.Applied.Key = answer.login
		}
	}
	return nil
}

// blank reports whether the host is new or was rebuilt. It runs no pods, even if an old Node is left.
func (h *host) blank() bool {
	return h.session.answer != nil && !h.session.answer.Installed && !record.NodeReady(h.node)
}

func pin(key ssh.PublicKey) string { return base64.StdEncoding.EncodeToString(key.Marshal()) }

func unpin(text string) (ssh.PublicKey, error) {
	wire, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return nil, err
	}
	return ssh.ParsePublicKey(wire)
}
