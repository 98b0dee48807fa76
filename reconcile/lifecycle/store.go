package lifecycle

import (
	"context"
	"maps"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/reason"
	"github.com/winch-operator/winch/reconcile/fleet"
	"github.com/winch-operator/winch/statemachine"
)

// store makes a step's state and reason durable, on the Node and then on the record, before its action is taken.
func (h *host) store(ctx context.Context, step statemachine.Step) error {
	if step.Event != "" {
		if err := h.move(step.Event); err != nil {
			return err
		}
	}
	if step.Action == statemachine.Cordon {
		h.record.Cordoned = true
	}
	h.show(step)
	if err := h.syncNode(ctx, step.Event); err != nil {
		return err
	}
	before := h.stored
	if err := h.writeRecord(ctx); err != nil {
		return err
	}
	h.announce(ctx, before, step.Event)
	entry := fleet.Entry(h.object, h.record, h.node)
	entry.Stuck = h.session.shown.warned || h.record.Reason == reason.InMaintenance || entry.Paused
	return h.fleet.Update(ctx, h.key, entry)
}

// move fires an event, and changes what the record holds in the new state.
func (h *host) move(event statemachine.Event) error {
	state, err := h.record.State.After(event)
	if err != nil {
		return err
	}
	h.record.Enter(state, h.now)
	switch s := h.session; event {
	case statemachine.RestartNeeded:
		h.record.BootID = s.answer.Identity.BootID
	case statemachine.Restarted:
		h.record.BootID, s.node.rejoinAt = "", time.Time{}
		h.spent = append(h.spent, names.RebootRequired)
	case statemachine.Converged:
		h.record.Applied, h.record.Pending = h.want(), nil
		h.record.Slot, h.record.Cordoned = false, false
		s.checked()
	case statemachine.HostKeyAccepted:
		h.acceptHostKey()
	case statemachine.Removed:
		s.rest()
	}
	return nil
}

func (h *host) writeRecord(ctx context.Context) error {
	changed := h.object.DeepCopyObject().(client.Object)
	if err := h.record.Write(changed); err != nil {
		return err
	}
	for _, annotation := range h.spent {
		delete(changed.GetAnnotations(), annotation)
	}
	if !maps.Equal(changed.GetAnnotations(), h.object.GetAnnotations()) {
		if err := h.client.Patch(ctx, changed, client.MergeFromWithOptions(h.object, client.MergeFromWithOptimisticLock{})); err != nil {
			return err
		}
		h.session.recordVersion = changed.GetResourceVersion()
	}
	h.object, h.stored, h.spent = changed, h.record, nil
	return nil
}
