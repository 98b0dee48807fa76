package lifecycle

import (
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/internal/kube/drain"
	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/statemachine"
)

// act takes a step's action, and reports whether the pass is done.
func (h *host) act(ctx context.Context, action statemachine.Action) (done bool, err error) {
	s := h.session
	if h.hostKeyAccepted() {
		// Provisioning and Deleting take a new key without a move.
		h.acceptHostKey()
		return false, nil
	}
	switch action {
	case statemachine.Wait:
	case statemachine.Rest:
		s.rest()
		if h.due(s.checkAt) {
			s.checked()
			h.comeBackAt(s.checkAt)
		}
	case statemachine.TakeSlot:
		h.record.Slot, err = h.fleet.TakeSlot(ctx, h.key)
		return false, err
	case statemachine.Cordon:
		return false, h.cordon(ctx)
	case statemachine.Unfence:
		return false, h.unfence(ctx)
	case statemachine.Release:
		return true, h.release(ctx)
	case statemachine.Drain:
		node, down := h.node.Name, !record.NodeReady(h.node)
		s.start(ctx, action, func(ctx context.Context) outcome { return outcome{err: drain.Node(ctx, h.live, node, down)} })
	case statemachine.Connect, statemachine.ProveKey:
		s.start(ctx, action, h.dialler(action).connect)
	default:
		s.start(ctx, action, h.errand(action).run)
	}
	return true, nil
}

// errand gathers what an operation with the agent needs, since it outlives the pass.
func (h *host) errand(action statemachine.Action) errand {
	s := h.session
	e := errand{link: s.link, target: h.target, request: hostspec.Request{
		Verb: hostspec.Apply, Spec: h.spec(), Drained: h.observe().MayDisrupt(),
		AwaitCertificate: s.needsCertificate(), Patience: gatePatience,
	}}
	switch action {
	case statemachine.Plan:
		e.request.Verb = hostspec.Plan
	case statemachine.Rejoin:
		e.request.Rejoin = true
		s.node.rejoined, s.node.rejoinAt = true, time.Time{}
	case statemachine.Reboot:
		// The state was entered with the node drained.
		e.request.Verb, e.request.BootID, e.request.Drained = hostspec.Reboot, h.record.BootID, true
	case statemachine.Clean:
		e.request.Verb = hostspec.Remove
	default:
		e.missing = s.answer.MissingBlobs
	}
	if e.request.Verb == hostspec.Reboot || e.request.Verb == hostspec.Apply && e.request.Drained && s.answer.RestartsKubelet() {
		s.node.staleHeartbeat = heartbeat(h.node)
	}
	return e
}

func (h *host) acceptHostKey() {
	h.record.HostKey, h.record.OfferedHostKey = pin(h.session.failure.offered), ""
	h.spent = append(h.spent, names.TrustHostKey)
	h.session.rest()
}

// release ends a listed host's life in the cluster. The record goes last, since it is the way back here.
func (h *host) release(ctx context.Context) error {
	if h.node != nil {
		if err := h.client.Delete(ctx, h.node, client.Preconditions{UID: &h.node.UID}); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	if err := h.client.Delete(ctx, h.object, client.Preconditions{UID: new(h.object.GetUID())}); client.IgnoreNotFound(err) != nil {
		return err
	}
	h.session.rest()
	h.session.released = true
	log.FromContext(ctx).Info("Host released", "node", h.record.Node, "cleaned", h.fate == statemachine.Unlisted && h.record.Node != "")
	return nil
}
