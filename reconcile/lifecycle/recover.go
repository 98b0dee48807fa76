package lifecycle

import (
	"cmp"
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/names"
)

// recoverFromNode gives a host with no pin, after a reinstall or a takeover, its Node and the pin that goes with it.
func (h *host) recoverFromNode(ctx context.Context) error {
	if !h.address.IsValid() {
		return nil
	}
	var nodes corev1.NodeList
	// The Nodes are only read, and copying all of them for every new host would be quadratic.
	if err := h.client.List(ctx, &nodes, client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	for i := range nodes.Items {
		if node := &nodes.Items[i]; h.owns(node) && h.fleet.ClaimNode(h.key, node.Name) == h.key {
			upstreams, err := h.upstreamPin(ctx)
			h.record.Node, h.record.HostKey = node.Name, cmp.Or(node.Annotations[names.HostKey], upstreams)
			// A kubelet gains nothing by forging these: it can uncordon its own Node, and hold up the budget by going down.
			h.record.Cordoned = record.SwitchedOn(node, ownCordon)
			h.record.Slot = h.record.Cordoned || record.SwitchedOn(node, ownNoScaleDown)
			return err
		}
	}
	return nil
}

// upstreamPin gives the key that upstream pinned before the host had a Node, under the name or address that it dialled.
// It counts only for a host with a Node: otherwise it may be that of an earlier host at the same address.
func (h *host) upstreamPin(ctx context.Context) (string, error) {
	var pins corev1.ConfigMap
	err := h.client.Get(ctx, client.ObjectKey{Namespace: h.options.Namespace, Name: names.UpstreamHostKeys}, &pins)
	return cmp.Or(pins.Data[h.entry], pins.Data[h.address.Addr().String()]), client.IgnoreNotFound(err)
}
