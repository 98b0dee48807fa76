package lifecycle

import (
	"context"
	"time"

	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/reason"
	"github.com/winch-operator/winch/reconcile/fleet"
	"github.com/winch-operator/winch/statemachine"
)

// host is one host, for the length of one pass.
type host struct {
	*Driver
	key     record.Key
	object  client.Object
	target  *fleet.Target
	session *session
	order
	// record is as this pass has changed it so far, and stored as the API server has it.
	record, stored record.Record
	// node is nil when the host has none.
	node *corev1.Node
	// hold forbids all work on the host.
	hold reason.Cause
	// spent lists the administrator's annotations that the next store removes.
	spent []string
	// causes explain the waits that this pass has met.
	causes []reason.Cause
	// now is when the pass began. One reading of the clock keeps its decisions consistent.
	now time.Time
	// again is how soon this pass wants another, if no event brings one.
	again time.Duration
}

// read gives a host as the cache has it, or nil if it is gone or no longer Winch's.
func (d *Driver) read(ctx context.Context, key record.Key, target *fleet.Target) (*host, error) {
	object, err := key.Get(ctx, d.client, d.options.Namespace)
	if err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	if _, ours := record.KeyOf(object); !ours {
		return nil, nil
	}
	h := &host{Driver: d, key: key, target: target, now: time.Now(), object: object}
	h.session = d.sessionOf(key, h.object)
	h.stored = record.Read(h.object)
	h.record = h.stored
	if h.record.State == "" {
		h.record.Enter(statemachine.Provisioning, h.now)
	}
	switch object := h.object.(type) {
	case *machinev1beta1.Machine:
		h.order = h.machineOrder(ctx, object)
	case *corev1.ConfigMap:
		h.order = h.listedOrder(record.ReadListed(object))
	}
	if h.address.IsValid() {
		h.record.Address = h.address.Addr().String()
	}
	if h.record.HostKey == "" && h.fate == statemachine.Stays && !h.unvetted() {
		if err := h.recoverFromNode(ctx); err != nil {
			return nil, err
		}
	}
	h.node, err = record.Node(ctx, d.client, h.record.Node)
	return h, err
}

// advance moves the host as far as it goes without waiting.
func (h *host) advance(ctx context.Context) error {
	if err := h.learn(ctx); err != nil {
		return err
	}
	h.hold = h.findHold()
	for {
		step := statemachine.Next(h.record.State, h.observe())
		if err := h.store(ctx, step); err != nil {
			return err
		}
		if step.Event != "" {
			continue
		}
		if done, err := h.act(ctx, step.Action); done || err != nil {
			h.setBootstrapping(h.key, h.session)
			return err
		}
	}
}

// unvetted reports whether the record is from a backup, and has yet to be compared with today's list.
func (h *host) unvetted() bool { return h.key.Listed && record.Restored(h.object) }

func (h *host) joined() bool { return h.record.Joined(h.node) }

// comeBackAt asks for another pass at a moment that is still to come.
func (h *host) comeBackAt(moment time.Time) {
	if wait := moment.Sub(h.now); wait > 0 && (h.again == 0 || wait < h.again) {
		h.again = wait
	}
}

// due reports whether a moment has come, and otherwise asks for a pass when it does.
func (h *host) due(moment time.Time) bool {
	h.comeBackAt(moment)
	return !h.now.Before(moment)
}
